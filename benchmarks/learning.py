#!/usr/bin/env python3
"""Trains the presets over several seeds, evaluates each policy and compares with the targets.

    benchmarks/learning.py classic
    benchmarks/learning.py pendulum:td3 --seeds 3 --set learning_rate=3e-3

Exits with 1 if a target is missed. Times are those of the whole training process, and for a
student also of its teacher's.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import harness

ALGORITHMS = ("sac", "td3", "ppo")


@dataclass(frozen=True)
class Case:
    """Its target is met if `needed` of the seeds 1 to `seeds` keep within every limit."""

    task: str
    algorithm: str
    needed: int = 0
    seeds: int = 5
    seconds: float | None = None
    is_median_time: bool = False
    at_least: dict[str, float] = field(default_factory=dict)
    at_most: dict[str, float] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    variant: str = ""
    file: Path | None = None  # trained in place of the task's preset
    teacher_file: Path | None = None  # trained first, with the same seed

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.task, self.algorithm, self.variant)))

    def is_met_by(self, figures: dict[str, float]) -> bool:
        at_most = dict(self.at_most)
        if self.seconds and not self.is_median_time:
            at_most["seconds"] = self.seconds
        return all(figures.get(name, -INF) >= low for name, low in self.at_least.items()) and all(
            figures.get(name, INF) <= high for name, high in at_most.items()
        )


def without_memory(case: Case) -> Case:
    settings = ["actor_gru=[]"]
    if case.algorithm != "apg":
        settings.append("critic_gru=[]")
    if case.algorithm in ("sac", "td3"):  # Their presets count windows, of about 32 transitions.
        settings.append("batch_size=256")
    return replace(case, needed=0, settings=tuple(settings), variant="no-memory")


INF = float("inf")
PRECISE = {"terminated_share": 0.01, "rms_error_m": 0.05, "action_change": 0.05}
SMOOTH = {"terminated_share": 0.002, "rms_error_m": 0.03, "action_change": 0.03}
AIRBORNE = {"terminated_share": 0.02, "rms_error_m": 0.10}
DISTILLATION = harness.ROOT / "examples/distillation"
MEMORY = [
    Case(task, algorithm, *((9, 10) if algorithm == "apg" else (4, 5)), 30, at_least=goal)
    for task, goal in (
        ("pendulum-position", {"mean_return": -175.0}),
        ("pendulum-velocity", {"mean_return": -250.0}),
        ("recall", {"success": 0.95}),
    )
    for algorithm in (*ALGORITHMS, "apg")
    if (task, algorithm) != ("recall", "apg")  # It has no derivative.
]
GROUPS = {
    "classic": [
        Case("pendulum", "sac", 9, 10, 0.25, is_median_time=True, at_least={"mean_return": -160}),
        Case("pendulum", "td3", 9, 10, 0.4, at_least={"mean_return": -160}),
        Case("pendulum", "ppo", 9, 10, 0.5, at_least={"mean_return": -170}),
        Case("pendulum", "apg", 9, 10, 0.25, at_least={"mean_return": -160}),
        *(
            Case("mountain-car", each, 9, 10, 5, at_least={"mean_return": 90})
            for each in ALGORITHMS
        ),
    ],
    "memory": MEMORY,
    "no-memory": list(map(without_memory, MEMORY)),
    "flight": [
        Case("quadrotor", "ppo", 4, 5, 10, at_most=PRECISE),
        Case("quadrotor", "sac", 4, 5, 60, at_most=AIRBORNE),
        Case("quadrotor", "td3", 4, 5, 60, at_most=AIRBORNE),
        Case("quadrotor", "apg", 9, 10, 0.5, at_most=SMOOTH),
        Case("quadrotor-x500", "apg", 9, 10, 0.5, at_most=PRECISE),
        Case("multirotor", "apg", 5, 5, 8, at_most={"terminated_share": 0.005}),
        *(Case("quadrotor-x500", each, 4, 5, 60, at_most=AIRBORNE) for each in ALGORITHMS),
    ],
    "teams": [
        Case("bottleneck", "ppo", 2, 3, 120, at_least={"success": 0.85}),
        Case(
            "quadrotor",
            "ppo",
            needed=4,
            seconds=60,
            at_most={"terminated_share": 0.02, "rms_error_m": 0.06},
            variant="student",
            file=DISTILLATION / "student.toml",
            teacher_file=DISTILLATION / "teacher.toml",
        ),
    ],
}


def select(name: str) -> list[Case]:
    """A group, a case or all of a task's cases; anything else is trained without a target."""
    if name in GROUPS:
        return GROUPS[name]
    cases = [case for group in GROUPS.values() for case in group]
    chosen = [case for case in cases if case.name == name or (case.task == name and case.needed)]
    task, _, algorithm = name.partition(":")
    return chosen or [Case(task, algorithm)]


