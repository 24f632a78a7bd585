"""Trains several seeds of a grid of settings, as `alula sweep` does."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alula import _core
from alula._arguments import AnyPath, flatten_parameters, path_bytes, to_value, whole_number
from alula._generators import borrowing_generators
from alula._hooks import Hooks
from alula._info import checked_info_keys, info_keys_text
from alula._progress import Progress
from alula._settings import make_config
from alula._shutdown import native_work, stop_if_exiting
from alula._source import EnvLike, Source, is_env


@dataclass(frozen=True)
class SweepTrial:
    """One seed of one setting. With neither a return nor an error, it is still to do."""

    seed: int
    run: Path
    """Its folder."""
    mean_return: float | None
    error: str | None


@dataclass(frozen=True)
class SweepSetting:
    """The figures are of the finished trials' returns, and NaN where there are too few."""

    grid: dict[str, Any]
    trials: list[SweepTrial]
    iqm: float
    """The interquartile mean."""
    ci_low: float
    """With `ci_high`, its 95% bootstrap interval."""
    ci_high: float


@dataclass(frozen=True)
class Sweep:
    """What `sweep` found."""

    folder: Path
    settings: list[SweepSetting]
    """The best first."""


@native_work()
@borrowing_generators()
def sweep(
    task: EnvLike,
    seeds: int,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    env: Mapping[str, Any] | None = None,
    folder: AnyPath | None = None,
    episodes: int = 100,
    jobs: int = 0,
    progress: bool = True,
    **settings: Any,
) -> Sweep:
    """Trains and scores each trial that the folder still lacks, each in a forked process.

    A trial that fails gives a warning, and stops no other. After Ctrl-C, the same call goes on.

    Args:
        task: A built-in task's name, a Gymnasium id, a configuration file, or a function that makes
            one Env.
        seeds: Trials of each setting, counting up from `seed`.
        grid: Keys, such as "gamma" or "env.g", each with its values, which are all combined.
        env: The environment's parameters.
        folder: Where the runs go; runs/TASK-sweep-HASH by default. A function needs one.
        episodes: Those that score a trial.
        jobs: Trials at once; 0 for as many as the cores and the memory allow.
        progress: Whether to show progress on stderr.
        **settings: The keys that all trials share, such as `algorithm` and `steps`.
    """
    if settings.get("info_keys") is not None:
        settings["info_keys"] = info_keys_text(checked_info_keys(settings["info_keys"]))
    config = make_config(None, settings)
    config.env = flatten_parameters(env or {})
    axes = [(key, _values(key, values)) for key, values in (grid or {}).items()]
    for key, _ in axes:
        if key in settings or key.removeprefix("env.") in config.env:
            raise ValueError(f"'{key}' is both in the grid and set for all trials; leave one out")
    counts = (
        whole_number("seeds", seeds, 1, 1_000_000),
        whole_number("episodes", episodes, 1, 2**24),
        whole_number("jobs", jobs, 0, 4096),
    )
    function = None if isinstance(task, str | os.PathLike) else task
    if function is not None:
        if is_env(function) or not callable(function) or folder is None:
            raise ValueError(
                "each trial makes its own environments, so pass an id, or else a function that "
                "makes one and folder="
            )
        with closing(Source(function, {}, 0)) as source:
            config.set("task", f"{type(source.first.unwrapped).__name__} object")
            if config.keys().get("algorithm") != "ppo" and "n_envs" not in settings | dict(axes):
                config.set("n_envs", 1)  # As an agent has.

    with ExitStack() as stack:
        hooks = stack.enter_context(closing(Hooks(trusts_ids=True, stand_in=function)))
        bars: list[Progress] = []

        def on_progress(step: int, total: int) -> None:
            if progress and sys.stderr:
                if not bars:
                    bars.append(stack.enter_context(Progress(step, total)))
                bars[0].show(step, {})

        source_name = b"" if function else path_bytes(task)  # type: ignore[arg-type]
        place = b"" if folder is None else path_bytes(folder)
        found, rows, messages = _core.run_sweep(
            source_name, config, axes, *counts, place, hooks, on_progress, stop_if_exiting
        )
    for message in messages:
        warnings.warn(message.removeprefix("Warning: "), stacklevel=4)
    return Sweep(Path(os.fsdecode(found)), [_setting(*row) for row in rows])


def _values(key: str, given: Iterable[Any]) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(map(to_value, given)) if is_list else []
    if not values or None in values:
        raise ValueError(f"the grid needs a list of values for '{key}', not {given!r}")
    return values


def _setting(grid: Any, trials: Any, *figures: float) -> SweepSetting:
    own = [
        SweepTrial(seed, Path(os.fsdecode(run)), mean, error or None)
        for seed, run, mean, error in trials
    ]
    return SweepSetting(dict(grid), own, *figures)
