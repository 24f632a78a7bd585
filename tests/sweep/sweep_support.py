import contextlib
import csv
import json
import os
import runpy
import signal
import time
from pathlib import Path

TESTS = Path(__file__).parents[1]
Program = runpy.run_path(str(TESTS / "cli/conftest.py"))["Program"]

TINY = """task = "pendulum"
preset = false
steps = 400
learning_starts = 200
batch_size = 8
buffer_size = 500
actor_hidden = [4]
critic_hidden = [4]
eval_episodes = 0
log_interval = 500
"""
SWEEP = ["sweep", "tiny.toml", "--out=out"]

# Long enough to be killed in the middle of, with checkpoints to go on from.
LONG = ["--seeds=3", "--grid=gamma=0.9,0.99", "--steps=5e4", "--set=checkpoint_interval=4e3"]


def rows(folder):
    with open(folder / "summary.csv", newline="") as file:
        return list(csv.DictReader(file))


def results(folder):
    """All of a sweep that does not depend on the clock."""
    patterns = ["*.safetensors", "score.json", "sweep.json", "summary.csv"]
    paths = [path for pattern in patterns for path in folder.rglob(pattern)]
    assert paths
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def written_at(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("seed-*/[a-z]*")}


def logged_steps(run):
    path = run / "metrics.jsonl"
    whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line)["step"] for line in whole_lines]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def parents():
    """Of each live process."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError, ValueError):
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(path.parent.name)] = int(parent)
    return found


def children(pid):
    return [child for child, parent in parents().items() if parent == pid]


def descendants(pid):
    table, found = parents(), [pid]
    for each in found:
        found += [child for child, parent in table.items() if parent == each]
    return found[1:]


def kill(process, victims):
    """Returns once all that `process` started is gone, whether among the victims or not."""
    started = descendants(process.pid)
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not parents().keys() & started)


@contextlib.contextmanager
def running(process):
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill(process, [process.pid, *descendants(process.pid)])


LOCAL_ONLY = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",  # there are more ranks than cores
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def finish(job, status=0):
    with job as process:
        stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == status, stderr
    return stdout, stderr
