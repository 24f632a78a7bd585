import contextlib
import json
import signal
import time

import pytest


@contextlib.contextmanager
def endless_run(alula):
    """A process that has begun to train in the folder `run`."""
    arguments = ["tiny.toml", "--steps", "1e9", "--out", "run", "--json"]
    with alula.start("train", *arguments, "--set", "eval_episodes=0") as process:
        try:
            assert process.stderr.readline().startswith("Training")
            time.sleep(0.05)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_run_that_resumes_exactly(alula, number):
    with endless_run(alula) as process:
        process.send_signal(number)
        process.send_signal(number)
        stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "alula resume run" in stderr

    total = json.loads(stdout)["steps"] + 500
    assert alula.json("resume", "run", "--steps", total, "--threads", 2)["steps"] == total
    alula.run("train", "tiny.toml", "--steps", total, "--out", "straight")
    resumed, straight = (alula.folder / name / "policy.safetensors" for name in ("run", "straight"))
    assert resumed.read_bytes() == straight.read_bytes()


@pytest.mark.parametrize("algorithm", ["sac", "td3"])
def test_with_overlap_neither_a_kill_nor_threads_change_a_byte(alula, algorithm):
    keys = ["overlap=true", "n_envs=4", "gradient_steps=2", "critic_atoms=16", "recent_steps=500"]
    keys += ["lr_schedule=constant", "checkpoint_interval=2000", "log_interval=1000"]
    keys += ["eval_episodes=0"]
    train = ["train", "pendulum", "--algo", algorithm, *(f"--set={key}" for key in keys)]
    metrics = alula.folder / "run/metrics.jsonl"
    with alula.start(*train, "--steps", "1e9", "--threads", 2, "--out", "run") as process:
        while not metrics.exists() or metrics.read_text().count("\n") < 5:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    whole_lines = metrics.read_text().split("\n")[:-1]
    total = json.loads(whole_lines[-1])["step"] + 4000
    alula.run("resume", "run", "--steps", total, "--threads", 2)
    for threads in (1, 2):
        alula.run(*train, "--steps", total, "--threads", threads, "--out", f"straight-{threads}")
    policies = [path.read_bytes() for path in alula.folder.glob("*/policy.safetensors")]
    assert len(policies) == 3 and len(set(policies)) == 1


def test_two_processes_cannot_write_one_run(alula):
    with endless_run(alula):
        assert "in use" in alula.run("resume", "run", status=2).stderr
        alula.run("train", "tiny.toml", "--out", "run", status=2)


def test_a_closed_pipe_does_not_end_the_run(alula):
    with alula.start("train", "tiny.toml", "--steps", 3000, "--json") as process:
        process.stderr.close()
        assert json.loads(process.stdout.read())["steps"] == 3000


def test_a_finished_run_stays_as_it_is(alula, trained):
    before = alula.files()
    assert "--steps" in alula.run("resume", trained).stderr
    assert alula.files() == before


def test_a_configuration_that_was_cut_short_is_announced(alula, trained):
    config = trained / "config.toml"
    config.write_text(config.read_text().partition("\ngamma")[0])
    assert "checkpoint's settings, to 600 steps" in alula.run("resume", trained, "--quiet").stderr
    assert alula.run("resume", trained, "--quiet").stderr == ""


def test_a_stretched_schedule_is_announced(alula):
    alula.run("train", "tiny.toml", "--set", "lr_schedule=linear", "--out", "run")
    assert "stretched" in alula.run("resume", "run", "--steps", 700).stderr
    assert "stretched" not in alula.run("resume", "run").stderr


def test_a_run_without_an_update_is_announced(alula):
    assert "'learning_starts'" in alula.run("train", "tiny.toml", "--steps", 100).stderr
    assert "no update" not in alula.run("train", "tiny.toml").stderr
