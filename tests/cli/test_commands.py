import contextlib
import json
import os
import pty
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_train_makes_a_run_folder_and_prints_only_json(alula):
    result = alula.json("train", "tiny.toml", "--seed", 3)
    assert set(result) == {"run", "steps", "seconds", "mean_return"}
    assert result["steps"] == 600
    assert result["run"].startswith("runs/pendulum-sac-")
    run = alula.folder / result["run"]
    names = {"config.toml", "metrics.jsonl", "policy.safetensors", "checkpoint.safetensors"}
    assert names <= {path.name for path in run.iterdir()}
    assert tomllib.loads((run / "config.toml").read_text())["seed"] == 3


def test_there_is_no_mean_return_without_evaluation(alula):
    assert "mean_return" not in alula.json("train", "tiny.toml", "--set", "eval_episodes=0")


def test_the_stored_configuration_repeats_the_run_and_the_seed_changes_it(alula, trained):
    alula.run("train", trained / "config.toml", "--out", "again", "--threads", 2)
    alula.run("train", trained / "config.toml", "--out", "other", "--seed", 1)
    first, again, other = (
        (alula.folder / name / "policy.safetensors").read_bytes()
        for name in ("run", "again", "other")
    )
    assert first == again != other


def test_a_preset_learns(alula):
    alula.run("train", "pendulum", "--seed", 1, "--out", "run")
    # Doing nothing scores about -1200.
    assert alula.json("eval", "run")["mean_return"] > -400


def test_progress_is_plain_lines_unless_quiet(alula):
    lines = alula.run("train", "tiny.toml").stderr
    assert re.search(r"^\d+/600 steps  return -\d.* left$", lines, re.MULTILINE)
    assert "\x1b" not in lines
    assert alula.run("train", "tiny.toml", "--quiet").stderr == ""


