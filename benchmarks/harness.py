"""What the benchmark scripts share: finding the programs and timing a whole process."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of at least 1")
    return int(text)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--build",
        type=Path,
        default=Path(os.environ.get("ALULA_BUILD_DIR", ROOT / "build")),
        help="the build folder, with the target 'benchmarks' built",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to alula train"
    )


def output_of(command: Sequence[str | Path]) -> str:
    if not Path(command[0]).exists():
        sys.exit(f"{command[0]} is missing; run: cmake --build build --target benchmarks")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip() or f"{command[0]} failed")
    return result.stdout


def timed_training(build: Path, source: str | Path, settings: Sequence[str], out: Path) -> Timing:
    """Runs `alula train` from the start of its process to the end."""
    command: list[str | Path] = [build / "bin/bench_process", build / "bin/alula", "train", source]
    command += ["--quiet", "--out", out, *(f"--set={setting}" for setting in settings)]
    seconds, peak_bytes = output_of(command).splitlines()[-1].split()
    return Timing(float(seconds), int(peak_bytes) / 1e6)


def evaluation(build: Path, run: Path, episodes: int) -> dict[str, Any]:
    """The figures of `alula eval`, with the task's own among the rest."""
    result = json.loads(
        output_of([build / "bin/alula", "eval", run, f"--episodes={episodes}", "--json"])
    )
    return {**result.pop("metrics"), **result}


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Its columns also line up as plain text. The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    print(markdown_table(rows))
