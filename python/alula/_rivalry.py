"""Notices that the agents of a PettingZoo game compete, which a team's summed reward hides."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

_SAMPLES = 32
_MOST_OPPOSED = -0.75  # A cosine. Unrelated rewards all but never reach it.


class RivalryWatch:
    """The first steps' rewards show zero-sum games, and the first returns those with one winner."""

    def __init__(self, agents: Sequence[Any], count: int) -> None:
        self.is_done = len(agents) < 2
        self._agents = agents
        self._running = np.zeros((count, len(agents)))
        self._steps: list[Sequence[float]] = []
        self._returns: list[Sequence[float]] = []

    def clear(self) -> None:
        self._running[:] = 0

    def add_step(self, row: int, rewards: Sequence[float], has_ended: bool) -> None:
        self._running[row] += rewards
        if any(rewards) and len(self._steps) < _SAMPLES:
            self._steps.append(rewards)
            if len(self._steps) == _SAMPLES:
                self._judge(np.array(self._steps))
        if has_ended and not self.is_done:
            self._returns.append(self._running[row].tolist())
            self._running[row] = 0
            if len(self._returns) == _SAMPLES:
                self.is_done = True
                self._judge(np.array(self._returns) - np.mean(self._returns, axis=0))

    def _judge(self, own: npt.NDArray[np.float64]) -> None:
        others = own.sum(axis=1, keepdims=True) - own
        sizes = np.linalg.norm(own, axis=0) * np.linalg.norm(others, axis=0)
        cosines = (own * others).sum(axis=0) / np.maximum(sizes, 1e-12)
        if cosines.min() < _MOST_OPPOSED:
            self.is_done = True
            warnings.warn(
                f"the agents seem to compete: {self._agents[cosines.argmin()]!r} gains as the "
                "others lose. They are trained as one team on the sum of their rewards, in which "
                "that cancels; train one side, with its opponents as part of the environment",
                stacklevel=1,
            )
