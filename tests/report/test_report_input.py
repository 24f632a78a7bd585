"""Runs that are still going or damaged, and arguments that make no sense."""

import fcntl
import shutil

import pytest
from report_support import TINY, alula, data_in, report, returns, write_run


def only_group(data):
    (task,) = data["tasks"]
    (group,) = task["groups"]
    return group


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_locked_run_without_policy_or_metrics_is_shown_and_left_alone(tmp_path, out, every_task):
    run = shutil.copytree(every_task / "pendulum", tmp_path / "run")
    for name in ("policy.safetensors", "best.safetensors", "metrics.jsonl"):
        (run / name).unlink()
    with open(run / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = contents(run)
        data = report(out, run)
    assert contents(run) == before
    assert data["warnings"] == []
    group = only_group(data)
    assert (group["curves"], group["runs"][0]["is_finished"]) == ({}, False)
    assert "replay" not in group


@pytest.mark.parametrize("tail", [b'{"step":300,"eval/mean_return":3', b'{"st', b"\0\0\0"])
def test_a_last_line_that_is_cut_off_is_ignored(tmp_path, out, tail):
    run = write_run(tmp_path / "run", returns([1, 2]))
    with open(run / "metrics.jsonl", "ab") as metrics:
        metrics.write(tail)
    data = report(out, run)
    assert only_group(data)["curves"]["eval/mean_return"]["middle"] == [1, 2]
    assert data["warnings"] == []


def test_damaged_lines_are_skipped_with_a_warning(tmp_path, out):
    run = write_run(tmp_path / "run", returns([1]))
    (run / "metrics.jsonl").write_bytes(
        b'\xef\xbb\xbf{"step":1,"a":1}\r\n\r\nnonsense\n[1]\n{"step":1,"a":9}\n{"a":9}\n'
        b'{"step":2,"a":null,"b":"text"}\r{"step":3,"a":3}'
    )
    assert "skipped 4 damaged lines" in alula("report", run, "--out", out).stderr
    assert only_group(data_in(out))["curves"] == {"a": {"steps": [1, 3], "middle": [1, 3]}}


def test_what_cannot_be_read_does_not_hide_the_rest(tmp_path, out, every_task):
    run = shutil.copytree(every_task / "pendulum", tmp_path / "bad-policy")
    (run / "policy.safetensors").write_bytes(b"damaged")
    (write_run(tmp_path / "bad-config", returns([1])) / "config.toml").write_text("task = ")
    (tmp_path / "config.toml").write_text('title = "of no run"')
    write_run(tmp_path / ".run.draft", returns([1]))

    stderr = alula("report", tmp_path, "--out", out).stderr
    data = data_in(out)
    assert stderr.splitlines() == [f"Warning: {each}" for each in data["warnings"]]
    config, policy = data["warnings"]
    assert "bad-config/config.toml:1" in config
    assert "no replay of bad-policy" in policy
    assert "eval/mean_return" in only_group(data)["curves"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out r.html", "RUN is required"),
        ("run", "--out is required"),
        ("run absent --out r.html", "absent: No such file"),
        ("run empty --out r.html", "empty: there is no run"),
        ("run/config.toml --out r.html", "it is a file"),
        ("damaged --out r.html", "damaged/config.toml lacks a valid 'seed'"),
        ("run --out run/metrics.jsonl", "ends in .html"),
        ("run --out folder.html", "must be a file"),
        ("run --out r.html --jsn", "did you mean '--json'"),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run", returns([1]))
    write_run(tmp_path / "damaged", returns([1]), seed='"one"')
    (tmp_path / "empty").mkdir()
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "r.html").write_text("an earlier report")
    before = contents(tmp_path)
    result = alula("report", *arguments.split(), status=2)
    assert cause in result.stderr
    assert (result.stdout, contents(tmp_path)) == ("", before)


def test_the_current_folder_is_named_and_the_pages_folder_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(write_run(tmp_path / "first", returns([1])))
    assert only_group(report(tmp_path / "new/report.html", "."))["runs"][0]["name"] == "first"


def test_a_policy_of_another_task_is_left_out(tmp_path, out, every_task):
    run = shutil.copytree(every_task / "pendulum", tmp_path / "run")
    shutil.copy(every_task / "quadrotor/policy.safetensors", run)
    data = report(out, run)
    assert data["warnings"] == ["no replay of run: its policy is for another task, 'quadrotor'"]
    assert not {"replay", "robustness"} & set(only_group(data))
    assert "eval/mean_return" in only_group(data)["curves"]


def test_the_page_holds_no_path_of_the_machine(tmp_path, out, every_task):
    home = tmp_path / "private home"
    teachers = [shutil.copytree(every_task / "pendulum", home / part / "t") for part in "ab"]
    grid = f"--grid=teacher={teachers[0]},{teachers[1]}"
    settings = [f"--set={each}" for each in [*TINY, "n_envs=2", "steps=128"]]
    settings.append(f"--set=initial_policy={teachers[0]}/policy.safetensors")
    alula("sweep", "pendulum", "--seeds=1", grid, *settings, "--out", home / "runs/sweep")
    with next(home.glob("runs/sweep/teacher=*/seed-*/metrics.jsonl")).open("a") as metrics:
        metrics.write("damaged\n")
    model = write_run(home / "runs/own", returns([1]), settings=f'[env]\nxml = "{home}/arm.xml"')
    (model / "metrics.jsonl").write_text("damaged\n")
    (model / "policy.safetensors").write_text("damaged")
    (write_run(home / "runs/bad", returns([1])) / "config.toml").write_text("task = ")

    data = report(out, f"{home}/runs/", every_task / "recall")
    text = out.read_text()
    assert "private" not in text and tmp_path.name not in text
    assert every_task.name not in text
    assert len(data["warnings"]) == 4
    own, pendulum, _ = data["tasks"]
    assert dict(own["shared"])["env.xml"] == "arm.xml"
    assert dict(pendulum["shared"])["initial_policy"] == "t/policy.safetensors"
    assert {group["label"] for group in pendulum["groups"]} == {"teacher = t", "teacher = t (2)"}


def test_runs_of_one_name_are_told_apart_by_the_folders_above(tmp_path, out):
    runs = [write_run(tmp_path / f"{i}/deep/{i}/run", returns([1]), seed=i) for i in (1, 2)]
    assert [run["name"] for run in only_group(report(out, *runs))["runs"]] == ["1/run", "2/run"]
