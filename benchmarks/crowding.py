#!/usr/bin/env python3
"""Times more runs at once than there are cores, with automatic threads against one thread each."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import harness


def seconds_for_all(workload: str, threads: int, arguments: argparse.Namespace) -> float:
    source = harness.ROOT / "benchmarks/workloads" / f"{workload}.toml"
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.runs) as pool:

        def train(seed: int) -> None:
            settings = [f"seed={seed}", f"threads={threads}", *arguments.set]
            harness.timed_training(arguments.build, source, settings, Path(scratch) / str(seed))

        start = time.perf_counter()
        list(pool.map(train, range(arguments.runs)))
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["sac-64", "ppo-64"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    harness.add_common_options(parser)
    arguments = parser.parse_args()

    rows = [["Workload", "threads = 1", "threads = 0", "Ratio"]]
    for workload in arguments.workloads:
        rounds = [
            [seconds_for_all(workload, threads, arguments) for threads in (1, 0)]
            for _ in range(arguments.repeats)
        ]
        one, automatic = map(median, zip(*rounds, strict=True))
        rows.append([workload, f"{one:.2f} s", f"{automatic:.2f} s", f"{automatic / one:.2f}"])
    harness.print_table(rows)


if __name__ == "__main__":
    main()
