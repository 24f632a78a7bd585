"""What a sweep trains, and what it says of it."""

import json
import re
import shutil
import tomllib

import numpy as np
import pytest
from scipy import stats
from sweep_support import SWEEP, TESTS, results, rows, written_at


def config_of(alula, trial):
    return tomllib.loads((alula.folder / trial["run"] / "config.toml").read_text())


def plant_scores(folder, scores):
    for seed, score in enumerate(scores):
        (folder / f"seed-{seed}").mkdir(parents=True, exist_ok=True)
        text = json.dumps({"episodes": 100, "mean_return": score})
        (folder / f"seed-{seed}/score.json").write_text(text)


def test_each_trial_is_what_train_and_eval_give(alula):
    grid = ["--grid", "actor_hidden=[4,3],5", "--grid", "env.g=9.5,12"]
    summary = alula.json(*SWEEP, "--seeds=2", "--seed=7", "--jobs=3", *grid)
    points = [tuple(setting["grid"].values()) for setting in summary["settings"]]
    assert sorted(points) == [([4, 3], 9.5), ([4, 3], 12), ([5], 9.5), ([5], 12)]
    for setting in summary["settings"]:
        assert [trial["seed"] for trial in setting["trials"]] == [7, 8]
        flags = [f"--set={key}={value}" for key, value in setting["grid"].items()]
        for trial in setting["trials"]:
            alone = alula.json("train", "tiny.toml", "--seed", trial["seed"], *flags)["run"]
            ours, theirs = (
                alula.folder / run / "policy.safetensors" for run in (trial["run"], alone)
            )
            assert ours.read_bytes() == theirs.read_bytes()
            assert trial["mean_return"] == alula.json("eval", alone)["mean_return"]
            assert config_of(alula, trial)["threads"] == 1
    assert (alula.folder / "out/actor_hidden=4x3,env.g=9.5/seed-8").is_dir()


def test_jobs_and_threads_change_no_result(alula):
    command = ["sweep", "tiny.toml", "--seeds=3", "--grid=activation=relu,tanh"]
    alula.run(*command, "--jobs=1", "--out=one")
    summary = alula.json(*command, "--jobs=4", "--threads=2", "--out=four")
    assert results(alula.folder / "one") == results(alula.folder / "four")
    assert config_of(alula, summary["settings"][0]["trials"][0])["threads"] == 2


def test_each_algorithm_of_a_grid_has_its_own_preset(alula):
    command = ["pendulum", "--steps=64", "--threads=1"]
    summary = alula.json("sweep", *command, "--seeds=1", "--grid=algorithm=sac,td3,ppo,apg")
    assert len(summary["settings"]) == 4
    for setting in summary["settings"]:
        expected = alula.run("config", *command, "--algo", setting["grid"]["algorithm"]).stdout
        assert config_of(alula, setting["trials"][0]) == tomllib.loads(expected)


def test_the_statistics_agree_with_scipy(alula):
    def iqm(values, axis=0):
        return stats.trim_mean(values, 0.25, axis=axis)

    alula.run(*SWEEP, "--seeds=1")
    random = np.random.default_rng(0)
    for count in [2, 3, 4, 5, 7, 8, 10, 33, 100]:
        scores = -150 - random.lognormal(3, 1, count).round()  # skewed, and with ties
        plant_scores(alula.folder / "out", scores)
        [ours] = alula.json(*SWEEP, "--seeds", count)["settings"]
        assert ours["iqm"] == pytest.approx(iqm(scores), rel=1e-12)
        assert ours["mean"] == pytest.approx(scores.mean(), rel=1e-12)
        assert (ours["min"], ours["max"]) == (scores.min(), scores.max())
        # Other draws give other ends, so each must lie at its quantile of SciPy's distribution,
        # within four standard errors.
        theirs = stats.bootstrap([scores], iqm, n_resamples=40_000, random_state=random)
        for end, share in [("ci_low", 0.025), ("ci_high", 0.975)]:
            low, high = np.quantile(theirs.bootstrap_distribution, [share - 0.007, share + 0.007])
            assert low - 1e-9 <= ours[end] <= high + 1e-9
        plant_scores(alula.folder / "out", scores[::-1])
        [again] = alula.json(*SWEEP, "--seeds", count)["settings"]
        assert (again["ci_low"], again["ci_high"]) == (ours["ci_low"], ours["ci_high"])


