"""Runs of the program, stopped by signals and read back with other people's readers."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

SETTINGS = ["algorithm=sac", "preset=false", "steps=12000", "batch_size=16", "eval_episodes=2"]
SETTINGS += ["actor_hidden=[16, 8]", "critic_hidden=[16]", "checkpoint_interval=2500"]
EXACT_FILES = ["policy.safetensors", "best.safetensors", "checkpoint.safetensors", "config.toml"]


def alula(*arguments):
    command = [os.environ["ALULA_PROGRAM"], *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    _, errors = process.communicate(timeout=120)
    assert process.returncode == status, errors
    return errors


def train(run, *settings):
    options = (f"--set={setting}" for setting in [*SETTINGS, *settings])
    return alula("train", "pendulum", "--quiet", "--out", run, *options)


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.001)


def count_lines(run):
    path = run / "metrics.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def read_lines(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def untimed(lines):
    return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]


def assert_events_match_lines(run):
    """Goes through every record, since TensorBoard's accumulator would hide repeats."""
    (path,) = run.glob("*tfevents*")
    first, *events = LegacyEventFileLoader(str(path)).Load()
    assert first.file_version == "brain.Event:2"
    read = [{"step": e.step, **{v.tag: v.simple_value for v in e.summary.value}} for e in events]
    assert read == [pytest.approx(line, rel=1e-6) for line in read_lines(run)]


def assert_same_run(run, other):
    assert sorted(os.listdir(run)) == sorted(os.listdir(other))
    for name in EXACT_FILES:
        assert (run / name).read_bytes() == (other / name).read_bytes(), name
    assert untimed(read_lines(run)) == untimed(read_lines(other))
    seconds = [line["time/seconds"] for line in read_lines(run)]
    assert seconds == sorted(seconds)
    assert_events_match_lines(run)


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    run = tmp_path_factory.mktemp("alone") / "run"
    finish(train(run))
    return run


def test_safetensors_reads_the_policy_and_the_checkpoint(left_alone):
    policy = load_file(left_alone / "policy.safetensors")
    assert policy["hidden.0.weight"].shape == (16, 3)
    assert policy["hidden.1.weight"].shape == (8, 16)
    assert policy["action_high"].tolist() == [2]
    with safe_open(left_alone / "policy.safetensors", "np") as file:
        assert file.metadata()["steps"] == "12000"
        assert json.loads(file.metadata()["env.g"]) == 10
    assert load_file(left_alone / "checkpoint.safetensors")["run.logged_step"].tolist() == [12000]


def test_tensorboard_reads_the_events(left_alone):
    scalars = EventAccumulator(str(left_alone)).Reload().Scalars("eval/mean_return")
    assert [scalar.step for scalar in scalars] == list(range(1200, 12001, 1200))
    assert abs(scalars[-1].wall_time - time.time()) < 3600
    assert_events_match_lines(left_alone)


@pytest.mark.parametrize("seed", range(3))
def test_a_killed_run_resumes_to_the_same_files(left_alone, tmp_path, seed):
    run = tmp_path / "run"
    first_moment = 0 if seed == 0 else random.Random(seed).randrange(50)
    process = train(run)
    for moment in (first_moment, first_moment + 25):
        wait_until(lambda lines=moment: run.exists() and count_lines(run) >= lines, process)
        process.kill()
        process.communicate()
        process = alula("resume", run, "--quiet")
    finish(process)
    assert_same_run(run, left_alone)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_a_second_writer_is_refused(tmp_path, number):
    run = tmp_path / "run"
    intervals = ["log_interval=100", "eval_interval=1000", "checkpoint_interval=0"]
    process = train(run, "steps=1000000000", *intervals)
    try:
        wait_until(lambda: count_lines(run) >= 15, process)
        assert "in use" in finish(alula("resume", run), 2)
        process.send_signal(number)
        finish(process, 130)
    finally:
        process.kill()
    logged = read_lines(run)[-1]["step"]
    assert load_file(run / "checkpoint.safetensors")["run.logged_step"].tolist() == [logged]

    total = logged + 1000
    finish(alula("resume", run, "--steps", total))
    assert [line["step"] for line in read_lines(run)] == list(range(100, total + 1, 100))
    finish(train(tmp_path / "other", f"steps={total}"))
    policy = (run / "policy.safetensors").read_bytes()
    assert policy == (tmp_path / "other/policy.safetensors").read_bytes()


def test_bad_files_are_refused_with_status_2(left_alone, tmp_path):
    save_file({"weight": np.zeros((2, 2), np.float32)}, tmp_path / "foreign.safetensors")
    assert "another program" in finish(alula("eval", tmp_path / "foreign.safetensors"), 2)

    run = shutil.copytree(left_alone, tmp_path / "run")
    checkpoint = (run / "checkpoint.safetensors").read_bytes()
    for cause, damaged in {
        "truncated": checkpoint[:-100],
        "checksum": checkpoint[:-1] + bytes([checkpoint[-1] ^ 1]),
        "newer": checkpoint.replace(b'"format_version":"1"', b'"format_version":"9"', 1),
    }.items():
        (run / "checkpoint.safetensors").write_bytes(damaged)
        assert cause in finish(alula("resume", run), 2)
        assert read_lines(run) == read_lines(left_alone)
