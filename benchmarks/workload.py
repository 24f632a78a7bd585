"""The files in workloads/: their settings, their nominal work, and one timed run of ours."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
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
        for width in config[f"{network}_{part}"]:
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
    rows = updates * config["batch_size"]
    if config["actor_gru"]:
        rows *= config["sequence_length"]
    if config["algorithm"] == "td3":
        per_row = 2.5 * actor + 9 * weights(config, "critic", OBSERVATIONS + ACTIONS, 1)
    else:
        # The critics count as being of the actor's size, which leaves out sac-gru's extra layer.
        per_row = 16 * weights(config, "actor", OBSERVATIONS, 2 * ACTIONS)
    return float(2 * rows * per_row / 1e9)


def resolved_config(build: Path, name: str) -> dict[str, Any]:
    """The workload's settings, with the defaults filled in."""
    command: list[str | Path] = [build / "bin/alula", "config", WORKLOADS[name], "--json"]
    return dict(json.loads(harness.output_of(command)))


def run(
    build: Path, name: str, settings: Sequence[str], episodes: int
) -> tuple[harness.Timing, float]:
    """Trains as a whole process. Gives the time, and the final policy's mean return."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "run"
        timing = harness.timed_training(build, WORKLOADS[name], settings, folder)
        return timing, harness.evaluation(build, folder, episodes)["mean_return"]


def measure_peak(build: Path) -> tuple[str, float]:
    """The SIMD target, and one core's multiply-add rate on it in GFLOP/s."""
    simd, gflops = harness.output_of([build / "bin/bench_peak"]).split()
    return simd, float(gflops)


def parse_name(text: str) -> str:
    if text not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{text} is not one of {', '.join(WORKLOADS)}")
    return text


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workloads",
        nargs="*",
        type=parse_name,
        default=list(WORKLOADS),
        help=f"of {', '.join(WORKLOADS)}; all by default",
    )
    parser.add_argument(
        "--threads", type=harness.positive, nargs="+", default=[1, 2], help="1 2 by default"
    )
    harness.add_common_options(parser)
