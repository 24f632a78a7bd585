"""What the tests of export share."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
QUADROTOR = ROOT / "tests/samples/quadrotor-ppo.safetensors"

# What write_export_samples.cpp writes.
FAMILIES = ["relu", "tanh", "fast_tanh", "elu", "gelu", "sac", "td3", "ppo", "discrete"]
KINDS = [*FAMILIES, *(f"{family}_gru" for family in FAMILIES)]
KINDS += [
    "linear",
    "bare_gru",
    "stacked_gru",
    "hostile",
    "quadrotor",
    "multirotor",
    "multirotor_gru",
]
KINDS += ["mlp_64", "tanh_mlp_64", "small_mlp_64", "gru_64"]


@dataclass
class Sample:
    """A policy file, and what the C++ `Policy` did with it."""

    path: Path
    low: np.ndarray
    high: np.ndarray
    starts: np.ndarray
    observations: np.ndarray
    actions: np.ndarray
    memories: np.ndarray

    @classmethod
    def read(cls, folder, kind):
        trace = json.loads((folder / f"{kind}.json").read_text())
        arrays = {key: np.array(value, np.float32) for key, value in trace.items()}
        return cls(folder / f"{kind}.safetensors", **arrays)

    def assert_agrees(self, actions):
        actions = np.asarray(actions)
        assert actions.shape == self.actions.shape
        assert np.max(np.abs(actions - self.actions) / (self.high - self.low)) <= 1e-5
        assert np.all((self.low <= actions) & (actions <= self.high))


def run(*command):
    """Returns the output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def needs(*tools):
    """A mark that skips a test without these, which `make test` installs only with apt."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def program():
    return str(Path(os.environ["ALULA_PROGRAM"]).resolve())


def export(policy, out, *options, format="c"):
    """Returns what `alula export --json` prints."""
    return json.loads(
        run(program(), "export", policy, "--format", format, "--out", out, "--json", *options)
    )
