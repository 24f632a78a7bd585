#!/usr/bin/env python3
"""Times `alula identify` on long logs of each format.

    benchmarks/flight_logs.py --megabytes 50 125 500

A log is one simulated flight over and over, and holds nothing but what is read. It fails if a run
takes 500 MB of memory.
"""

import argparse
import json
import resource
import runpy
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np

FILES = runpy.run_path(str(harness.ROOT / "tests/flight/log_files.py"))
FLIGHT = runpy.run_path(str(harness.ROOT / "tests/flight/simulated_flight.py"))
MOST_MEGABYTES = 500


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    formats = list(FILES["FORMATS"])
    parser.add_argument("--build", type=Path, default=harness.ROOT / "build")
    parser.add_argument("--formats", nargs="+", choices=formats, default=formats)
    parser.add_argument("--megabytes", type=harness.positive, nargs="+", default=[50, 125, 500])
    return parser.parse_args()


def write_long_log(folder: Path, kind: str, megabytes: int) -> None:
    rows = np.loadtxt(folder / "flight.csv", delimiter=",", skiprows=1)
    rows[:, 0] += 100_000  # so that all times have as many digits
    later = np.eye(rows.shape[1])[0] * len(rows) * FLIGHT["PERIOD"]
    _, records = FILES["FORMATS"][kind]
    flights = max(1, megabytes * 1_000_000 // len(records(rows)))
    FILES["write"](folder / "log", kind, (rows + i * later for i in range(flights)))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(build: Path, folder: Path) -> tuple[harness.Timing, float]:
    """The CPU time and peak memory, and the inertia's relative error."""
    command: list[str | Path] = [build / "bin/bench_process", build / "bin/alula", "identify"]
    command += [folder / "log", "--airframe", folder / "bare.toml", "--out", folder / "mine.toml"]
    before = children_cpu_seconds()
    *result, usage = harness.output_of([*command, "--json"]).splitlines()
    timing = harness.Timing(children_cpu_seconds() - before, int(usage.split()[1]) / 1e6)
    figures = {each["name"]: each["values"] for each in json.loads("".join(result))["figures"]}
    return timing, figures["inertia_x"][0] / FLIGHT["INERTIA"][0] - 1


def main() -> None:
    options = parse_arguments()
    table = [["Format", "Log, MB", "CPU, s", "Peak memory, MB", "Error of inertia_x, %"]]
    peak = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        FLIGHT["write_inputs"](folder)
        for kind in options.formats:
            for megabytes in options.megabytes:
                write_long_log(folder, kind, megabytes)
                timing, error = measure(options.build, folder)
                size = (folder / "log").stat().st_size / 1e6
                figures = [f"{size:.0f}", f"{timing.seconds:.1f}", f"{timing.megabytes:.0f}"]
                table.append([kind, *figures, f"{100 * error:+.1f}"])
                peak = max(peak, timing.megabytes)
    harness.print_table(table)
    if peak >= MOST_MEGABYTES:
        sys.exit(f"a run took {peak:.0f} MB of memory")


if __name__ == "__main__":
    main()
