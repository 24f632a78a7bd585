#!/usr/bin/env python3
"""Times the workloads as whole processes, beside the multiply-add peak of one core.

Each round runs every workload once at every thread count, so that a machine's slow moments fall on
all of them alike. The table gives medians over the rounds.
"""

import argparse
import itertools
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import harness

WORKLOADS = {path.stem: path for path in sorted(Path(__file__).parent.glob("workloads/*.toml"))}

# Every workload trains on the pendulum.
OBSERVATIONS = 3
ACTIONS = 1


def weights(config: dict[str, Any], network: str, inputs: int, outputs: int) -> int:
    """The entries of a network's weight matrices."""
    count = 0
    for part in ("encoder", "gru", "hidden"):
        for width in config.get(f"{network}_{part}", []):
            count += 3 * width * (inputs + width) if part == "gru" else inputs * width
            inputs = width
    return count + inputs * outputs


def nominal_gflop(config: dict[str, Any]) -> float:
    """Passes x 2 x rows x weights. A fixed yardstick: doing less arithmetic is a fair gain."""
    actor = weights(config, "actor", OBSERVATIONS, ACTIONS)
    if config["algorithm"] == "ppo":
        # One forward pass to collect, and a forward and two backward products per epoch.
        passes = 1 + 3 * config["n_epochs"]
        products = config["steps"] * passes * (actor + weights(config, "critic", OBSERVATIONS, 1))
        return float(2 * products / 1e9)

    updates = config["steps"] - config["learning_starts"]
    rows = updates * config["batch_size"] * config.get("sequence_length", 1)
    if config["algorithm"] == "td3":
        per_row = 2.5 * actor + 9 * weights(config, "critic", OBSERVATIONS + ACTIONS, 1)
    else:
        # The critics count as being of the actor's size, which leaves out sac-gru's extra layer.
        per_row = 16 * weights(config, "actor", OBSERVATIONS, 2 * ACTIONS)
    return float(2 * rows * per_row / 1e9)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--repeats", type=int, default=5, help="rounds; 5 by default")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="1 2 by default")
    harness.add_common_options(parser)
    arguments = parser.parse_args()
    for name in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload {name}; choose from {', '.join(WORKLOADS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    arguments.workloads = arguments.workloads or list(WORKLOADS)
    return arguments


def main() -> None:
    arguments = parse_arguments()
    cases = list(itertools.product(arguments.workloads, arguments.threads))
    timings = defaultdict(list)
    returns = {}
    peaks = []
    for number in range(arguments.repeats):
        print(f"round {number + 1} of {arguments.repeats}", file=sys.stderr)
        simd, gflops = harness.output_of([arguments.build / "bin/bench_peak"]).split()
        peaks.append(float(gflops))
        for name, threads in cases:
            settings = [f"threads={threads}", *arguments.set]
            with tempfile.TemporaryDirectory() as folder:
                run = Path(folder) / "run"
                timing = harness.timed_training(arguments.build, WORKLOADS[name], settings, run)
                timings[name, threads].append(timing)
                if name not in returns:
                    returns[name] = harness.evaluation(arguments.build, run, 100)["mean_return"]

    peak = median(peaks)
    print(f"One core's peak on {simd}: {peak:.0f} GFLOP/s ({min(peaks):.0f} to {max(peaks):.0f})\n")
    rows = [
        ["Workload", "GFLOP", "Threads", "Seconds", "Range", "Of one core's peak", "MB", "Return"]
    ]
    for name, threads in cases:
        gflop = nominal_gflop(tomllib.loads(WORKLOADS[name].read_text()))
        seconds = [timing.seconds for timing in timings[name, threads]]
        rows.append(
            [
                name,
                f"{gflop:.1f}",
                str(threads),
                f"{median(seconds):.3f}",
                f"{min(seconds):.3f} to {max(seconds):.3f}",
                f"{gflop / median(seconds) / peak:.0%}",
                f"{max(timing.megabytes for timing in timings[name, threads]):.1f}",
                f"{returns[name]:.0f}",
            ]
        )
    harness.print_table(rows)


if __name__ == "__main__":
    main()
