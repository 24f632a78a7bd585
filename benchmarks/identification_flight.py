"""Makes the log for identification.py: RotorPy's SE3 controller flies what a pilot would."""

import math
from pathlib import Path

import numpy as np
from flights_pilots import Order, Se3, State, Vehicle
from flights_plan import Array, Flight, Motion, move, place, steady, wave
from flights_simulation import GRAVITY, NOISE, fly, with_noise
from rotorpy.vehicles.multirotor import Multirotor  # type: ignore[import-not-found]
from scipy.spatial.transform import Rotation  # type: ignore[import-untyped]

RATE_HZ = 200
GYRO_NOISE = NOISE["w"]
ACCELEROMETER_NOISE = 0.3
GYRO_BIAS = np.array([0.004, -0.003, 0.002])
ROCKING_SECONDS = 10


def rocking(peak_acceleration: Array, start: float) -> Motion:
    """To and fro, 0.6 and 1.3 times a second at once. Both waves end where they began."""
    waves = [
        wave(share * peak_acceleration / (math.tau * hertz) ** 2, math.tau * hertz)
        for share, hertz in ((0.6, 0.6), (0.4, 1.3))
    ]

    def motion(t: float) -> Array:
        is_on = start <= t < start + ROCKING_SECONDS
        return sum((each(t - start) for each in waves if is_on), np.zeros((3, 4)))

    return motion


def manoeuvres(delay: float) -> Flight:
    """From the ground and back to it, in a light wind."""
    turns = 2 if delay else 3  # SE3 loses a vehicle that spins fast and obeys late
    path = [
        move(place(z=2), 1, 2),
        rocking(place(z=5), 4),
        rocking(place(y=4), 14),
        rocking(place(x=4), 24),
        rocking(place(yaw=6), 34),
        rocking(place(y=3), 44),
        move(place(yaw=turns * math.tau), 44, ROCKING_SECONDS),
        move(place(z=-2), 55, 3),
    ]
    return Flight(
        60,
        path,
        is_idle=lambda t: not 1 <= t < 58.5,
        rate_hz=RATE_HZ,
        winds=[steady(0.5, 30)],
        delay=delay,
    )


class LoggingPilot:
    """It is given the true state, and flies by the noisy gyro that it logs."""

    def __init__(self, vehicle: Vehicle, flight: Flight, seed: int) -> None:
        self.pilot = Se3(vehicle)
        self.model = Multirotor(vehicle)
        self.flight = flight
        self.random = np.random.default_rng(seed)
        self.rows: list[Array] = []

    def specific_force(self, t: float, state: State) -> Array:
        airspeed = Rotation.from_quat(state["q"]).inv().apply(state["v"] - self.flight.wind(t))
        force, _ = self.model.compute_body_wrench(state["w"], state["rotor_speeds"], airspeed)
        felt: Array = force / self.model.mass
        is_grounded = state["x"][2] <= 0.001 and felt[2] < GRAVITY
        return np.array([0, 0, GRAVITY]) if is_grounded else felt

    def command(self, t: float, estimate: State, order: Order) -> Array:
        noisy = with_noise(estimate, self.random)
        motors = self.pilot.command(t, noisy, order)
        felt = self.random.normal(self.specific_force(t, estimate), ACCELEROMETER_NOISE)
        self.rows.append(np.concatenate([[t], motors, noisy["w"] + GYRO_BIAS, felt]))
        return motors


def write_log(vehicle: Vehicle, delay: float, seed: int, path: Path) -> None:
    flight = manoeuvres(delay)
    pilot = LoggingPilot(vehicle, flight, seed)
    if fly(vehicle, pilot, flight, seed) is None:
        raise RuntimeError(f"SE3 crashed after {pilot.rows[-1][0]:.1f} s of {path.name}")
    motors = [f"motor_{index}" for index in range(vehicle["num_rotors"])]
    sensors = [f"{sensor}_{axis}" for sensor in ("gyro", "accel") for axis in "xyz"]
    header = ",".join(["time_s", *motors, *sensors])
    np.savetxt(path, pilot.rows, fmt="%.5f", delimiter=",", header=header, comments="")
