#!/usr/bin/env python3
"""Flies the exported multirotor controller in RotorPy. See docs/benchmarks.md.

    make bench-flights BENCH_OPTIONS="--seeds 1 2 3 --se3"
    make bench-flights BENCH_OPTIONS="--vehicles crazyflie --only trefoil gusts"
    make bench-flights BENCH_OPTIONS="--px4 --beside PX4/src/modules/mc_raptor/blob/policy.tar"

For each vehicle and seed it trains from the airframe alone, exports C and compiles that. Errors are
root mean squares. With several seeds, the position error is given for each, and the other columns
for the worst.

With --px4 it exports policy.tar instead, and flies that as PX4's module would: at 400 Hz, and given
a position and a heading in every flight. See docs/px4.md.
"""

import argparse
import dataclasses
import importlib
import math
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

import flights_chart
import harness
from flights_pilots import Exported, Raptor, Se3, Vehicle, make_library, make_raptor_file
from flights_plan import FLIGHTS
from flights_raptor import RATE_HZ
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
RIVAL_COLUMNS = ("Position, cm", "Velocity, cm/s")

Flown = dict[str, list[Score | None]]  # by flight: each seed's score, and then each rival's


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
    parser.add_argument("--px4", action="store_true", help="fly multirotor-px4 in PX4's module")
    parser.add_argument("--beside", type=Path, metavar="FILE.tar", help="fly this in it too")
    parser.add_argument("--jobs", type=harness.positive, help="flights at once; one for each core")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="draw the position errors")
    options = parser.parse_args()
    matches = {word: [f for f in FLIGHTS if word.lower() in f.lower()] for word in options.only}
    for word, names in matches.items():
        if not names:
            parser.error(f"no flight has '{word}' in its name; there are: {'; '.join(FLIGHTS)}")
    options.flights = [f for f in FLIGHTS if any(f in names for names in matches.values())]
    if min(options.seeds) < 0:
        parser.error("a seed cannot be negative")
    if options.beside and not (options.beside.suffix == ".tar" and options.beside.is_file()):
        parser.error(f"--beside needs a .tar file, and {options.beside} is none")
    return options


def fly_by_name(vehicle: Vehicle, file: Path | None, name: str, seed: int) -> Score | None:
    """The file is a compiled controller or a policy.tar. Without one, SE3 flies."""
    if file and file.suffix == ".tar":
        flight = dataclasses.replace(FLIGHTS[name], rate_hz=RATE_HZ, free_axes="", has_yaw=True)
        return fly(vehicle, Raptor(file, vehicle), flight, seed)
    return fly(vehicle, Exported(file) if file else Se3(vehicle), FLIGHTS[name], seed)


def worst(scores: Sequence[Score | None], column: str) -> str:
    member, factor, decimals = COLUMNS[column]
    if None in scores:
        return "crash"
    value = max(getattr(score, member) for score in scores)
    return "" if math.isnan(value) else f"{factor * value:.{decimals}f}"


def position_error(score: Score | None) -> float:
    return math.inf if score is None else score.position


def median_error(scores: Sequence[Score | None]) -> str:
    """Of the flights that are given a position. A crash counts as the largest."""
    errors = [error for error in map(position_error, scores) if not math.isnan(error)]
    return f"{100 * statistics.median(errors):.1f}".replace("inf", "crash") if errors else ""


def rivals_of(options: argparse.Namespace) -> dict[str, Path | None]:
    rivals: dict[str, Path | None] = {"SE3": None} if options.se3 else {}
    return rivals | ({options.beside.name: options.beside} if options.beside else {})


def fly_all(name: str, options: argparse.Namespace, pool: Executor, folder: Path) -> Flown:
    vehicle = importlib.import_module(f"rotorpy.vehicles.{name}_params").quad_params
    pilots: list[tuple[Path | None, int]] = []
    make = make_raptor_file if options.px4 else make_library
    for seed in options.seeds:
        own = Path(tempfile.mkdtemp(dir=folder))
        settings = [f"seed={seed}", *options.set]
        pilots.append((make(options.build / "bin/alula", vehicle, settings, own), seed))
    pilots += [(file, options.seeds[0]) for file in rivals_of(options).values()]
    flown = {
        flight: [pool.submit(fly_by_name, vehicle, each, flight, seed) for each, seed in pilots]
        for flight in options.flights
    }
    return {flight: [each.result() for each in futures] for flight, futures in flown.items()}


def position_errors(flown: Flown, options: argparse.Namespace) -> flights_chart.Errors:
    errors: dict[str, dict[str, float]] = {pilot: {} for pilot in ["Alula", *rivals_of(options)]}
    for flight, scores in flown.items():
        each = list(map(position_error, scores))
        ours, theirs = each[: len(options.seeds)], each[len(options.seeds) :]
        largest = math.inf if math.inf in ours else max(ours)  # max would not pass a NaN
        for own, error in zip(errors.values(), [largest, *theirs], strict=True):
            own[flight] = error
    return errors


def table(name: str, flown: Flown, options: argparse.Namespace) -> list[list[str]]:
    first, *others = COLUMNS
    rivals = rivals_of(options)
    beside = [f"{rival}: {column.lower()}" for rival in rivals for column in RIVAL_COLUMNS]
    rows = [[name.capitalize(), *COLUMNS, *beside]]
    for flight, scores in flown.items():
        ours, theirs = scores[: len(options.seeds)], scores[len(options.seeds) :]
        row = [flight, " / ".join(filter(None, (worst([score], first) for score in ours)))]
        row += [worst(ours, column) for column in others]
        rows.append(row + [worst([score], column) for score in theirs for column in RIVAL_COLUMNS])
    medians = [median_error(scores) for scores in zip(*flown.values(), strict=True)]
    row = ["Median", " / ".join(filter(None, medians[: len(options.seeds)])), *[""] * len(others)]
    return [*rows, row + [cell for each in medians[len(options.seeds) :] for cell in (each, "")]]


def main() -> None:
    options = parse_arguments()
    errors = {}
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(options.jobs) as pool:
        for name in options.vehicles:
            flown = fly_all(name, options, pool, Path(folder))
            print(harness.markdown_table(table(name, flown, options)), end="\n\n", flush=True)
            errors[name.capitalize()] = position_errors(flown, options)
    if options.svg:
        options.svg.write_text(flights_chart.svg(errors))


if __name__ == "__main__":
    main()
