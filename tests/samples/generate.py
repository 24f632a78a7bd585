"""Writes small runs of each kind, for tests that old files still open.

    PYTHONPATH=build/python:tests/python \\
      python tests/samples/generate.py build/bin/alula tests/samples/v1

A sample that is stored already stays as it is: give a new format a new folder.
The expected actions are computed here, with NumPy, from what docs/formats.md says.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from safetensors import safe_open
from scipy.special import ndtr
from toy_envs import Quiz, Reach, Target

import alula

COMMON = ["preset=false", "steps=60", "n_envs=2", "eval_episodes=1"]
COMMON += ["actor_hidden=[3]", "activation=tanh", "learning_rate=0.01"]
CRITIC = ["batch_size=8", "critic_hidden=[3]"]
REPLAY = [*CRITIC, "buffer_size=48", "learning_starts=20"]
ROLLOUT = [*CRITIC, "n_steps=8", "n_epochs=2"]
NORMALIZED = ["normalize_observations=true", "normalize_rewards=true"]
MEMORY = ["actor_encoder=[2]", "actor_gru=[2]", "critic_gru=[2]", "sequence_length=4"]
MEMORY += ["env.episode_steps=7", "env.wait_steps=2"]

QUADROTOR = ["env.episode_seconds=0.1", "env.settle_seconds=0", "env.action_history=1"]
GROWING = ["shards=2", "curriculum_fraction=0.9", "max_action_grad_norm=1"]
PER_SECOND = ["critic_atoms=5", "overlap=true", "recent_steps=30", "observation_epsilon=1"]
PER_SECOND += ["n_step=2", "n_step_starts=40", "eager_steps=30"]
PRIVILEGED = ["actor_observation=privileged"]

# The first keeps its whole folder. A teacher comes before its student.
SAMPLES = {
    "sac": ("pendulum", ["algorithm=sac", *REPLAY]),
    "td3": ("pendulum", ["algorithm=td3", *REPLAY, *NORMALIZED, "critic_layer_norm=true"]),
    "ppo": ("mountain-car", ["algorithm=ppo", *ROLLOUT, *NORMALIZED, "lr_schedule=kl"]),
    "sac-gru": ("recall", ["algorithm=sac", *REPLAY, *MEMORY, *NORMALIZED]),
    "td3-gru": ("recall", ["algorithm=td3", *REPLAY, *MEMORY, "n_step=2"]),
    "ppo-gru": ("recall", ["algorithm=ppo", *ROLLOUT, *MEMORY]),
    "imitation": ("pendulum", ["algorithm=ppo", *ROLLOUT, "teacher=sac/policy.safetensors"]),
    "privileged-actor": (
        "pendulum-velocity",
        ["algorithm=td3", *REPLAY, *PRIVILEGED, "activation=elu"],
    ),
    "privileged-teacher": (
        "pendulum-position",
        [
            "algorithm=ppo",
            *ROLLOUT,
            "teacher=privileged-actor",
            "imitation_ratio=1",
            "activation=gelu",
        ],
    ),
    "recurrent-teacher": (
        "recall",
        ["algorithm=ppo", *ROLLOUT, *MEMORY, "teacher=sac-gru", "teacher_forcing_updates=4"],
    ),
    "team": (
        "bottleneck",
        [
            "algorithm=ppo",
            *ROLLOUT,
            "n_steps=4",
            "env.discs=2",
            "env.rays=1",
            "actor_gru=[2]",
            "sequence_length=2",
            "activation=fast_tanh",
        ],
    ),
    "quadrotor": (
        "quadrotor",
        ["algorithm=ppo", *ROLLOUT, *QUADROTOR, "n_steps=4", "env.gust=0.1", "activation=relu"],
    ),
    "quadrotor-x500": (
        "quadrotor-x500",
        [
            "algorithm=sac",
            *REPLAY,
            *QUADROTOR,
            "buffer_size=16",
            "noise_correlation=0.5",
            "shared_batch=false",
        ],
    ),
    "apg": ("pendulum", ["algorithm=apg", "n_steps=7"]),  # It ends within a window.
    "apg-gru": ("pendulum-position", ["algorithm=apg", "n_steps=7", "actor_gru=[2]"]),
    "multirotor-px4": ("multirotor-px4", ["algorithm=apg", "n_steps=6", *QUADROTOR[:2]]),
    "multirotor": ("multirotor", ["algorithm=apg", "n_steps=6", *QUADROTOR, *GROWING]),
    "sac-atoms": ("pendulum", ["algorithm=sac", *REPLAY, *NORMALIZED, *PER_SECOND]),
    "td3-anchor": (
        "pendulum",
        ["algorithm=td3", *REPLAY, "initial_policy=td3", "anchor_steps=100", "shards=2"],
    ),
    "ppo-shards": ("pendulum", ["algorithm=ppo", *ROLLOUT, *NORMALIZED, "shards=2", "squash=tanh"]),
    "changed": ("pendulum", ["algorithm=sac", *REPLAY]),
}
CHANGES = ["--steps=100", "--set=n_envs=4", "--set=gamma=0.9", "--set=env.g=12"]

PYTHON = {"preset": False, "n_envs": 2, "batch_size": 8, "activation": "tanh"}
PYTHON |= {"actor_hidden": [3], "critic_hidden": [3]}

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "gelu": lambda x: x * ndtr(x),
    "fast_tanh": lambda x: (y := np.clip(x, -3, 3)) * (27 + y**2) / (27 + 9 * y**2),
}


class ReferencePolicy:
    """One episode of a policy."""

    def __init__(self, path: Path) -> None:
        with safe_open(path, "np") as file:
            self.metadata = file.metadata()
            names = file.keys()
            self.tensors = {name: file.get_tensor(name).astype(np.float64) for name in names}
        self.states = {name: self.tensors[f"{name}.initial_state"] for name in self.layers("gru")}
        self.unit_action = np.zeros_like(self.tensors["output.bias"])
        first = next(itertools.chain(*map(self.layers, ("encoder", "gru", "hidden"))))
        weight = f"{first}.weight_ih" if first.startswith("gru") else f"{first}.weight"
        self.observation_size = self.tensors[weight].shape[1]
        if self.metadata["previous_action"] == "true":
            self.observation_size -= len(self.unit_action)

    def layers(self, stack: str) -> Iterator[str]:
        names = (f"{stack}.{index}" for index in itertools.count())
        present = {name.rpartition(".")[0] for name in self.tensors}
        return itertools.takewhile(present.__contains__, names)

    def linear(self, layer: str, x: Any, suffix: str = "") -> Any:
        return self.tensors[f"{layer}.weight{suffix}"] @ x + self.tensors[f"{layer}.bias{suffix}"]

    def gru(self, layer: str, x: Any) -> Any:
        state = self.states[layer]
        from_input = self.linear(layer, x, "_ih").reshape(3, -1)
        from_state = self.linear(layer, state, "_hh").reshape(3, -1)
        reset, update = 1 / (1 + np.exp(-from_input[:2] - from_state[:2]))
        candidate = np.tanh(from_input[2] + reset * from_state[2])
        self.states[layer] = (1 - update) * candidate + update * state
        return self.states[layer]

    def act(self, x: Any) -> Any:
        activate = ACTIVATIONS[self.metadata["activation"]]
        if "observation_mean" in self.tensors:
            clip = float(self.metadata["observation_clip"])
            x = (x - self.tensors["observation_mean"]) * self.tensors["observation_scale"]
            x = np.clip(x, -clip, clip)
        if self.metadata["previous_action"] == "true":
            x = np.concatenate([x, self.unit_action])
        for layer in self.layers("encoder"):
            x = activate(self.linear(layer, x))
        for layer in self.layers("gru"):
            x = self.gru(layer, x)
        for layer in self.layers("hidden"):
            x = activate(self.linear(layer, x))
        x = self.linear("output", x)
        low, high = self.tensors["action_low"], self.tensors["action_high"]
        if self.metadata["squash"] == "argmax":
            groups = np.split(x, np.cumsum(high - low + 1).astype(int)[:-1])
            self.unit_action = np.concatenate([np.eye(len(g))[g.argmax()] for g in groups])
            return low + [group.argmax() for group in groups]
        self.unit_action = np.tanh(x) if self.metadata["squash"] == "tanh" else np.clip(x, -1, 1)
        return (high + low) / 2 + self.unit_action * (high - low) / 2


def write_actions(run: Path) -> None:
    policy = ReferencePolicy(run / "policy.safetensors")
    observations = np.random.default_rng(0).uniform(-1, 1, (4, policy.observation_size)).round(2)
    steps = [{"observation": x.tolist(), "action": policy.act(x).tolist()} for x in observations]
    (run / "actions.json").write_text(json.dumps(steps) + "\n")


def store(agent: alula.Agent, folder: Path, inputs: list[tuple[Any, Any]]) -> None:
    """`inputs` has each observation of an episode, with the numbers that the network gets."""
    folder.mkdir(exist_ok=True)
    agent.save(folder / "agent.safetensors")
    agent.policy.save(folder / "policy.safetensors")
    policy = ReferencePolicy(folder / "policy.safetensors")
    steps = [{"observation": seen, "action": policy.act(flat).tolist()} for seen, flat in inputs]
    (folder / "actions.json").write_text(json.dumps(steps) + "\n")


def write_dict_sample(folder: Path) -> None:
    """Dict observations, a privileged key, a changed parameter and a function as teacher."""
    agent = alula.PPO(
        type("Labelled", (Target,), {"level": 0}),
        privileged_keys=["secret"],
        teacher=lambda observations, *_: observations["goal"],
        n_steps=4,
        **PYTHON,
    )
    agent.set_env_parameter("level", 2)
    agent.learn(20, progress=False)
    # In the order of the space, with the Discrete as one-hot.
    observation = {"goal": [3.5], "noise": [[[1, 0], [1, 1]], 3]}
    store(agent, folder, [(observation, [3.5, 1, 0, 1, 1, 0, 0, 1])])


def write_discrete_sample(folder: Path) -> None:
    """Discrete actions, which a GRU is given back."""
    space = MultiDiscrete([2, 3], start=[0, -1])
    memory = {"actor_gru": [3], "sequence_length": 2, "learning_rate": 0.1}
    agent = alula.PPO(lambda: Quiz(space, 2), n_steps=4, **memory, **PYTHON)
    agent.learn(20, progress=False)
    store(agent, folder, [(cue, np.eye(5)[cue]) for cue in (0, 4, 4, 1, 2, 3)])


def write_goals_sample(folder: Path) -> None:
    """Hindsight and demonstrations, in the checkpoint and as a file."""
    shown = alula.record(lambda seen: np.sign(seen["desired_goal"]) / 2, Reach, episodes=1)
    shown.save(folder / "demonstrations.npz")
    replay = {"buffer_size": 64, "learning_starts": 12, "n_sampled_goal": 1}
    agent = alula.SAC(Reach, demonstrations=shown, **replay, **PYTHON)
    agent.learn(26, progress=False)
    flat = np.arange(12) / 10
    store(
        agent,
        folder,
        [(dict(zip(Reach.observation_space, flat.reshape(3, 4).tolist(), strict=True)), flat)],
    )


PYTHON_SAMPLES = {
    "python-dict": write_dict_sample,
    "python-discrete": write_discrete_sample,
    "python-goals": write_goals_sample,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes small runs of each kind.")
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for index, (name, (task, settings)) in enumerate(SAMPLES.items()):
            command = [arguments.program.resolve(), "train", task, "--quiet", "--out", name]
            command += [f"--set={setting}" for setting in COMMON + settings]
            subprocess.run(command, cwd=scratch, check=True)
            if name == "changed":
                resume = [command[0], "resume", name, "--quiet", *CHANGES]
                subprocess.run(resume, cwd=scratch, check=True)
            run = Path(scratch, name)
            write_actions(run)
            unwanted = [".lock"] if index == 0 else [".lock", "config*", "metrics*", "ev*", "best*"]
            ignore = shutil.ignore_patterns(*unwanted)
            if not (arguments.folder / name).exists():
                shutil.copytree(run, arguments.folder / name, ignore=ignore)
    for name, write in PYTHON_SAMPLES.items():
        if not (arguments.folder / name).exists():
            write(arguments.folder / name)


if __name__ == "__main__":
    main()
