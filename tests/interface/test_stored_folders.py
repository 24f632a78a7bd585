"""Whole folders and users' files from each release; generate_folders.py wrote them."""

import json
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest

import alula

TESTS = Path(__file__).parents[1]
Program = runpy.run_path(str(TESTS / "cli/conftest.py"))["Program"]


@pytest.fixture(params=["v0.1", "v0.2"])
def samples(request):
    return TESTS / "samples" / request.param


@pytest.fixture
def program(samples, tmp_path):
    return Program(shutil.copytree(samples, tmp_path / "copy"))


def stored_command(samples, name):
    return json.loads((samples / "commands.json").read_text())[name].split()


def assert_went_on(samples, program, run, steps):
    """From where the sample stopped, and with the settings that it has."""
    stored, now = samples / run, program.folder / run
    before, after = ((folder / "metrics.jsonl").read_text() for folder in (stored, now))
    assert after.startswith(before) and before
    assert json.loads(before.splitlines()[-1])["step"] < steps
    assert json.loads(after.splitlines()[-1])["step"] == steps
    old, new = (tomllib.loads((folder / "config.toml").read_text()) for folder in (stored, now))
    assert new.items() >= (old | {"steps": steps}).items()


def test_a_stopped_run_resumes(samples, program):
    assert program.json("resume", "stopped-run")["steps"] == 20000
    assert_went_on(samples, program, "stopped-run", 20000)


def test_a_gymnasium_run_resumes(samples, program):
    with alula.load(program.folder / "gymnasium-run") as agent:
        assert agent.steps == 60
        agent.learn(60, progress=False)
    assert_went_on(samples, program, "gymnasium-run", 120)


def test_a_stopped_sweep_is_finished(samples, program):
    [stored] = samples.glob("runs/*")
    folder = stored.relative_to(samples)
    summary = program.json(*stored_command(samples, "stopped-sweep"), "--out", folder)
    settings = {setting["grid"]["env.g"]: setting for setting in summary["settings"]}
    assert [setting["finished"] for setting in settings.values()] == [2, 2]
    score = json.loads((stored / "env.g=8/seed-0/score.json").read_text())
    assert settings[8]["trials"][0]["mean_return"] == score["mean_return"]
    assert_went_on(samples, program, folder / "env.g=12/seed-0", 20000)
    old = tomllib.loads((stored / "env.g=8/seed-0/config.toml").read_text())
    new = tomllib.loads((program.folder / folder / "env.g=8/seed-1/config.toml").read_text())
    assert new.items() >= (old | {"seed": 1}).items()


def test_a_finished_sweep_is_kept_scored_again_and_extended(samples, program):
    command = stored_command(samples, "finished-sweep")
    policy = "finished-sweep/seed-0/policy.safetensors"
    score = json.loads((samples / "finished-sweep/seed-0/score.json").read_text())["mean_return"]
    assert program.json(*command)["settings"][0]["iqm"] == score
    [setting] = program.json(*command, "--seeds=2", "--episodes=3")["settings"]
    assert setting["finished"] == 2
    expected = program.json("eval", samples / policy, "--episodes=3")["mean_return"]
    assert setting["trials"][0]["mean_return"] == expected


def test_a_users_configuration_and_airframe_mean_what_they_did(samples, program):
    for resolved in {samples / "user-resolved.json", *samples.glob("*-resolved.json")}:
        released = json.loads(resolved.read_text())
        now = program.json("config", resolved.name.replace("-resolved.json", ".toml"))
        assert now.pop("env").items() >= released.pop("env").items()
        assert now.items() >= released.items()


def test_a_runs_configuration_needs_no_preset(samples, program):
    stored = tomllib.loads((samples / "stopped-run/config.toml").read_text())
    assert program.json("config", "stopped-run/config.toml").items() >= stored.items()


def test_every_run_is_reported(program):
    result = program.run("report", ".", "--out=all.html", "--json")
    assert (json.loads(result.stdout)["runs"], result.stderr) == (5, "")
