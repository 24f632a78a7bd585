"""PPO on Discrete, MultiDiscrete and MultiBinary."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from toy_envs import Counter, Quiz, same_weights, small

import alula

SPACES = [
    Discrete(3, start=-1),
    MultiDiscrete([[2, 3], [1, 4]], start=[[0, 5], [2, -2]]),
    MultiBinary(3),
]
QUICK = {"n_envs": 8, "batch_size": 64, "learning_rate": 0.01, "n_epochs": 4, "ent_coef": 0.01}


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("delay", [0, 2])
def test_ppo_finds_the_answers_and_with_a_gru_remembers_the_cue(space, delay, tmp_path):
    memory = {"actor_gru": [16], "critic_gru": [16], "sequence_length": 8} if delay else {}
    # With less entropy, some seeds settle on one answer for two cues.
    exploring = QUICK | {"learning_rate": 0.003, "ent_coef": 0.2}
    agent = small(alula.PPO, lambda: Quiz(space, delay), **exploring, **memory)
    for _ in range(10):
        agent.learn(4000, progress=False)
        if alula.evaluate(agent.policy, Quiz(space, delay), 100).mean_return == 1:
            break
    agent.policy.save(tmp_path / "policy")
    policy = alula.Policy.load(tmp_path / "policy")
    # Ignoring the cue earns up to 0.9, so only full marks show memory.
    assert alula.evaluate(policy, Quiz(space, delay), 100).mean_return == 1
    assert space.contains(policy.predict(0)[0])
    assert policy.predict([0, 1])[0].shape == (2, *space.shape)


def test_cart_pole_balances_with_the_defaults():
    agent = alula.PPO("CartPole-v1", seed=1).learn(40_000, progress=False)
    assert alula.evaluate(agent.policy, episodes=10).mean_return > 300
    assert "action_std" not in agent.metrics and 0 < agent.metrics["entropy"] < np.log(2)


def test_one_action_can_be_a_key():
    agent = small(alula.PPO, "FrozenLake-v1").learn(200, progress=False)
    env = gymnasium.make("FrozenLake-v1")
    assert env.step(agent.predict(env.reset()[0])[0])[1] == 0


def test_a_vector_env_learns_what_plain_ones_do():
    envs = gymnasium.vector.SyncVectorEnv([lambda: Quiz(SPACES[1])] * 8)
    agent = small(alula.PPO, envs, **QUICK).learn(6000, progress=False)
    assert alula.evaluate(agent.policy, Quiz(SPACES[1]), 40).mean_return == 1


@pytest.mark.parametrize("kind", [alula.SAC, alula.TD3])
def test_the_others_name_ppo(kind):
    with pytest.raises(ValueError, match=r"discrete actions, which \w+ cannot learn; use ppo"):
        kind("CartPole-v1")


def test_a_teacher_is_distilled():
    quiz = Quiz(SPACES[1])

    def teacher(cues, _privileged, _starts):
        return np.array(quiz.answers)[cues]

    agent = small(
        alula.PPO, lambda: Quiz(SPACES[1]), teacher=teacher, imitation_fraction=1, **QUICK
    )
    assert alula.evaluate(agent.learn(3000, progress=False).policy, quiz, 40).mean_return == 1


def test_a_policy_from_arrays_takes_the_largest_and_samples_the_softmax():
    arrays = {"output.weight": np.zeros((5, 1)), "output.bias": np.log([1, 3, 5, 2, 1])}
    arrays |= {"action_low": [0, 7], "action_high": [1, 9]}
    policy = alula.Policy.from_arrays(arrays, squash="argmax")
    assert policy.squash == "argmax" and policy.predict([0])[0].tolist() == [1, 7]
    drawn, _ = policy.predict(np.zeros((20_000, 1)), deterministic=False)
    assert drawn.mean(axis=0) == pytest.approx([3 / 4, 7 + 2 / 8 + 2 / 8], abs=0.03)
    with pytest.raises(ValueError, match="5 outputs, but the actions have 4 choices"):
        alula.Policy.from_arrays(arrays | {"action_high": [1, 8]}, squash="argmax")
    with pytest.raises(ValueError, match=r"the bound 8\.5, which is not a whole number"):
        alula.Policy.from_arrays(arrays | {"action_high": [1, 8.5]}, squash="argmax")


def test_files_do_not_pass_between_discrete_and_continuous_actions(tmp_path):
    discrete = small(alula.PPO, Counter(action_space=MultiBinary(1))).learn(40, progress=False)
    discrete.save(tmp_path / "agent")
    continuous = Counter(action_space=Box(0, 1, (1,)))
    with pytest.raises(ValueError, match="has discrete actions, unlike the task"):
        alula.evaluate(discrete.policy, continuous)
    with pytest.raises(ValueError, match="discrete_actions false"):
        alula.load(tmp_path / "agent", continuous)
    loaded = alula.load(tmp_path / "agent", Counter(action_space=MultiBinary(1)))
    assert same_weights(loaded.policy, discrete.policy)
