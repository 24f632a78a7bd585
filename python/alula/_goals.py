"""Hindsight: what each step would have earned with a goal that its episode reached later."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from alula._arguments import Floats
from alula._buffers import Buffers
from alula._layout import Spaces

RewardFunction = Callable[[Any, Any, Any], Any]

_METHOD = "compute_reward"


def reward_function(env: Any) -> RewardFunction | None:
    """The environment's compute_reward, if it has that and observes the two goals."""
    is_vector = isinstance(env, VectorEnv)
    if not is_vector and not isinstance(env, gymnasium.Env):
        return None
    space = env.single_observation_space if is_vector else env.observation_space
    parts = space.spaces if isinstance(space, gymnasium.spaces.Dict) else {}
    goals = [parts.get("achieved_goal"), parts.get("desired_goal")]
    shapes = [each.shape for each in goals if isinstance(each, gymnasium.spaces.Box)]
    if len(shapes) < 2 or shapes[0] != shapes[1]:
        return None
    inner = env.unwrapped
    if not is_vector:
        return env.get_wrapper_attr(_METHOD) if env.has_wrapper_attr(_METHOD) else None
    if isinstance(inner, SyncVectorEnv):
        return reward_function(inner.envs[0])
    if isinstance(inner, AsyncVectorEnv) and all(inner.call("has_wrapper_attr", _METHOD)):
        return lambda *arguments: inner.call(_METHOD, *arguments)[0]
    return getattr(inner, _METHOD, None)


class Hindsight:
    """Follows the episodes of a batch. `count` goals are drawn for each step."""

    def __init__(self, function: RewardFunction, spaces: Spaces, size: int, count: int) -> None:
        self.function = function
        self._count = count
        self._is_privileged = spaces.privileged.size > 0
        layout = spaces.privileged if self._is_privileged else spaces.observation
        leaf, self._achieved = layout.find("achieved_goal")
        self._desired = layout.find("desired_goal")[1]
        self._shape = leaf.shape
        self._steps: list[list[tuple[Floats, Mapping[str, Any]]]] = [[] for _ in range(size)]
        self._random = np.random.default_rng(0)
        self._takes_batches: bool | None = None

    def reset(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        for steps in self._steps:
            steps.clear()

    def add_step(self, buffers: Buffers, infos: Sequence[Mapping[str, Any]]) -> None:
        running, final = (
            (buffers.privileged, buffers.final_privileged)
            if self._is_privileged
            else (buffers.observation, buffers.final_observation)
        )
        for row, steps in enumerate(self._steps):
            if buffers.skipped[row]:
                continue
            seen = (final if buffers.terminated[row] or buffers.truncated[row] else running)[row]
            steps.append((seen[self._achieved].copy(), infos[row]))
            if self._takes_batches is None:
                self._try_out(seen, infos[row], float(buffers.reward[row]))

    def take_episode(self, row: int) -> Floats:
        """For each step and each of its goals: the goal, and then the reward."""
        steps, self._steps[row] = self._steps[row], []
        achieved = np.array([goal for goal, _ in steps])
        own = np.arange(len(steps)).repeat(self._count)
        goals = achieved[self._random.integers(own, len(steps))]
        rewards = self._rewards(achieved[own], goals, [steps[step][1] for step in own])
        return np.column_stack([goals, rewards]).astype(np.float32)

    def _rewards(self, achieved: Floats, goals: Floats, infos: Sequence[Any]) -> Any:
        achieved, goals = (each.reshape(-1, *self._shape) for each in (achieved, goals))
        if self._takes_batches:
            return np.reshape(self.function(achieved, goals, np.array(infos, object)), len(goals))
        return np.reshape(list(map(self.function, achieved, goals, infos)), len(goals))

    def _try_out(self, seen: Floats, info: Mapping[str, Any], reward: float) -> None:
        """On the first step, whose reward is known."""
        achieved = np.array([seen[self._achieved]] * 3)
        goals = np.array([seen[self._desired], seen[self._achieved], seen[self._desired]])
        self._takes_batches = True
        in_one_call: Any = None
        with suppress(Exception):  # It may be written for one step at a time.
            in_one_call = self._rewards(achieved, goals, [info] * 3)
        self._takes_batches = False
        one_by_one = in_one_call
        with suppress(*(() if in_one_call is None else (Exception,))):  # Or for batches only.
            one_by_one = self._rewards(achieved, goals, [info] * 3)
        self._takes_batches = in_one_call is not None and np.allclose(in_one_call, one_by_one)
        if not np.isclose(one_by_one[0], reward, rtol=1e-3, atol=1e-4):
            warnings.warn(
                f"compute_reward gives {one_by_one[0]:g} for a step that earned {reward:g}, so "
                "hindsight replay would learn another task; leave out wrappers that change rewards "
                "or goals, or set n_sampled_goal=0",
                stacklevel=1,
            )
