#!/usr/bin/env python3
"""Identifies RotorPy's vehicles from noisy logs. See docs/identify-method.md.

    make bench-identify
    make bench-identify BENCH_OPTIONS="--vehicles crazyflie --seeds 1 2 3 --keep logs"

`alula identify` is given only the mass and the rotors. A cell is a figure's error, with the
standard deviation that was claimed for it. It fails if an error exceeds its limit.
"""

import argparse
import importlib
import json
import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import harness
from flights_pilots import Vehicle, rotors_toml
from flights_simulation import GRAVITY
from identification_flight import ACCELEROMETER_NOISE, GYRO_NOISE, write_log

# With gains for SE3 where RotorPy's own would shake the vehicle.
VEHICLES: dict[str, Vehicle] = {
    "crazyflie": {},
    "hummingbird": {},
    "crazyfliebrushless": {"kp_att": 310, "kd_att": 57},
    "px4_sihsim_quadx": {"kp_att": 100, "kd_att": 20},
}
LIMITS = {"hover_command": 0.03, "lag_up": 0.25, "lag_down": 0.25}
LIMITS |= {f"inertia_{axis}": 0.2 for axis in "xyz"}

Estimates = dict[str, tuple[float, float]]  # of what is determined: a value and its deviation


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=harness.ROOT / "build")
    parser.add_argument("--vehicles", nargs="+", choices=VEHICLES, default=list(VEHICLES))
    parser.add_argument("--seeds", type=harness.positive, nargs="+", default=[1], help="of noise")
    parser.add_argument("--delay", type=float, default=0, help="of the commands, in seconds")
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


def identify(name: str, seed: int, options: argparse.Namespace, folder: Path) -> Estimates:
    vehicle = vehicle_named(name)
    stem = f"{name}-{seed}-{round(1000 * options.delay)}ms"
    log, given, result = (folder / f"{stem}{end}" for end in (".csv", "-given.toml", ".toml"))
    if not log.exists():
        write_log(vehicle, options.delay, seed, log)
    given.write_text(f"mass = {vehicle['mass']}\n{rotors_toml(vehicle)}")
    command = [options.build / "bin/alula", "identify", log, "--airframe", given, "--out", result]
    figures = json.loads(harness.output_of([*command, "--json"]))["figures"]
    return {
        figure["name"]: (figure["values"][0], figure["uncertainties"][0])
        for figure in figures
        if figure["source"] == "log"
    }


def main() -> None:
    options = parse_arguments()
    cases = [(name, seed) for name in options.vehicles for seed in options.seeds]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        futures = [pool.submit(identify, *case, options, folder) for case in cases]
        results = [future.result() for future in futures]

    columns = [["Error, %", *truth_of(vehicle_named(cases[0][0])), "delay, ms"]]
    misses = []
    for (name, seed), found in zip(cases, results, strict=True):
        column = [f"{name} {seed}"]
        for figure, truth in truth_of(vehicle_named(name)).items():
            value, deviation = found.get(figure, (math.inf, math.inf))
            error = value / truth - 1
            cell = f"{100 * error:+.1f} ± {100 * deviation / truth:.1f}"
            column.append(cell if figure in found else "not determined")
            if abs(error) > LIMITS.get(figure, math.inf):
                misses.append(f"{figure} of {name}")
        delay, deviation = found.get("delay", (math.nan, math.nan))
        cell = f"{1000 * (delay - options.delay):+.1f} ± {1000 * deviation:.1f}"
        columns.append([*column, cell if "delay" in found else "not determined"])
    harness.print_table(list(zip(*columns, strict=True)))
    if misses:
        sys.exit(f"beyond their limits: {', '.join(misses)}")


if __name__ == "__main__":
    main()
