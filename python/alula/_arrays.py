"""A policy's weights as named arrays, with the names and layout of its file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alula import _core
from alula._arguments import Floats

_VECTORS = ("observation_mean", "observation_scale", "log_std", "action_low", "action_high")


def to_arrays(data: _core.PolicyData) -> dict[str, Floats]:
    arrays: dict[str, Floats] = {}

    def add(name: str, values: list[float], *columns: int) -> None:
        if values:
            arrays[name] = np.array(values, np.float32).reshape(-1, *columns)

    dense = {"output": data.output, "log_std_output": data.log_std_output}
    for stack in ("encoder", "hidden"):
        dense |= {f"{stack}.{index}": layer for index, layer in enumerate(getattr(data, stack))}
    for name, layer in dense.items():
        add(f"{name}.weight", layer.weight, layer.inputs)
        add(f"{name}.bias", layer.bias)
    for index, gru in enumerate(data.gru):
        add(f"gru.{index}.weight_ih", gru.weight_ih, gru.inputs)
        add(f"gru.{index}.weight_hh", gru.weight_hh, gru.width)
        for name in ("bias_ih", "bias_hh", "initial_state"):
            add(f"gru.{index}.{name}", getattr(gru, name))
    for name in _VECTORS:
        add(name, getattr(data, name))
    return dict(sorted(arrays.items()))


class _Reader:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.left = dict(arrays)

    def take(self, name: str, dimensions: int) -> Floats:
        if name not in self.left:
            raise ValueError(f"the array {name!r} is missing")
        given = self.left.pop(name)
        if hasattr(given, "detach"):
            given = given.detach().cpu().float().numpy()
        array = np.asarray(given, np.float32)
        if array.ndim != dimensions or array.size == 0:
            kind = "a vector" if dimensions == 1 else "a matrix, outputs × inputs"
            raise ValueError(f"the array {name!r} must be {kind}, not of shape {array.shape}")
        return array

    def vector(self, name: str) -> list[float]:
        values: list[float] = self.take(name, 1).tolist()
        return values

    def dense(self, name: str) -> _core.DenseData:
        layer = _core.DenseData()
        weight = self.take(f"{name}.weight", 2)
        layer.outputs, layer.inputs = weight.shape
        layer.weight, layer.bias = weight.ravel().tolist(), self.vector(f"{name}.bias")
        return layer

    def gru(self, name: str) -> _core.GruData:
        layer = _core.GruData()
        inner, outer = self.take(f"{name}.weight_hh", 2), self.take(f"{name}.weight_ih", 2)
        layer.width, layer.inputs = inner.shape[1], outer.shape[1]
        layer.weight_hh, layer.weight_ih = inner.ravel().tolist(), outer.ravel().tolist()
        layer.bias_ih = self.vector(f"{name}.bias_ih")
        layer.bias_hh = self.vector(f"{name}.bias_hh")
        self.left.setdefault(f"{name}.initial_state", np.zeros(layer.width))
        layer.initial_state = self.vector(f"{name}.initial_state")
        return layer

    def layer_names(self, stack: str, weight: str) -> list[str]:
        names: list[str] = []
        while f"{stack}.{len(names)}.{weight}" in self.left:
            names.append(f"{stack}.{len(names)}")
        return names


def from_arrays(arrays: Mapping[str, Any]) -> _core.PolicyData:
    """The shapes are checked against each other when a policy is made of the result."""
    reader, data = _Reader(arrays), _core.PolicyData()
    data.encoder = list(map(reader.dense, reader.layer_names("encoder", "weight")))
    data.gru = list(map(reader.gru, reader.layer_names("gru", "weight_ih")))
    data.hidden = list(map(reader.dense, reader.layer_names("hidden", "weight")))
    data.output = reader.dense("output")
    if "log_std_output.weight" in arrays:
        data.log_std_output = reader.dense("log_std_output")
    for name in _VECTORS:
        if name in arrays or name.startswith("action_"):
            setattr(data, name, reader.vector(name))
    if reader.left:
        raise ValueError(
            f"a policy has no array {next(iter(reader.left))!r}; layers are named encoder.N, "
            "gru.N, hidden.N and output, with N counting from 0 without gaps"
        )
    return data
