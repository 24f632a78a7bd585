"""What the manual says of Stable-Baselines3. `.ci/run frameworks` installs it and runs these."""

import re
from pathlib import Path

import numpy as np
import pytest
from toy_envs import Counter, small

import alula

PAGE = Path(__file__).parents[2] / "docs/from-stable-baselines3.md"

pytestmark = pytest.mark.frameworks


def test_a_policy_of_theirs_can_be_brought_over(monkeypatch, tmp_path):
    from stable_baselines3 import SAC

    monkeypatch.chdir(tmp_path)
    model = SAC("MlpPolicy", "Pendulum-v1", buffer_size=9)
    names = {"alula": alula, "model": model}
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    observations = np.random.default_rng(0).normal(size=(9, 3))
    expected, _ = model.predict(observations, deterministic=True)
    assert names["policy"].predict(observations)[0] == pytest.approx(expected, abs=1e-5)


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