def test_table_csv_and_json_rank_by_the_interquartile_mean(alula):
    command = [*SWEEP, "--grid=gamma=0.5,0.6,0.7"]
    alula.run(*command, "--seeds=1")
    assert {row["ci_low"] for row in rows(alula.folder / "out")} == {""}
    plant_scores(alula.folder / "out/gamma=0.5", [-4, -3, -2, 1000])  # the best mean
    plant_scores(alula.folder / "out/gamma=0.6", [-1000, -2, -1, 0])
    plant_scores(alula.folder / "out/gamma=0.7", [-2.5] * 4)
    expected = [("1", "0.6", "-1.5"), ("2", "0.5", "-2.5"), ("2", "0.7", "-2.5")]

    table = alula.run(*command, "--seeds=4").stdout.splitlines()
    assert [tuple(line.split()[:3]) for line in table[2:]] == [
        (rank, gamma, f"{iqm}000") for rank, gamma, iqm in expected
    ]
    lines = rows(alula.folder / "out")
    assert [(row["rank"], row["gamma"], row["iqm"]) for row in lines] == expected
    for row, setting in zip(lines, alula.json(*command, "--seeds=4")["settings"], strict=True):
        assert row.pop("folder") == f"gamma={setting['grid']['gamma']}"
        assert {key: float(cell) for key, cell in row.items()} == setting.pop("grid") | {
            key: value for key, value in setting.items() if key != "trials"
        }


def test_text_stays_text_in_names_and_in_the_csv(alula):
    alula.run("train", "tiny.toml", "--out=first")
    formulas = ["=1+1", "+1+1", "-1-1", "@SUM(1,2)", "\t=1"]
    others = [
        'a"b',
        "a,b",
        "a/b",
        "A_B",
        "it's",
        "x" * 200,
        "x" * 201,
        "../" + alula.folder.name + "/p",
    ]
    (alula.folder / "a").mkdir()
    for name in formulas + others:
        shutil.copy(alula.folder / "first/policy.safetensors", alula.folder / name)
    values = ",".join(map(json.dumps, formulas + others))
    summary = alula.json(*SWEEP, "--seeds=1", f"--grid=initial_policy={values}")

    assert [
        setting["grid"]["initial_policy"] for setting in summary["settings"]
    ] == formulas + others
    lines = rows(alula.folder / "out")
    assert [row["initial_policy"] for row in lines] == [f"'{text}" for text in formulas] + others
    assert all(float(row["iqm"]) < 0 for row in lines)
    names = [row["folder"] for row in lines]
    assert len({name.lower() for name in names}) == len(names)
    for name in names:
        assert re.fullmatch(r"initial_policy=[\w.-]{1,130}", name, re.ASCII)
        assert (alula.folder / "out" / name / "seed-0/policy.safetensors").exists()


def test_a_failed_trial_is_reported_and_stops_no_other(alula):
    command = [*SWEEP, "--seeds=2", "--jobs=1", "--grid=learning_rate=1e30,0.001"]
    result = alula.run(*command, "--json", "--quiet", status=1)
    good, bad = json.loads(result.stdout)["settings"]
    assert (good["rank"], good["finished"], good["failed"]) == (1, 2, 0)
    assert (bad["rank"], bad["finished"], bad["failed"], bad["iqm"]) == (None, 0, 2, None)
    for trial in bad["trials"]:
        assert "not finite" in trial["error"]
        assert f"{trial['run']} failed: {trial['error']}" in result.stderr
    assert "0/2, 2 failed" in alula.run(*command, status=1).stdout


