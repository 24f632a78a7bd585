"""`alula export` as a user meets it."""

import json
import re
import shutil
import subprocess

import pytest
from export_support import QUADROTOR, ROOT, export, program, run

import alula


def test_a_run_folder_stands_for_its_policy_and_exports_are_repeatable(tmp_path):
    shutil.copy(QUADROTOR, tmp_path / "policy.safetensors")
    output = run(program(), "export", tmp_path, "--format", "c", "--out", tmp_path / "a/b")
    for fact in ["a/b/policy.c", "task's controller", "flash", "RAM", "6720 per step"]:
        assert fact in output

    report = export(QUADROTOR, tmp_path / "again")
    assert report["has_controller"] is True
    assert report["files"] == [str(tmp_path / "again" / name) for name in ["policy.c", "policy.h"]]
    for name in ["policy.c", "policy.h"]:
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "a/b" / name).read_bytes()


def stderr_of(*arguments):
    command = [program(), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_train_and_export_warn_of_a_policy_that_crashes(tmp_path):
    warning = r"Warning: this policy crashes in \d+% of 512 "
    folder = tmp_path / "run"
    assert re.match(
        warning, stderr_of("train", "quadrotor-x500", "--steps", "8192", "--quiet", "--out", folder)
    )
    for kind, out in [("c", tmp_path), ("onnx", tmp_path / "policy.onnx")]:
        assert re.match(warning, stderr_of("export", folder, "--format", kind, "--out", out))
        assert stderr_of("export", QUADROTOR, "--format", kind, "--out", out) == ""
    with pytest.warns(UserWarning, match="this policy crashes"):
        alula.Policy.load(folder / "policy.safetensors").export(tmp_path, "c")


def test_an_early_end_is_no_crash_unless_the_task_says_so(tmp_path):
    policy = ROOT / "tests/samples/v1/team/policy.safetensors"
    assert json.loads(run(program(), "eval", policy, "--json"))["terminated_share"] > 0.02
    assert stderr_of("export", policy, "--format", "c", "--out", tmp_path) == ""


def test_onnx_goes_into_a_new_folder(tmp_path):
    path = tmp_path / "new/policy.onnx"
    assert export(QUADROTOR, path, format="onnx") == {"files": [str(path)]}
    assert path.stat().st_size > 4 * 6720


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--format tflite --out out", 2, "must be 'c'"),
        ("--out out", 2, "--format"),
        ("--format c --out policy.c", 2, "is a folder"),
        ("--format c --out p.safetensors", 2, "is a folder"),
        ("--format c --out out --name ../up", 2, "C identifiers"),
        ("--format onnx --out .", 2, "is a file"),
        ("--format onnx --out p.safetensors", 2, "would be lost"),
        ("--format onnx --out p.onnx --name hover", 2, "--name is for c"),
        ("--format c --out p.safetensors/out", 1, "p.safetensors/out"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(options, status, message, tmp_path):
    policy = tmp_path / "p.safetensors"
    shutil.copy(QUADROTOR, policy)
    command = [program(), "export", policy, *options.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == status
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == [policy]
    assert policy.read_bytes() == QUADROTOR.read_bytes()
