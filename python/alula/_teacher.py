"""A Python function as a teacher."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from alula._arguments import Floats
from alula._generators import Generators
from alula._layout import Layout, Spaces

TeacherFunction = Callable[[Any, Any, npt.NDArray[np.bool_]], npt.ArrayLike]


def _rows(raw: bytes, layout: Layout) -> Floats:
    return np.frombuffer(raw, np.float32).reshape(-1, layout.size).copy()


class Teacher:
    """Gives the function batches in the shape of the environment's spaces."""

    # Set once the run is known.
    spaces: Spaces
    generators: Generators

    def __init__(self, function: TeacherFunction) -> None:
        self._function = function

    def __call__(self, observation: bytes, privileged: bytes, episode_start: bytes) -> Floats:
        spaces = self.spaces
        rows = _rows(observation, spaces.observation)
        starts = np.frombuffer(episode_start, np.uint8).astype(bool)
        self.generators.take_turn()
        hidden = _rows(privileged, spaces.privileged) if privileged else None
        answer = self._function(
            spaces.observation.unflatten(rows),
            None if hidden is None else spaces.privileged.unflatten(hidden),
            starts.repeat(len(rows) // len(starts)),
        )
        actions = np.asarray(answer, np.float32, order="C")
        expected = (len(rows), *spaces.action_shape)
        if actions.shape != expected:
            raise ValueError(
                f"the teacher must return one action for each observation, of shape {expected} "
                f"in all, not {actions.shape}"
            )
        return actions
