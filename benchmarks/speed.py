#!/usr/bin/env python3
"""Times the workloads as whole processes, beside the multiply-add peak of one core.

Each round runs every workload once at every thread count, so that a machine's slow moments fall on
all of them alike. The table gives medians over the rounds.
"""

import argparse
import itertools
import sys
from collections import defaultdict
from statistics import median

import harness
import workload


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    workload.add_options(parser)
    parser.add_argument("--repeats", type=harness.positive, default=5, help="rounds; 5 by default")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cases = list(itertools.product(arguments.workloads, arguments.threads))
    timings = defaultdict(list)
    returns = {}
    peaks = []
    for number in range(arguments.repeats):
        print(f"round {number + 1} of {arguments.repeats}", file=sys.stderr)
        simd, gflops = workload.measure_peak(arguments.build)
        peaks.append(gflops)
        for name, threads in cases:
            settings = [f"threads={threads}", *arguments.set]
            timing, returns[name] = workload.run(arguments.build, name, settings, episodes=100)
            timings[name, threads].append(timing)

    peak = median(peaks)
    print(f"One core's peak on {simd}: {peak:.0f} GFLOP/s ({min(peaks):.0f} to {max(peaks):.0f})\n")
    rows = [
        ["Workload", "GFLOP", "Threads", "Seconds", "Range", "Of one core's peak", "MB", "Return"]
    ]
    for name, threads in cases:
        gflop = workload.nominal_gflop(workload.resolved_config(arguments.build, name))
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
