"""Writes the CSV log of a simulated quadrotor. It shares no code with Alula."""

from pathlib import Path

import numpy as np

MASS = 0.8
INERTIA = np.array([0.004, 0.005, 0.008])
PEAK_THRUST = 6.0
HOVER = np.sqrt(MASS * 9.81 / 4 / PEAK_THRUST)
TORQUE_RATIO = 0.015
LAG = 0.04
NOISE = 0.01  # of the gyro
PERIOD = 0.002
# Front right, back right, back left and front left, and whether each turns clockwise.
FORWARD, LEFT, CLOCKWISE = np.array([[1, -1, -1, 1], [-1, -1, 1, 1], [-1, 1, -1, 1]])
ARM = 0.12
NAMES = "time_s,motor_0,motor_1,motor_2,motor_3,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z"

ROTORS = "".join(
    f'  {{ position = [{ARM * x}, {ARM * y}, 0], direction = "{"cw" if spin > 0 else "ccw"}" }},\n'
    for x, y, spin in zip(FORWARD, LEFT, CLOCKWISE, strict=True)
)
BARE_AIRFRAME = f"mass = {MASS}\nrotors = [\n{ROTORS}]\n"


def write_log(path, seconds=20, climb=1.0, roll=1.0, pitch=1.0, yaw=1.0, delay=0.014, noise=NOISE):
    """A second on the ground, then a flight that is stirred by these amounts."""
    random = np.random.default_rng(1)
    times = np.arange(0, seconds, PERIOD)
    rates, phases = random.uniform(2, 25, (4, 5, 1)), random.uniform(0, 2 * np.pi, (4, 5, 1))
    waves = np.sin(rates * times + phases).sum(axis=1).T * [climb, roll, pitch, yaw]
    mixer = np.array([np.ones(4), LEFT, -FORWARD, CLOCKWISE])
    levers = mixer[1:] * [[ARM], [ARM], [TORQUE_RATIO]]
    wanted = HOVER + waves * [0.05, 0.015, 0.015, 0.03] @ mixer

    late = round(delay / PERIOD)
    commands = np.full((late + len(times), 4), HOVER)
    gyro, accelerometer = np.zeros((2, len(times), 3))
    speeds, rate = np.full(4, HOVER), np.zeros(3)
    for step in range(len(times)):
        gyro[step], accelerometer[step, 2] = rate, PEAK_THRUST * speeds @ speeds / MASS
        commands[late + step] = np.clip(wanted[step] - 0.01 * rate @ mixer[1:], 0, 1)
        before = speeds
        speeds = commands[step] + (speeds - commands[step]) * np.exp(-PERIOD / LAG)
        torque = levers @ (PEAK_THRUST * ((before + speeds) / 2) ** 2)
        (p, q, r), (a, b, c) = rate, INERTIA
        coupling = [(b - c) * q * r, (c - a) * r * p, (a - b) * p * q]
        rate = rate + PERIOD * (torque + coupling) / INERTIA

    standing = np.tile([0.0] * 9 + [9.81], (round(1 / PERIOD), 1))
    rows = np.vstack([standing, np.hstack([commands[late:], gyro, accelerometer])])
    rows[:, 4:] += random.normal(0, [noise] * 3 + [0.1] * 3, (len(rows), 6))
    rows = np.column_stack([PERIOD * np.arange(len(rows)), rows])
    np.savetxt(path, rows, "%.5f", ",", header=NAMES, comments="")
    return path


def reorder_motors(path, rotors):
    """Makes a log's motors follow an airframe's rotors, by their corners."""
    corners = list(zip(FORWARD, LEFT, strict=True))
    order = [1 + corners.index(tuple(np.sign(rotor["position"][:2]))) for rotor in rotors]
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    rows[:, 1:5] = rows[:, order]
    np.savetxt(path, rows, "%.5f", ",", header=NAMES, comments="")


def write_inputs(folder):
    """flight.csv, and bare.toml with only the mass and the rotors."""
    write_log(Path(folder, "flight.csv"))
    Path(folder, "bare.toml").write_text(BARE_AIRFRAME)
