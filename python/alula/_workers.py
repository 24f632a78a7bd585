"""Brings an AsyncVectorEnv back in step with its workers after a call that was cut short.

Gymnasium has no public way to do that, so this uses its private state and commands. Should a
release change those, the environment counts as ended, and all but this recovery still works.
"""

import uuid
from typing import Any

from gymnasium.vector import AsyncVectorEnv

_MARK = "_alula_mark"
_IDLE = "DEFAULT"


def is_waiting(env: Any) -> bool:
    inner = env.unwrapped
    state = getattr(inner, "_state", None) if isinstance(inner, AsyncVectorEnv) else None
    return getattr(state, "name", _IDLE) != _IDLE


def _stop_waiting(env: Any) -> None:
    if is_waiting(env):
        env.unwrapped._state = type(env.unwrapped._state)[_IDLE]


def drain(env: Any) -> None:
    """Discards the answers that nobody read. Raises RuntimeError if a worker has ended.

    `step_wait` would hang on a worker whose answer was read before the interruption, so each is
    asked to echo a mark instead, and read up to that.
    """
    inner = env.unwrapped
    if not isinstance(inner, AsyncVectorEnv):
        return
    mark = uuid.uuid4().hex
    if not all(_echoes(pipe, mark) for pipe in getattr(inner, "parent_pipes", [None])):
        raise RuntimeError(
            "a worker of the AsyncVectorEnv has ended; save the agent, and pass a new environment "
            "to alula.load"
        )
    _stop_waiting(env)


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
        _stop_waiting(env)
        env.close(terminate=True)
    else:
        env.close()
