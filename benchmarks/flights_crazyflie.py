#!/usr/bin/env python3
"""Flies the exported Crazyflie app in RotorPy, through the tests' mock of the firmware.

    build/flights-env/bin/python benchmarks/flights_crazyflie.py --seeds 1 2 3

`make bench-flights` makes that environment. For each seed it trains on RotorPy's Crazyflie, and
flies the flights of flights.py that give a position and a heading: with the app, and with the same
policy's plain C. Errors are root mean squares, of the worst seed. See docs/crazyflie.md.
"""

import argparse
import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import harness
import numpy as np
from flights_pilots import Exported, Order, State, make_library
from flights_plan import FLIGHTS, Array
from flights_simulation import Score, fly
from rotorpy.vehicles.crazyflie_params import quad_params  # type: ignore[import-not-found]

MOCK = harness.ROOT / "tests/flight/crazyflie_mock"
STOP_PACKET, HIGH_LEVEL_PACKET = 0, 1
PWM_STEPS = 256  # of the brushed motors
# M1 to M4 are front right, back right, back left and front left.
MOTOR_OF_CORNER = {(1, -1): 0, (-1, -1): 1, (-1, 1): 2, (1, 1): 3}
MOTOR_OF_ROTOR = [
    MOTOR_OF_CORNER[tuple(np.sign(at[:2]))] for at in quad_params["rotor_pos"].values()
]


class Bench(ctypes.Structure):
    """The start of the mock's bench.h."""

    _fields_ = (
        ("kind", ctypes.c_int),
        ("motion", ctypes.c_float * 9),
        ("heading", ctypes.c_float * 2),
        ("thrust", ctypes.c_float),
        ("estimate", ctypes.c_float * 13),
        ("is_disarmed", ctypes.c_bool),
        ("is_tumbled", ctypes.c_bool),
        ("is_flying", ctypes.c_bool),
        ("flaws", ctypes.c_bool * 2),
        ("duties", ctypes.c_float * 4),
    )


class MockFirmware:
    """Gets the high-level commander's setpoints, and a stop while idle."""

    def __init__(self, library: Path, is_flying: bool) -> None:
        # A copy has variables of its own, as after a power-on.
        own = tempfile.mkdtemp(dir=library.parent)
        self.firmware = ctypes.CDLL(shutil.copy(library, own))
        self.bench = Bench.in_dll(self.firmware, "bench")
        self.bench.is_flying = is_flying
        self.firmware.controllerOutOfTreeInit()
        self.firmware.appMain()
        self.ticks = 0

    def command(self, t: float, estimate: State, order: Order) -> Array:
        parts = [estimate["x"], estimate["v"], estimate["q"][[3, 0, 1, 2]], estimate["w"]]
        self.bench.estimate[:] = np.concatenate(parts)
        self.bench.kind = STOP_PACKET if order.is_idle else HIGH_LEVEL_PACKET
        self.bench.motion[:] = order.goal[:, :3].ravel()
        self.bench.heading[:] = order.goal[:2, 3]
        while self.ticks < max(round(1000 * t), 1):
            self.firmware.mock_tick()
            self.ticks += 1
        duties: Array = np.floor(PWM_STEPS * np.array(self.bench.duties)) / PWM_STEPS
        return duties[MOTOR_OF_ROTOR]


def make_firmware(alula: Path, run: Path, folder: Path) -> Path:
    harness.output_of([alula, "export", run, "--format=crazyflie", "--out", folder])
    subprocess.run(["make", "--silent", "-C", folder, f"CRAZYFLIE_BASE={MOCK}"], check=True)
    return folder / "firmware.so"


def worst_centimetres(scores: Sequence[Score | None]) -> str:
    errors = [score.position for score in scores if score]
    return f"{100 * max(errors):.1f}" if len(errors) == len(scores) else "crash"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    harness.add_common_options(parser)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="of training and noise")
    options = parser.parse_args()
    alula = options.build / "bin/alula"

    rows = [["Flight", "App, cm", "Plain C, cm"]]
    with tempfile.TemporaryDirectory() as scratch:
        plain, apps = {}, {}
        for seed in options.seeds:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            plain[seed] = make_library(alula, quad_params, [f"seed={seed}", *options.set], folder)
            apps[seed] = make_firmware(alula, folder / "run", folder / "app")
        for name, flight in FLIGHTS.items():
            if flight.free_axes or not flight.has_yaw:
                continue
            with_app = [
                fly(quad_params, MockFirmware(app, not flight.is_idle(0)), flight, seed)
                for seed, app in apps.items()
            ]
            without = [fly(quad_params, Exported(c), flight, seed) for seed, c in plain.items()]
            rows.append([name, worst_centimetres(with_app), worst_centimetres(without)])
    print(harness.markdown_table(rows))


if __name__ == "__main__":
    main()
