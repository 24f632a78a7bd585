"""Sweeps in the program that pip installs, and the Optuna example."""

import json
import os
import runpy
import subprocess
import sys

import pytest
from sweep_support import TESTS, rows

MODULE = """
import os, pathlib, resource
import gymnasium
from gymnasium.envs.classic_control import PendulumEnv

class Moody(PendulumEnv):
    def __init__(self, mood="calm", offset=0):
        super().__init__()
        self.mood = "calm" if os.path.exists("mended") else mood
        self.mark = pathlib.Path(f"open-{self.mood}-{os.getpid()}-{id(self)}")
        self.mark.touch()
        os.write(1, b"made\\n")
        if mood == "moves" and os.path.exists("out/sweep.json"):
            os.rename("out", "moved")
            os.mkdir("out")
            pathlib.Path("out/other").touch()

    def step(self, action):
        if self.mood == "raises":
            raise KeyError("lost in the simulator")
        if self.mood == "crashes":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.abort()
        return super().step(action)

    def close(self):
        self.mark.unlink()

gymnasium.register("Moody-v0", Moody, max_episode_steps=10)
"""


@pytest.fixture
def command(alula):
    (alula.folder / "my_envs.py").write_text(MODULE)
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}

    def run(*arguments, status=0):
        words = [sys.executable, "-m", "alula", *arguments, "--json"]
        options = {"cwd": alula.folder, "env": variables, "text": True, "timeout": 120}
        result = subprocess.run(words, capture_output=True, check=False, **options)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def test_a_gymnasium_trial_is_what_train_and_eval_give(alula, command):
    common = ["tiny.toml", "--set=task=Pendulum-v1"]
    sweep = ["sweep", *common, "--seeds=2", "--grid=env.g=5,9.5"]
    for episodes in (1, 17):  # The second time, the trials are resumed.
        summary = command(*sweep, f"--episodes={episodes}")
    [trial] = [each["trials"][1] for each in summary["settings"] if each["grid"] == {"env.g": 5}]
    alone = command("train", *common, "--seed=1", "--set=env.g=5")["run"]
    ours, theirs = (alula.folder / run / "policy.safetensors" for run in (trial["run"], alone))
    assert ours.read_bytes() == theirs.read_bytes()
    assert trial["mean_return"] == command("eval", alone, "--episodes=17")["mean_return"]


def test_an_environment_that_raises_or_crashes_fails_alone_and_is_tried_again(alula, command):
    sweep = ["sweep", "tiny.toml", "--set=task=my_envs:Moody-v0", "--seeds=1", "--out=out"]
    sweep += ["--grid=env.mood=raises,crashes,calm", "--grid=env.offset=-inf", "--episodes=2"]
    calm, raises, crashes = (each["trials"][0] for each in command(*sweep, status=1)["settings"])
    assert "error" not in calm
    assert "lost in the simulator" in raises["error"] and "signal 6" in crashes["error"]
    assert {path.name.split("-")[1] for path in alula.folder.glob("open-*")} == {"crashes"}
    assert rows(alula.folder / "out")[0]["env.offset"] == "'-inf"

    (alula.folder / "mended").touch()
    assert [setting["finished"] for setting in command(*sweep)["settings"]] == [1, 1, 1]


def test_a_bad_id_or_keyword_is_refused_before_any_trial(alula, command):
    assert "Absent-v0" in command("sweep", "Absent-v0", "--seeds=2", status=2)
    message = command("sweep", "Pendulum-v1", "--seeds=2", "--grid=env.gravity=1,2", status=2)
    assert "with env.gravity=1:" in message
    assert not (alula.folder / "runs").exists()


def test_the_optuna_example_finishes_and_prunes_trials():
    example = runpy.run_path(str(TESTS.parent / "examples/optuna_search.py"))
    study = example["search"](trials=20, steps=1500)
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
    assert len(study.best_trial.intermediate_values) == 5 and -2000 < study.best_value < 0


def test_a_trial_that_starts_as_its_sweep_is_moved_leaves_nothing_at_the_old_path(alula, command):
    sweep = ["sweep", "tiny.toml", "--set=task=my_envs:Moody-v0", "--grid=env.mood=moves"]
    assert "moved or deleted" in command(*sweep, "--seeds=1", "--out=out", status=1)
    assert os.listdir(alula.folder / "out") == ["other"]
