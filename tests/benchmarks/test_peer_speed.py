"""The parts of the comparison with other libraries that need none of them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ALULA_BUILD_DIR", ROOT / "build"))


@pytest.fixture
def build(tmp_path):
    (tmp_path / "bin").symlink_to(BUILD / "bin")
    return tmp_path


def peer_speed(build, *arguments):
    command = [sys.executable, ROOT / "benchmarks/peer_speed.py", "--build", build]
    command += ["--svg", build / "chart.svg", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def saved_run(library, threads, **outcome):
    case = {"workload": "sac-64", "library": library, "threads": threads}
    return {"case": case, "seed": 1, "gflop": 140, "peak_gflops": 100, "outcome": outcome}


def test_the_report_compares_medians_with_the_faster_rltools_on_one_thread(build):
    runs = [saved_run("alula", 1, seconds=seconds, mean_return=-150) for seconds in (1, 9, 2)]
    runs += [saved_run("alula", 2, seconds=1.6)]
    runs += [saved_run("rltools", 1, seconds=8), saved_run("rltools", 2, seconds=2)]
    runs += [saved_run("rltools-mkl", 1, seconds=4)]
    runs += [saved_run("sbx", 1, failure="no wheel")]
    (build / "peers.json").write_text(json.dumps(runs))

    assert peer_speed(build, "--report").returncode == 0
    table = " ".join((build / "peers.md").read_text().split())
    assert "| Alula | 1 | 3 | 2.00 | 1.00 to 9.00 | 2.00× | 70.0% | −150 |" in table
    assert "| Alula | 2 | 1 | 1.60 | - | 2.50× |" in table
    assert "SBX did not run `sac-64`: no wheel." in table
    bars = ElementTree.parse(build / "chart.svg").findall("{*}g/{*}rect")
    widths = [float(bar.get("width")) for bar in bars]
    assert [width / widths[-1] for width in widths] == pytest.approx([2, 2.5, 0.5, 2, 1], rel=0.01)


def test_a_case_replaces_its_own_earlier_runs_unless_appended(build):
    def measure(*arguments):
        result = peer_speed(build, "sac-32", "--shorten", "1000", *arguments)
        assert result.returncode == 0, result.stderr
        runs = json.loads((build / "peers-short.json").read_text())
        return sorted((run["case"]["threads"], run["seed"]) for run in runs)

    assert measure("--libraries", "alula:1") == [(1, 1), (2, 1), (2, 1)]  # the last with shards
    once = ["--libraries", "alula:1", "--threads", "1"]
    assert measure(*once, "--append") == [(1, 1), (1, 2), (2, 1), (2, 1)]
    assert measure(*once) == [(1, 1), (2, 1), (2, 1)]
    assert not (build / "peers.json").exists()


def test_a_peer_that_cannot_be_installed_is_reported_and_fails_the_command(build):
    arguments = ["sac-32", "--shorten", "1000", "--threads", "1", "--environment", build / "a b"]
    result = peer_speed(build, *arguments, "--libraries", "alula:1", "rltools:1")
    assert result.returncode == 1
    assert "RLtools did not run `sac-32`: it needs an --environment" in result.stdout
