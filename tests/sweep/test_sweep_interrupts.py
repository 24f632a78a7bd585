import json
import os
import signal

import pytest
from sweep_support import (
    LONG,
    SWEEP,
    descendants,
    kill,
    logged_steps,
    parents,
    results,
    rows,
    running,
    wait_until,
)

ENDLESS = [*SWEEP, "--seeds=3", "--jobs=2", "--steps=1e9", "--json"]


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_signal_saves_every_trial_and_the_same_command_resumes_them(alula, send, number):
    trials = [alula.folder / f"out/seed-{seed}" for seed in (0, 1)]
    with running(alula.start(*ENDLESS, start_new_session=True)) as process:
        wait_until(lambda: all(map(logged_steps, trials)))
        assert "in use" in alula.run(*ENDLESS, status=2).stderr
        send(process.pid, number)
        stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 130 and "same command" in stderr
    assert json.loads(stdout)["settings"][0]["failed"] == 0
    assert rows(alula.folder / "out")[0]["finished"] == "0"
    assert not (alula.folder / "out/seed-2").exists()

    # Without a checkpoint the lines would be cut off, and come again with other times.
    logs = [(trial / "metrics.jsonl").read_text() for trial in trials]
    with running(alula.start(*ENDLESS)):
        for trial, log in zip(trials, logs, strict=True):
            wait_until(lambda trial=trial, log=log: len(logged_steps(trial)) > log.count("\n"))
            assert (trial / "metrics.jsonl").read_text().startswith(log)


def test_after_a_kill_the_same_command_gives_the_same_results(alula):
    out = alula.folder / "out"
    with running(alula.start(*SWEEP, *LONG, "--jobs=2")) as process:
        wait_until(lambda: max(logged_steps(out / "gamma=0.9/seed-0"), default=0) > 4000)
        kill(process, [process.pid])
    assert len(list(out.rglob("score.json"))) < 6
    alula.run(*SWEEP, *LONG)
    alula.run(*SWEEP, *LONG, "--out=straight")
    assert results(out) == results(alula.folder / "straight")


def test_no_trial_outlives_a_killed_sweep(alula):
    with running(alula.start(*ENDLESS)) as process:
        wait_until(lambda: all(logged_steps(alula.folder / f"out/seed-{s}") for s in (0, 1)))
        started = descendants(process.pid)
        assert len(started) == 4
        process.kill()
        wait_until(lambda: not parents().keys() & started)


def test_a_trial_that_is_killed_stops_no_other(alula):
    command = [*SWEEP, "--seeds=1", "--jobs=1", "--grid=steps=1e9,300", "--json"]
    with running(alula.start(*command)) as process:
        wait_until(lambda: logged_steps(alula.folder / "out/steps=1000000000/seed-0"))
        os.kill(descendants(process.pid)[-1], signal.SIGKILL)
        stdout, _ = process.communicate(timeout=60)
    assert process.returncode == 1
    short, killed = json.loads(stdout)["settings"]
    assert short["finished"] == 1 and "signal 9" in killed["trials"][0]["error"]