def test_progress_is_a_bar_on_a_terminal(alula):
    screen, terminal = pty.openpty()
    alula.run("train", "tiny.toml", stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert re.search(rb"\r\x1b\[K\[[#-]+\] \d+/600 steps", shown)
    assert shown.endswith(b"\r\x1b[K")


def test_eval_takes_a_run_or_a_policy(alula, trained):
    result = alula.json("eval", trained, "--episodes", 7)
    assert result == {
        "episodes": 7,
        "mean_return": pytest.approx(-1200, abs=700),
        "std_return": pytest.approx(300, abs=300),
        "mean_length": 200,
        "terminated_share": 0,
        "metrics": {},
    }
    assert alula.json("eval", trained / "policy.safetensors", "--episodes", 7) == result
    assert alula.json("eval", trained, "--episodes", 7, "--seed", 1) != result
    assert alula.json("eval", trained, "--episodes", 7, "--set", "env.g=2") != result
    table = dict(map(str.split, alula.run("eval", trained, "--episodes", 7).stdout.splitlines()))
    assert float(table["mean_return"]) == pytest.approx(result["mean_return"], rel=1e-4)


def test_eval_gives_the_tasks_own_figures(alula):
    alula.run("train", "tiny.toml", "--set", "task=recall", "--out", "run")
    assert 0 <= alula.json("eval", "run")["metrics"]["success"] <= 1


def test_the_robustness_table(alula, trained):
    assert "no robustness table" in alula.refusal("eval", trained, "--robustness")
    untrained = ["--steps", 1, "--set", "preset=false", "--set", "eval_episodes=0"]
    alula.run("train", "quadrotor", *untrained, "--out", "flight")
    command = ["eval", "flight", "--episodes", 4, "--robustness"]
    rows = alula.json(*command)["robustness"]
    assert {row["quantity"] for row in rows} == {"mass", "thrust", "lag", "delay", "wind"}
    assert {row["in_trained_range"] for row in rows} == {True, False}
    # An untrained policy crashes, which leaves no error to measure.
    assert any(row["terminated_share"] == 1 and row["rms_error_m"] is None for row in rows)
    table = alula.run(*command).stdout
    assert all(f"{row['key']}={row['value']:.4g} " in table for row in rows)


def test_config_is_toml_that_resolves_to_itself_for_every_task(alula):
    for task in alula.json("tasks")["tasks"]:
        text = alula.run("config", task["name"]).stdout
        assert tomllib.loads(text)["algorithm"] == task["default_algorithm"]
        (alula.folder / "printed.toml").write_text(text)
        assert alula.run("config", "printed.toml").stdout == text


def test_flags_override_the_file(alula):
    (alula.folder / "f.toml").write_text(
        'task = "pendulum"\nalgorithm = "sac"\nseed = 1\ngamma = 0.5\nactor_learning_rate = 1\n'
    )
    flags = "--algo td3 --seed 2 --steps 1e4 --set learning_rate=0.25 --set env.g=3"
    config = alula.json("config", *flags.split(), "--set", "actor_hidden=[4,5]", "f.toml")
    expected = {"algorithm": "td3", "seed": 2, "steps": 10000, "gamma": 0.5, "actor_hidden": [4, 5]}
    assert expected.items() <= config.items()
    assert config["env"]["g"] == 3
    assert config["learning_rate"] == 0.25
    assert "actor_learning_rate" not in config


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_ordinary(alula, encoding):
    text = 'task = "pendulum"\r\nsteps = 1e6\r\ngamma = 1\r\n'
    (alula.folder / "f.toml").write_bytes(text.encode(encoding))
    flags = ["--steps", 1000000, "--set", "gamma=1.0"]
    assert alula.json("config", "f.toml") == alula.json("config", "pendulum", *flags)


def test_tasks_lists_the_presets(alula):
    for task in alula.json("tasks")["tasks"]:
        files = {path.stem for path in (ROOT / "presets" / task["name"]).glob("*.toml")}
        assert set(task["presets"]) == files
    assert re.search(r"^pendulum +sac ", alula.run("tasks").stdout, re.MULTILINE)


def test_info_and_the_choice_of_simd_target(alula):
    info = alula.json("info")
    assert alula.run("--version").stdout == f"alula {info['version']}\n"
    assert info["simd"] in alula.run("info").stdout
    assert info["threads"] >= 1
    for target in info["simd_targets"]:
        assert alula.json("info", env=os.environ | {"ALULA_SIMD": target})["simd"] == target


def test_the_manual_names_every_command_and_option(alula):
    manual = (ROOT / "docs/cli.md").read_text()
    commands = re.findall(r"^  ([a-z]+)  ", alula.run("--help").stdout, re.MULTILINE)
    assert {"train", "resume", "eval", "tasks", "config", "info"} <= set(commands)
    for command in commands:
        assert f"alula {command}" in manual
        for option in re.findall(r"--[a-z]+", alula.run(command, "--help").stdout):
            assert option in manual


def test_resume_changes_settings_and_records_them(alula, trained):
    assert "'actor_hidden' cannot change" in alula.refusal("resume", "run", "--set=actor_hidden=9")
    before = (trained / "config.toml").read_text()
    assert "'env.gg'" in alula.refusal("resume", "run", "--steps=700", "--set=env.gg=1")
    assert (trained / "config.toml").read_text() == before
    changes = ["--set=learning_rate=0.002", "--set=n_envs=4", "--set=env.g=5"]
    assert alula.json("resume", "run", "--steps=800", *changes)["steps"] == 800
    lines = map(json.loads, (trained / "changes.jsonl").read_text().splitlines())
    assert {(line["step"], line["key"], line["to"]) for line in lines} >= {
        (600, "learning_rate", 0.002),
        (600, "n_envs", 4),
    }
    assert tomllib.loads((trained / "config.toml").read_text())["n_envs"] == 4
    assert alula.json("resume", "run", "--steps=900")["steps"] == 900


def test_overwrite_replaces_a_run_and_leaves_other_files(alula, trained):
    (trained / "notes.txt").write_text("mine")
    assert "--overwrite" in alula.refusal("train", "tiny.toml", "--out=run")
    assert "gamma" in alula.refusal(
        "train", "tiny.toml", "--out=run", "--overwrite", "--set=gamma=2"
    )
    from_itself = ["--out=run", "--overwrite", "--set=initial_policy=run/best.safetensors"]
    assert "would delete" in alula.refusal("train", "tiny.toml", *from_itself)
    alula.run("train", "tiny.toml", "--out=run", "--overwrite", "--seed=7")
    assert tomllib.loads((trained / "config.toml").read_text())["seed"] == 7
    assert (trained / "notes.txt").read_text() == "mine"


def test_what_needs_python_says_so(alula, trained):
    assert "Python package" in alula.refusal("eval", "run", "--import=mine")
    assert "'alula report' replays" in alula.refusal("eval", "run", "--video=first.mp4")
