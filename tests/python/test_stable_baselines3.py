"""What the manual says of Stable-Baselines3, where that is installed."""

import re
from pathlib import Path

import numpy as np
import pytest
from toy_envs import small

import alula

PAGE = Path(__file__).parents[2] / "docs/from-stable-baselines3.md"


def test_a_policy_of_theirs_can_be_brought_over(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    model = pytest.importorskip("stable_baselines3").SAC("MlpPolicy", "Pendulum-v1", buffer_size=9)
    names = {"alula": alula, "model": model}
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    observations = np.random.default_rng(0).normal(size=(9, 3))
    expected, _ = model.predict(observations, deterministic=True)
    assert names["policy"].predict(observations)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("memory", [[], [8]])
def test_their_evaluate_policy_accepts_ours(memory):
    common = pytest.importorskip("stable_baselines3.common.env_util")
    from stable_baselines3.common.evaluation import evaluate_policy

    envs = common.make_vec_env("Pendulum-v1", 2, seed=0)
    agent = small(alula.SAC, "Pendulum-v1", actor_gru=memory)
    for model in (agent, agent.policy):
        assert evaluate_policy(model, envs, 4, return_episode_rewards=True)[1] == [200] * 4
    with pytest.raises(ValueError, match="pass a function that makes one environment"):
        alula.SAC(envs)
