"""Keeps an AsyncVectorEnv in step with its workers."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from gymnasium.error import AlreadyPendingCallError
from gymnasium.vector import AsyncVectorEnv

from alula._generators import seed_generators


def has_workers(env: Any) -> bool:
    return isinstance(env.unwrapped, AsyncVectorEnv)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back the first Ctrl-C or SIGTERM, since a call that is cut short cannot be finished."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}
    held: list[int] = []

    def restore() -> None:
        while handlers:
            signal.signal(*handlers.popitem())

    def hold(number: int, _frame: object) -> None:
        held.append(number)
        restore()

    try:
        for number in list(handlers):
            signal.signal(number, hold)
        yield
    finally:
        restore()
        for caught in held:
            signal.raise_signal(caught)


def _answers(env: Any) -> bool:
    try:
        with uninterrupted():
            env.unwrapped.call("__str__")
    # The last is for a worker that Gymnasium has dropped after its exception.
    except (AlreadyPendingCallError, EOFError, OSError, AttributeError):
        return False
    return True


def require_answers(env: Any) -> None:
    if has_workers(env) and not _answers(env):
        raise RuntimeError(
            "a worker of the AsyncVectorEnv has ended, or a call to it was cut short; save the "
            "agent, and pass a new environment to alula.load"
        )


def seed(env: Any, seed: int) -> None:
    """Forked workers would otherwise all draw the same from np.random."""
    seeders = [partial(seed_generators, seed, row + 1) for row in range(env.num_envs)]
    with uninterrupted():
        env.unwrapped.set_attr("_alula_seed", seeders)
        env.unwrapped.call("_alula_seed")


def close(env: Any) -> None:
    """Closes any environment, without waiting for an answer that will not come."""
    if has_workers(env) and not env.closed and not _answers(env):
        with suppress(EOFError, OSError):
            env.close(terminate=True)
    else:
        env.close()
