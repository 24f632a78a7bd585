"""Follows each tutorial as a reader does: in an empty folder, with nothing of the checkout.

A block whose first line is a comment with a file's name is saved as that file, a `sh` block is
run, and a `text` block must be among what the last one printed.
"""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import alula

TUTORIALS = Path(__file__).parents[2] / "docs/tutorials"
NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
# The rest runs at its full length.
SHORTENED = {
    "alula train multirotor-px4": "alula train multirotor-px4 --steps 20000",
    "--episodes 1000 --robustness": "--episodes 10 --robustness",
}


def shape(line):
    """Its words, since the figures depend on the CPU and the steps. A dash is a missing figure."""
    return re.sub(rf"{NUMBER}|(?<!\S)-(?!\S)", "0", line).split()


def figure(pattern, output):
    return float(re.search(rf"{pattern}\s+({NUMBER})", output)[1].replace(",", ""))


@pytest.fixture
def follow(tmp_path):
    """Gives what each `sh` block printed. The commands are those of a pip install."""
    commands, work = tmp_path / "bin", tmp_path / "work"
    commands.mkdir()
    work.mkdir()
    for name, arguments in {"python": "", "alula": "-P -m alula"}.items():
        (commands / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
        (commands / name).chmod(0o755)
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PATH": f"{commands}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(alula.__file__).absolute().parents[1]),
    }

    def run(script):
        for full, short in SHORTENED.items():
            script = script.replace(full, short)
        result = subprocess.run(
            ["sh", "-ec", script], cwd=work, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def follow(name):
        outputs = []
        page = (TUTORIALS / name).read_text()
        for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
            if language == "sh":
                outputs.append(run(text))
            elif language == "text":
                printed = [shape(line) for line in outputs[-1].splitlines()]
                for line in text.splitlines():
                    assert shape(line) in printed, f"{line}\nis not in\n{outputs[-1]}"
            else:
                (work / re.match(r"(?:#|//) (\S+)\n", text)[1]).write_text(text)
        return outputs

    return follow


def test_gymnasium(follow):
    trained, played, heavier, _ = follow("gymnasium.md")
    assert figure("before:", trained) < -800 < -300 < figure("after:", trained)
    assert figure("step 80:", played) < 15
    assert figure("mean_return", heavier) < figure("after:", trained)


def test_cpp_task(follow, tmp_path):
    build = os.environ["ALULA_BUILD_DIR"]
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / ".local"], check=True)
    _, trained, heavier, called = follow("cpp-task.md")
    assert figure("miss_mm", trained) < 10 < figure("miss_mm", heavier)
    assert figure("mark:", called) < -5


def test_drone(follow, tmp_path):
    _, identified, *_ = follow("drone.md")
    for name, truth in {"lag_up": 0.04, "inertia_x": 0.004, "torque_ratio": 0.015}.items():
        assert figure(f"{name} .* measured", identified) == pytest.approx(truth, rel=0.05)
    assert tarfile.is_tarfile(tmp_path / "work/policy.tar")


def test_experiment(follow):
    _, rates, check, *_ = follow("experiment.md")
    assert figure("\n4", rates) == 0.005
    assert figure("\n1", check) > -170


def test_each_tutorial_is_followed():
    for page in TUTORIALS.glob("*.md"):
        assert f"test_{page.stem.replace('-', '_')}" in globals()
