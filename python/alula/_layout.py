"""How Gymnasium's spaces become the flat float32 rows that networks take and give."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import numpy.typing as npt
from gymnasium import spaces

from alula._arguments import Floats
from alula._errors import FileError

Key = str | int
Shape = tuple[int, ...]

_METADATA_KEY = "spaces"
_WIDEST_BOUND = 1e30  # Environments write "no bound" as the largest float, too.


@dataclass(frozen=True)
class Leaf:
    """One array of an observation, or with `categories` one Discrete, which becomes one-hot."""

    path: tuple[Key, ...]
    shape: Shape
    categories: int = 0
    start: int = 0

    @cached_property
    def size(self) -> int:
        return self.categories or math.prod(self.shape)

    @property
    def label(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    def __str__(self) -> str:
        kind = f"Discrete({self.categories})" if self.categories else f"shape {self.shape}"
        return f"{self.label} of {kind}"

    def pick(self, observation: Any) -> npt.NDArray[Any]:
        try:
            for key in self.path:
                observation = observation[key]
        except (LookupError, TypeError) as error:
            raise ValueError(f"{self.label} is missing; the observation space has it") from error
        try:
            return np.asarray(observation, np.float32, order="C")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.label} must be numbers of shape {self.shape}, "
                f"not a {type(observation).__name__}: {error}"
            ) from error

    def write(self, observation: Any, out: Floats) -> None:
        value = self.pick(observation)
        expected = out.shape[:-1] + self.shape
        if value.shape != expected:
            raise ValueError(
                f"{self.label} has shape {value.shape}, but its space says {expected}; "
                "make the two agree"
            )
        if self.categories:
            out[...] = value[..., None] == np.arange(self.start, self.start + self.categories)
            if not out.any(axis=-1).all():
                raise ValueError(f"{self.label} is {value}, which is outside its Discrete space")
        else:
            out[...] = value.reshape(out.shape)

    def read(self, columns: Floats) -> npt.NDArray[Any]:
        if self.categories:
            return np.asarray(columns.argmax(axis=-1) + self.start)
        return columns.reshape(columns.shape[:-1] + self.shape)

    def names(self) -> list[str]:
        name = ".".join(map(str, self.path))
        return [name] if self.size == 1 else [f"{name}.{index}" for index in range(self.size)]


def _leaves_of(space: spaces.Space[Any], path: tuple[Key, ...] = ()) -> Iterator[Leaf]:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Leaf(path, tuple(map(int, space.shape)))
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, (), int(space.n), int(space.start))
    elif isinstance(space, spaces.Dict) and all(isinstance(key, Key) for key in space.spaces):
        for key, inner in space.spaces.items():
            yield from _leaves_of(inner, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space.spaces):
            yield from _leaves_of(inner, (*path, index))
    else:
        raise ValueError(
            f"the space of {Leaf(path, ()).label} is {space}, but must be a Box, Discrete or "
            "MultiBinary, or a Dict or Tuple of those; the wrapper FlattenObservation may help"
        )


class Layout:
    """The arrays of an observation, in the order in which they fill a row."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self.leaves = tuple(leaves)
        self.size = 0
        self.columns: list[tuple[Leaf, slice]] = []
        for leaf in leaves:
            self.columns.append((leaf, slice(self.size, self.size + leaf.size)))
            self.size += leaf.size
        self.is_one_array = len(leaves) == 1 and not leaves[0].path and not leaves[0].categories

    @classmethod
    def flat(cls, size: int) -> Self:
        return cls([Leaf((), (size,))] if size else [])

    def __str__(self) -> str:
        return ", ".join(map(str, self.leaves))

    def write(self, observation: Any, out: Floats) -> None:
        """Fills one row, or with a batch of observations several."""
        for leaf, columns in self.columns:
            leaf.write(observation, out[..., columns])

    def flatten(self, observation: Any) -> tuple[Floats, Shape]:
        """The numbers of one observation or of a batch, and the shape of that batch."""
        first = self.leaves[0]
        value = first.pick(observation)
        batch = value.shape[: value.ndim - len(first.shape)]
        if value.shape != batch + first.shape:
            raise ValueError(
                f"{first.label} has shape {value.shape}, but must have {first.shape}, "
                "or be a batch of those"
            )
        if self.is_one_array:
            return value, batch
        rows = np.empty((*batch, self.size), np.float32)
        self.write(observation, rows)
        return rows, batch

    def unflatten(self, rows: Floats) -> Any:
        """Rows as a batch of observations, with dicts for Tuple spaces too."""
        root: dict[Key, Any] = {}
        for leaf, columns in self.columns:
            *parents, last = ("", *leaf.path)
            table = root
            for key in parents:
                table = table.setdefault(key, {})
            table[last] = leaf.read(rows[..., columns])
        return root.get("")

    def find(self, key: Key) -> tuple[Leaf, slice]:
        """The array under that key of a Dict. If there is none, its columns start at -1."""
        found = (each for each in self.columns if each[0].path == (key,))
        return next(found, (Leaf((key,), (0,)), slice(-1, -1)))

    def names(self) -> list[str]:
        """One for each number of a Dict or Tuple, so that an exported policy states their order."""
        return [name for leaf in self.leaves if leaf.path for name in leaf.names()]

    def fits(self, other: "Layout") -> bool:
        if self.is_one_array or other.is_one_array:
            return self.size == other.size
        return self.leaves == other.leaves


