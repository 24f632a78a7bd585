"""Grouping, statistics and size, on run folders whose numbers are known."""

import json
import shutil

import numpy as np
import pytest
from report_support import TINY, alula, alula_json, report, returns, write_run
from scipy import stats


def groups_of(data):
    (task,) = data["tasks"]
    return task["groups"]


def test_curves_and_scores_agree_with_scipy(tmp_path, out):
    values = np.random.default_rng(1).normal(size=(13, 30))
    for seed, row in enumerate(values):
        write_run(tmp_path / f"seed-{seed}", returns(row), seed=seed, settings=f"threads = {seed}")
    (group,) = groups_of(report(out, tmp_path))

    curve = group["curves"]["eval/mean_return"]
    assert curve["steps"] == list(range(100, 3001, 100))
    assert curve["middle"] == pytest.approx(stats.trim_mean(values, 0.25), rel=1e-4)
    assert curve["low"] == pytest.approx(np.quantile(values, 0.1, axis=0), rel=1e-4)
    assert curve["high"] == pytest.approx(np.quantile(values, 0.9, axis=0), rel=1e-4)

    finals = values[:, -1]
    resamples = np.random.default_rng(2).choice(finals, size=(20_000, len(finals)))
    interval = np.quantile(stats.trim_mean(resamples, 0.25, axis=1), [0.025, 0.975])
    assert group["score"]["value"] == pytest.approx(stats.trim_mean(finals, 0.25))
    assert [group["score"]["low"], group["score"]["high"]] == pytest.approx(interval, abs=0.06)


def test_groups_are_ranked_and_labelled_by_what_tells_them_apart(tmp_path, out):
    for gamma, g, score in [(0.9, 5, 2), (0.9, 10, 4), (0.5, 5, 3), (0.5, 10, 1)]:
        for seed in (10, 9):
            settings = f"gamma = {gamma}\ntau = {gamma / 10}\nbatch_size = 4\n[env]\ng = {g}"
            folder = tmp_path / "sweep" / f"{gamma}-{g}" / f"seed-{seed}"
            write_run(folder, returns([0, score]), seed=seed, settings=settings)
    (task,) = report(out, tmp_path / "sweep")["tasks"]
    assert [group["label"] for group in task["groups"]] == [
        "gamma = 0.9, env.g = 10",
        "gamma = 0.5, env.g = 5",
        "gamma = 0.9, env.g = 5",
        "gamma = 0.5, env.g = 10",
    ]
    assert task["differing"] == ["gamma", "tau", "env.g"]
    assert task["groups"][0]["settings"] == ["0.9", "0.09", "10"]
    assert dict(task["shared"]) == {"algorithm": "sac", "steps": "200", "batch_size": "4"}
    assert [run["name"] for run in task["groups"][0]["runs"]] == ["0.9-10/seed-9", "0.9-10/seed-10"]
    assert str(tmp_path) not in out.read_text()


def test_a_sweeps_report_agrees_with_its_summary(tmp_path, out):
    options = ["--seeds=4", "--episodes=3", "--grid=env.g=12,2", *(f"--set={s}" for s in TINY)]
    summary = alula_json("sweep", "pendulum", *options, "--out", tmp_path / "sweep")["settings"]
    groups = groups_of(report(out, tmp_path / "sweep"))
    assert [group["label"] for group in groups] == [
        f"env.g = {row['grid']['env.g']:g}" for row in summary
    ]
    assert [[group["score"][key] for key in ("value", "low", "high")] for group in groups] == [
        [row["iqm"], row["ci_low"], row["ci_high"]] for row in summary
    ]


def test_a_sweeps_scores_count_if_every_finished_run_has_one(tmp_path, out):
    for seed, score in enumerate([10, 20]):
        run = write_run(tmp_path / f"seed-{seed}", returns([1]), seed=seed)
        (run / "score.json").write_text(json.dumps({"episodes": 100, "mean_return": score}))
    assert groups_of(report(out, tmp_path))[0]["score"]["values"] == [10, 20]
    write_run(tmp_path / "other", returns([3]), seed=5)
    assert groups_of(report(out, tmp_path))[0]["score"]["values"] == [1, 1, 3]


