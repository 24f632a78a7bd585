"""Measures a policy over whole episodes."""

import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from alula import _core, _video
from alula._arguments import AnyPath, flatten_parameters, whole_number
from alula._batch import Options
from alula._generators import borrowing_generators
from alula._info import InfoKeys, checked_info_keys
from alula._policy import Policy
from alula._shutdown import native_work, stop_if_exiting
from alula._source import EnvLike, Source, is_built_in, stored_task

_MOST_EPISODES = 2**24
_MOST_ENVS = 16  # As `alula eval` has, so that the two agree.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` measured."""

    returns: npt.NDArray[np.float64]
    """One for each episode."""
    lengths: npt.NDArray[np.int64]
    mean_return: float
    std_return: float
    mean_length: float
    terminated_share: float
    """Of the episodes that the task ended before its time limit."""
    metrics: dict[str, float]
    """The task's own figures, or those of `info_keys`."""


@native_work()
@borrowing_generators()
def evaluate(
    policy: Policy,
    env: EnvLike | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    parameters: Mapping[str, Any] | None = None,
    info_keys: InfoKeys | None = None,
    video: AnyPath | None = None,
) -> Evaluation:
    """Runs whole episodes with the policy's best actions.

    Each parallel environment gets its share beforehand, so short episodes are not favoured.

    Args:
        policy: The policy to measure.
        env: Anything that an agent takes; by default the task or id that it was trained on. That
            one has the parameters that it had in training.
        episodes: How many to run.
        seed: Decides the episodes.
        parameters: Changes to the environment's parameters.
        info_keys: As for an agent; by default those of training.
        video: An .mp4 file for the first episode, with the extra "video". An environment that is
            not an id must have the render_mode "rgb_array".
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"evaluate takes a Policy, such as agent.policy, not {policy!r}")
    if isinstance(env, Mapping):
        raise ValueError("here env= is the environment itself; pass this dict as parameters=")
    episodes = whole_number("episodes", episodes, 1, _MOST_EPISODES)
    seed = whole_number("seed", seed, 0)
    data = policy._native.data
    if env is None:
        env = data.task if data.is_built_in_task else stored_task(data.task)
    changes = flatten_parameters(parameters or {})

    if video is not None and Path(video).suffix.lower() != ".mp4":
        raise ValueError(f"a video must be a file that ends in .mp4, not {video!r}")

    if is_built_in(env):
        if video is not None:
            raise ValueError(f"{env} is built in and does not render; alula.report replays it")
        if info_keys:
            raise ValueError(f"'info_keys' is for Python environments; {env} is built in")
        result = _core.evaluate(policy._native, str(env), changes, episodes, seed, stop_if_exiting)
    else:
        options = Options.from_metadata(data.metadata)
        if info_keys is not None:
            options = replace(options, info_keys=checked_info_keys(info_keys))
        trained = data.env if isinstance(env, str) and env == data.task else {}
        wanted = _core.overlay(trained, changes)
        if video is not None:
            Path(video).parent.mkdir(parents=True, exist_ok=True)
            Path(video).write_bytes(_video.film(policy._native, env, wanted, seed))
        with closing(Source(env, wanted, data.seed)) as source:
            batch = source.batch(min(episodes, _MOST_ENVS), options)
            if changes and batch.claim.is_contested():
                warnings.warn(
                    "parameters= stay set on this environment, which an agent uses in training; "
                    "evaluate on another, or change them with the agent's set_env_parameter",
                    stacklevel=4,
                )
            seen = batch.spaces.privileged if data.sees_privileged else batch.spaces.observation
            if not seen.fits(policy._layout):
                raise ValueError(
                    f"the policy takes {policy._layout}, but the environment gives "
                    f"{str(seen) or 'no privileged observation'}"
                )
            result = _core.evaluate(policy._native, batch, {}, episodes, seed, stop_if_exiting)
    return Evaluation(
        np.array(result.returns, np.float64),
        np.array(result.lengths, np.int64),
        result.mean_return,
        result.std_return,
        result.mean_length,
        result.terminated_share,
        result.metrics,
    )