def test_it_warns_where_presets_bring_different_rewards(alula):
    command = ["sweep", "quadrotor", "--seeds=1", "--steps=1", "--episodes=1"]
    command += ["--set=eval_episodes=0"]
    assert "comparable" in alula.run(*command, "--grid=algorithm=ppo,sac").stderr
    assert "comparable" not in alula.run(*command, "--grid=env.cost_yaw=0,1").stderr


def test_the_same_command_does_only_what_is_missing(alula):
    command = ["sweep", "tiny.toml", "--grid=gamma=0.9,0.99"]
    folder = alula.folder / alula.json(*command, "--seeds=2")["sweep"]
    before, times = results(folder), written_at(folder)
    assert alula.run(*command, "--seeds=2").stderr == ""
    assert (results(folder), written_at(folder)) == (before, times)

    shutil.rmtree(folder / "gamma=0.9/seed-0")
    (folder / "gamma=0.9/seed-1/score.json").write_text('{"epis')
    assert "2 of 4 trials" in alula.run(*command, "--seeds=2").stderr
    assert results(folder) == before

    times = written_at(folder)
    assert "2 of 6 trials" in alula.run(*command[:2], "--grid=gamma=.99,9e-1", "--seeds=3").stderr
    assert written_at(folder).items() > times.items()
    assert alula.folder / alula.json(*command, "--seeds=1", "--steps=300")["sweep"] != folder


def test_other_episodes_score_again_without_training(alula):
    alula.run(*SWEEP, "--seeds=1")
    checkpoint = alula.folder / "out/seed-0/checkpoint.safetensors"
    written = checkpoint.stat().st_mtime_ns
    [setting] = alula.json(*SWEEP, "--seeds=1", "--episodes=7")["settings"]
    assert setting["iqm"] == alula.json("eval", "out/seed-0", "--episodes=7")["mean_return"]
    assert checkpoint.stat().st_mtime_ns == written


def test_a_fine_tuning_trial_resumes(alula):
    alula.run("train", "tiny.toml", "--out=first")
    command = [*SWEEP, "--seeds=1", "--set=initial_policy=first"]
    alula.run(*command, "--episodes=1")
    trial = alula.folder / "out/seed-0"
    written = (trial / "checkpoint.safetensors").stat().st_mtime_ns
    [setting] = alula.json(*command, "--episodes=2")["settings"]
    assert (trial / "checkpoint.safetensors").stat().st_mtime_ns == written
    alone = alula.json("train", "tiny.toml", "--set=initial_policy=first")["run"]
    assert setting["iqm"] == alula.json("eval", alone, "--episodes=2")["mean_return"]
    assert setting["iqm"] != alula.json("eval", "first", "--episodes=2")["mean_return"]


def test_a_stored_sweep_can_be_extended(alula):
    """The sample keeps no trial's run files, which have samples of their own."""
    shutil.copytree(TESTS / "samples/sweep-v1", alula.folder / "out")
    stored = rows(alula.folder / "out")
    command = ["sweep", "out/base.toml", "--out=out", "--grid=actor_hidden=[4,3],[5]"]
    assert alula.run(*command, "--seeds=2").stderr == ""
    for row, expected in zip(rows(alula.folder / "out"), stored, strict=True):
        assert row.items() >= expected.items()
    assert "2 of 6 trials" in alula.run(*command, "--seeds=3").stderr


def test_a_key_that_the_manifest_lacks_takes_its_default(alula):
    alula.run(*SWEEP, "--seeds=1")
    path = alula.folder / "out/sweep.json"
    manifest = json.loads(path.read_text())
    del manifest["common"]["gamma"], manifest["common"]["env.g"]
    path.write_text(json.dumps(manifest))
    assert alula.json(*SWEEP, "--seeds=2")["settings"][0]["finished"] == 2
    assert "0.99 there" in alula.refusal(*SWEEP, "--seeds=2", "--set=gamma=0.5")
