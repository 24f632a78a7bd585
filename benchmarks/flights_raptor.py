"""PX4's module mc_raptor in NumPy: it loads a policy.tar, tests it and runs it as that does."""

import tarfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # float32 in the network, and float64 around it

RATE_HZ = 400  # IMU_GYRO_RATEMAX
CALLS_PER_MEMORY = RATE_HZ // 100
SELF_TEST_STEPS = 5
SELF_TEST_LIMIT = 1e-5


def read_tensors(path: Path) -> dict[str, Floats]:
    """By their folders' names, without "actor/layers/" and "/parameters"."""
    tensors = {}
    with tarfile.open(path, "r:") as archive:
        contents = {m.name: file.read() for m in archive if (file := archive.extractfile(m))}
    for name, data in contents.items():
        folder, _, leaf = name.rpartition("/")
        if leaf == "data":
            meta = dict(
                line.split(": ") for line in contents[f"{folder}/meta"].decode().splitlines()
            )
            shape = [int(meta[f"dim_{i}"]) for i in range(int(meta["num_dims"]))]
            key = folder.removeprefix("actor/layers/").removesuffix("/parameters")
            tensors[key] = np.frombuffer(data, "<f4").reshape(shape)
    return tensors


class Network:
    """In float32, on one row or several."""

    def __init__(self, path: Path) -> None:
        self.tensors = read_tensors(path)
        self.first_memory = self.tensors["1/initial_hidden_state"]

    def dense(self, layer: int, x: Floats, part: str = "") -> Floats:
        product: Floats = x @ self.tensors[f"{layer}/weights{part}"].T
        return product + self.tensors[f"{layer}/biases{part}"]

    def step(self, observation: Floats, memory: Floats) -> tuple[Floats, Floats]:
        """The outputs before they are clipped, and the next memory."""
        encoded = np.maximum(self.dense(0, observation.astype(np.float32)), 0)
        new, old = self.dense(1, encoded, "_input"), self.dense(1, memory, "_hidden")
        gates = (1 + np.tanh((new + old)[..., :32] / 2)) / 2
        reset, update = gates[..., :16], gates[..., 16:]
        memory = (1 - update) * np.tanh(new[..., 32:] + reset * old[..., 32:]) + update * memory
        return self.dense(2, memory), memory

    def example_error(self, steps: int = SELF_TEST_STEPS) -> float:
        memory, outputs = self.first_memory, []
        for observation in self.tensors["example/input"][:steps]:
            output, memory = self.step(observation, memory)
            outputs.append(output)
        return float(np.abs(outputs - self.tensors["example/output"][:steps]).mean())


def rotation_of(x: float, y: float, z: float, w: float) -> Floats:
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation: Floats = np.eye(3) + 2 * w * cross + 2 * cross @ cross
    return rotation


class Module:
    """Call `update` at RATE_HZ. It takes RotorPy's frames, which are the network's own."""

    def __init__(self, path: Path, rotor_positions: Floats) -> None:
        self.network = Network(path)
        if not (error := self.network.example_error()) < SELF_TEST_LIMIT:
            raise ValueError(f"{path} fails the self-test, with an error of {error:.3g}")
        corners = [(1, -1), (-1, -1), (-1, 1), (1, 1)]  # forward and left, for each output
        self.outputs = [corners.index(tuple(np.sign(at[:2]))) for at in rotor_positions]
        self.activate()

    def activate(self) -> None:
        self.memory = self.network.first_memory
        self.recent_actions: list[Floats] = [np.zeros(4)]
        self.calls = 0

    def update(
        self, state: dict[str, Floats], position: Floats, velocity: Floats, yaw: float
    ) -> Floats:
        """Each rotor's command, from 0 to 1."""
        back = rotation_of(0, 0, -np.sin(yaw / 2), np.cos(yaw / 2))
        observation = [
            np.clip(back @ (state["x"] - position), -0.5, 0.5),
            (back @ rotation_of(*state["q"])).ravel(),
            np.clip(back @ (state["v"] - velocity), -1, 1),
            state["w"],
            np.mean(self.recent_actions, axis=0),
        ]
        output, memory = self.network.step(np.concatenate(observation), self.memory)
        action = np.clip(output, -1, 1)
        if self.calls % CALLS_PER_MEMORY == 0:
            self.memory, self.recent_actions = memory, []
        self.recent_actions.append(action)
        self.calls += 1
        commands: Floats = (action[self.outputs].astype(float) + 1) / 2
        return commands
