"""The simulator against SciPy's adaptive integration of the documented model, in double precision.

The reference shares no formula with it where another exists: it integrates a rotation matrix, and
the rotor lag as a differential equation.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

UP = np.array([0.0, 0.0, 1.0])
GRAVITY = 9.81
X_SHAPE = np.array([[1, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]])


@dataclass
class Airframe:
    toml: str
    mass: float
    inertia: np.ndarray
    positions: np.ndarray
    curve: tuple[float, float, float]
    torque_ratio: float
    lags: tuple[float, float]
    drag: float = 0.0


def hexacopter():
    angles = np.arange(6) * np.pi / 3
    positions = np.stack([0.3 * np.cos(angles) - 0.02, 0.3 * np.sin(angles), 0.05 + 0 * angles], 1)
    toml = """
        drag = 0.8
        torque = [0, 0.02]
        motor_mismatch = 0.03
        [airframe]
        mass = 3
        inertia = [0.05, 0.07, 0.1]
        inertia_products = [0.004, -0.006, 0.002]
        thrust_curve = [0.1, 1, 9]
        torque_ratio = 0.02
        lag_up = 0.03
        lag_down = 0.05
    """
    for index, position in enumerate(positions):
        direction = "cw" if index % 2 else "ccw"
        toml += f'[[airframe.rotors]]\nposition = {position.tolist()}\ndirection = "{direction}"\n'
    inertia = np.array([[0.05, 0.004, -0.006], [0.004, 0.07, 0.002], [-0.006, 0.002, 0.1]])
    return Airframe(toml, 3, inertia, positions, (0.1, 1, 9), 0.02, (0.03, 0.05), drag=0.8)


AIRFRAMES = {
    "crazyflie": Airframe(
        toml="",
        mass=0.027,
        inertia=np.diag([1.4e-5, 1.4e-5, 2.17e-5]),
        positions=0.028 * X_SHAPE,
        curve=(0, 0, 0.149),
        torque_ratio=0.006,
        lags=(0.06, 0.06),
    ),
    "x500": Airframe(
        toml='airframe = "x500"',
        mass=2.0,
        inertia=np.diag([0.0217, 0.0217, 0.04]),
        positions=0.174 * X_SHAPE,
        curve=(0, 0, 8.55),
        torque_ratio=0.016,
        lags=(0.0125, 0.025),
    ),
    "hexacopter": hexacopter(),
}


def simulate(path, seed, actions):
    program = Path(os.environ["ALULA_BUILD_DIR"]) / "tests" / "quadrotor_trace"
    text = " ".join(map(str, np.ravel(actions)))
    run = subprocess.run(
        [program, path, str(seed)], input=text, capture_output=True, text=True, check=True
    )
    lines = map(json.loads, run.stdout.splitlines())
    return [{name: np.array(values) for name, values in line.items()} for line in lines]


def slope(_time, state, airframe, drawn, command):
    _, velocity, rotation, rate, speeds = np.split(state, [3, 6, 15, 18])
    rotation = rotation.reshape(3, 3)
    mass = airframe.mass * drawn["mass_scale"]
    inertia = airframe.inertia * drawn["inertia_scale"]
    thrusts = np.polyval(airframe.curve[::-1], speeds) * drawn["thrust_scales"]
    spins = np.resize([-1, 1], len(speeds))
    moment = np.cross(airframe.positions, np.outer(thrusts, UP)).sum(0) + drawn["torque"]
    moment += UP * airframe.torque_ratio * (spins @ thrusts)
    force = rotation @ UP * thrusts.sum() + mass * GRAVITY * (drawn["wind"] - UP)
    lags = np.where(command > speeds, *airframe.lags) * drawn["lag_scale"]
    return np.concatenate(
        [
            velocity,
            (force - airframe.drag * velocity) / mass,
            (rotation @ np.cross(rate, np.eye(3)).T).ravel(),
            np.linalg.solve(inertia, moment - np.cross(rate, inertia @ rate)),
            (command - speeds) / lags,
        ]
    )


def as_vector(state):
    rotation = Rotation.from_quat(np.roll(state["quaternion"], -1)).as_matrix().ravel()
    parts = [state["position"], state["velocity"], rotation, state["body_rate"]]
    return np.concatenate([*parts, state["rotor_speeds"]])


# One Runge-Kutta step is less exact where the rotors settle within it, as the x500's do.
@pytest.mark.parametrize(
    ("name", "rate_hz", "tolerance"),
    [("crazyflie", 100, 1e-4), ("hexacopter", 100, 1e-4), ("x500", 100, 2e-3), ("x500", 500, 1e-4)],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_agrees_with_scipy(tmp_path, name, rate_hz, tolerance, seed):
    airframe = AIRFRAMES[name]
    path = tmp_path / "env.toml"
    path.write_text(
        f"control_rate_hz = {rate_hz}\ndelay_steps = {seed}\n"
        f"max_position_error = 100\nmax_body_rate = 100\n{airframe.toml}"
    )
    rest = simulate(path, seed, [])[0]["rotor_speeds"] * 2 - 1
    offsets = np.random.default_rng(seed).uniform(-0.3, 0.3, (60, len(rest)))
    actions = (rest + offsets).round(4)
    states = simulate(path, seed, actions)
    assert len(states) == len(actions) + 1

    expected = as_vector(states[0])
    for action, state in zip([rest] * seed + list(actions), states[1:], strict=False):
        arguments = (airframe, states[0], (action + 1) / 2)
        solution = solve_ivp(
            slope, (0, 1 / rate_hz), expected, "DOP853", args=arguments, rtol=1e-9, atol=1e-10
        )
        expected = solution.y[:, -1]
        np.testing.assert_allclose(as_vector(state), expected, rtol=0, atol=tolerance)
        np.testing.assert_allclose(state["observation"][9:18], expected[6:15], atol=tolerance)
