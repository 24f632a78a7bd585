"""Between what users pass and what the native code takes."""

import numbers
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float32]
AnyPath = str | os.PathLike[str]
Parameter = bool | int | float | str | list[int] | list[float]
Parameters = dict[str, Parameter]

_LARGEST_INTEGER = 2**63 - 1


def is_instance(given: object, module: str, name: str) -> bool:
    """Without importing a package that the user has not."""
    return isinstance(given, getattr(sys.modules.get(module), name, ()))


def path_bytes(path: AnyPath) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise ValueError(f"{path!r} is not a path")
    return encoded


def existing_path(path: AnyPath) -> bytes:
    """Raises FileNotFoundError, as Python's own functions do."""
    encoded = path_bytes(path)
    os.stat(path)
    return encoded


def whole_number(name: str, value: Any, low: int, high: int = _LARGEST_INTEGER) -> int:
    """`value` as an int; it may be written as 1e6."""
    if not _is_number(value) or not low <= value <= high or value != int(value):
        limit = f"of at least {low}" if high == _LARGEST_INTEGER else f"from {low} to {high}"
        raise ValueError(f"'{name}' must be a whole number {limit}, not {value!r}")
    return int(value)


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and abs(int(value)) <= _LARGEST_INTEGER


def to_value(value: Any) -> Parameter | None:
    """`value` as one that TOML could hold, or None if there is none."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
        return None  # A file's name may not be UTF-8.
    if isinstance(value, bool | str):
        return value
    if _is_integer(value):
        return int(value)
    if _is_number(value):
        return float(value)
    if isinstance(value, list | tuple) and all(map(_is_number, value)):
        return list(map(int, value)) if all(map(_is_integer, value)) else list(map(float, value))
    return None


def flatten_parameters(table: Mapping[Any, Any], prefix: str = "") -> Parameters:
    """Joins the keys of nested tables and lists with dots, as the table [env] does."""
    flat: Parameters = {}
    for name, given in table.items():
        key = f"{prefix}{name}"
        value = to_value(given)
        if value is not None:
            flat[key] = value
        elif isinstance(given, Mapping):
            flat |= flatten_parameters(given, f"{key}.")
        elif isinstance(given, list | tuple | np.ndarray):
            flat |= flatten_parameters(dict(enumerate(given)), f"{key}.")
        else:
            raise ValueError(
                f"'env.{key}' must be a number, a bool, text, or a list or dict of those, not "
                f"{given!r}; for anything else, pass a function that makes the environment"
            )
    return flat


def nest_parameters(flat: Parameters) -> dict[str, Any]:
    """Undoes `flatten_parameters`."""
    nested: dict[str, Any] = {}
    tables: dict[str, Parameters] = {}
    for key, value in flat.items():
        head, dot, rest = key.partition(".")
        if dot:
            tables.setdefault(head, {})[rest] = value
        else:
            nested[key] = value
    for key, flat_table in tables.items():
        table = nest_parameters(flat_table)
        indices = [str(index) for index in range(len(table))]
        nested[key] = [table[index] for index in indices] if set(table) == set(indices) else table
    return nested