def action_bounds(space: spaces.Space[Any]) -> tuple[Floats, Floats]:
    """The bounds in float32, rounded inwards so that no action can leave the space."""
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        first = np.array(space.start, np.float32).ravel()
        choices = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return first, first + np.array(choices, np.float32).ravel() - 1
    if not isinstance(space, spaces.Box) or not np.issubdtype(space.dtype, np.floating):
        raise ValueError(
            f"the action space is {space}, but must be a gymnasium.spaces.Box of floats, or for "
            "PPO a Discrete, MultiDiscrete or MultiBinary"
        )
    low, high = (bound.reshape(-1).astype(np.float64) for bound in (space.low, space.high))
    unbounded = np.flatnonzero(~(np.maximum(abs(low), abs(high)) < _WIDEST_BOUND))
    if unbounded.size:
        raise ValueError(
            f"element {unbounded[0]} of the action space {space} is unbounded; "
            "give the Box the finite bounds that the agent should explore"
        )
    low32, high32 = low.astype(np.float32), high.astype(np.float32)
    low32 = np.where(low32 < low, np.nextafter(low32, np.float32(np.inf)), low32)
    high32 = np.where(high32 > high, np.nextafter(high32, np.float32(-np.inf)), high32)
    narrow = np.flatnonzero(low32 > high32)
    if narrow.size:
        raise ValueError(
            f"element {narrow[0]} of the action space {space} has no float32 between its bounds; "
            "widen them, or leave the element out with an ActionWrapper"
        )
    return low32, high32


@dataclass(frozen=True)
class Spaces:
    """What a policy or checkpoint remembers of an environment's spaces."""

    observation: Layout
    privileged: Layout
    action_shape: Shape
    action_dtype: np.dtype[Any]

    @classmethod
    def of(
        cls,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        privileged_keys: Sequence[Key] = (),
    ) -> Self:
        leaves = list(_leaves_of(observation_space))
        seen = Layout([leaf for leaf in leaves if not set(leaf.path[:1]) & set(privileged_keys)])
        if seen.size == 0:
            raise ValueError(f"the actor would see nothing of {observation_space}")
        assert action_space.shape is not None and action_space.dtype is not None
        shape = tuple(map(int, action_space.shape))
        return cls(seen, Layout(leaves if privileged_keys else []), shape, action_space.dtype)

    @classmethod
    def flat(cls, observation_size: int, privileged_size: int, action_size: int) -> Self:
        layouts = Layout.flat(observation_size), Layout.flat(privileged_size)
        return cls(*layouts, (action_size,), np.dtype(np.float32))

    @property
    def is_discrete(self) -> bool:
        return self.action_dtype.kind != "f"

    @property
    def privileged_keys(self) -> list[Key]:
        unseen = [leaf for leaf in self.privileged.leaves if leaf not in self.observation.leaves]
        return list(dict.fromkeys(leaf.path[0] for leaf in unseen if leaf.path))

    def to_metadata(self) -> dict[str, str]:
        def describe(leaf: Leaf) -> dict[str, Any]:
            one_hot = {"categories": leaf.categories, "start": leaf.start}
            return {"path": leaf.path, "shape": leaf.shape, **(one_hot if leaf.categories else {})}

        description = {
            "observation": list(map(describe, self.observation.leaves)),
            "privileged": list(map(describe, self.privileged.leaves)),
            "action": {"shape": self.action_shape, "dtype": self.action_dtype.name},
        }
        return {_METADATA_KEY: json.dumps(description)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Self | None:
        if _METADATA_KEY not in metadata:
            return None
        try:
            stored = json.loads(metadata[_METADATA_KEY])
            observation, privileged = (
                Layout([_read_leaf(leaf) for leaf in stored[name]])
                for name in ("observation", "privileged")
            )
            dtype = np.dtype(stored["action"]["dtype"])
            if dtype.kind not in "fiu":
                raise ValueError(f"actions cannot be {dtype}")
            return cls(observation, privileged, _read_shape(stored["action"]["shape"]), dtype)
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise FileError(f"the file's description of its spaces is damaged: {error}") from error


def _read_shape(sizes: Sequence[Any]) -> Shape:
    if not all(isinstance(size, int) and size >= 0 for size in sizes):
        raise ValueError(f"{sizes} is not a shape")
    return tuple(sizes)


def _read_leaf(stored: Mapping[str, Any]) -> Leaf:
    path, shape = tuple(stored["path"]), _read_shape(stored["shape"])
    if not all(isinstance(key, Key) for key in path):
        raise ValueError(f"{path} is not a path")
    (categories,) = _read_shape([stored.get("categories", 0)])
    return Leaf(path, shape, categories, int(stored.get("start", 0)))
