#!/usr/bin/env python3
"""Flies the exported multirotor controller in RotorPy. See docs/flight-controller.md.

    make bench-flights BENCH_OPTIONS="--seeds 1 2 3 --se3"
    make bench-flights BENCH_OPTIONS="--vehicles crazyflie --only trefoil gusts"

For each vehicle and seed it trains from the airframe alone, exports C and compiles that. Errors are
root mean squares. With several seeds, the position error is given for each, and the other columns
for the worst.
"""

import argparse
import importlib
import math
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import harness
from flights_pilots import Exported, Se3, Vehicle, make_library
from flights_plan import FLIGHTS
from flights_simulation import Score, fly

VEHICLES = ("crazyflie", "hummingbird")
# A title, and the member of Score with its factor and decimals.
COLUMNS = {
    "Position, cm": ("position", 100, 1),
    "Peak, cm": ("peak", 100, 1),
    "Velocity, cm/s": ("velocity", 100, 1),
    "Heading, °": ("heading", 180 / math.pi, 1),
    "Command change": ("command_change", 1, 4),
}
SE3_COLUMNS = ("Position, cm", "Velocity, cm/s")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    harness.add_common_options(parser)
    parser.add_argument("--vehicles", nargs="+", choices=VEHICLES, default=VEHICLES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="of training and noise")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="WORD", help="flights with one in their name"
    )
    parser.add_argument("--se3", action="store_true", help="fly RotorPy's SE3 controller too")
    parser.add_argument("--jobs", type=harness.positive, help="flights at once; one for each core")
    options = parser.parse_args()
    matches = {word: [f for f in FLIGHTS if word.lower() in f.lower()] for word in options.only}
    for word, names in matches.items():
        if not names:
            parser.error(f"no flight has '{word}' in its name; there are: {'; '.join(FLIGHTS)}")
    options.flights = [f for f in FLIGHTS if any(f in names for names in matches.values())]
    if min(options.seeds) < 0:
        parser.error("a seed cannot be negative")
    return options


def fly_by_name(vehicle: Vehicle, library: Path | None, name: str, seed: int) -> Score | None:
    """Without a library, SE3 flies."""
    return fly(vehicle, Exported(library) if library else Se3(vehicle), FLIGHTS[name], seed)


def worst(scores: Sequence[Score | None], column: str) -> str:
    member, factor, decimals = COLUMNS[column]
    if None in scores:
        return "crash"
    value = max(getattr(score, member) for score in scores)
    return "" if math.isnan(value) else f"{factor * value:.{decimals}f}"


def table(name: str, options: argparse.Namespace, pool: Executor, folder: Path) -> list[list[str]]:
    vehicle = importlib.import_module(f"rotorpy.vehicles.{name}_params").quad_params
    pilots: list[tuple[Path | None, int]] = []
    for seed in options.seeds:
        own = Path(tempfile.mkdtemp(dir=folder))
        settings = [f"seed={seed}", *options.set]
        pilots.append((make_library(options.build / "bin/alula", vehicle, settings, own), seed))
    if options.se3:
        pilots.append((None, options.seeds[0]))
    flown = {
        flight: [pool.submit(fly_by_name, vehicle, each, flight, seed) for each, seed in pilots]
        for flight in options.flights
    }

    first, *others = COLUMNS
    beside = SE3_COLUMNS if options.se3 else ()
    rows = [[name.capitalize(), *COLUMNS, *(f"SE3: {column.lower()}" for column in beside)]]
    for flight, futures in flown.items():
        scores = [future.result() for future in futures]
        ours = scores[: len(options.seeds)]
        row = [flight, " / ".join(filter(None, (worst([score], first) for score in ours)))]
        row += [worst(ours, column) for column in others]
        rows.append(row + [worst(scores[-1:], column) for column in beside])
    return rows


def main() -> None:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        for name in options.vehicles:
            rows = table(name, options, pool, Path(folder))
            print(harness.markdown_table(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
