"""Behaviour cloning: PPO's distillation, on an environment that plays demonstrations back."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from alula import _core
from alula._arguments import Floats
from alula._batch import Batch, Options
from alula._demonstrations import (
    Demonstrations,
    action_rows,
    as_demonstrations,
    discrete_action_rows,
    flags,
    layout_of,
    observation_rows,
)
from alula._generators import borrowing_generators
from alula._layout import Layout, Spaces, action_bounds
from alula._policy import Policy
from alula._progress import Progress
from alula._settings import make_config
from alula._shutdown import native_work, stop_if_exiting

CLONED_TASK = "demonstrations"
_DEFAULTS = {
    "steps": 2_000_000,
    "batch_size": 256,
    "actor_hidden": [128, 128],
    "learning_rate": 2e-3,
    "lr_schedule": "linear",
    "observation_epsilon": 1e-4,
    "squash": "tanh",
    "initial_std": 0.2,
}
_DISTILLATION = {
    "task": CLONED_TASK,
    "n_envs": 128,
    "n_steps": 32,
    "n_epochs": 1,
    "imitation_fraction": 1,
    "teacher_forcing_updates": 2**53,
    "critic_hidden": [],
    "critic_warmup_iterations": 2**30,
    "eval_episodes": 0,
}


class _Playback(Batch):
    """Shows whole episodes to an actor with a memory, and single steps to one without."""

    def __init__(
        self,
        shown: Demonstrations,
        spaces: Spaces,
        bounds: tuple[Floats, Floats],
        size: int,
        has_memory: bool,
    ) -> None:
        super().__init__([], size, spaces, bounds, Options())
        self._observations = observation_rows(shown, spaces.observation)
        low, high = bounds
        margin = (high - low) / 400  # A tanh never reaches its bounds, and should not try to.
        if spaces.is_discrete:
            self._labels = discrete_action_rows(shown, low, high)
        else:
            self._labels = action_rows(shown, low + margin, high - margin)
        self._ended = flags(shown)[1] | (not has_memory)
        self._starts = np.flatnonzero(np.roll(self._ended, 1))

    def teach(self, *_seen: bytes) -> Floats:
        return self._labels.take(self._at, axis=0)

    def _reset(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._at = self._random.choice(self._starts, self.size)
        self.buffers.observation[:] = self._observations[self._at]

    def _step(self) -> None:
        self.buffers.terminated[:] = ended = self._ended[self._at]
        self._at = np.where(ended, self._random.choice(self._starts, self.size), self._at + 1)
        self.buffers.observation[:] = self._observations[self._at]


@native_work()
@borrowing_generators()
def clone(
    demonstrations: Any,
    action_space: gymnasium.Space[Any] | None = None,
    *,
    progress: bool = True,
    **settings: Any,
) -> Policy:
    """Fits a policy to the demonstrations' actions. It needs no environment.

    Args:
        demonstrations: An `alula.Demonstrations`, or what its `load` takes.
        action_space: The environment's. Those that `record` or Minari made know it.
        progress: Whether to show progress on stderr.
        **settings: PPO's keys for the actor and its optimiser, such as `actor_hidden`, `actor_gru`,
            `learning_rate` and `seed`. `steps` is how many samples it learns from.
    """
    shown = as_demonstrations(demonstrations)
    if action_space is not None:
        bounds = action_bounds(action_space)
        spaces = Spaces.of(gymnasium.spaces.Discrete(1), action_space)
        spaces = replace(spaces, observation=layout_of(shown), privileged=Layout([]))
    elif shown._spaces:
        spaces, bounds = shown._spaces
    else:
        raise ValueError("arrays do not tell the bounds of actions; pass the env's action_space")
    for key in settings.keys() & {*_DISTILLATION, "teacher", "initial_policy"}:
        raise ValueError(f"cloning has no use for '{key}'; leave it out")
    config = make_config("ppo", _DEFAULTS | settings | _DISTILLATION)
    keys = config.keys()
    playback = _Playback(shown, spaces, bounds, keys["n_envs"], bool(keys.get("actor_gru")))
    teacher = playback.teach  # The native code holds it weakly.
    native = _core.Training.start(config, (playback, None, teacher), ())
    with Progress(0, keys["steps"]) if progress and sys.stderr else nullcontext() as bar:

        def on_beat(step: int) -> None:
            stop_if_exiting()
            if bar is not None:
                bar.show(step, {})

        native.learn(None, lambda *_: True, on_beat)
        on_beat(keys["steps"])
    return Policy(native.policy())
