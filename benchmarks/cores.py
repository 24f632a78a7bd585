#!/usr/bin/env python3
"""Times what a second core gives one run, as a thread or as an MPI rank.

Each round runs every variant once, beside the yardstick: sac-64 on one thread. A Gymnasium id needs
mpirun, and an interpreter that has alula, mpi4py and the task.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import harness
from workload import WORKLOADS

CASES = {
    "multirotor": ["multirotor", "--algo=apg"],
    "quadrotor": ["quadrotor", "--algo=ppo"],
    "sac-256": [str(WORKLOADS["sac-256"])],
} | {
    task: [task, "--algo=ppo", "--steps=200000", "--set=eval_episodes=0"]
    for task in ("HalfCheetah-v5", "Ant-v5")
}
VARIANTS = [(1, 1), (2, 1), (2, 2)]  # shards and cores


def command_for(build: Path, name: str, shards: int, cores: int) -> list[str]:
    train = ["train", *CASES[name], f"--set=shards={shards}"]
    if not name.endswith("-v5"):
        return [str(build / "bin/alula"), *train, f"--threads={cores}"]
    ranks = ["mpirun", "--use-hwthread-cpus", "-n", str(cores)]
    return [*ranks, sys.executable, "-m", "alula", *train, "--threads=1", "--mpi"]


def seconds_of(command: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        subprocess.run(
            [*command, "--quiet", f"--out={scratch}/run"], check=True, capture_output=True
        )
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"of {', '.join(CASES)}")
    parser.add_argument("--repeats", type=harness.positive, default=7, help="rounds; 7 by default")
    harness.add_common_options(parser)
    options = parser.parse_args()
    settings = [f"--set={setting}" for setting in options.set]
    yardstick = [str(options.build / "bin/alula"), "train", str(WORKLOADS["sac-64"]), "--threads=1"]

    rows = [["Case", "1 shard", "2 shards", "On 2 cores", "Gain", "Over 1 shard", "Yardsticks"]]
    for name in options.cases:
        times = defaultdict(list)
        for _ in range(options.repeats):
            for variant in VARIANTS:
                times[variant].append(
                    seconds_of(command_for(options.build, name, *variant) + settings)
                )
            times[0, 0].append(seconds_of(yardstick))
        whole, split, shared, unit = map(median, times.values())
        figures = [whole, split, shared, split / shared, whole / shared, shared / unit]
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    harness.print_table(rows)


if __name__ == "__main__":
    main()
