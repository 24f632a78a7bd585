#!/usr/bin/env python3
"""Compares PPO alone, imitation alone and their mix on the pendulum, with a flawed teacher.

    benchmarks/imitation.py

The teacher was trained under the wrong gravity. Prints the final returns, draws the curves, and
exits with 1 unless the mix ends above the teacher on every seed.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import chart
import harness

TEACHER_GRAVITY, TRUE_GRAVITY = 14, 10
STEPS, POINTS, EPISODES_PER_POINT = 40_960, 20, 50
METHODS = {
    "PPO alone": [],
    "Imitation alone": ["imitation_fraction=1"],
    "The mix": ["imitation_fraction=0.25", "imitation_ratio=0.3"],
}
PANEL_WIDTH, PANEL_HEIGHT = 290, 240


@dataclass(frozen=True)
class Result:
    curve: list[tuple[int, float]]  # of evaluations, so without exploration
    final_return: float


def train(build: Path, settings: Sequence[str], run: Path) -> None:
    harness.timed_training(build, "pendulum", ["algorithm=ppo", "threads=1", *settings], run)


def true_return(run: Path, arguments: argparse.Namespace) -> float:
    options = [f"--episodes={arguments.episodes}", f"--set=env.g={TRUE_GRAVITY}", "--json"]
    output = harness.output_of([arguments.build / "bin/alula", "eval", run, *options])
    return float(json.loads(output)["mean_return"])


def run_student(settings: Sequence[str], run: Path, arguments: argparse.Namespace) -> Result:
    schedule = [
        f"steps={STEPS}",
        f"eval_interval={STEPS // POINTS}",
        f"eval_episodes={EPISODES_PER_POINT}",
    ]
    train(arguments.build, [*schedule, *settings, *arguments.set], run)
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    curve = [
        (each["step"], each["eval/mean_return"]) for each in lines if "eval/mean_return" in each
    ]
    return Result(curve, true_return(run, arguments))


def panel(
    title: str, color: str, runs: Sequence[Result], teacher_return: float, levels: Sequence[float]
) -> str:
    left, right, top, bottom = 50, PANEL_WIDTH - 25, 32, PANEL_HEIGHT - 25
    steps = runs[0].curve[-1][0]

    def x(step: float) -> float:
        return left + (right - left) * step / steps

    def y(value: float) -> float:
        return bottom - (bottom - top) * (value - levels[0]) / (levels[-1] - levels[0])

    parts = [chart.text(left, 18, title, font_weight="bold")]
    for level in levels:
        parts.append(f'<path class="grid" d="M{left} {y(level):.1f}H{right}"/>')
        parts.append(chart.text(left - 5, y(level) + 4, f"{level:g}", text_anchor="end"))
    for step in (0, steps // 2, steps):
        parts.append(chart.text(x(step), bottom + 15, f"{step:,}", text_anchor="middle"))
    for run in runs:
        points = " ".join(f"{x(step):.1f},{y(value):.1f}" for step, value in run.curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{color}"/>')
    teacher = y(teacher_return)
    parts.append(
        f'<path d="M{left} {teacher:.1f}H{right}" stroke="currentColor" stroke-dasharray="4 3"/>'
    )
    parts.append(chart.text(left, teacher - 5, "teacher"))
    return "\n".join(parts)


def curves(results: dict[str, list[Result]], teacher_return: float) -> str:
    values = [value for runs in results.values() for run in runs for _, value in run.curve]
    levels = chart.ticks(min(*values, teacher_return), max(*values, teacher_return))
    panels = [
        panel(method, color, runs, teacher_return, levels)
        for (method, runs), color in zip(results.items(), chart.COLORS, strict=False)
    ]
    caption = "The pendulum's evaluation return against training steps, one line per seed."
    return chart.document(panels, len(panels), PANEL_WIDTH, PANEL_HEIGHT, caption)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=harness.positive, default=5, help="how many")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--episodes", type=harness.positive, default=1000, help="for final returns")
    parser.add_argument("--svg", type=Path, default=harness.ROOT / "docs/imitation.svg")
    harness.add_common_options(parser)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    results: dict[str, list[Result]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        teacher = Path(scratch) / "teacher"
        train(arguments.build, ["seed=100", f"env.g={TEACHER_GRAVITY}"], teacher)
        teacher_return = true_return(teacher, arguments)
        for method, imitation in METHODS.items():
            settings = [f"teacher={teacher}", *imitation] if imitation else []
            results[method] = [
                run_student(
                    [f"seed={seed}", *settings], Path(scratch, method, str(seed)), arguments
                )
                for seed in seeds
            ]

    rows = [["Method", "Return by seed", "Median"], ["The teacher", "", f"{teacher_return:.0f}"]]
    for method, runs in results.items():
        returns = [run.final_return for run in runs]
        rows.append(
            [method, ", ".join(f"{each:.0f}" for each in returns), f"{median(returns):.0f}"]
        )
    harness.print_table(rows)
    arguments.svg.write_text(curves(results, teacher_return))
    print(f"\nCurves: {arguments.svg}")
    return int(any(run.final_return <= teacher_return for run in results["The mix"]))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RuntimeError as error:
        sys.exit(str(error))
