#!/usr/bin/env python3
"""Trains on Gymnasium's MuJoCo tasks with the default settings, and compares with the targets.

    benchmarks/mujoco_tasks.py             # every target, seeds 1 to 3
    benchmarks/mujoco_tasks.py Hopper-v5:ppo --seeds 2 --set learning_rate=1e-3
    benchmarks/mujoco_tasks.py --report    # only the table and the curves

Each run has a JSON file in the results folder, which grows as it trains. A finished run is not
repeated, so runs can be made one at a time. It needs the Python package and gymnasium[mujoco].
"""

import argparse
import json
import statistics
import sys
import tomllib
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import chart
from harness import ROOT, print_table

import alula

AGENTS = {"sac": alula.SAC, "td3": alula.TD3, "ppo": alula.PPO}
DEFAULT_STEPS = {"sac": 200_000, "td3": 200_000, "ppo": 1_000_000}
TARGETS = {"HalfCheetah-v5:sac": 5500, "HalfCheetah-v5:td3": 5000, "Hopper-v5:ppo": 2200}
PANEL_WIDTH, PANEL_HEIGHT, PANELS_PER_ROW = 340, 250, 3


@dataclass
class Result:
    case: str
    steps: int
    settings: dict[str, Any]
    seed: int
    curve: list[tuple[int, float]] = field(default_factory=list)  # training returns
    seconds: float | None = None  # of training alone
    mean_return: float | None = None  # of the final policy
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def group(self) -> tuple[str, int, str]:
        changes = " ".join(f"{key}={value}" for key, value in sorted(self.settings.items()))
        return self.case, self.steps, changes

    def path(self, folder: Path) -> Path:
        case, steps, changes = self.group
        digest = sha256(changes.encode()).hexdigest()[:8] if changes else "default"
        name = case.replace(":", "-").replace("/", "-")
        return folder / f"{name}-{steps}-{digest}-seed{self.seed}.json"

    def write(self, folder: Path) -> None:
        partial = self.path(folder).with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self)) + "\n")
        partial.replace(self.path(folder))


def read_result(path: Path) -> Result:
    return Result(**json.loads(path.read_text()))


def train(result: Result, folder: Path, episodes: int, threads: int) -> None:
    task, _, algorithm = result.case.rpartition(":")

    def record(_agent: alula.Agent, metrics: dict[str, float]) -> None:
        if "episode_return" in metrics:
            result.curve.append((int(metrics["step"]), metrics["episode_return"]))
            result.write(folder)

    settings = {"seed": result.seed, "steps": result.steps, "threads": threads, **result.settings}
    with AGENTS[algorithm](task, **settings) as agent:
        result.config = agent.config
        agent.learn(callback=record)
        result.seconds = agent.metrics["time/seconds"]
        result.mean_return = alula.evaluate(agent.policy, episodes=episodes).mean_return
    result.write(folder)


def table(groups: list[list[Result]]) -> list[list[str]]:
    rows = [["Task", "Steps", "Settings", "Return by seed", "Median", "Target", "Seconds"]]
    for runs in groups:
        case, steps, changes = runs[0].group
        returns = [run.mean_return or 0 for run in runs]
        median, target = statistics.median(returns), "-"
        if case in TARGETS and steps == DEFAULT_STEPS[case.rpartition(":")[2]]:
            target = f"{TARGETS[case]} ({'met' if median >= TARGETS[case] else 'missed'})"
        each = ", ".join(f"{run.seed}: {run.mean_return:.0f}" for run in runs)
        seconds = f"{statistics.median(run.seconds or 0 for run in runs):.0f}"
        rows.append(
            [case, f"{steps:,}", changes or "default", each, f"{median:.0f}", target, seconds]
        )
    return rows


def panel(runs: list[Result]) -> str:
    case, steps, changes = runs[0].group
    left, right, top, bottom = 55, PANEL_WIDTH - 25, 45, PANEL_HEIGHT - 40
    values = [value for run in runs for _, value in run.curve] or [0]
    levels = chart.ticks(min(values), max(values))

    def x(step: float) -> float:
        return left + (right - left) * step / steps

    def y(value: float) -> float:
        return bottom - (bottom - top) * (value - levels[0]) / (levels[-1] - levels[0])

    parts = [
        chart.text(left, 18, f"{case}: return in training", font_weight="bold"),
        chart.text(left, 33, changes or "default settings"),
    ]
    for level in levels:
        parts.append(f'<path class="grid" d="M{left} {y(level):.1f}H{right}"/>')
        parts.append(chart.text(left - 5, y(level) + 4, f"{level:g}", text_anchor="end"))
    for step in (0, steps // 2, steps):
        parts.append(chart.text(x(step), bottom + 15, f"{step:,}", text_anchor="middle"))
    for index, run in enumerate(runs):
        color = chart.COLORS[index % len(chart.COLORS)]
        points = " ".join(f"{x(step):.1f},{y(value):.1f}" for step, value in run.curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{color}"/>')
        parts.append(chart.text(left + 50 * index, bottom + 31, f"seed {run.seed}", fill=color))
    return "\n".join(parts)


def report(folder: Path, svg: Path) -> None:
    grouped: dict[tuple[str, int, str], list[Result]] = defaultdict(list)
    for result in map(read_result, folder.glob("*.json")):
        if result.mean_return is not None:
            grouped[result.group].append(result)
    if not grouped:
        sys.exit(f"{folder} holds no finished run")
    groups = [sorted(runs, key=lambda run: run.seed) for _, runs in sorted(grouped.items())]
    print_table(table(groups))
    panels = list(map(panel, groups))
    svg.write_text(chart.document(panels, PANELS_PER_ROW, PANEL_WIDTH, PANEL_HEIGHT))
    print(f"\nCurves: {svg}")


def parse_case(text: str) -> str:
    if text.rpartition(":")[2] not in AGENTS or ":" not in text:
        raise argparse.ArgumentTypeError("write it as TASK:ALGORITHM, such as Hopper-v5:ppo")
    return text


def parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", type=parse_case, metavar="TASK:ALGORITHM")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="SEED")
    parser.add_argument("--steps", type=float, help="200k for sac and td3, and 1M for ppo")
    parser.add_argument(
        "--set", action="append", default=[], type=parse_setting, metavar="KEY=VALUE"
    )
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=20, help="to evaluate the final policy")
    parser.add_argument("--results", type=Path, default=ROOT / "runs/mujoco", metavar="FOLDER")
    parser.add_argument("--svg", type=Path, help="curves.svg in the results folder by default")
    parser.add_argument("--again", action="store_true", help="repeat finished runs too")
    parser.add_argument("--report", action="store_true", help="train nothing")
    options = parser.parse_args()

    folder: Path = options.results
    folder.mkdir(parents=True, exist_ok=True)
    for case in [] if options.report else options.cases or TARGETS:
        steps = int(options.steps or DEFAULT_STEPS[case.rpartition(":")[2]])
        for seed in options.seeds:
            result = Result(case, steps, dict(options.set), seed)
            path = result.path(folder)
            if options.again or not path.exists() or read_result(path).mean_return is None:
                print(f"{case}, seed {seed}", file=sys.stderr)
                train(result, folder, options.episodes, options.threads)
    report(folder, options.svg or folder / "curves.svg")


if __name__ == "__main__":
    main()
