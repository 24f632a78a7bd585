"""Whole folders and users' files from the first release; generate_folders.py wrote them."""

import json
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest

import alula

TESTS = Path(__file__).parents[1]
SAMPLES = TESTS / "samples/v0.1"
COMMANDS = json.loads((SAMPLES / "commands.json").read_text())
Program = runpy.run_path(str(TESTS / "cli/conftest.py"))["Program"]


@pytest.fixture
def program(tmp_path):
    return Program(shutil.copytree(SAMPLES, tmp_path / "copy"))


def assert_went_on(program, run, steps):
    """From where the sample stopped, and with the settings that it has."""
    stored, now = SAMPLES / run, program.folder / run
    before, after = ((folder / "metrics.jsonl").read_text() for folder in (stored, now))
    assert after.startswith(before) and before
    assert json.loads(before.splitlines()[-1])["step"] < steps
    assert json.loads(after.splitlines()[-1])["step"] == steps
    old, new = (tomllib.loads((folder / "config.toml").read_text()) for folder in (stored, now))
    assert new.items() >= (old | {"steps": steps}).items()


def test_a_stopped_run_resumes(program):
    assert program.json("resume", "stopped-run")["steps"] == 20000
    assert_went_on(program, "stopped-run", 20000)


def test_a_gymnasium_run_resumes(program):
    with alula.load(program.folder / "gymnasium-run") as agent:
        assert agent.steps == 60
        agent.learn(60, progress=False)
    assert_went_on(program, "gymnasium-run", 120)


def test_a_stopped_sweep_is_finished(program):
    [stored] = SAMPLES.glob("runs/*")
    folder = stored.relative_to(SAMPLES)
    summary = program.json(*COMMANDS["stopped-sweep"].split(), "--out", folder)
    settings = {setting["grid"]["env.g"]: setting for setting in summary["settings"]}
    assert [setting["finished"] for setting in settings.values()] == [2, 2]
    score = json.loads((stored / "env.g=8/seed-0/score.json").read_text())
    assert settings[8]["trials"][0]["mean_return"] == score["mean_return"]
    assert_went_on(program, folder / "env.g=12/seed-0", 20000)
    old = tomllib.loads((stored / "env.g=8/seed-0/config.toml").read_text())
    new = tomllib.loads((program.folder / folder / "env.g=8/seed-1/config.toml").read_text())
    assert new.items() >= (old | {"seed": 1}).items()


def test_a_finished_sweep_is_kept_scored_again_and_extended(program):
    command = COMMANDS["finished-sweep"].split()
    policy = "finished-sweep/seed-0/policy.safetensors"
    score = json.loads((SAMPLES / "finished-sweep/seed-0/score.json").read_text())["mean_return"]
    assert program.json(*command)["settings"][0]["iqm"] == score
    [setting] = program.json(*command, "--seeds=2", "--episodes=3")["settings"]
    assert setting["finished"] == 2
    expected = program.json("eval", SAMPLES / policy, "--episodes=3")["mean_return"]
    assert setting["trials"][0]["mean_return"] == expected


def test_a_users_configuration_and_airframe_mean_what_they_did(program):
    released = json.loads((SAMPLES / "user-resolved.json").read_text())
    now = program.json("config", "user.toml")
    assert now.pop("env").items() >= released.pop("env").items()
    assert now.items() >= released.items()


def test_a_runs_configuration_needs_no_preset(program):
    stored = tomllib.loads((SAMPLES / "stopped-run/config.toml").read_text())
    assert program.json("config", "stopped-run/config.toml").items() >= stored.items()


def test_every_run_is_reported(program):
    result = program.run("report", ".", "--out=all.html", "--json")
    assert (json.loads(result.stdout)["runs"], result.stderr) == (5, "")
