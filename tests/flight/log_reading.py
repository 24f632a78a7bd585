"""What Alula's readers make of some bytes, through dump_flight_log."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

DUMP = Path(os.environ["ALULA_BUILD_DIR"]).resolve() / "tests" / "dump_flight_log"
COLUMNS = {"motors": slice(1, 5), "gyro": slice(5, 8), "accelerometer": slice(8, 11)}


def read_each(files):
    """For each, the log or the message of its error. A series is a table with the time first."""
    with tempfile.TemporaryDirectory() as folder:
        names = [f"log{i}" for i in range(len(files))]
        for name, contents in zip(names, files, strict=True):
            Path(folder, name).write_bytes(contents)
        run = subprocess.run([DUMP, *names], cwd=folder, capture_output=True, check=True)
    logs = [json.loads(line) for line in run.stdout.splitlines()]
    assert len(logs) == len(files)
    return [
        SimpleNamespace(**log | {name: np.array(log[name]) for name in COLUMNS})
        if isinstance(log, dict)
        else log
        for log in logs
    ]


def read(contents):
    [log] = read_each([contents])
    assert not isinstance(log, str), log
    return log


def refusal(contents):
    [message] = read_each([contents])
    assert isinstance(message, str)
    return message


def some_rows(count, seed=1):
    """At 500 Hz, with five decimals."""
    random = np.random.default_rng(seed)
    motors = random.uniform(0.1, 1, (count, 4))
    sensors = random.normal([0, 0, 0, 0, 0, 9.81], 1, (count, 6))
    return np.column_stack([20 + 0.002 * np.arange(count), motors, sensors]).round(5)


def assert_has_rows(log, rows):
    for name, columns in COLUMNS.items():
        series = getattr(log, name)
        np.testing.assert_allclose(series[:, 0], rows[:, 0], rtol=0, atol=1e-6, err_msg=name)
        np.testing.assert_allclose(series[:, 1:], rows[:, columns], rtol=0, atol=1e-5, err_msg=name)
