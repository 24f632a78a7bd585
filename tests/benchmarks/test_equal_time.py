"""The benchmark of return at equal time, on a task that needs no MuJoCo."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ALULA_BUILD_DIR", ROOT / "build"))


def equal_time(folder, *arguments):
    command = [sys.executable, ROOT / "benchmarks/equal_time.py", "Pendulum-v1", "--build", BUILD]
    command += ["--results", folder, "--steps", "900", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_goes_on_with_unfinished_runs_and_reports_only_those_asked_for(tmp_path):
    assert equal_time(tmp_path, "--seeds", "1", "2").returncode == 0
    first, second = sorted(tmp_path.glob("*.json"))
    record = json.loads(second.read_text())
    assert record["steps_taken"] == 900 and record["mean_return"] < 0
    first.write_text(json.dumps(json.loads(first.read_text()) | {"mean_return": 12345}))
    second.write_text(json.dumps(record | {"mean_return": None}))

    table = equal_time(tmp_path, "--seeds", "1", "2").stdout
    assert f"1: 12,345; 2: {record['mean_return']:,.0f}" in table
    assert len(ElementTree.parse(tmp_path / "returns.svg").findall(".//{*}polyline")) == 2

    for change in (["--steps", "901"], ["--set", "tau=0.5"], ["--contenders", "td3"]):
        assert "holds none" in equal_time(tmp_path, "--seeds", "1", "--report", *change).stderr
