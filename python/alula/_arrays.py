"""A policy's weights as named arrays, with the names and layout of its file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alula._arguments import Floats

Tensors = dict[str, tuple[list[float], int]]  # Values, and columns or 0.


def to_arrays(tensors: Tensors) -> dict[str, Floats]:
    return {
        name: np.array(values, np.float32).reshape((-1, columns) if columns else -1)
        for name, (values, columns) in tensors.items()
    }


def from_arrays(arrays: Mapping[str, Any]) -> Tensors:
    """The names and shapes are checked when a policy is made of the result."""
    tensors: Tensors = {}
    for name, given in arrays.items():
        if hasattr(given, "detach"):
            given = given.detach().cpu().float().numpy()
        array = np.array(given, np.float32, order="C")
        if array.ndim not in (1, 2):
            raise ValueError(f"the array {name!r} cannot be of shape {array.shape}")
        tensors[str(name)] = array.ravel().tolist(), array.shape[1] if array.ndim == 2 else 0
        initial_state = str(name).removesuffix("weight_hh") + "initial_state"
        if str(name).endswith(".weight_hh") and initial_state not in arrays:
            tensors[initial_state] = [0.0] * array.shape[-1], 0
    return tensors
