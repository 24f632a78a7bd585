"""What exceptions and signals leave behind."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pytest
from toy_envs import Counter, Hooked, learn, small

import alula


def fail_at(failing_step):
    def hook(step, _result):
        if step == failing_step:
            raise KeyError("lost in the simulator")

    return hook


def saved_steps(folder):
    return alula.load(folder / "checkpoint.safetensors", Counter).steps


def test_an_environments_or_callbacks_exception_saves_the_run(tmp_path):
    agent = small(alula.SAC, Hooked(fail_at(50)), run_folder=tmp_path, steps=500, log_interval=80)
    with pytest.raises(KeyError):
        learn(agent)
    assert saved_steps(tmp_path) == 49
    with pytest.raises(ZeroDivisionError):
        agent.learn(callback=lambda *_: 1 / 0, progress=False)
    assert saved_steps(tmp_path) == 80


def test_a_number_that_is_not_finite_leaves_the_last_checkpoint(tmp_path):
    env = Counter()
    agent = small(alula.SAC, env, run_folder=tmp_path, steps=500, log_interval=80)
    with pytest.raises(alula.TrainingError):
        agent.learn(callback=lambda *_: setattr(env, "reward", float("nan")), progress=False)
    assert saved_steps(tmp_path) == 0


def test_a_save_that_fails_keeps_the_original_exception(tmp_path):
    agent = small(alula.SAC, Hooked(fail_at(5)), run_folder=tmp_path / "run", steps=500)
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(KeyError) as caught:
        learn(agent)
    assert "could not be saved" in caught.value.__notes__[0]


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
def test_sigterm_saves_the_run_and_ends_the_process(task, tmp_path):
    code = f"""if True:
        import alula, os, signal, threading, time, toy_envs
        agent = toy_envs.small(alula.SAC, {task!r}, steps=10**9, run_folder="run")
        agent.learn(10, progress=False)
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        def terminate():
            while agent.steps <= 10:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGTERM)
        threading.Thread(target=terminate, daemon=True).start()
        agent.learn(progress=False)
    """
    paths = [Path(__file__).parent, Path(alula.__file__).parent.parent]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, cwd=tmp_path, env=variables, timeout=120, check=False)
    assert result.returncode == -signal.SIGTERM
    assert alula.load(tmp_path / "run").steps > 10


def interrupting_parent():
    """Its fifth step is slow, so that the other worker's answer is read before Ctrl-C comes."""

    def hook(step, _result):
        if step == 5:
            time.sleep(0.3)
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(0.3)

    return Hooked(hook)


@pytest.fixture
def interrupted():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    env = gymnasium.vector.AsyncVectorEnv([Counter, interrupting_parent], context="fork")
    agent = small(alula.SAC, lambda: env, steps=100)
    try:
        with agent:
            with pytest.raises(KeyboardInterrupt):
                learn(agent)
            yield agent, env
    finally:
        signal.signal(signal.SIGINT, previous)


def test_an_async_vector_env_goes_on_after_ctrl_c(interrupted):
    agent, _ = interrupted
    agent.set_env_parameter("length", 4)
    assert learn(agent)[-1]["step"] >= 100
    assert agent.metrics["episode_length"] > 3


def test_workers_that_have_ended_are_reported(interrupted, tmp_path):
    agent, env = interrupted
    env.processes[0].kill()
    env.processes[0].join()
    with pytest.raises(RuntimeError, match=r"alula\.load"):
        learn(agent)
    agent.save(tmp_path / "agent.safetensors")
    assert alula.load(tmp_path / "agent.safetensors", Counter).steps == agent.steps


def test_an_async_vector_env_goes_on_after_a_call_that_nobody_waited_for(interrupted):
    agent, env = interrupted
    learn(agent, 10)
    env.step_async(env.action_space.sample())
    agent.restart_episodes()
    assert learn(agent)[-1]["step"] >= 100
    assert agent.metrics["episode_return"] <= 3
