"""Bad input gets one line, before anything is written."""

import json
import shutil

import pytest
from sweep_support import SWEEP

TEN = ",".join(str(number) for number in range(1, 11))
WIDE = [f"--grid={key}={TEN}" for key in ("env.g", "env.mass", "n_envs", "batch_size")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--grid=gama=0.9"], "did you mean 'gamma'"),
        (["--grid=gamma=0.9,2"], "not '2'"),
        (["--grid=gamma"], "KEY=V1,V2"),
        (["--grid=gamma=0.9,"], "empty"),
        (["--grid=gamma=0.9,9e-1"], "twice"),
        (["--grid=env.g=10,10.0"], "twice"),
        (["--grid=gamma=0.9", "--grid=gamma=0.8"], "has a --grid already"),
        (["--grid=gamma=0.9", "--set=gamma=0.8"], "also set"),
        (["--grid=algorithm=sac,td3", "--algo=sac"], "also set"),
        (["--grid=steps=5,6", "--steps=7"], "also set"),
        (["--grid=actor_hidden=[4,4],[8"], "brackets"),
        (['--grid=activation="relu,tanh'], "quote"),
        (["--grid=seed=1,2"], "--seeds"),
        (["--grid=threads=1,2"], "'threads'"),
        (["--grid=env.gravity=1,2"], "with env.gravity=1:"),
        (["--grid=algorithm=sac,ppo"], "with algorithm=ppo: tiny.toml:"),
        # Only building the trainer shows this one.
        (["--grid=task=pendulum,bottleneck", "--algo=sac"], "with task=bottleneck: this task has"),
        (['--grid=initial_policy="",absent'], "with initial_policy=absent:"),
        ([*WIDE, "--grid=gamma=0.1,0.2"], "more than 10000 settings"),
        ([*WIDE, "--seeds=101"], "more than 1000000 trials"),
        (["--seed", 2**63 - 1], "too large"),
        (["--seeds=0"], "--seeds"),
        (["--jobs=-1"], "--jobs"),
        (["--episodes=0"], "--episodes"),
        (["--out", ""], "--out is empty"),
        (["--out=tiny.toml"], "is a file"),
    ],
)
def test_bad_options(alula, options, cause):
    assert cause in alula.refusal(*SWEEP, "--seeds=2", *options)


def test_the_seeds_must_be_given(alula):
    assert "--seeds" in alula.refusal(*SWEEP)


def test_other_settings_in_the_same_folder(alula):
    command, grid = [*SWEEP, "--seeds=1"], "--grid=gamma=0.8,0.9"
    alula.run(*command, grid)
    assert "'steps' is 400 there and 500 here" in alula.refusal(*command, grid, "--steps=500")
    assert "'env.g' is 10.0 there and 3.0 here" in alula.refusal(*command, grid, "--set=env.g=3")
    assert "'algorithm'" in alula.refusal(*command, grid, "--algo=td3")
    assert "has 'gamma=0.9'" in alula.refusal(*command, "--grid=gamma=0.8")
    assert "lacks 'gamma=0.7'" in alula.refusal(*command, grid + ",0.7")
    assert "has a grid" in alula.refusal(*command)


def test_a_folder_with_other_work(alula):
    command = ["sweep", "tiny.toml", "--seeds=2"]
    alula.run("train", "tiny.toml", "--out=mine/seed-1")
    assert "holds a run" in alula.refusal(*command, "--out=mine/seed-1")
    assert "mine/seed-1 exists" in alula.refusal(*command, "--out=mine")
    (alula.folder / "summary.csv").write_text("mine")
    assert "summary.csv exists" in alula.refusal(*command, "--out=.")


def test_a_bad_manifest(alula):
    alula.run(*SWEEP, "--seeds=1")
    path = alula.folder / "out/sweep.json"
    good = json.loads(path.read_text())
    for text, cause in [
        (json.dumps(good)[:-9], "damaged"),
        (json.dumps(good | {"settings": [1]}), "damaged"),
        (json.dumps(good | {"format_version": 2}), "format version 2"),
        (json.dumps(good | {"common": good["common"] | {"novel": "1"}}), "unknown key 'novel'"),
        ("[]", "not the manifest"),
    ]:
        path.write_text(text)
        assert cause in alula.refusal(*SWEEP, "--seeds=1")


def test_a_foreign_or_damaged_trial_fails_alone_and_is_kept(alula):
    alula.run(*SWEEP, "--seeds=1")
    alula.run("train", "tiny.toml", "--seed=1", "--set=gamma=0.5", "--out=out/seed-1")
    alula.run("train", "tiny.toml", "--seed=9", "--out=out/seed-2")
    alula.run("train", "tiny.toml", "--seed=3", "--out=out/seed-3")
    (alula.folder / "out/seed-3/checkpoint.safetensors").write_text("damaged")
    before = {path: data for path, data in alula.files().items() if path.name != "summary.csv"}

    [setting] = alula.json(*SWEEP, "--seeds=5", status=1)["settings"]
    errors = [trial.get("error") for trial in setting["trials"]]
    assert errors[0] is errors[4] is None
    assert "'gamma' is 0.5 there" in errors[1] and "seed differs" in errors[2]
    assert "checkpoint.safetensors" in errors[3]
    assert alula.files().items() > before.items()

    for seed in (1, 2, 3):
        shutil.rmtree(alula.folder / f"out/seed-{seed}")
    assert alula.json(*SWEEP, "--seeds=5")["settings"][0]["finished"] == 5
