#!/usr/bin/env python3
"""Compares the returns that are reached in equal wall time. See docs/benchmarks.md.

    make bench-returns
    make bench-returns BENCH_OPTIONS="Ant-v5 --contenders sac sbx-tqc --seeds 1 --yardsticks 50"
    make bench-returns BENCH_OPTIONS="Hopper-v5 --set n_step=1"

Each run is a process and a JSON file in the results folder. Finished runs are not repeated, so
stop it at any time, and give the same command to go on. A yardstick is the workload sac-64 on one
thread, timed between the runs.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import equal_time_report
import equal_time_runs
import harness
from equal_time_runs import Run
from workload import WORKLOADS

TASKS = ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "Humanoid-v5"]
SECONDS_BETWEEN_TIMINGS = 120
CONTENDERS = tomllib.loads(Path(__file__).with_name("equal_time.toml").read_text())


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        sys.exit(f"--set needs KEY=VALUE, not {text}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    harness.add_common_options(parser)
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="TASK", help="Gymnasium ids")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=["sac"])
    parser.add_argument("--seeds", type=harness.positive, nargs="+", default=[101, 102, 103])
    parser.add_argument("--yardsticks", type=harness.positive, default=150, help="for each run")
    parser.add_argument(
        "--longest-yardstick", type=float, default=2.0, help="seconds; a slow machine gets no more"
    )
    parser.add_argument("--steps", type=harness.positive, help="by default as many as fit")
    parser.add_argument("--results", type=Path, default=harness.ROOT / "runs/equal-time")
    parser.add_argument("--svg", type=Path, help="returns.svg in the results folder by default")
    parser.add_argument("--report", action="store_true", help="train nothing")
    return parser.parse_args()


def preset(algorithm: str, settings: dict[str, Any]) -> dict[str, Any]:
    if algorithm.startswith("sbx.") or not settings.get("preset", True):
        return {}
    return tomllib.loads((harness.ROOT / f"presets/gymnasium/{algorithm}.toml").read_text())


def wanted_runs(options: argparse.Namespace) -> list[Run]:
    """Seed by seed, so that a slow spell of the machine falls on all contenders."""
    runs = []
    for seed in options.seeds:
        for task in options.tasks:
            for name in options.contenders:
                settings = CONTENDERS[name] | dict(map(parse_setting, options.set))
                algorithm, title = settings.pop("algorithm"), " ".join([name, *options.set])
                conditions = [options.steps, options.longest_yardstick, preset(algorithm, settings)]
                runs.append(
                    Run(task, title, algorithm, settings, seed, options.yardsticks, str(conditions))
                )
    return runs


def finished(runs: list[Run], folder: Path) -> list[Run]:
    stored = [Run.read(path) for run in runs if (path := run.path(folder)).exists()]
    return [run for run in stored if run.mean_return is not None]


def yardstick_seconds(build: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return statistics.median(
            harness.timed_training(
                build, WORKLOADS["sac-64"], ["threads=1"], Path(folder, name)
            ).seconds
            for name in "abc"
        )


def steps_like(earlier: list[Run], run: Run) -> int:
    """By the pace of the other seeds, which tell it better than a short run. 0 if there is none."""
    same = [each for each in earlier if each.case == run.case]
    fitting = [each.steps_taken * each.limit / each.seconds for each in same]
    return int(0.98 * statistics.median(fitting)) if fitting else 0


def complete(runs: list[Run], options: argparse.Namespace) -> list[Run]:
    """Returns those that failed. The others go on without them."""
    failed, next_timing = [], 0.0
    for run in runs:
        if finished([run], options.results):
            continue
        print(f"{run.task}, {run.contender}, seed {run.seed}", file=sys.stderr)
        if time.monotonic() >= next_timing:
            yardstick = yardstick_seconds(options.build)
            next_timing = time.monotonic() + SECONDS_BETWEEN_TIMINGS
        run.yardstick_seconds = min(yardstick, options.longest_yardstick)
        run.steps = options.steps or steps_like(finished(runs, options.results), run)
        path = run.path(options.results)
        run.write(path)
        if subprocess.run([sys.executable, equal_time_runs.__file__, path], check=False).returncode:
            failed.append(run)
    return failed


def main() -> None:
    options = parse_arguments()
    options.results.mkdir(parents=True, exist_ok=True)
    runs = wanted_runs(options)
    try:
        failed = [] if options.report else complete(runs, options)
    except KeyboardInterrupt:
        sys.exit("stopped; the same command goes on with the unfinished runs")
    if done := finished(runs, options.results):
        done.sort(key=lambda run: options.tasks.index(run.task))
        harness.print_table(equal_time_report.table(done))
        svg = options.svg or options.results / "returns.svg"
        svg.write_text(equal_time_report.svg(done))
        print(f"\nChart: {svg}")
    if failed:
        sys.exit(f"failed: {'; '.join(f'{r.task}, {r.contender}, seed {r.seed}' for r in failed)}")
    if not done:
        sys.exit(f"{options.results} holds none of these runs")


if __name__ == "__main__":
    main()
