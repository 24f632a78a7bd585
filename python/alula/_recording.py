"""Records demonstrations from a policy or a function."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np

from alula import _core, _tasks, _wrappers
from alula._arguments import flatten_parameters, whole_number
from alula._batch import one_reward, unpack
from alula._demonstrations import Demonstrations, from_steps, named_arrays
from alula._generators import borrowing_generators, seed_generators
from alula._policy import Policy
from alula._source import EnvLike, Source, is_built_in

_LONGEST_EPISODE = 1_000_000


@borrowing_generators()
def record(
    policy: Policy | Callable[[Any], Any],
    env: EnvLike,
    episodes: int = 20,
    seed: int = 0,
    *,
    parameters: Mapping[str, Any] | None = None,
) -> Demonstrations:
    """Runs whole episodes, one after the other, and keeps their steps.

    Args:
        policy: A Policy, or a function from one observation to its action or to (action, None).
        env: A built-in task's name, a Gymnasium id, an Env, or a function that makes one.
        episodes: How many to run.
        seed: Decides the episodes.
        parameters: Changes to the environment's parameters. On the task that a Policy was trained
            on, the others are as in training.
    """
    if not (isinstance(policy, Policy) or callable(policy)):
        raise TypeError(f"record takes a Policy or a function of an observation, not {policy!r}")
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    given = _tasks.gymnasium_id(str(env)) if is_built_in(env) else env
    wanted = flatten_parameters(parameters or {})
    if isinstance(policy, Policy) and isinstance(env, str) and env == policy._native.data.task:
        wanted = _core.overlay(policy._native.data.env, wanted)
    with closing(Source(given, wanted, seed)) as source:
        single = source.single()
        if not isinstance(single, gymnasium.Env):
            raise ValueError("record takes one Gymnasium Env, not a vector of them or a team")
        seed_generators(seed)
        columns: dict[str, list[Any]] = {}
        for episode in range(episodes):
            _play(policy, single, seed if episode == 0 else None, columns)
        arrays = {name: np.array(rows) for name, rows in columns.items()}
        return from_steps(arrays, single.observation_space, _wrappers.action_space(single))


def _play(policy: Any, env: Any, seed: int | None, columns: dict[str, list[Any]]) -> None:
    def keep(**parts: Any) -> None:  # At once, since an environment may reuse its arrays.
        for part in parts.items():
            for name, array in named_arrays(*part):
                columns.setdefault(name, []).append(array)

    observation, state = unpack(env.reset(seed=seed), 2, "reset")[0], None
    for _ in range(_LONGEST_EPISODE):
        keep(observations=observation)
        if isinstance(policy, Policy):
            action, state = policy.predict(observation, state)
        else:
            action = policy(observation)
            if isinstance(action, tuple) and action[1:] and action[1] is None:  # From a predict.
                action = action[0]
        keep(actions=np.asarray(action))
        observation, reward, terminated, truncated, _ = unpack(env.step(action), 5, "step")
        keep(next_observations=observation, rewards=one_reward(reward))
        keep(terminations=bool(terminated), truncations=bool(truncated))
        if terminated or truncated:
            return
    raise ValueError("an episode seems never to end; give the environment a time limit")
