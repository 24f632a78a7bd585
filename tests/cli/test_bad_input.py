import os
import re
import resource
import shlex
import struct

import pytest


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian pendulum", "did you mean 'train'?"),
        ("train", "TASK is required"),
        ("train pendulum --sed 1", "did you mean '--seed'?"),
        ("train pendulum steps=5", "unexpected argument 'steps=5'"),
        ("train pendulum --seed", "--seed"),
        ("train pendulum --seed -1", "'seed' must be a whole number of at least 0"),
        ("train pendulum --steps many", "'steps' must be a whole number"),
        ("train pendulum --algo dqn", "sac, td3, ppo or apg"),
        ("train pendulum --out ''", "--out"),
        ("train pendulum --out missing/..", "goes back from missing, which is no folder"),
        ("train pendulm", "did you mean 'pendulum'?"),
        ("train missing.toml", "missing.toml: No such file"),
        ("train pendulum --set gamma", "KEY=VALUE"),
        ("train pendulum --set batchsize=3", "did you mean 'batch_size'?"),
        ("train pendulum --set total_timesteps=3", "use 'steps'"),
        ("train pendulum --set n_epochs=3", "'n_epochs' is a key of ppo, not of sac"),
        ("train pendulum --set gamma=1.5", "from 0 to 1"),
        ("train pendulum --set learning_rate=nan", "finite"),
        ("train pendulum --set env.gravity=3", "env.gravity"),
        ("train pendulum --set env.g=nan", "env.g"),
        ("train pendulum --set initial_policy=missing.safetensors", "missing.safetensors"),
        ("train pendulum --set buffer_size=1e13 --steps 1e13", "memory"),
        ("train pendulum --set batch_size=1e7 --set critic_hidden=60000,60000", "memory"),
        ("train Hopper-v5", "Python package"),
        ("resume missing", "missing"),
        ("resume . --steps 0", "'--steps' must be"),
        ("eval missing", "missing"),
        ("eval .", "no policy.safetensors"),
        ("eval . --episodes 0", "'--episodes' must be"),
        ("eval . --set gamma=1", "env.KEY=VALUE"),
    ],
)
def test_bad_usage(alula, command, message):
    assert message in alula.refusal(*shlex.split(command))


def test_no_command_shows_the_usage(alula):
    assert "train" in alula.run(status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("batchsize = 3", "did you mean 'batch_size'?"),
        ("n_epochs = 3", "key of ppo"),
        ("gamma = [1]", "must be a number"),
        ("tau = -1", "from 0 to 1"),
        ("gamma = 0,9", "comma"),
        ("lr_schedule = 'kl'", "only for ppo"),
        ("env.g = -1", "env.g must be"),
        ("env.gee = 1", "env.gee"),
        ("env.steps = 1", "above [env]"),
    ],
)
def test_a_bad_line_is_named(alula, line, message):
    (alula.folder / "f.toml").write_text(f'task = "pendulum"\n{line}\nseed = 1\n')
    refusal = alula.refusal("train", "f.toml", "--json")
    assert refusal.startswith("alula: f.toml:2: ")
    assert message in refusal


def test_an_unknown_task_is_named_with_its_line(alula):
    (alula.folder / "bad.toml").write_text('seed = 1\ntask = "PENDULUM"\n')
    assert "bad.toml:2: unknown task 'PENDULUM'; did you mean" in alula.refusal("train", "bad.toml")


def test_a_file_without_a_task(alula):
    (alula.folder / "f.toml").write_text("")
    assert "f.toml: names no task" in alula.refusal("train", "f.toml")
    (alula.folder / "f.toml").write_text('task = ""\n')
    assert "f.toml:1: no task is named" in alula.refusal("train", "f.toml")


def test_a_flag_is_not_blamed_on_the_file(alula):
    (alula.folder / "f.toml").write_text('task = "pendulum"\nlr_schedule = "linear"\n')
    assert "f.toml" not in alula.refusal("train", "f.toml", "--set", "lr_schedule=kl")


def test_a_run_is_never_overwritten(alula, trained):
    assert "resume" in alula.refusal("train", "tiny.toml", "--out", trained)
    assert "resume" in alula.refusal("train", trained)


def test_a_run_cannot_be_shortened(alula, trained):
    assert "600" in alula.refusal("resume", trained, "--steps", 10)


def test_a_policy_must_fit_the_task(alula, trained):
    flags = ["--set", "task=mountain-car", "--set", "initial_policy=run/policy.safetensors"]
    assert "initial_policy" in alula.refusal("train", "tiny.toml", *flags)
    assert "env.mass_of_moon" in alula.refusal("eval", trained, "--set", "env.mass_of_moon=1")


def newer(data):
    changed = re.sub(rb'(version":")1"', rb'\g<1>9"', data, count=1)
    assert changed != data
    return changed


DAMAGE = {
    "truncated": (lambda data: data[:-10], "truncated|cut short"),
    "altered": (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
    "foreign": (lambda data: struct.pack("<Q", 8) + b"{}      ", "Alula"),
    "huge header": (lambda data: struct.pack("<Q", 2**60) + data[8:], "header|not a safetensors"),
    "newer": (newer, "newer"),
}


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize(("command", "name"), [("eval", "policy"), ("resume", "checkpoint")])
def test_a_damaged_file_is_refused_with_the_cause(alula, trained, command, name, kind):
    damage, cause = DAMAGE[kind]
    file = trained / f"{name}.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    refusal = alula.refusal(command, "run")
    assert file.name in refusal
    assert re.search(cause, refusal)


def test_a_folder_that_cannot_be_made(alula):
    result = alula.run("train", "tiny.toml", "--out", "tiny.toml/run", status=1)
    assert "tiny.toml: Not a directory" in result.stderr


def test_a_failed_write_leaves_the_last_checkpoint_whole(alula, trained):
    checkpoint = trained / "checkpoint.safetensors"
    before = checkpoint.read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, len(before) // 2))

    result = alula.run("resume", trained, "--steps", 900, status=1, preexec_fn=fill_the_disk)
    assert "cannot write" in result.stderr
    assert checkpoint.read_bytes() == before
    assert alula.json("resume", trained, "--steps", 900)["steps"] == 900


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(alula):
    with open("/dev/full", "w") as full:
        assert "No space" in alula.run("config", "pendulum", stdout=full, status=1).stderr


def test_a_run_that_diverges_fails(alula):
    result = alula.run("train", "tiny.toml", "--set", "learning_rate=1e30", "--json", status=1)
    assert result.stdout == ""
    assert "finite" in result.stderr
