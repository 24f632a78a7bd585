"""Brings an AsyncVectorEnv back in step with its workers after a call that was cut short."""

import uuid
from typing import Any

from gymnasium.vector import AsyncVectorEnv
from gymnasium.vector.async_vector_env import AsyncState

_MARK = "_alula_mark"


def is_waiting(env: Any) -> bool:
    inner = env.unwrapped
    return isinstance(inner, AsyncVectorEnv) and inner._state is not AsyncState.DEFAULT


def drain(env: Any) -> None:
    """Discards the answers that nobody read. Raises RuntimeError if a worker has ended.

    `step_wait` would hang on a worker whose answer was read before the interruption, so each is
    asked to echo a mark instead, and read up to that.
    """
    inner = env.unwrapped
    if not isinstance(inner, AsyncVectorEnv):
        return
    mark = uuid.uuid4().hex
    if not all(_echoes(pipe, mark) for pipe in inner.parent_pipes):
        raise RuntimeError(
            "a worker of the AsyncVectorEnv has ended; save the agent, and pass a new environment "
            "to alula.load"
        )
    inner._state = AsyncState.DEFAULT


def _echoes(pipe: Any, mark: str) -> bool:
    if pipe is None:
        return False
    try:
        pipe.send(("_setattr", (_MARK, mark)))
        pipe.send(("_call", (_MARK, (), {})))
        while True:
            answer, is_alive = pipe.recv()
            if not is_alive or (isinstance(answer, str) and answer == mark):
                return bool(is_alive)
    except (EOFError, OSError):
        return False


def close(env: Any) -> None:
    """Closes any environment, without waiting for an answer that will not come."""
    try:
        if is_waiting(env):
            drain(env)
    except RuntimeError:
        env.unwrapped._state = AsyncState.DEFAULT
        env.close(terminate=True)
    else:
        env.close()
