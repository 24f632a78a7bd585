"""Flies one flight of flights.py in RotorPy, with its aerodynamics and its ground."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flights_pilots import Order, Pilot, State, Vehicle, heading_of
from flights_plan import Array, Flight
from rotorpy.vehicles.multirotor import Multirotor  # type: ignore[import-not-found]

GRAVITY = 9.81
# Standard deviations, in m, m/s and rad/s. That of the quaternion is half of 0.5 degrees.
NOISE = {"x": 0.003, "v": 0.02, "w": 0.04, "q": math.radians(0.25)}
LOST_METRES = 5
HARD_LANDING_SPEED = 1
HARD_LANDING_TILT = math.radians(30)


@dataclass(frozen=True)
class Score:
    """Over the scored time; all but the peak are root mean squares."""

    position: float  # on the axes that have one, or NaN
    peak: float
    velocity: float
    heading: float
    command_change: float  # from one call to the next


def first_state(vehicle: Vehicle, flight: Flight) -> State:
    goal = flight.goal(0)
    rotors = vehicle["num_rotors"]
    hover = math.sqrt(vehicle["mass"] * GRAVITY / rotors / vehicle["k_eta"])
    state = {
        "x": goal[0, :3],
        "v": goal[1, :3],
        "q": np.array([0, 0, math.sin(goal[0, 3] / 2), math.cos(goal[0, 3] / 2)]),
        "w": np.zeros(3),
        "rotor_speeds": np.full(rotors, 0.0 if flight.is_idle(0) or flight.is_thrown else hover),
    }
    if flight.is_thrown:  # 106 degrees from upright, and tumbling
        state["q"] = np.array([0.48, -0.64, 0.36, 0.48])
        state |= {"v": np.array([1.0, 2.0, 2.5]), "w": np.array([3.0, -4.0, 1.0])}
    return state


def order_at(flight: Flight, t: float) -> Order:
    goal = flight.goal(t)
    goal[0, [*(axis in flight.free_axes for axis in "xyz"), not flight.has_yaw]] = math.nan
    return Order(goal, flight.is_idle(t))


def with_noise(state: State, random: np.random.Generator) -> State:
    noisy = {key: random.normal(state[key], deviation) for key, deviation in NOISE.items()}
    noisy["q"] /= np.linalg.norm(noisy["q"])
    return state | noisy


def lands_hard(before: State, after: State) -> bool:
    """RotorPy levels and stops whatever touches its ground, so the state before it tells."""
    tilt = 2 * math.asin(min(math.hypot(*before["q"][:2]), 1))
    is_hard = -before["v"][2] > HARD_LANDING_SPEED or tilt > HARD_LANDING_TILT
    return bool(after["x"][2] <= 0 and is_hard)


def root_mean_square(rows: Array) -> float:
    return float(np.sqrt(np.mean(np.sum(rows**2, axis=1))))


def score(flight: Flight, errors: Array, commands: Array) -> Score:
    """A row of `errors` is position, velocity and heading."""
    first = round(flight.scored_from * flight.rate_hz)
    errors, changes = errors[first:], np.diff(commands[first:], axis=0)
    given = [i for i, axis in enumerate("xyz") if axis not in flight.free_axes]
    positions = errors[:, given] if given else np.full((1, 1), math.nan)
    return Score(
        position=root_mean_square(positions),
        peak=float(np.linalg.norm(positions, axis=1).max()),
        velocity=root_mean_square(errors[:, 3:6]),
        heading=root_mean_square(errors[:, 6:]),
        command_change=root_mean_square(changes.reshape(-1, 1)),
    )


def fly(vehicle: Vehicle, pilot: Pilot, flight: Flight, seed: int) -> Score | None:
    """None is a crash. The seed is that of the sensors' noise."""
    period = 1 / flight.rate_hz

    @functools.cache
    def model(payload: float) -> Any:
        loaded = vehicle | {"mass": vehicle["mass"] * (1 + payload)}
        return Multirotor(loaded, enable_ground=True, integrator_kwargs={"first_step": period})

    random = np.random.default_rng(seed)
    state = first_state(vehicle, flight)
    before_the_start = state["rotor_speeds"] / vehicle["rotor_speed_max"]
    late = round(flight.delay * flight.rate_hz)
    errors, commands = [], []
    for step in range(round(flight.seconds * flight.rate_hz)):
        t = step / flight.rate_hz
        goal, order = flight.goal(t), order_at(flight, t)
        if np.nansum((state["x"] - order.goal[0, :3]) ** 2) > LOST_METRES**2:
            return None
        turn = math.remainder(heading_of(state) - goal[0, 3], math.tau)
        errors.append([*(state["x"] - goal[0, :3]), *(state["v"] - goal[1, :3]), turn])
        estimate = with_noise(state, random) if flight.is_noisy else state
        commands.append(pilot.command(t, estimate, order))

        arrived = commands[step - late] if step >= late else before_the_start
        speeds = arrived * vehicle["rotor_speed_max"]
        speeds[2] *= math.sqrt(1 - flight.thrust_lost(t))
        before = state | {"wind": flight.wind(t)}
        state = model(flight.payload(t)).step(before, {"cmd_motor_speeds": speeds}, period)
        if lands_hard(before, state):
            return None
    return score(flight, np.array(errors), np.array(commands))
