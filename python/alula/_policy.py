"""The function that training produces."""

import math
import os
import random
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import numpy.typing as npt

from alula import _core
from alula._arguments import AnyPath, Floats, existing_path, path_bytes
from alula._errors import FileError
from alula._layout import Shape, Spaces
from alula._stable_baselines3 import read_model

_NO_CLIP = float(np.finfo(np.float32).max)


class Policy:
    """An actor with its normaliser and action scaling: raw observation in, final action out.

    It never changes, and threads may share it. Get one from `Agent.policy`, `Policy.load` or
    `Policy.from_arrays`.
    """

    def __init__(self, native: _core.Policy) -> None:
        if not isinstance(native, _core.Policy):
            raise TypeError("a Policy comes from Agent.policy, Policy.load or Policy.from_arrays")
        data = native.data
        size = native.observation_size
        flat = Spaces.flat(size, size, native.action_size)
        if data.squash == "argmax":
            flat = replace(flat, action_dtype=np.dtype(np.int64))
        spaces = Spaces.from_metadata(data.metadata) or flat
        self._native = native
        self._actor = _core.Actor(native)
        self._layout = spaces.privileged if data.sees_privileged else spaces.observation
        self._action_shape = spaces.action_shape
        self._action_dtype = spaces.action_dtype
        self._memory_size = data.memory_size
        if (self._layout.size, math.prod(self._action_shape)) != (size, native.action_size):
            raise FileError("the file's description of its spaces does not fit its layers")

    @staticmethod
    def load(path: AnyPath) -> "Policy":
        """Reads a policy file, or a run folder's latest policy. Loading runs no code."""
        file = Path(path, "policy.safetensors") if os.path.isdir(path) else path
        return Policy(_core.Policy.load(existing_path(file)))

    @staticmethod
    def from_arrays(
        arrays: Mapping[str, Any],
        *,
        activation: str = "relu",
        squash: Literal["tanh", "clip", "argmax"] = "tanh",
        observation_clip: float | None = None,
        previous_action: bool = False,
    ) -> "Policy":
        """Builds a policy that was trained elsewhere, to export or fine-tune it.

        Args:
            arrays: Arrays or tensors in PyTorch's layout. "output.weight", "output.bias",
                "action_low" and "action_high" are needed. Before the output come "encoder.N",
                "gru.N" and "hidden.N", with N from 0: dense layers have ".weight" and ".bias", and
                GRUs ".weight_ih", ".weight_hh", ".bias_ih", ".bias_hh" and maybe ".initial_state".
                With "observation_mean" and "observation_scale", the input is
                (observation - mean) * scale. "log_std" or the layer "log_std_output" gives noise.
            activation: That of the encoder and hidden layers, as the key 'activation' names it.
            squash: How the output is brought into [-1, 1], which is then mapped to the bounds.
                With "argmax", each element of the action is a whole number within its bounds, and
                has one output for each.
            observation_clip: The largest size of the normalised input.
            previous_action: Whether the input ends with the previous action, in [-1, 1].
        """
        facts = _core.PolicyFacts()
        facts.activation, facts.previous_action = activation, bool(previous_action)
        facts.squash = squash if isinstance(squash, str) else repr(squash)
        if observation_clip is not None:
            if "observation_mean" not in arrays:
                raise ValueError(
                    "'observation_clip' needs 'observation_mean' and 'observation_scale'"
                )
            facts.observation_clip = observation_clip
        return Policy._build(arrays, facts)

    @staticmethod
    def from_stable_baselines3(model: Any, vec_normalize: Any = None) -> "Policy":
        """The actor of a SAC, TD3 or PPO model object, to evaluate, export or fine-tune it.

        Args:
            model: With an MlpPolicy or a MultiInputPolicy.
            vec_normalize: The VecNormalize that it was trained with; by default that of the model's
                own environment, if any. Its statistics become part of the policy.
        """
        return Policy._build(*read_model(model, vec_normalize))

    @staticmethod
    def _build(arrays: Mapping[str, Any], facts: _core.PolicyFacts) -> "Policy":
        tensors: dict[str, tuple[list[float], int]] = {}  # Values, and columns or 0.
        for name, given in arrays.items():
            if hasattr(given, "detach"):
                given = given.detach().cpu().float().numpy()
            array = np.array(given, np.float32, order="C")
            if array.ndim not in (1, 2):
                raise ValueError(f"the array {name!r} cannot be of shape {array.shape}")
            tensors[str(name)] = array.ravel().tolist(), array.shape[1] if array.ndim == 2 else 0
            initial_state = str(name).removesuffix("weight_hh") + "initial_state"
            if str(name).endswith(".weight_hh") and initial_state not in arrays:
                tensors[initial_state] = [0.0] * array.shape[-1], 0
        return Policy(_core.Policy.from_arrays(tensors, facts))

    def to_arrays(self) -> dict[str, Floats]:
        """Copies of the weights, named as in the policy's file and in `from_arrays`.

        To get the same function back, also give it the four properties named as its keywords.
        """
        return {
            name: np.array(values, np.float32).reshape((-1, columns) if columns else -1)
            for name, (values, columns) in self._native.arrays().items()
        }

    @property
    def activation(self) -> str:
        """That of the encoder and hidden layers."""
        return self._native.data.activation

    @property
    def squash(self) -> Literal["tanh", "clip", "argmax"]:
        """How the output is brought into [-1, 1], or "argmax" for discrete actions."""
        return self._native.data.squash

    @property
    def observation_clip(self) -> float | None:
        """The largest size of the normalised input, if it has one."""
        clip = self._native.data.observation_clip
        return clip if clip is not None and clip < _NO_CLIP else None

    @property
    def previous_action(self) -> bool:
        """Whether the input ends with the previous action."""
        return self._native.data.previous_action

    @property
    def observation_size(self) -> int:
        """The numbers in one flattened observation."""
        return self._layout.size

    @property
    def action_size(self) -> int:
        """The numbers in one action."""
        return math.prod(self._action_shape)

    @property
    def is_recurrent(self) -> bool:
        """Whether it has a memory, so that `predict` needs its state passed back."""
        return self._memory_size > 0

    def predict(
        self,
        observation: Any,
        state: npt.ArrayLike | None = None,
        episode_start: npt.ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[npt.NDArray[Any], Floats | None]:
        """The action for one observation or for a batch, and the state for the next call.

        Args:
            observation: As the environment gives it. Privileged keys may be left out.
            state: What the last call returned; None starts an episode. It is not changed.
            episode_start: For each observation, whether its episode starts here.
            deterministic: If false, SAC's and PPO's actions are drawn from their distribution,
                with noise that Python's module `random` decides.

        Returns:
            The action, within the bounds and with the shape and dtype of the action space, and
            the new state, which is None for a policy without memory.
        """
        rows, batch = self._layout.flatten(observation)
        action = np.empty(batch + self._action_shape, np.float32)
        memory = self._memory(state, episode_start, batch) if self._memory_size else None
        self._actor.act(rows, action, memory, None if deterministic else random.getrandbits(64))
        action = action.astype(self._action_dtype, copy=False)
        # One discrete action is a NumPy integer, which an environment can use as a key.
        return action if self._action_dtype.kind == "f" else action[()], memory

    def save(self, path: AnyPath) -> None:
        """Writes a safetensors file, which replaces an older one only once it is whole."""
        self._native.save(path_bytes(path))

    def export(self, path: AnyPath, format: str, *, name: str | None = None) -> list[Path]:
        """Writes the policy as plain C, as ONNX or for an autopilot, and returns the files.

        Args:
            path: A file, or a folder for a format of several files such as "c".
            format: "c", "onnx", or another that `alula export --help` lists.
            name: For C: names the files and starts every identifier; "policy" by default.
        """
        if warning := _core.crash_warning(self._native):
            warnings.warn(warning, stacklevel=2)
        if name is None:
            files = self._native.export_as(path_bytes(path), str(format))
        elif format == "c":
            files = self._native.export_c(path_bytes(path), name)
        else:
            raise ValueError("'name' is only for format='c'")
        return [Path(os.fsdecode(file)) for file in files]

    if not TYPE_CHECKING:  # Or type checkers would accept every name.

        def __setattr__(self, name: str, value: object) -> None:
            if name in ("action_low", "action_high") and type(self) is Policy:
                warnings.warn(
                    f"assigning {name!r} has no effect; Policy.from_arrays builds another policy",
                    stacklevel=2,
                )
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        data = self._native.data
        origin = f", {data.algorithm} on {data.task!r} at step {data.steps}" * bool(data.algorithm)
        return f"<alula.Policy: {self.observation_size} in, {self.action_size} out{origin}>"

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, file: bytes) -> None:
        Policy.__init__(self, _core.Policy.from_bytes(file))

    def _memory(
        self, state: npt.ArrayLike | None, episode_start: npt.ArrayLike | None, batch: Shape
    ) -> Floats:
        shape = (*batch, self._memory_size)
        if state is None:
            return np.zeros(shape, np.float32)
        memory = np.array(state, np.float32, order="C")
        if memory.shape != shape:
            raise ValueError(
                f"'state' must be what predict last returned for as many observations, "
                f"of shape {shape}, not {memory.shape}"
            )
        if episode_start is not None:
            starts = np.asarray(episode_start, bool)
            if starts.size not in (1, math.prod(batch)):
                raise ValueError(f"'episode_start' must have shape {batch}, not {starts.shape}")
            memory[bool(starts) if starts.size == 1 else starts.reshape(batch)] = 0
        return memory
