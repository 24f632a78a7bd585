"""The examples of other packages. `.ci/run frameworks` installs those and runs these."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import alula

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.frameworks


def run_example(name, folder):
    command = [sys.executable, EXAMPLES / name, "--steps", "2000"]
    variables = os.environ | {"PYTHONPATH": str(Path(alula.__file__).parents[1])}
    variables |= {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_ERROR_REPORTING": "false"}
    variables |= {f"WANDB_{kind}_DIR": str(folder) for kind in ("CACHE", "CONFIG", "DATA")}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_weights_and_biases_gets_the_settings_the_metrics_and_the_policy(tmp_path):
    run_example("wandb_logging.py", tmp_path)
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"critic_hidden" in log.read_bytes() and b"episode_return" in log.read_bytes()
    assert alula.Policy.load(log.parent / "files/policy.safetensors").action_size == 1


def test_mlflow_gets_the_settings_the_metrics_and_the_policy(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    run_id = run_example("mlflow_logging.py", tmp_path).split()[-1]
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    assert client.get_run(run_id).data.params["algorithm"] == "sac"
    assert client.get_metric_history(run_id, "episode_return")[-1].step > 1000
    assert [each.path for each in client.list_artifacts(run_id)] == ["policy.safetensors"]


def test_dm_control_trains_and_is_evaluated(tmp_path):
    assert 0 <= float(run_example("dm_control_cartpole.py", tmp_path).split()[-1]) <= 1000
