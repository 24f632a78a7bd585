"""A Gymnasium VectorEnv as a batch, in any of its three autoreset modes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from alula import _workers, _wrappers
from alula._arguments import is_instance
from alula._batch import Batch, Options, change_parameter, refuse_parameter, unpack
from alula._layout import action_bounds

Mask = npt.NDArray[np.bool_]

_ALL = slice(None)
_OF_PLAIN_ENVS = (SyncVectorEnv, AsyncVectorEnv)


def _autoreset_mode(env: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    # In older releases of Gymnasium, vector environments over one class share their metadata.
    inner = env.unwrapped
    if env.metadata is inner.metadata and isinstance(inner, _OF_PLAIN_ENVS):
        return inner.autoreset_mode
    if "autoreset_mode" not in env.metadata:
        raise ValueError(
            f"{env} does not say when it resets, and a wrong guess would corrupt what is learnt; "
            "set its metadata['autoreset_mode'] to a gymnasium.vector.AutoresetMode"
        )
    return AutoresetMode(env.metadata["autoreset_mode"])


def _from_list(infos: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> dict[str, Any]:
    """Undoes the wrapper DictInfoToList for `keys`."""
    merged: dict[str, Any] = {}
    for key in keys:
        if any(present := [key in info for info in infos]):
            merged[key] = np.fromiter((info.get(key) for info in infos), object)
            merged[f"_{key}"] = present
    return merged


class VectorBatch(Batch):
    def __init__(self, envs: Sequence[VectorEnv[Any, Any, Any]], options: Options) -> None:
        self._env = env = envs[0]
        action_space = _wrappers.action_space(env)
        bounds = action_bounds(action_space)
        spaces = options.spaces_of(env.single_observation_space, action_space)
        super().__init__(envs, int(env.num_envs), spaces, bounds, options)
        self._mode = _autoreset_mode(env)
        self._is_pool = is_instance(env.unwrapped, "envpool.python.envpool", "EnvPoolMixin")
        if self._is_pool and getattr(env.unwrapped, "is_async", False):
            raise ValueError(
                "this EnvPool steps only some of its environments at a time; make it without "
                "batch_size"
            )
        self._resets_next = np.zeros(self.size, bool)
        self._follow_own_rewards(env, _ALL)
        for row, member in enumerate(_wrappers.members(env)):
            self._follow_own_rewards(member, slice(row, row + 1))

    def _reset(self, seed: int) -> None:
        _workers.require_answers(self._env)
        # Only one number suits every VectorEnv. It is a hash, so neighbouring runs share nothing.
        own_seed = self._seeds(seed)[0]
        self._resets_next = self._autoresets_that_outlive_a_reset(own_seed)
        if _workers.has_workers(self._env):
            _workers.seed(self._env, seed)
        # An EnvPool is seeded when it is made, and warns of any other seed.
        result = self._env.reset(seed=None if self._is_pool else own_seed)
        self._observe(unpack(result, 2, "reset")[0], _ALL)

    def _autoresets_that_outlive_a_reset(self, seed: int) -> Mask:
        """Without shared memory, a worker whose episode has ended resets in its next step even if
        it was reset meanwhile. Only a step, which is thrown away, tells which will."""
        inner = self._env.unwrapped
        has_no_memory = isinstance(inner, AsyncVectorEnv) and not inner.shared_memory
        if not has_no_memory or self._mode is not AutoresetMode.NEXT_STEP:
            return np.zeros(self.size, bool)
        self._env.reset(seed=seed)
        self.buffers.actions[:] = np.add(self.spec.action_low, self.spec.action_high) / 2
        result = self._env.step(self._actions.astype(self.spaces.action_dtype))
        return np.asarray(np.logical_or(result[2], result[3]))

    def _step(self) -> None:
        buffers = self.buffers
        result = self._env.step(self._actions.astype(self.spaces.action_dtype))
        observation, reward, terminated, truncated, info = unpack(result, 5, "step")
        if isinstance(info, list):
            info = _from_list(info, [*self._info.keys, "final_obs"]) | {
                "final_info": _from_list([i.get("final_info", {}) for i in info], self._info.keys)
            }
        buffers.reward[:] = self._one_each("rewards", reward)
        buffers.terminated[:] = self._one_each("terminations", terminated).astype(bool)
        buffers.truncated[:] = self._one_each("truncations", truncated).astype(bool)
        ended = (buffers.terminated | buffers.truncated).astype(bool)

        if self._mode is AutoresetMode.SAME_STEP:
            self._add_info(info, ~ended)
            if ended.any():
                self._observe_final(info, ended)
                self._add_info(info.get("final_info", {}), ended)
                self._end_episodes(ended)
            self._observe(observation, _ALL)
            return

        self._observe(observation, _ALL)
        self._add_info(info, ~self._resets_next)
        if ended.any():
            self._end_episodes(ended)
        if self._mode is AutoresetMode.NEXT_STEP:
            buffers.skipped[:] = self._resets_next
            self._resets_next = ended
        elif ended.any():
            restarted = self._env.reset(options={"reset_mask": ended})
            self._observe(unpack(restarted, 2, "reset")[0], _ALL)

    def _one_each(self, name: str, given: Any) -> npt.NDArray[Any]:
        values = np.asarray(given)
        if values.size != self.size:
            raise ValueError(f"the {name} have shape {values.shape}, but num_envs is {self.size}")
        return values.reshape(self.size)

    def _observe_final(self, info: Mapping[str, Any], ended: Mask) -> None:
        if "final_obs" not in info:
            raise ValueError(
                "an episode ended, but info['final_obs'] is missing; a VectorEnv in the mode "
                "SAME_STEP must put the observation from before the reset there"
            )
        final = info["final_obs"]
        if isinstance(final, np.ndarray) and final.dtype == object:
            for row in np.flatnonzero(ended).tolist():
                self._observe(final[row], row)
        else:
            self._observe(final, _ALL)

    def _add_info(self, info: Mapping[str, Any], rows: Mask) -> None:
        for column, key in enumerate(self._info.keys):
            if key in info:
                present = rows & np.asarray(info.get(f"_{key}", True), bool)
                self._info.add(present, column, np.asarray(info[key])[present])

    def _change(self, key: str, value: Any) -> None:
        _workers.require_answers(self._env)
        inner = self._env.unwrapped
        if hasattr(inner, "set_parameter") or not isinstance(inner, _OF_PLAIN_ENVS):
            change_parameter(inner, key, value)
        # Ask first, because an exception ends the workers of an AsyncVectorEnv.
        elif all(inner.call("has_wrapper_attr", "set_parameter")):
            inner.call("set_parameter", key, value)
        elif all(inner.call("has_wrapper_attr", key)):
            inner.set_attr(key, [value] * self.size)
        else:
            raise refuse_parameter(key)