def test_a_trial_that_was_extended_has_lost_its_score(tmp_path, out):
    alula("sweep", "pendulum", "--seeds=1", "--out", tmp_path, *(f"--set={each}" for each in TINY))
    assert report(out, tmp_path)["tasks"][0]["score_metric"] == "sweep score"
    alula("resume", tmp_path / "seed-0", "--steps=640")
    assert report(out, tmp_path)["tasks"][0]["score_metric"] == "eval/mean_return"


def test_a_run_counts_once_and_a_repeated_seed_is_no_new_sample(tmp_path, out):
    run = write_run(tmp_path / "a", returns([1]))
    (tmp_path / "link").symlink_to(run)
    assert alula_json("report", run, f"{run}/", tmp_path, "--out", out) == {
        "file": str(out),
        "runs": 1,
    }
    shutil.copytree(run, tmp_path / "b")
    assert [group["label"] for group in groups_of(report(out, tmp_path))] == ["SAC (a)", "SAC (b)"]


def test_an_unfinished_seed_is_in_the_curve_as_far_as_it_got_but_not_in_the_score(tmp_path, out):
    write_run(tmp_path / "done", returns([10, 20, 30, 40]), seed=1)
    going = [{"step": 100, "eval/mean_return": 0}, {"step": 300, "eval/mean_return": 4}]
    write_run(tmp_path / "going", going, seed=2, steps=400)
    (group,) = groups_of(report(out, tmp_path))
    curve = group["curves"]["eval/mean_return"]
    assert curve["middle"] == [5, 11, 17, 40]
    assert curve["seeds"] == [2, 2, 2, 1]
    assert group["score"]["values"] == [40]
    assert [run["is_finished"] for run in group["runs"]] == [True, False]


def test_a_long_run_is_thinned_to_local_means_and_keeps_its_rare_metrics(tmp_path, out):
    lines = [{"step": i, "ramp": i, "zigzag": i % 2} for i in range(1, 20_001)]
    lines[12_344]["eval/mean_return"] = 7
    (group,) = groups_of(report(out, write_run(tmp_path / "long", lines)))
    ramp = group["curves"]["ramp"]
    assert (len(ramp["steps"]), ramp["steps"][0], ramp["steps"][-1]) == (200, 1, 20_000)
    assert ramp["middle"][1:-1] == pytest.approx(ramp["steps"][1:-1], abs=1)
    assert group["curves"]["zigzag"]["middle"] == pytest.approx([0.5] * 200, abs=0.02)
    assert group["curves"]["eval/mean_return"] == {"steps": [12_345], "middle": [7]}


def test_a_hundred_runs_take_under_five_megabytes(tmp_path, out, every_task):
    """With many settings, numbers that print long, and large replays."""
    noise = np.random.default_rng(3).normal(size=(210, 30)) * 1e-7
    lines = [
        {"step": 123_456 * i, **{f"metric_{k}": value for k, value in enumerate(row)}}
        for i, row in enumerate(noise, start=1)
    ]
    for i in range(100):
        settings = f"batch_size = {min(i, 25 + i // 2)}"
        run = write_run(tmp_path / str(i), lines, task="bottleneck", seed=i, settings=settings)
        shutil.copy(every_task / "bottleneck/policy.safetensors", run)
    groups = groups_of(report(out, tmp_path))
    assert out.stat().st_size < 5_000_000
    assert [len(group["curves"]) for group in groups] == [30] * 75
    assert sum("replay" in group for group in groups) == 12


def test_the_same_runs_give_the_same_page(every_task, out):
    alula("report", every_task, "--out", out)
    assert out.read_bytes() == (every_task / "report.html").read_bytes()
