"""A policy's weights as named arrays, with the names and layout of its file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alula import _core
from alula._arguments import Floats


def to_arrays(data: _core.PolicyData) -> dict[str, Floats]:
    return {
        name: np.array(values, np.float32).reshape((-1, columns) if columns else -1)
        for name, values, columns in sorted(data.arrays())
    }


def from_arrays(arrays: Mapping[str, Any]) -> _core.PolicyData:
    """The names and shapes are checked when a policy is made of the result."""
    data = _core.PolicyData()
    for name, given in arrays.items():
        if hasattr(given, "detach"):
            given = given.detach().cpu().float().numpy()
        array = np.array(given, np.float32, order="C")
        if array.ndim not in (1, 2):
            raise ValueError(f"the array {name!r} cannot be of shape {array.shape}")
        data.put(str(name), array, array.shape[1] if array.ndim == 2 else 0)
        initial_state = str(name).removesuffix("weight_hh") + "initial_state"
        if str(name).endswith(".weight_hh") and initial_state not in arrays:
            data.put(initial_state, np.zeros(array.shape[-1], np.float32), 0)
    return data
