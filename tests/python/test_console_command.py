"""The `alula` command that the package installs."""

import importlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from gymnasium.envs.classic_control import PendulumEnv
from toy_envs import Counter, same_weights, small

import alula

SETTINGS = {"actor_hidden": [8], "critic_hidden": [8], "batch_size": 8, "learning_starts": 50}
SETTINGS |= {"eval_episodes": 1, "buffer_size": 1000, "n_envs": 1}
FLAGS = [f"--set={key}={value}" for key, value in SETTINGS.items()]
MODULE = """
import gymnasium
from toy_envs import Dice, Fading, Hooked, Target

def fail(step, result):
    raise KeyError("lost in the simulator")

gymnasium.register("Dice-v0", Dice)
gymnasium.register("Fading-v0", Fading)
gymnasium.register("Target-v0", Target)
gymnasium.register("Chatty-v0", lambda: Hooked(lambda *_: print("hello")))
gymnasium.register("Broken-v0", lambda: Hooked(fail))
gymnasium.register("Typed-v0", lambda **given: print(sorted(given.items())) or Target())
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "my_envs.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    paths = [tmp_path, Path(__file__).parent, Path(alula.__file__).parent.parent]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}

    def start(*arguments):
        command = [sys.executable, "-m", "alula", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=tmp_path, env=variables, **pipes)

    return start


def finish(process, status=0):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == status, errors
    return json.loads(output) if status == 0 else errors


def test_an_id_trains_resumes_and_evaluates_as_from_python(start, tmp_path):
    flags = [*FLAGS, "--set=env.g=5", "--steps=200", "--json"]
    assert finish(start("train", "Pendulum-v1", *flags, "--out=run"))["steps"] == 200
    agent = alula.SAC("Pendulum-v1", env={"g": 5}, **SETTINGS).learn(200, progress=False)
    assert same_weights(agent.policy, alula.Policy.load(tmp_path / "run"))
    expected = alula.evaluate(agent.policy, episodes=3).mean_return
    assert finish(start("eval", "run", "--episodes=3", "--json"))["mean_return"] == expected
    assert finish(start("resume", "run", "--steps=300", "--json"))["steps"] == 300


def test_a_run_from_python_keeps_its_privileged_keys(start, tmp_path):
    # Python imports this at start-up, as a user's own launcher would.
    (tmp_path / "sitecustomize.py").write_text("import my_envs")
    importlib.import_module("my_envs")
    keywords = {"privileged_keys": ["secret"], "run_folder": tmp_path / "run"}
    with small(alula.SAC, "Target-v0", **keywords) as agent:
        agent.learn(50, progress=False)
    assert finish(start("resume", "run", "--steps=60", "--json"))["steps"] == 60
    assert finish(start("eval", "run", "--episodes=2", "--json"))["mean_length"] == 1


def test_parameters_keep_their_types_and_no_module_of_a_run_is_imported(start, tmp_path):
    (tmp_path / "a.toml").write_text('task = "my_envs:Typed-v0"\nenv = {a = 1.0, b = [1, 0]}')
    flags = [*FLAGS, "--steps=9", "--set=env.c=2", "--set=env.d=[1.0, 0.0]", "--out=run"]
    errors = start("train", "a.toml", *flags).communicate(timeout=120)[1]
    assert "[('a', 1.0), ('b', [1, 0]), ('c', 2), ('d', [1.0, 0.0])]" in errors

    (tmp_path / "my_envs.py").write_text("open('imported', 'w').close()")
    for command in ("eval", "resume"):
        assert "--import my_envs" in finish(start(command, "run"), 2)
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
def test_an_initial_policys_shape_overrides_the_preset(task, start, tmp_path):
    small(alula.SAC, task, actor_hidden=[7]).policy.save(tmp_path / "start")
    config = finish(start("config", task, "--set=initial_policy=start", "--json"))
    assert config["actor_hidden"] == [7]


def test_discrete_actions_get_ppo_unless_an_algorithm_is_named(start, tmp_path):
    assert finish(start("config", "CartPole-v1", "--json"))["algorithm"] == "ppo"
    finish(start("train", "CartPole-v1", "--steps=64", "--out=run", "--json"))
    assert "no parameter 'gg'" in finish(start("resume", "run", "--set=env.gg=1"), 2)
    assert isinstance(alula.load(tmp_path / "run"), alula.PPO)


def test_what_an_environment_prints_stays_out_of_the_json(start):
    assert finish(start("train", "my_envs:Chatty-v0", *FLAGS, "--steps=9", "--json"))["steps"] == 9


def test_failures_have_their_status_and_reason(start, tmp_path):
    small(alula.SAC, Counter).policy.save(tmp_path / "own")
    assert "use ppo" in finish(start("train", "CartPole-v1", "--algo=sac"), 2)
    assert "only the script" in finish(start("eval", "own"), 2)
    small(alula.SAC, PendulumEnv).policy.save(tmp_path / "like-a-task")
    assert "only the script" in finish(start("eval", "like-a-task"), 2)
    errors = finish(start("train", "my_envs:Broken-v0", *FLAGS), 1)
    assert "lost in the simulator" in errors and "my_envs.py" in errors


def test_ctrl_c_saves_the_run(start, tmp_path):
    process = start("train", "Pendulum-v1", *FLAGS, "--steps=1e9", "--out=run")
    assert process.stderr.readline().startswith("Training")
    process.send_signal(signal.SIGINT)
    assert "alula resume run" in finish(process, 130)
    assert alula.load(tmp_path / "run").config["steps"] == 10**9


def test_each_trial_of_a_sweep_draws_from_its_own_seed(start, tmp_path):
    flags = [*FLAGS, "--steps=9", "--seeds=2", "--episodes=2", "--jobs=2", "--json"]
    for out in ("first", "again"):
        finish(start("sweep", "my_envs:Dice-v0", *flags, f"--out={out}"))

    def training_returns(out):
        logs = sorted((tmp_path / out).rglob("metrics.jsonl"))
        return [json.loads(log.read_text().splitlines()[-1])["episode_return"] for log in logs]

    assert training_returns("first") == training_returns("again")
    assert len(set(training_returns("first"))) == 2


def test_a_sweep_runs_pythons_fork_hooks(start, tmp_path):
    hook = "import os\nos.register_at_fork(after_in_child=lambda: open('forked', 'w').close())"
    (tmp_path / "sitecustomize.py").write_text(hook)
    finish(
        start("sweep", "Pendulum-v1", *FLAGS, "--steps=9", "--seeds=1", "--episodes=1", "--json")
    )
    assert (tmp_path / "forked").exists()


def test_import_lets_every_command_make_an_environment_of_ones_own(start, tmp_path):
    mine = ["--import", "my_envs", "--json"]
    flags = [*FLAGS, "--steps=100", "--out=run", "--set=info_keys=time:last"]
    finish(start("train", "Fading-v0", *flags, *mine))
    assert "add --import MODULE" in finish(start("eval", "run"), 2)
    assert "--import absent" in finish(start("eval", "run", "--import=absent"), 2)
    assert finish(start("resume", "run", "--steps=150", "--set=n_envs=2", *mine))["steps"] == 150
    assert finish(start("eval", "run", "--video=first.mp4", *mine))["mean_return"] == 4
    assert (tmp_path / "first.mp4").read_bytes()[4:8] == b"ftyp"
    finish(start("report", "run", "--out=page.html", *mine))
    assert '"video"' in (tmp_path / "page.html").read_text()
    lines = map(json.loads, (tmp_path / "run/metrics.jsonl").read_text().splitlines())
    assert {line["task/time"] for line in lines if "task/time" in line} == {4}
