"""`alula export` as a user meets it."""

import shutil
import subprocess

import pytest
from export_support import QUADROTOR, export, program, run


def test_a_run_folder_stands_for_its_policy_and_exports_are_repeatable(tmp_path):
    shutil.copy(QUADROTOR, tmp_path / "policy.safetensors")
    output = run(program(), "export", tmp_path, "--format", "c", "--out", tmp_path / "a/b")
    for fact in ["a/b/policy.c", "quadrotor controller", "flash", "RAM", "6720 per step"]:
        assert fact in output

    report = export(QUADROTOR, tmp_path / "again")
    assert report["has_controller"] is True
    assert report["files"] == [str(tmp_path / "again" / name) for name in ["policy.c", "policy.h"]]
    for name in ["policy.c", "policy.h"]:
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "a/b" / name).read_bytes()


def test_onnx_goes_into_a_new_folder(tmp_path):
    path = tmp_path / "new/policy.onnx"
    assert export(QUADROTOR, path, format="onnx") == {"files": [str(path)]}
    assert path.stat().st_size > 4 * 6720


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--format tflite --out out", 2, "c or onnx"),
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
