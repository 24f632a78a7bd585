"""Steps that someone else took: as arrays, in an .npz file or in a Minari data set."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from alula._arguments import AnyPath, Floats, is_instance
from alula._errors import FileError
from alula._layout import Layout, Leaf, Spaces, action_bounds

Arrays = dict[str, npt.NDArray[Any]]

_NAMES = ("observations", "actions", "rewards", "next_observations", "terminations", "truncations")
# As D4RL, the package imitation and Gymnasium's step call them.
_OTHER_NAMES = {
    "obs": "observations",
    "acts": "actions",
    "rews": "rewards",
    "next_obs": "next_observations",
    "terminals": "terminations",
    "terminated": "terminations",
    "timeouts": "truncations",
    "truncated": "truncations",
}
_DAMAGE = (ValueError, LookupError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error)


def named_arrays(name: str, given: Any) -> Iterator[tuple[str, npt.NDArray[Any]]]:
    """The parts of a Dict or Tuple get names such as "observations/goal"."""
    if isinstance(given, Mapping | tuple):
        for key, part in given.items() if isinstance(given, Mapping) else enumerate(given):
            yield from named_arrays(f"{name}/{key}", part)
        return
    array = np.array(given)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"the demonstrations' {name} must be finite numbers")
    yield name, array


class Demonstrations:
    """Recorded steps, for `alula.clone` and for the keyword `demonstrations` of SAC and TD3."""

    def __init__(
        self,
        observations: Any,
        actions: npt.ArrayLike,
        rewards: npt.ArrayLike | None = None,
        next_observations: Any = None,
        terminations: npt.ArrayLike | None = None,
        truncations: npt.ArrayLike | None = None,
    ) -> None:
        """Each array has a row for each step, episode after episode.

        Args:
            observations: An array, or for a Dict or Tuple space a dict or tuple of arrays.
            actions: In the environment's units.
            rewards: Cloning needs none.
            next_observations: Without them, a step leads to the next row. The last step of an
                episode that was cut short then leads nowhere, and only cloning uses it.
            terminations: Whether the task ended the episode with this step.
            truncations: Whether the episode was cut short after it.
        """
        given = observations, actions, rewards, next_observations, terminations, truncations
        self._spaces: tuple[Spaces, tuple[Floats, Floats]] | None = None  # With the bounds.
        self._arrays: Arrays = {}
        for name, array in zip(_NAMES, given, strict=True):
            if array is not None:
                self._arrays |= named_arrays(name, array)
        actions = self._arrays.get("actions", np.empty(0))
        if actions.ndim == 0 or len(actions) == 0:
            raise ValueError("the demonstrations need an array of actions, with at least one step")
        for name, array in self._arrays.items():
            is_flat = name in ("rewards", "terminations", "truncations")
            if array.shape[:1] != (len(self),) or (is_flat and array.size != len(self)):
                raise ValueError(
                    f"the demonstrations have {len(self)} actions, but {name} of shape "
                    f"{array.shape}; each array needs one row for each step"
                )

    @staticmethod
    def load(source: Any) -> "Demonstrations":
        """Reads an .npz file with arrays named as the constructor's keywords, or a MinariDataset.

        Loading a file runs no code.
        """
        if is_instance(source, "minari", "MinariDataset"):
            return _from_minari(source)
        if not isinstance(source, str | os.PathLike):
            raise TypeError(
                "demonstrations are an alula.Demonstrations, the path of an .npz file, or what "
                f"minari.load_dataset returns, not a {type(source).__name__}"
            )
        with open(source, "rb") as file:
            try:
                return _from_file(np.lib.npyio.NpzFile(file, allow_pickle=False))
            except _DAMAGE as error:
                raise FileError(f"cannot read demonstrations from {source}: {error}") from error

    def save(self, path: AnyPath) -> None:
        """Writes an .npz file, which replaces an older one only once it is whole."""
        arrays: dict[str, Any] = dict(self._arrays)
        if self._spaces:
            spaces, (low, high) = self._spaces
            arrays |= spaces.to_metadata() | {"action_low": low, "action_high": high}
        partial = Path(f"{os.fspath(path)}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        partial.replace(path)

    def to_arrays(self) -> Arrays:
        """Copies, by their names in a file: "actions", or "observations/KEY" for a part."""
        return {name: array.copy() for name, array in self._arrays.items()}

    def __len__(self) -> int:
        return len(self._arrays["actions"])

    def __repr__(self) -> str:
        return f"<alula.Demonstrations of {len(self)} steps>"


def from_steps(arrays: Arrays, observation_space: Any, action_space: Any) -> Demonstrations:
    shown = _from_file(arrays)
    shown._spaces = Spaces.of(observation_space, action_space), action_bounds(action_space)
    return shown


def _from_file(arrays: Mapping[str, npt.NDArray[Any]]) -> Demonstrations:
    parts: dict[str, Any] = {}
    for name in arrays:  # Others are not even read, since they may be pickled.
        head, slash, rest = name.partition("/")
        head = _OTHER_NAMES.get(head, head)
        if head in _NAMES:
            parts[head] = parts.get(head, {}) | {rest: arrays[name]} if slash else arrays[name]
    if not {"observations", "actions"} <= parts.keys():
        raise ValueError(f"it needs 'observations' and 'actions', but has {sorted(arrays)}")
    if "dones" in arrays and "terminations" not in parts:  # Those count time limits too.
        is_timeout = np.ravel(parts.get("truncations", 0))
        parts["terminations"] = np.logical_and(arrays["dones"].ravel(), is_timeout == 0)
    if "episode_starts" in arrays and "truncations" not in parts:
        parts["truncations"] = np.append(arrays["episode_starts"][1:], True)
    shown = Demonstrations(**parts)
    if "spaces" in arrays and (spaces := Spaces.from_metadata({"spaces": str(arrays["spaces"])})):
        shown._spaces = spaces, (arrays["action_low"], arrays["action_high"])
    return shown


def _from_minari(data: Any) -> Demonstrations:
    pieces: dict[str, list[npt.NDArray[Any]]] = {}
    for episode in data.iterate_episodes():
        own: Arrays = {"actions": episode.actions, "rewards": episode.rewards}
        own["terminations"] = episode.terminations
        own["truncations"] = np.append(episode.truncations[:-1], not episode.terminations[-1])
        for name, array in named_arrays("observations", episode.observations):
            own |= {name: array[:-1], f"next_{name}": array[1:]}
        for name, array in own.items():
            pieces.setdefault(name, []).append(array)
    arrays = {name: np.concatenate(each) for name, each in pieces.items()}
    return from_steps(arrays, data.observation_space, data.action_space)


def as_demonstrations(given: Any) -> Demonstrations:
    return given if isinstance(given, Demonstrations) else Demonstrations.load(given)


def layout_of(shown: Demonstrations) -> Layout:
    """Where the spaces are not known, each array is taken as a Box, in the order of a Dict."""
    if shown._spaces:
        return shown._spaces[0].observation
    parts = {tuple(name.split("/")): array for name, array in sorted(shown._arrays.items())}
    return Layout([Leaf(p[1:], a.shape[1:]) for p, a in parts.items() if p[0] == "observations"])


def observation_rows(shown: Demonstrations, layout: Layout, name: str = "observations") -> Floats:
    rows = np.empty((len(shown), layout.size), np.float32)
    for leaf, columns in layout.columns:
        own = "/".join(map(str, (name, *leaf.path)))
        array = shown._arrays.get(own)
        if array is None or array.shape[1:] != leaf.shape:
            found = "none" if array is None else f"them of shape {array.shape[1:]}"
            raise ValueError(
                f"the environment has {own} of shape {leaf.shape}, but the demonstrations have "
                f"{found}"
            )
        replace(leaf, path=()).write(array, rows[:, columns])
    return rows


def action_rows(shown: Demonstrations, low: Floats, high: Floats) -> Floats:
    actions = shown._arrays["actions"].reshape(len(shown), -1).astype(np.float32)
    if actions.shape[1] != len(low):
        raise ValueError(
            f"an action has {len(low)} elements, but those of the demonstrations have "
            f"{actions.shape[1]}"
        )
    return np.clip(actions, low, high)


def discrete_action_rows(shown: Demonstrations, low: Floats, high: Floats) -> Floats:
    rows = action_rows(shown, low, high).round()
    given = shown._arrays["actions"].reshape(rows.shape)
    for step in np.flatnonzero((rows != given).any(axis=1)):
        raise ValueError(
            f"the demonstrations' action {given[step]} in row {step} is not in the action space"
        )
    return rows


def flags(shown: Demonstrations) -> tuple[npt.NDArray[np.bool_], npt.NDArray[np.bool_]]:
    """Whether each step terminates its episode, and whether it is its last."""
    terminated, truncated = (
        shown._arrays.get(name, np.zeros(len(shown))).astype(bool).ravel() for name in _NAMES[-2:]
    )
    ended = terminated | truncated
    ended[-1] = True
    return terminated, ended


def replay_arrays(
    shown: Demonstrations, spaces: Spaces, low: Floats, high: Floats
) -> tuple[npt.NDArray[Any], ...]:
    """As detail::Demonstrations holds them."""
    if "rewards" not in shown._arrays:
        raise ValueError(
            "demonstrations need rewards to be mixed into the batches; without, use alula.clone "
            "and pass its policy as initial_policy"
        )
    terminated, ended = flags(shown)
    has_next = any(name.startswith("next_") for name in shown._arrays)
    pairs = []
    for layout in (spaces.observation, spaces.privileged):
        rows = observation_rows(shown, layout)
        if has_next:
            following = observation_rows(shown, layout, "next_observations")
            ended[:-1] |= (following[:-1] != rows[1:]).any(axis=1)  # As in shuffled steps.
        else:
            following = np.where(ended[:, None], rows, np.roll(rows, -1, axis=0))
        pairs.append(np.stack([rows, following], axis=1))
    kept = has_next | terminated | ~ended
    ended[:-1] |= ~kept[1:]
    if not kept.any():
        raise ValueError("no step of the demonstrations has a successor; give next_observations")
    rewards = shown._arrays["rewards"].astype(np.float32).ravel()
    arrays = *pairs, action_rows(shown, low, high), rewards
    return tuple(each[kept] for each in (*arrays, terminated.view("u1"), ended.view("u1")))
