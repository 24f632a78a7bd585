"""The flights of flights.py: where to go, and what gets in the way. The world has z up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# From a time to three rows, a value and its two derivatives, for the columns x, y, z and yaw.
Motion = Callable[[float], Array]
Wind = Callable[[float], Array]


def place(x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> Array:
    return np.array([x, y, z, yaw], float)


def jump(by: Array, at: float = 0) -> Motion:
    return lambda t: np.outer([t >= at, 0, 0], by)


def cruise(velocity: Array, start: float = 0, end: float = math.inf) -> Motion:
    return lambda t: np.outer([min(max(t, start), end) - start, start <= t < end, 0], velocity)


def move(by: Array, start: float, seconds: float) -> Motion:
    """From rest to rest, with the least jerk."""
    share = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
    rows = [share.deriv(order) / seconds**order for order in range(3)]
    return lambda t: np.outer([row(min(max((t - start) / seconds, 0), 1)) for row in rows], by)


def wave(size: Array, rate: float, phase: float = 0) -> Motion:
    def motion(t: float) -> Array:
        sine, cosine = math.sin(rate * t + phase), math.cos(rate * t + phase)
        return np.outer([sine, rate * cosine, -(rate**2) * sine], size)

    return motion


def steady(speed: float, towards_degrees: float, up: float = 0) -> Wind:
    angle = math.radians(towards_degrees)
    return lambda t: np.array([speed * math.cos(angle), speed * math.sin(angle), up])


def gust(peak: Wind, start: float, seconds: float) -> Wind:
    """It rises and falls as 1 - cos."""
    return lambda t: peak(t) * math.sin(math.pi * min(max((t - start) / seconds, 0), 1)) ** 2


@dataclass(frozen=True)
class Flight:
    """It starts on its path, level and with the rotors at hover speed, unless it says otherwise."""

    seconds: float
    path: Sequence[Motion]
    scored_from: float = 2
    free_axes: str = ""  # of "xyz": these get a velocity, and NaN for a position
    has_yaw: bool = True  # or else a yaw rate alone
    is_idle: Callable[[float], bool] = lambda t: False
    rate_hz: int = 100

    winds: Sequence[Wind] = ()
    payload: Callable[[float], float] = lambda t: 0  # as a share of the mass
    thrust_lost: Callable[[float], float] = lambda t: 0  # by the third rotor, as a share
    delay: float = 0  # in seconds
    is_noisy: bool = False
    is_thrown: bool = False

    def goal(self, t: float) -> Array:
        return sum((motion(t) for motion in self.path), np.zeros((3, 4)))

    def wind(self, t: float) -> Array:
        return sum((wind(t) for wind in self.winds), np.zeros(3))


ALOFT = jump(place(z=6))
QUARTER = math.pi / 2


def trefoil(lap: float) -> list[Motion]:
    """A knot 3 m across."""
    rate = 2 * math.pi / lap
    return [
        ALOFT,
        wave(place(x=0.5), rate),
        wave(place(x=1), 2 * rate),
        wave(place(y=0.5), rate, QUARTER),
        wave(place(y=-1), 2 * rate, QUARTER),
        wave(place(z=0.3), 3 * rate),
    ]


ORBIT = [
    ALOFT,
    wave(place(x=1.2, z=0.4), -1.8),
    wave(place(y=1.2), -1.8, QUARTER),
    jump(place(yaw=-QUARTER)),
    cruise(place(yaw=1.8)),
]
SQUARE = [
    ALOFT,
    jump(place(yaw=-0.7)),
    *(
        move(place(1.5 * math.cos(side * QUARTER), 1.5 * math.sin(side * QUARTER)), start, 1.4)
        for side, start in enumerate([2, 3.5, 5, 6.5])
    ),
]
SLALOM = [ALOFT, cruise(place(y=-2.5)), wave(place(x=0.6, yaw=0.5), 2.6), jump(place(yaw=-QUARTER))]
GUSTS = [steady(1.5, 200), gust(steady(3, 250), 3, 1.5), gust(steady(3, 80, up=-1), 5.5, 1)]
STICKS = [ALOFT, cruise(place(1.2, -1.6), 2, 5), cruise(place(-1, 0, 0.8), 5, 8)]

FLIGHTS = {
    "Hover for 60 s, noisy": Flight(60, [ALOFT, jump(place(yaw=2))], is_noisy=True, delay=0.01),
    "Jump of 3.5 m after 20 s": Flight(27, [ALOFT, jump(place(-1.8, 2.6, 1.5, -2), 20)], 24),
    "Trefoil in 12 s": Flight(14, trefoil(12)),
    "Trefoil in 6 s": Flight(8, trefoil(6)),
    "Tilted orbit, facing its centre": Flight(8, ORBIT),
    "Square with stops": Flight(9, SQUARE),
    "Slalom at 2.5 m/s": Flight(8, SLALOM),
    "Dash of 8 m, tail first": Flight(
        7, [ALOFT, move(place(-6.4, 4.8), 2, 4), jump(place(yaw=-0.6))]
    ),
    "Climb and drop of 3 m": Flight(7, [ALOFT, move(place(z=3), 2, 2), move(place(z=-3), 4, 2)]),
    "Yaw rate alone, 1.5 rad/s": Flight(8, [ALOFT, cruise(place(yaw=-1.5), 1, 6)], has_yaw=False),
    "Gusts to 4 m/s": Flight(8, [ALOFT], winds=GUSTS),
    "Veering wind of 3.5 m/s": Flight(10, [ALOFT], winds=[lambda t: steady(3.5, 40 * t)(t)]),
    "Payload of 20% dropped": Flight(7, [ALOFT], payload=lambda t: 0.2 * (t < 4)),
    "A motor fades by 12%": Flight(8, SLALOM, thrust_lost=lambda t: min(0.03 * t, 0.12)),
    "Velocity steps": Flight(10, STICKS, free_axes="xyz"),
    "Velocity zero, wind of 3 m/s": Flight(10, [ALOFT], free_axes="xyz", winds=[steady(3, 305)]),
    "Slalom by velocity and height": Flight(8, SLALOM, free_axes="xy", winds=[steady(2, 20)]),
    "Idle, take-off, landing, idle": Flight(
        10,
        [jump(place(yaw=1)), move(place(z=1.5), 1, 3), move(place(z=-1.5), 5, 3)],
        scored_from=0,
        is_idle=lambda t: not 1 <= t < 8.5,
    ),
    "Thrown with stopped rotors": Flight(7, [ALOFT], scored_from=4, is_thrown=True),
    "Orbit at 400 Hz, noisy": Flight(7, ORBIT, rate_hz=400, is_noisy=True, delay=0.005),
    "Square with 30 ms of delay": Flight(9, SQUARE, delay=0.03),
    "Trefoil in 9 s with every trouble": Flight(
        11,
        [*trefoil(9), cruise(place(yaw=0.6))],
        winds=GUSTS,
        payload=lambda t: 0.15 * (t < 7),
        thrust_lost=lambda t: 0.08,
        delay=0.02,
        is_noisy=True,
    ),
}
