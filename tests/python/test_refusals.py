"""Bad input gets an error that says what to change, and leaves the agent usable."""

import sys
import threading
import traceback

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from toy_envs import Counter, Hooked, Target, small

import alula


class OldGymEnv:
    __module__ = "gym.core"


class NoSeed(Counter):
    def reset(self):
        return self.observe()


class NoInfo(Counter):
    def reset(self, *, seed=None, options=None):
        return super().reset()[0]


class Wordy(Counter):
    observation_space = Dict({"name": Text(5)})


class Misshapen(Counter):
    observation_space = Box(-1, 1, (3,))


class Forgetful(Target):
    def reset(self, *, seed=None, options=None):
        return {"goal": np.zeros(1)}, {}


def vector_with(metadata):
    wrapper = VectorWrapper(SyncVectorEnv([Counter]))
    wrapper.metadata = metadata
    return wrapper


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "CartPole-v1", "discrete actions.*use ppo"),
        (lambda: Counter(action_space=Box(0, 5, (1,), np.int64)), "Box of floats"),
        (lambda: Counter(action_space=Dict({"a": Discrete(2)})), "Box of floats"),
        (lambda: Counter(action_space=Box(0, np.float32([1, np.inf]))), "element 1 .* unbounded"),
        (lambda: Counter(action_space=Box(-3e38, 3e38, (1,))), "finite bounds"),
        (OldGymEnv, "old Gym.*shimmy"),
        (NoSeed, "takes no seed; port it"),
        (NoInfo, "reset returned ndarray.*old Gym"),
        (lambda: Hooked(lambda _, result: result[:4]), "step returned 4 values.*old Gym"),
        (lambda: Hooked(lambda _, r: (r[0], np.ones(2), *r[2:])), "reward must be one number"),
        (Misshapen, r"shape \(1,\), but its space says \(3,\)"),
        (Forgetful, r"observation\['noise'\]\[0\] is missing"),
        (Wordy, r"observation\['name'\] is Text"),
        (lambda: 5, "int is not a Gymnasium environment"),
        (lambda: lambda: None, "NoneType is not a Gymnasium environment"),
        (lambda: "pendulm", "did you mean 'pendulum'"),
        (lambda: "Pendulm-v1", "Did you mean: `Pendulum`"),
        (lambda: vector_with({}), "autoreset_mode"),
        (lambda: vector_with({"autoreset_mode": AutoresetMode.SAME_STEP}), "final_obs"),
    ],
)
def test_a_bad_environment_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        small(alula.SAC, make()).learn(10, progress=False)


