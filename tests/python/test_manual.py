"""The manual's examples, and what it says of Stable-Baselines3 where that is installed."""

import re
from pathlib import Path

import numpy as np
import pytest
from toy_envs import small

import alula

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def short_runs(monkeypatch, tmp_path):
    learn = alula.Agent.learn
    monkeypatch.setattr(alula.Agent, "learn", lambda self, n, **more: learn(self, n // 8, **more))
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:.*stretched")
def test_the_examples_run():
    names = {}
    for code in examples("python.md") + examples("from-stable-baselines3.md")[:1]:
        exec(code, names)
    assert Path("firmware/policy.c").exists() and len(names["observations"]) == 1024


def test_a_policy_of_theirs_can_be_brought_over():
    model = pytest.importorskip("stable_baselines3").SAC("MlpPolicy", "Pendulum-v1", buffer_size=9)
    names = {"alula": alula, "model": model}
    exec(examples("from-stable-baselines3.md")[1], names)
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
