"""What the manual says of Stable-Baselines3. `.ci/run frameworks` installs it and runs these."""

import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from toy_envs import Counter, small

import alula

PAGE = Path(__file__).parents[2] / "docs/from-stable-baselines3.md"

pytestmark = pytest.mark.frameworks


def shaken(model):
    """A new model's biases are 0 and its outputs tiny, which would hide mistakes."""
    import torch

    torch.manual_seed(0)
    for parameter in model.policy.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


class Sensor(Counter):
    def __init__(self, observation_space, action_space):
        super().__init__(action_space=action_space)
        self.observation_space = observation_space
        observation_space.seed(0)

    def observe(self):
        return self.observation_space.sample()


FLAT = Box(np.float32([-1, 5, -30]), np.float32([1, 6, 90]))
NESTED = Dict({"z": Box(-3, 9, (2, 2)), "gear": Discrete(3), "a": FLAT})
BOUNDED = Box(np.float32([-2, 1]), np.float32([3, 1.5]))


@pytest.mark.parametrize(
    ("name", "seen", "actions", "keywords"),
    [
        ("SAC", FLAT, BOUNDED, {}),
        ("SAC", NESTED, BOUNDED, {"activation_fn": "GELU", "net_arch": [8, 9, 7]}),
        ("TD3", FLAT, BOUNDED, {"activation_fn": "ELU"}),
        ("TD3", NESTED, BOUNDED, {"net_arch": []}),
        ("PPO", FLAT, BOUNDED, {}),
        ("PPO", NESTED, Discrete(4), {"net_arch": {"pi": [8], "vf": [5]}}),
        ("PPO", FLAT, MultiDiscrete([3, 2, 4]), {}),
        ("PPO", FLAT, MultiBinary(5), {}),
    ],
)
def test_an_imported_model_acts_as_the_original(name, seen, actions, keywords):
    import stable_baselines3
    import torch
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    keys = ["z", "a"] if seen is NESTED else None
    envs = VecNormalize(
        DummyVecEnv([lambda: Sensor(seen, actions)]), clip_obs=1.5, norm_obs_keys=keys
    )
    if "activation_fn" in keywords:
        keywords = keywords | {"activation_fn": getattr(torch.nn, keywords["activation_fn"])}
    model = getattr(stable_baselines3, name)(
        "MultiInputPolicy" if keys else "MlpPolicy", envs, policy_kwargs=keywords, seed=0
    )
    for _ in range(50):
        envs.reset()
    policy = alula.Policy.from_stable_baselines3(shaken(model))
    observations = [seen.sample() for _ in range(200)]
    theirs = [
        model.predict(envs.normalize_obs(each), deterministic=True)[0] for each in observations
    ]
    ours = [policy.predict(each)[0] for each in observations]
    assert np.array(ours) == pytest.approx(np.array(theirs), abs=1e-5)
    assert len(np.unique(ours, axis=0)) > 1
    tuned = getattr(alula, name)(Sensor(seen, actions), initial_policy=policy)
    assert tuned.predict(observations[0])[0] == pytest.approx(theirs[0], abs=1e-5)


def test_what_cannot_be_imported_is_named():
    import torch
    from stable_baselines3 import A2C, SAC

    with pytest.raises(TypeError, match="not a A2C"):
        alula.Policy.from_stable_baselines3(A2C("MlpPolicy", "Pendulum-v1"))
    for keywords, cause in [
        ({"use_sde": True}, "use_sde"),
        ({"policy_kwargs": {"activation_fn": torch.nn.SiLU}}, "SiLU"),
    ]:
        with pytest.raises(ValueError, match=cause):
            alula.Policy.from_stable_baselines3(SAC("MlpPolicy", "Pendulum-v1", **keywords))


def test_what_would_act_otherwise_is_not_imported_in_silence(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    with pytest.raises(ValueError, match="for an image"):
        pictures = Sensor(Box(0, 255, (3, 7, 7), np.uint8), BOUNDED)
        alula.Policy.from_stable_baselines3(PPO("MlpPolicy", pictures))
    envs = VecNormalize(DummyVecEnv([Counter]))
    PPO("MlpPolicy", envs, n_steps=8, batch_size=8).learn(8).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="trained with a VecNormalize"):
        alula.Policy.from_stable_baselines3(PPO.load(tmp_path / "model"))


def test_the_pages_example_runs(monkeypatch, tmp_path):
    from stable_baselines3 import SAC

    monkeypatch.chdir(tmp_path)
    names = {"alula": alula, "model": SAC("MlpPolicy", "Pendulum-v1", buffer_size=9)}
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    assert (tmp_path / "firmware/policy.c").exists()


class Paid(Counter):
    """Pays the action, so a memory that outlives an episode shows in the next return."""

    def step(self, action):
        self.reward = float(action[0])
        return super().step(action)


@pytest.mark.parametrize("memory", [[], [8]])
def test_their_evaluate_policy_accepts_ours(memory):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    envs = make_vec_env(Paid, 2)
    agent = small(alula.SAC, Paid, actor_gru=memory).learn(60, progress=False)
    expected = alula.evaluate(agent.policy, Paid, episodes=4).returns
    for model in (agent, agent.policy):
        returns, lengths = evaluate_policy(model, envs, 4, return_episode_rewards=True)
        assert returns == pytest.approx(expected, abs=1e-5) and lengths == [3] * 4
    with pytest.raises(ValueError, match="pass a function that makes one environment"):
        alula.SAC(envs)
