"""Keeps an AsyncVectorEnv in step with its workers."""

import uuid
from contextlib import suppress
from functools import partial
from typing import Any

from gymnasium.vector import AsyncVectorEnv
from gymnasium.vector.async_vector_env import AsyncState

from alula._generators import seed_generators


def has_workers(env: Any) -> bool:
    return isinstance(env.unwrapped, AsyncVectorEnv)


def _catches_up(pipe: Any) -> bool:
    """Has a worker echo a mark, and reads up to that. False if it has ended."""
    mark = uuid.uuid4().hex
    with suppress(EOFError, OSError):
        pipe.send(("_setattr", ("_alula_mark", mark)))
        pipe.send(("_call", ("_alula_mark", (), {})))
        while True:
            answer, is_alive = pipe.recv()
            if not is_alive or (isinstance(answer, str) and answer == mark):
                return bool(is_alive)
    return False


def _answers(env: Any) -> bool:
    """Discards what a call that was cut short left unread. Gymnasium has no public way to:
    `step_wait` would hang on a worker whose answer was read before the interruption."""
    env.unwrapped._state = AsyncState.DEFAULT
    return all(pipe is not None and _catches_up(pipe) for pipe in env.unwrapped.parent_pipes)


def require_answers(env: Any) -> None:
    if has_workers(env) and not _answers(env):
        raise RuntimeError(
            "a worker of the AsyncVectorEnv has ended; save the agent, and pass a new environment "
            "to alula.load"
        )


def seed(env: Any, seed: int) -> None:
    """Forked workers would otherwise all draw the same from np.random."""
    seeders = [partial(seed_generators, seed, row + 1) for row in range(env.num_envs)]
    env.unwrapped.set_attr("_alula_seed", seeders)
    env.unwrapped.call("_alula_seed")


def close(env: Any) -> None:
    """Closes any environment, without waiting for an answer that will not come."""
    if has_workers(env) and not _answers(env):
        env.close(terminate=True)
    else:
        env.close()
