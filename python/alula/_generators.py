"""Puts the global generators, `random` and `np.random`, under the seed.

Environments that draw from them get a state of their own, which is swapped in when their turn
comes. So neither evaluation nor the user's own draws change training, nor training theirs.
"""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def seed_generators(*entropy: int) -> None:
    first, second = np.random.SeedSequence(entropy).generate_state(2).tolist()
    random.seed(first)
    np.random.seed(second)


class Generators:
    """One state of the two generators, which `entropy` decides."""

    def __init__(self, *entropy: int) -> None:
        self._entropy = entropy
        self._states: tuple[Any, Any] | None = None

    def take_turn(self) -> None:
        global _current
        if _current is self:
            return
        with _swapping:
            state: Any = np.random.get_state(legacy=False)
            if state["bit_generator"] == "MT19937":  # It reads a list several times as fast.
                state["state"]["key"] = state["state"]["key"].tolist()
            _current._states = random.getstate(), state
            _current = self
            if self._states:
                random.setstate(self._states[0])
                np.random.set_state(self._states[1])
            else:
                seed_generators(*self._entropy)


_swapping = threading.RLock()
_current = USERS_GENERATORS = Generators()


@contextmanager
def borrowing_generators() -> Iterator[None]:
    """Whoever takes a turn in the block, the user's state is back after it."""
    try:
        yield
    finally:
        USERS_GENERATORS.take_turn()
