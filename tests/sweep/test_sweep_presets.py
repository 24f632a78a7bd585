"""A stored sweep outlives the preset that it was made with."""

import json
import tomllib

import pytest

COMMAND = ["sweep", "pendulum", "--algo=sac", "--steps=64", "--episodes=1", "--grid=env.g=8,9"]
OLD_PRESET = {"gamma": 0.5, "critic_learning_rate": 0.125, "env.mass": 2}
TYPED = [f"--set={key}={value}" for key, value in OLD_PRESET.items()]


def store(alula, *, is_first_release):
    """A sweep as if the preset had had those values then. Returns its folder."""
    folder = alula.json(*COMMAND, *TYPED, "--seeds=1")["sweep"]
    path = alula.folder / folder / "sweep.json"
    manifest = json.loads(path.read_text())
    given = set(manifest.pop("given", [])) - set(OLD_PRESET)
    path.write_text(json.dumps(manifest | ({} if is_first_release else {"given": list(given)})))
    return folder


@pytest.mark.parametrize("is_first_release", [False, True])
def test_it_goes_on_with_what_it_stored(alula, is_first_release):
    folder = store(alula, is_first_release=is_first_release)
    command = [*COMMAND, "--out", folder, "--seeds=2"]
    assert "keeps the settings that it stored" in alula.run(*command, "--episodes=2").stderr
    old, new = (
        tomllib.loads((alula.folder / folder / f"env.g=9/seed-{seed}/config.toml").read_text())
        for seed in (0, 1)
    )
    assert new == old | {"seed": 1} and new["gamma"] == 0.5

    assert "'gamma' is 0.5 there and 0.6 here" in alula.refusal(*command, "--set=gamma=0.6")
    assert "'env.mass' is 2.0 there" in alula.refusal(*command, "--set=env.mass=1")
    assert "'algorithm'" in alula.refusal(*command, "--algo=td3")
    assert "other settings" in alula.refusal(*command, "--set=preset=false")
    shared = f"--set=learning_rate={old['learning_rate']}"  # which is the critic's too, if typed
    assert "'critic_learning_rate'" in alula.refusal(*command, shared)


def test_its_default_folder_is_found_again(alula):
    folder = store(alula, is_first_release=False)
    assert alula.json(*COMMAND, "--seeds=1")["sweep"] == folder
    assert alula.json(*COMMAND, "--seeds=1", "--set=gamma=0.6")["sweep"] != folder


def test_the_first_releases_default_folder_is_taken_only_if_it_is_certain(alula):
    renamed = "runs/pendulum-sweep-00000000"  # as a new key would do
    (alula.folder / store(alula, is_first_release=True)).rename(alula.folder / renamed)
    assert alula.json(*COMMAND, *TYPED, "--seeds=1")["sweep"] == renamed
    result = alula.run(*COMMAND, "--seeds=1", "--json")
    assert json.loads(result.stdout)["sweep"] != renamed
    assert f"--out {renamed} goes on" in result.stderr


def test_a_key_that_is_no_longer_typed_is_another_setting(alula):
    folder = alula.json(*COMMAND, "--set=gamma=0.5", "--seeds=1")["sweep"]
    assert "'gamma' is 0.5 there" in alula.refusal(*COMMAND, "--seeds=1", "--out", folder)
    assert alula.json(*COMMAND, "--seeds=1")["sweep"] != folder
