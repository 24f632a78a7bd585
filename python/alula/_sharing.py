"""Notices when one environment object serves two purposes."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
from numpy.random import Generator

from alula._wrappers import members

_holders: WeakValueDictionary[int, "Claim"] = WeakValueDictionary()  # By the environment's id.


class Claim:
    """A batch's hold on the environments beneath all wrappers, whose episodes it follows."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._envs = [each for env in envs for each in (env, *members(env))]
        self._cores = {id(env.unwrapped) for env in self._envs}
        self._marks: list[Any] = []
        if len(self._cores) < len(self._envs):
            raise ValueError(
                "the vector environment holds the same environment twice; have each of its "
                "functions make a new one"
            )

    def overlaps(self, other: "Claim") -> bool:
        return not self._cores.isdisjoint(other._cores)

    def is_contested(self) -> bool:
        return any(_holders.get(core, self) is not self for core in self._cores)

    def take(self) -> None:
        _holders.update(dict.fromkeys(self._cores, self))

    def pause(self) -> None:
        """Before other code gets its turn."""
        self._marks = list(map(_mark_of, self._envs))

    def is_intact(self) -> bool:
        """Whether nothing seems to have reset or stepped the environments since `pause`."""
        is_held = all(_holders.get(core) is self for core in self._cores)
        return is_held and self._marks == list(map(_mark_of, self._envs))


def _mark_of(env: Any) -> object:
    """What a loop of the user's own changes: TimeLimit's count, or else the generator."""
    if not isinstance(env, gymnasium.Env):
        return None
    steps = env.has_wrapper_attr("_elapsed_steps") and env.get_wrapper_attr("_elapsed_steps")
    if isinstance(steps, int) and steps > 0:
        return steps
    return isinstance(env.np_random, Generator) and repr(env.np_random.bit_generator.state)
