#!/usr/bin/env python3
"""Identifies RotorPy's vehicles from noisy logs. See docs/identify-method.md.

    make bench-identify
    make bench-identify BENCH_OPTIONS="--vehicles crazyflie --seeds 1 2 3 --keep logs"
    make bench-identify BENCH_OPTIONS="--vehicles crazyflie hummingbird --fly"

`alula identify` is given only the mass and the rotors. A cell is a figure's error, with the
standard deviation that was claimed for it. It fails if an error exceeds its limit.

With --fly it also trains on each result as `identify` says to, and flies that controller on the
true vehicle, through the flights of flights.py.
"""

import argparse
import importlib
import json
import math
import sys
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import harness
from flights_pilots import Exported, Vehicle, make_library, rotors_toml
from flights_plan import FLIGHTS
from flights_simulation import GRAVITY, fly
from identification_flight import ACCELEROMETER_NOISE, GYRO_NOISE, write_log

# With gains for SE3 where RotorPy's own would shake the vehicle.
VEHICLES: dict[str, Vehicle] = {
    "crazyflie": {},
    "hummingbird": {},
    "crazyfliebrushless": {"kp_att": 310, "kd_att": 57},
    "px4_sihsim_quadx": {"kp_att": 100, "kd_att": 20},
}
# And softer ones where those would lose it under a delay.
GAINS_UNDER_DELAY = {"crazyflie": {"kp_att": 100, "kd_att": 20}}
LIMITS = {"hover_command": 0.03, "lag_up": 0.25, "lag_down": 0.25}
LIMITS |= {f"inertia_{axis}": 0.2 for axis in "xyz"}

Result = dict[str, Any]  # as `alula identify --json` prints it


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=harness.ROOT / "build")
    parser.add_argument("--vehicles", nargs="+", choices=VEHICLES, default=list(VEHICLES))
    parser.add_argument("--seeds", type=harness.positive, nargs="+", default=[1], help="of noise")
    parser.add_argument("--delay", type=float, default=0, help="of the commands, in seconds")
    parser.add_argument("--fly", action="store_true", help="train on each result, and fly that")
    parser.add_argument("--keep", type=Path, help="a folder for logs and results; logs are reused")
    parser.add_argument("--jobs", type=harness.positive, help="flights at once; one for each core")
    return parser.parse_args()


def vehicle_named(name: str) -> Vehicle:
    own: Vehicle = importlib.import_module(f"rotorpy.vehicles.{name}_params").quad_params
    return own | VEHICLES[name]


def truth_of(vehicle: Vehicle) -> dict[str, float]:
    hover_speed = math.sqrt(vehicle["mass"] * GRAVITY / vehicle["num_rotors"] / vehicle["k_eta"])
    return {
        "hover_command": hover_speed / vehicle["rotor_speed_max"],
        "lag_up": vehicle["tau_m"],
        "lag_down": vehicle["tau_m"],
        **{f"inertia_{axis}": vehicle[f"I{axis}{axis}"] for axis in "xyz"},
        "torque_ratio": vehicle["k_m"] / vehicle["k_eta"],
        "gyro_noise": GYRO_NOISE,
        "accelerometer_noise": ACCELEROMETER_NOISE,
    }


def identify(name: str, seed: int, options: argparse.Namespace, folder: Path) -> Result:
    vehicle = vehicle_named(name)
    stem = f"{name}-{seed}-{round(1000 * options.delay)}ms"
    log, given, result = (folder / f"{stem}{end}" for end in (".csv", "-given.toml", ".toml"))
    if not log.exists():
        gains = GAINS_UNDER_DELAY.get(name, {}) if options.delay else {}
        write_log(vehicle | gains, options.delay, seed, log)
    given.write_text(f"mass = {vehicle['mass']}\n{rotors_toml(vehicle)}")
    command = [options.build / "bin/alula", "identify", log, "--airframe", given, "--out", result]
    printed: Result = json.loads(harness.output_of([*command, "--json"]))
    return printed


def errors_of(name: str, result: Result, delay: float) -> tuple[list[str], list[str]]:
    """The table's cells, and the figures that are beyond their limits or not measured."""
    figures = {each["name"]: each for each in result["figures"] if each["source"] == "log"}
    cells, misses = [], []
    for figure, truth in (truth_of(vehicle_named(name)) | {"delay": delay}).items():
        error, cell = math.inf, "not measured"
        if figure in figures:
            error = figures[figure]["values"][0] - truth
            scale = 1000 if figure == "delay" else 100 / truth
            cell = f"{scale * error:+.1f} ± {scale * figures[figure]['uncertainties'][0]:.1f}"
        cells.append(cell)
        if figure in LIMITS and abs(error) > LIMITS[figure] * truth:
            misses.append(f"{figure} of {name}")
    return cells, misses


def flown(name: str, seed: int, result: Result, alula: Path) -> list[str]:
    """The position error of each flight in cm, or nothing if it is given no position."""
    vehicle = vehicle_named(name)
    keys = {"airframe": result["file"], **result["parameters"]}
    settings = [f"seed={seed}", *(f"env.{key}={value}" for key, value in keys.items())]
    with tempfile.TemporaryDirectory() as folder:
        library = make_library(alula, vehicle, settings, Path(folder))
        trained = tomllib.loads(Path(folder, "run/config.toml").read_text())["env"]["airframe"]
        if trained["inertia"] != tomllib.loads(Path(result["file"]).read_text())["inertia"]:
            raise RuntimeError(f"the controller was not trained on {result['file']}")
        scores = [fly(vehicle, Exported(library), flight, seed) for flight in FLIGHTS.values()]
    return [f"{100 * s.position:.1f}".replace("nan", "") if s else "crash" for s in scores]


def print_columns(first: list[str], titles: list[str], columns: list[list[str]]) -> None:
    titled = ([title, *column] for title, column in zip(titles, columns, strict=True))
    print(harness.markdown_table(list(zip(first, *titled, strict=True))), end="\n\n", flush=True)


def main() -> None:
    options = parse_arguments()
    cases = list(dict.fromkeys((n, seed) for n in options.vehicles for seed in options.seeds))
    titles = [f"{name} {seed}" for name, seed in cases]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        futures = {case: pool.submit(identify, *case, options, folder) for case in cases}
        results = {case: future.result() for case, future in futures.items()}
        errors = [errors_of(name, results[name, seed], options.delay) for name, seed in cases]
        figures = ["Error, %", *truth_of(vehicle_named(cases[0][0])), "delay, ms"]
        print_columns(figures, titles, [cells for cells, _ in errors])
        if options.fly:
            alula = options.build / "bin/alula"
            flights = [pool.submit(flown, *case, results[case], alula) for case in cases]
            print_columns(["Position, cm", *FLIGHTS], titles, [each.result() for each in flights])
    if misses := [miss for _, own in errors for miss in own]:
        sys.exit(f"beyond their limits: {', '.join(misses)}")


if __name__ == "__main__":
    main()
