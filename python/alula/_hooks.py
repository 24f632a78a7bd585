"""What the native commands ask of Python: detail::Hooks."""

import importlib
import os
import sys
from contextlib import ExitStack, closing

import gymnasium
from gymnasium.envs.registration import load_env_creator

from alula import _core, _video
from alula._arguments import Parameters
from alula._batch import Batch, Options
from alula._cloning import CLONED_TASK
from alula._goals import reward_function
from alula._mpi import Job
from alula._source import EnvLike, Source, stored_task


class Hooks:
    """An id that comes from a run or a policy, and not from the user, must not make us run code."""

    def __init__(self, trusts_ids: bool, stand_in: EnvLike | None = None) -> None:
        """`stand_in` is a function that makes the environment, whatever its id."""
        self._trusts_ids = trusts_ids
        self._stand_in = stand_in
        self._sources = ExitStack()
        self._batches: list[Batch] = []  # The native code holds them weakly.
        self._has_goals: dict[str, bool] = {}

    def make_batch(
        self, env_id: str, count: int, keywords: Parameters, metadata: dict[str, str], seed: int
    ) -> Batch:
        source = self._sources.enter_context(closing(Source(self._env(env_id), keywords, seed)))
        if source.fixed_count not in (None, count):
            raise ValueError("pass a function that makes one Env, not a vector of them")
        self._batches.append(source.batch(count, Options.from_metadata(metadata)))
        return self._batches[-1]

    def close(self) -> None:
        self._sources.close()

    def has_goals(self, env_id: str, keywords: Parameters) -> bool:
        if env_id not in self._has_goals:
            self._has_goals[env_id] = False
            creator = self._stand_in or _creator(env_id)
            is_function = callable(creator) and not isinstance(creator, type)
            if self._stand_in or is_function or hasattr(creator, "compute_reward"):
                with closing(Source(self._env(env_id), keywords, 0)) as source:
                    self._has_goals[env_id] = reward_function(source.first) is not None
        return self._has_goals[env_id]

    def join_job(self) -> Job:
        self._job = Job()
        return self._job

    def import_module(self, name: str) -> None:
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            importlib.import_module(name)
        except (ImportError, ValueError, TypeError) as error:
            raise ValueError(f"--import {name}: {error}") from error

    def record_video(
        self, policy: _core.Policy, changes: Parameters, seed: int, is_small: bool
    ) -> bytes:
        task, parameters = policy.data.task, _core.overlay(policy.data.env, changes)
        if not is_small:
            return _video.film(policy, self._env(task), parameters, seed)
        if not _video.can_film() or task.endswith(" object"):
            return b""
        env_id = str(self._env(task))
        modes = getattr(_creator(env_id), "metadata", {}).get("render_modes", ())
        return _video.film_apart(policy, env_id, parameters, seed) if "rgb_array" in modes else b""

    def _env(self, env_id: str) -> EnvLike:
        if self._stand_in:
            return self._stand_in
        if env_id in ("", CLONED_TASK):
            raise ValueError("this policy names no environment; pass one to alula.evaluate")
        if env_id.endswith(" object"):
            raise ValueError(
                f"it was trained on a Python {env_id}, so only the script that makes that "
                "can run it; use alula.load or alula.evaluate there"
            )
        try:
            return env_id if self._trusts_ids else stored_task(env_id)
        except ValueError:
            module = env_id.partition(":")[0] if ":" in env_id else "MODULE"
            raise ValueError(
                f"it was trained on {env_id!r}, which Gymnasium has not registered, and no module "
                f"that a file names is imported; if you trust it, add --import {module}"
            ) from None


def _creator(env_id: str) -> object:
    """The class of a registered environment, found without making one; else None."""
    module, _, name = env_id.rpartition(":")
    try:
        if module:
            importlib.import_module(module)
        entry = gymnasium.spec(name).entry_point
        return load_env_creator(entry) if isinstance(entry, str) else entry
    except (ImportError, AttributeError, ValueError, gymnasium.error.Error):
        return None  # Making it says what is wrong.
