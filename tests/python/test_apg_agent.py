"""APG, which trains only on built-in tasks."""

import numpy as np
import pytest
from toy_envs import Counter, learn, run_python, same_weights

import alula


def test_its_policy_swings_up_gymnasiums_own_pendulum():
    agent = alula.APG("pendulum")
    learn(agent)
    assert alula.evaluate(agent.policy, "Pendulum-v1", episodes=20).mean_return > -400
    assert "actor_loss" in agent.metrics


@pytest.mark.parametrize("in_folder", [False, True])
def test_it_loads_within_a_window_and_goes_on_exactly(tmp_path, in_folder):
    path = tmp_path / "saved"
    settings = {"n_envs": 2, "n_steps": 8, "steps": 200, "eval_episodes": 0}
    whole = alula.APG("pendulum-velocity", **settings)
    learn(whole)
    with alula.APG("pendulum-velocity", run_folder=path if in_folder else None, **settings) as part:
        learn(part, 70)
        if not in_folder:
            part.save(path)
    with alula.load(path) as loaded:
        assert type(loaded) is alula.APG
        learn(loaded)
        assert same_weights(loaded.policy, whole.policy)


def test_its_policy_has_no_noise_and_can_be_built_again_from_arrays():
    policy = alula.APG("pendulum", steps=5120).learn(progress=False).policy
    seen = np.random.default_rng(0).uniform(-1, 1, (5, 3))
    action, _ = policy.predict(seen)
    assert np.array_equal(policy.predict(seen, deterministic=False)[0], action)
    again = alula.Policy.from_arrays(
        policy.to_arrays(), squash=policy.squash, observation_clip=policy.observation_clip
    )
    assert np.array_equal(again.predict(seen)[0], action)
    assert np.array_equal(alula.PPO("pendulum", initial_policy=policy).predict(seen)[0], action)


def test_it_has_no_value():
    with pytest.raises(ValueError, match="no critic"):
        alula.APG("pendulum").value(np.zeros(3), [0])


@pytest.mark.parametrize("env", ["Pendulum-v1", "alula/Pendulum-v0", Counter, Counter()])
def test_a_python_environment_is_refused_with_what_to_use(tmp_path, env):
    with pytest.raises(ValueError, match=r"use alula\.PPO.*alula\.APG\('pendulum'\)"):
        alula.APG(env, run_folder=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_the_refusal_makes_one_environment_and_closes_it():
    made = []
    with pytest.raises(ValueError, match="derivative"):
        alula.APG(lambda: made.append(Counter()) or made[-1])
    assert [env.is_closed for env in made] == [True]


@pytest.mark.parametrize(
    ("task", "words"), [("mountain-car", "use ppo, sac or td3"), ("pendulun", "'pendulum'")]
)
def test_another_name_is_refused_for_its_own_reason(task, words):
    with pytest.raises(ValueError, match=words):
        alula.APG(task)


def test_the_command_refuses_a_gymnasium_id(tmp_path):
    code = """
        import os, sys
        from alula.__main__ import main
        os.dup2(1, 2)
        sys.argv = ["alula", "train", "Pendulum-v1", "--algo", "apg", "--out", sys.argv[1]]
        assert main() == 2
    """
    assert "use ppo, sac or td3" in run_python(code, tmp_path / "run")
    assert not any(tmp_path.iterdir())