def run_seed(case: Case, seed: int, arguments: argparse.Namespace) -> dict[str, float]:
    settings = [f"algorithm={case.algorithm}"] if case.algorithm else []
    settings += [f"seed={seed}", *case.settings]
    if arguments.jobs > 1:
        settings.append("threads=1")
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(arguments.keep or scratch) / f"{Path(case.name).name.replace(':', '-')}-{seed}"
        try:
            seconds = 0.0
            if case.teacher_file:
                teacher = run.with_name(f"{run.name}-teacher")
                timing = harness.timed_training(
                    arguments.build, case.teacher_file, settings, teacher
                )
                seconds = timing.seconds
                settings.append(f"teacher={teacher}")
            seconds += harness.timed_training(
                arguments.build, case.file or case.task, settings + arguments.set, run
            ).seconds
            figures = harness.evaluation(arguments.build, run, arguments.episodes)
        except RuntimeError as error:
            print(f"{case.name} seed {seed} failed: {error}", file=sys.stderr)
            return {}
    hidden = ("episodes", "std_return")
    shown = {name: value for name, value in figures.items() if name not in hidden}
    return {"seconds": seconds, **shown}


def describe(figures: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.4g}" for name, value in figures.items())


def run_case(case: Case, arguments: argparse.Namespace) -> list[str]:
    """Prints a line per seed, and returns the case's row of the summary."""
    seeds = range(arguments.first_seed, arguments.first_seed + (arguments.seeds or case.seeds))
    results = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = pool.map(lambda seed: run_seed(case, seed, arguments), seeds)
        for seed, figures in zip(seeds, runs, strict=True):
            mark = "  MISS" if case.needed and not case.is_met_by(figures) else ""
            print(f"{case.name} seed {seed}:  {describe(figures)}{mark}", flush=True)
            results.append(figures)

    medians = {}
    for name in ["seconds", *([*case.at_least, *case.at_most] or ["mean_return"])]:
        if values := [figures[name] for figures in results if name in figures]:
            medians[name] = median(values)
    seconds = medians.pop("seconds", INF)
    row = [case.name, f"{seconds:.3g}", describe(medians)]
    if not case.needed:
        return [*row, "", "", "" if all(results) else "missed"]

    passed = sum(map(case.is_met_by, results))
    is_met = passed * case.seeds >= case.needed * len(results) and seconds <= (case.seconds or INF)
    limits = [f"{name} >= {low}" for name, low in case.at_least.items()]
    limits += [f"{name} <= {high}" for name, high in case.at_most.items()]
    target = f"{', '.join(limits)} in {case.seconds} s on {case.needed} of {case.seeds}"
    return [*row, f"{passed} of {len(results)}", target, "met" if is_met else "missed"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names", nargs="+", help=f"{', '.join(GROUPS)}, TASK, TASK:ALGORITHM or FILE.toml"
    )
    parser.add_argument("--seeds", type=int, help="how many; by default as the target says")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=1000, help="per evaluation")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, then on a thread each")
    parser.add_argument("--keep", metavar="DIR", help="keep the run folders here")
    harness.add_common_options(parser)
    arguments = parser.parse_args()

    rows = [run_case(case, arguments) for name in arguments.names for case in select(name)]
    print()
    harness.print_table([["Case", "Median s", "Median", "Seeds within", "Target", "Result"], *rows])
    return int(any(row[-1] == "missed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