@pytest.mark.parametrize(
    ("task", "keywords", "message"),
    [
        ("pendulum", {"batchsize": 1}, "'batchsize' for sac; did you mean 'batch_size'"),
        (Counter, {"policy_kwargs": {"net_arch": [64]}}, "use 'actor_hidden'"),
        (Counter, {"ent_coef": 0.1}, "use 'alpha'"),
        (Counter, {"learning_rate": lambda left: left}, "use 'lr_schedule'"),
        (Counter, {"gamma": 2}, "'gamma' must be a number from 0 to 1"),
        (Counter, {"batch_size": True}, "'batch_size' must be a whole number"),
        (Counter, {"train_freq": (1, "episode")}, "'train_freq' must be a whole number"),
        (Counter, {"seed": 10**30}, "'seed' must be"),
        (Counter, {"initial_policy": object()}, "'initial_policy' cannot be"),
        (Counter, {"algorithm": "ppo"}, r"use alula\.PPO"),
        (Counter(), {"n_envs": 4}, "pass a function"),
        (Counter(), {"eval_interval": 100}, "pass eval_env="),
        ("MlpPolicy", {"env": Counter()}, "no policy is named"),
        ("pendulum", {"env": {"gravity": 3}}, "gravity"),
        ("Pendulum-v1", {"env": {"gravity": 3}}, "no parameter 'gravity'"),
        ("Pendulum-v1", {"env": {"g": object()}}, "'env.g' must be"),
        ("pendulum", {"info_keys": ["x"]}, "built in"),
        (Counter, {"info_keys": {"x": "max"}}, "'mean', 'sum' or 'last'"),
        (Target, {"privileged_keys": ["secrte"]}, "did you mean 'secret'"),
        (Counter, {"privileged_keys": ["secret"]}, "not a key"),
        (Target, {"privileged_keys": ["goal", "noise", "secret"]}, "would see nothing"),
    ],
)
def test_a_bad_keyword_is_refused_before_anything_is_written(task, keywords, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        alula.SAC(task, run_folder=tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_one_environment_cannot_serve_twice():
    env = Counter()
    with pytest.raises(ValueError, match="same environment twice"):
        small(alula.SAC, lambda: env, n_envs=2)
    with pytest.raises(ValueError, match="must not be the environment that is trained on"):
        small(alula.SAC, env, eval_env=gymnasium.Wrapper(env))


def test_bad_arguments_of_methods_are_refused():
    agent = small(alula.SAC, "pendulum")
    for steps in (-1, 0.5, np.nan, np.inf, "10", True):
        with pytest.raises(ValueError, match="'steps' must be a whole number"):
            agent.learn(steps)
    with pytest.raises(TypeError, match="use steps="):
        agent.learn(total_timesteps=10)
    with pytest.raises(TypeError, match="callback must be a function"):
        agent.learn(10, callback=object())
    with pytest.raises(ValueError, match="need an action"):
        agent.value([0, 0, 0])
    with pytest.raises(TypeError, match=r"agent\.policy"):
        alula.evaluate(agent)
    with pytest.raises(ValueError, match="'episodes' must be"):
        alula.evaluate(agent.policy, episodes=0)
    for other in ("mountain-car", "MountainCarContinuous-v0"):
        with pytest.raises(ValueError, match="the policy takes"):
            alula.evaluate(agent.policy, other)
    assert agent.steps == 0


def test_bad_files_are_refused(tmp_path):
    path = tmp_path / "checkpoint.safetensors"
    agent = small(alula.SAC, Counter)
    agent.save(path)
    with pytest.raises(ValueError, match="pass that environment as env="):
        alula.load(path)
    with pytest.raises(ValueError, match="the environment gives"):
        alula.load(path, "Pendulum-v1")
    with pytest.raises(ValueError, match="not on 'pendulum'"):
        alula.load(path, "pendulum")
    with pytest.raises(alula.FileError, match="checkpoint"):
        alula.Policy.load(path)
    with pytest.raises(OSError, match="checkpoint"):
        agent.save(path / "below-a-file")
    with pytest.raises(FileNotFoundError):
        alula.load(tmp_path / "absent")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(alula.FileError):
        alula.load(path, Counter)


def test_a_file_cannot_have_a_module_imported(tmp_path, monkeypatch):
    small(alula.SAC, "colorsys:Pendulum-v1").save(tmp_path / "checkpoint")
    monkeypatch.delitem(sys.modules, "colorsys")
    with pytest.raises(ValueError, match="pass that environment"):
        alula.load(tmp_path / "checkpoint")
    assert "colorsys" not in sys.modules
    assert alula.load(tmp_path / "checkpoint", "colorsys:Pendulum-v1").steps == 0


@pytest.mark.parametrize("where", ["env", "callback", "teacher"])
def test_an_exception_keeps_its_traceback_and_the_agent_goes_on(where, tmp_path):
    calls = []

    def fail_once(place):
        calls.append(place)
        if place == where and calls.count(where) == 5:
            raise ZeroDivisionError("mine")

    def teacher(observations, *_):
        return fail_once("teacher") or np.zeros((len(observations), 1))

    def make():
        return Hooked(lambda *_: fail_once("env"))

    agent = small(alula.PPO, make, teacher=teacher, n_envs=2, steps=200, log_interval=10)
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        agent.learn(callback=lambda *_: fail_once("callback"), progress=False)
    assert traceback.extract_tb(caught.tb)[-1].name == "fail_once"
    agent.save(tmp_path / "checkpoint")
    assert agent.learn(progress=False).steps == 200
    assert agent.metrics["episode_length"] == 3


def test_an_agent_that_learns_is_closed_to_all_but_its_callbacks():
    refused = []

    def attempt(use):
        with pytest.raises(RuntimeError, match="in use"):
            use()
        refused.append(use)

    def callback(agent, _metrics):
        attempt(lambda: agent.learn(1))
        attempt(agent.close)
        other = threading.Thread(target=attempt, args=[lambda: agent.policy])
        other.start()
        other.join()

    agent = small(alula.SAC, Hooked(lambda *_: attempt(agent.restart_episodes)))
    agent.learn(1, callback=callback, progress=False)
    assert len(refused) == 4 and agent.learn(0, progress=False).steps == 1


def test_an_id_of_ones_own_that_cannot_be_made_gets_advice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="'MODULE:Oven-v0'"):
        alula.SAC("Oven-v0")
    with pytest.raises(ValueError, match="No module named 'oven'") as raised:
        alula.SAC("oven:Oven-v0")
    assert "PYTHONPATH" not in str(raised.value)
    (tmp_path / "oven.py").touch()
    with pytest.raises(ValueError, match=r"set PYTHONPATH=\."):
        alula.SAC("oven:Oven-v0")
