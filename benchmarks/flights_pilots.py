"""The controllers of flights.py, and how Alula's are made from RotorPy's description."""

import ctypes
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import harness
import numpy as np
from flights_plan import Array
from flights_raptor import Module
from rotorpy.controllers.quadrotor_control import SE3Control  # type: ignore[import-not-found]

Vehicle = dict[str, Any]  # RotorPy's parameters
State = dict[str, Array]  # RotorPy's state, whose quaternion is x, y, z, w

FRAME_FLU = 0
SIZE_OF_CONTROLLER = (
    '#include "policy.h"\nconst int controller_bytes = sizeof(policy_controller);\n'
)


@dataclass(frozen=True)
class Order:
    goal: Array  # as Flight.goal, with NaN for what is left free
    is_idle: bool


class Pilot(Protocol):
    def command(self, t: float, estimate: State, order: Order) -> Array:
        """Each rotor's speed, from 0 to 1."""


def airframe_toml(vehicle: Vehicle) -> str:
    """What a user would measure. It says nothing of RotorPy's aerodynamics."""
    roll, pitch, yaw = (vehicle[key] for key in ("Ixx", "Iyy", "Izz"))
    keys = {
        "mass": vehicle["mass"],
        # No rigid body has more about z than that, but RotorPy's Crazyflie does.
        "inertia": [roll, pitch, min(yaw, roll + pitch)],
        "thrust_curve": [0, 0, vehicle["k_eta"] * vehicle["rotor_speed_max"] ** 2],
        "torque_ratio": vehicle["k_m"] / vehicle["k_eta"],
        "lag_up": vehicle["tau_m"],
        "lag_down": vehicle["tau_m"],
    }
    return "".join(f"{key} = {value}\n" for key, value in keys.items()) + rotors_toml(vehicle)


def rotors_toml(vehicle: Vehicle) -> str:
    lines = []
    for position, torque in zip(
        vehicle["rotor_pos"].values(), vehicle["rotor_directions"], strict=True
    ):
        # A rotor turns against the torque that it puts on the body.
        direction = "cw" if torque > 0 else "ccw"
        lines += ["[[rotors]]", f"position = {position.tolist()}", f'direction = "{direction}"']
    return "\n".join(lines) + "\n"


def train(alula: Path, task: str, vehicle: Vehicle, settings: Sequence[str], folder: Path) -> Path:
    """In an empty folder. Returns the run."""
    airframe, run = folder / "airframe.toml", folder / "run"
    airframe.write_text(airframe_toml(vehicle))
    options = [f"--set={setting}" for setting in (f"env.airframe={airframe}", *settings)]
    harness.output_of([alula, "train", task, "--quiet", "--out", run, *options])
    return run


def make_raptor_file(alula: Path, vehicle: Vehicle, settings: Sequence[str], folder: Path) -> Path:
    run, file = train(alula, "multirotor-px4", vehicle, settings, folder), folder / "policy.tar"
    harness.output_of([alula, "export", run, "--format=px4-raptor", "--out", file])
    return file


def make_library(alula: Path, vehicle: Vehicle, settings: Sequence[str], folder: Path) -> Path:
    """Trains, exports and compiles in an empty folder."""
    run, library = train(alula, "multirotor", vehicle, settings, folder), folder / "policy.so"
    harness.output_of([alula, "export", run, "--format=c", "--out", folder])
    (folder / "size.c").write_text(SIZE_OF_CONTROLLER)
    compiler = ["cc", "-std=c99", "-O2", "-fPIC", "-shared"]
    subprocess.run([*compiler, "policy.c", "size.c", "-o", library.name], cwd=folder, check=True)
    return library


class Exported:
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        size = ctypes.c_int.in_dll(self.library, "controller_bytes").value
        self.controller = np.zeros(size // 4, np.uint32)
        self.call("reset", FRAME_FLU)

    def call(self, function: str, *arguments: object) -> None:
        name = f"policy_controller_{function}"
        if error := self.library[name](self.controller.ctypes, *arguments):
            raise RuntimeError(f"{name} returned {error}")

    def command(self, t: float, estimate: State, order: Order) -> Array:
        parts = [estimate["x"], estimate["v"], estimate["q"][[3, 0, 1, 2]], estimate["w"]]
        packed = np.concatenate(parts, dtype=np.float32)
        setpoint = order.goal[:, :3].astype(np.float32, order="C")
        motors = np.empty(len(estimate["rotor_speeds"]), np.float32)
        self.call("set_idle", int(order.is_idle))
        self.call("set_heading", *map(ctypes.c_float, order.goal[:2, 3]))
        time_us = ctypes.c_uint32(round(t * 1e6))
        self.call("update", packed.ctypes, setpoint.ctypes, time_us, motors.ctypes)
        return motors.astype(float)


class Raptor:
    """PX4's module, which needs a whole setpoint. While idle it is off, and so are the motors."""

    def __init__(self, file: Path, vehicle: Vehicle) -> None:
        self.module = Module(file, np.array(list(vehicle["rotor_pos"].values())))

    def command(self, t: float, estimate: State, order: Order) -> Array:
        if order.is_idle:
            self.module.activate()
            return np.zeros(4)
        (*position, yaw), velocity = order.goal[0], order.goal[1, :3]
        return self.module.update(estimate, np.array(position), velocity, yaw)


class Se3:
    """RotorPy's geometric controller with its own gains. What is free, it is given as it is."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.controller = SE3Control(vehicle)
        self.full_speed: float = vehicle["rotor_speed_max"]

    def command(self, t: float, estimate: State, order: Order) -> Array:
        if order.is_idle:
            return np.zeros_like(estimate["rotor_speeds"])
        present = np.append(estimate["x"], heading_of(estimate))
        wanted = np.where(np.isnan(order.goal[0]), present, order.goal[0])
        flat = {"x": wanted[:3], "x_dot": order.goal[1, :3], "x_ddot": order.goal[2, :3]}
        flat |= {"yaw": wanted[3], "yaw_dot": order.goal[1, 3]}
        speeds: Array = self.controller.update(t, estimate, flat)["cmd_motor_speeds"]
        return np.clip(speeds / self.full_speed, 0, 1)


def heading_of(state: State) -> float:
    """The turn about z that is left after the shortest turn to upright."""
    return 2 * float(np.arctan2(state["q"][2], state["q"][3]))
