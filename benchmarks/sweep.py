#!/usr/bin/env python3
"""Times a sweep on one core and on two, and checks each trial's policy against `alula train`.

With --overhead, compares what a setting costs in a small grid and in a large one.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import add_common_options, output_of, print_table

TARGET_RATIO = 0.6
TARGET_OVERHEAD_RATIO = 1.5


def policies(sweep: Path, seeds: range) -> list[bytes]:
    return [(sweep / f"seed-{seed}/policy.safetensors").read_bytes() for seed in seeds]


def seconds_on(cores: list[int], command: list[str | Path]) -> float:
    """Of the whole process, which inherits the cores and chooses its jobs from them."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        start = time.perf_counter()
        output_of(command)
        return time.perf_counter() - start
    finally:
        os.sched_setaffinity(0, allowed)


def overhead(program: Path, cores: list[int], repeats: int) -> float:
    """Trials of one step leave only the sweep's own work. Returns large over small."""
    # The quadrotor has the most keys, which is what a large grid multiplies.
    tiny = ["steps=1", "n_envs=1", "n_steps=4", "batch_size=4", "eval_episodes=0"]
    tiny += ["actor_hidden=4", "critic_hidden=4"]
    sweep: list[str | Path] = [program, "sweep", "quadrotor", "--algo=ppo", "--seeds=1"]
    sweep += ["--episodes=1", "--quiet", *(f"--set={setting}" for setting in tiny)]
    times: dict[int, list[float]] = {100: [], 1000: []}
    # Nothing is deleted in between: ext4 is slow to create files just after many have gone.
    with tempfile.TemporaryDirectory() as scratch:
        for repeat in range(repeats):
            for count, milliseconds in times.items():
                grid = "--grid=env.cost_yaw=" + ",".join(str(i / 1000) for i in range(count))
                seconds = seconds_on(cores, [*sweep, grid, f"--out={scratch}/{repeat}-{count}"])
                milliseconds.append(1000 * seconds / count)
    rows = [["Settings", "Median per setting [ms]", "Range [ms]"]]
    for count, each in times.items():
        spread = f"{min(each):.2f} to {max(each):.2f}"
        rows.append([str(count), f"{statistics.median(each):.2f}", spread])
    print_table(rows)
    return statistics.median(times[1000]) / statistics.median(times[100])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--overhead", action="store_true")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--cores",
        type=int,
        nargs=2,
        default=sorted(os.sched_getaffinity(0))[:2],
        help="the two to use; take care that they are not one core's hardware threads",
    )
    arguments = parser.parse_args()
    if len(set(arguments.cores)) < 2:
        sys.exit("this needs two cores")
    program = arguments.build / "bin/alula"
    if arguments.overhead:
        ratio = overhead(program, arguments.cores, arguments.repeats)
        print(
            f"\nA setting costs {ratio:.2f} times as much; the target is {TARGET_OVERHEAD_RATIO}."
        )
        sys.exit(ratio > TARGET_OVERHEAD_RATIO)
    seeds = range(1, arguments.seeds + 1)

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        options = ["pendulum", "--quiet", *(f"--set={setting}" for setting in arguments.set)]
        for seed in seeds:
            output_of([program, "train", *options, f"--seed={seed}", f"--out={out}/seed-{seed}"])
        expected = policies(out, seeds)

        sweep = [program, "sweep", *options, "--seed=1", f"--seeds={len(seeds)}", f"--out={out}"]
        times: dict[int, list[float]] = {1: [], 2: []}
        differing = dict.fromkeys(times, 0)
        for _ in range(arguments.repeats):
            for count in times:
                shutil.rmtree(out)
                times[count].append(seconds_on(arguments.cores[:count], sweep))
                pairs = zip(policies(out, seeds), expected, strict=True)
                differing[count] += sum(swept != trained for swept, trained in pairs)

    trials = len(seeds) * arguments.repeats
    rows = [["Cores", "Median [s]", "Range [s]", "Policies equal to train's"]]
    for count, seconds in times.items():
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        equal = f"{trials - differing[count]} of {trials}"
        rows.append([str(count), f"{statistics.median(seconds):.2f}", spread, equal])
    print_table(rows)
    ratio = statistics.median(times[2]) / statistics.median(times[1])
    print(f"\nTwo cores take {ratio:.2f} times as long as one; the target is {TARGET_RATIO}.")
    sys.exit(ratio > TARGET_RATIO or any(differing.values()))


if __name__ == "__main__":
    main()
