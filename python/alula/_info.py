"""Turns chosen numbers from each step's `info` into one figure per episode."""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from alula._arguments import Floats
from alula._errors import FileError

InfoKeys = Sequence[str] | Mapping[str, str]

_METADATA_KEY = "info_keys"
_REDUCTIONS = ("mean", "sum", "last")


def _split(entry: str) -> tuple[str, str]:
    name, _, reduction = entry.strip().rpartition(":")
    return (name, reduction) if name and reduction in _REDUCTIONS else (entry.strip(), "mean")


def info_keys_text(keys: Mapping[str, str]) -> str:
    """As the configuration's key has them."""
    return ",".join(name if how == "mean" else f"{name}:{how}" for name, how in keys.items())


def checked_info_keys(given: InfoKeys) -> dict[str, str]:
    """Each key with how an episode's values are combined."""
    listed = (
        dict(map(_split, given.split(",") if given else ())) if isinstance(given, str) else given
    )
    keys = dict(listed) if isinstance(listed, Mapping) else dict.fromkeys(listed, "mean")
    for key, reduction in keys.items():
        if not isinstance(key, str) or reduction not in _REDUCTIONS:
            raise ValueError(
                "'info_keys' must be a list of names, or a dict from names to "
                f"'mean', 'sum' or 'last', not {given!r}"
            )
    return keys


def info_keys_to_metadata(keys: Mapping[str, str]) -> dict[str, str]:
    return {_METADATA_KEY: json.dumps(keys)} if keys else {}


def info_keys_from_metadata(metadata: Mapping[str, str]) -> dict[str, str]:
    if _METADATA_KEY not in metadata:  # Then a run may be starting, from its configuration.
        return checked_info_keys(metadata.get("info_keys_setting", ""))
    try:
        return checked_info_keys(json.loads(metadata[_METADATA_KEY]))
    except (TypeError, ValueError, RecursionError) as error:
        raise FileError(f"the file's list of info_keys is damaged: {error}") from error


class InfoTotals:
    """A step whose info lacks a key does not count towards that key's figure."""

    def __init__(self, keys: Mapping[str, str], count: int) -> None:
        self.keys = list(keys)
        self._is_last = [reduction == "last" for reduction in keys.values()]
        self._is_mean = np.array([reduction == "mean" for reduction in keys.values()], bool)
        self._totals = np.zeros((count, len(keys)))
        self._counts = np.zeros((count, len(keys)))
        self._has_finished = False

    def clear(self) -> None:
        self._totals[:] = self._counts[:] = 0

    def add(self, rows: Any, column: int, values: Any) -> None:
        """Counts `values` for the environments that `rows` indexes."""
        before = self._totals[rows, column]
        try:
            numbers = np.asarray(values, np.float64).reshape(before.shape)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"info[{self.keys[column]!r}] must be one number to be logged, not {values!r}"
            ) from error
        self._totals[rows, column] = numbers if self._is_last[column] else before + numbers
        self._counts[rows, column] += 1

    def add_info(self, row: int, info: Mapping[str, Any]) -> None:
        for column, key in enumerate(self.keys):
            if key in info:
                self.add(row, column, info[key])

    def finish(self, rows: Any, metrics: Floats) -> None:
        """Writes the figures of the episodes that ended; NaN for a key that never came."""
        if not self._has_finished:
            self._has_finished = True
            self._warn_of_absent_keys()
        counts = self._counts[rows]
        figures = self._totals[rows] / np.where(self._is_mean, np.maximum(counts, 1), 1)
        metrics[rows] = np.where(counts > 0, figures, np.nan)
        self._totals[rows] = self._counts[rows] = 0

    def _warn_of_absent_keys(self) -> None:
        for key, count in zip(self.keys, self._counts.sum(axis=0), strict=True):
            if count == 0:
                warnings.warn(
                    f"'info_keys' names {key!r}, which no step's info had in the first episode; "
                    "check its spelling",
                    stacklevel=1,
                )
