"""Measures an airframe from flight logs."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import warn

from alula import _core
from alula._arguments import AnyPath, existing_path, path_bytes
from alula._shutdown import native_work


@dataclass(frozen=True)
class IdentifiedFigure:
    """One number, or list of numbers, that flight logs can tell."""

    unit: str
    source: str
    """One of "log", "airframe" if it is as given, "assumed", or "none" if it is unknown."""
    values: list[float]
    uncertainties: list[float]
    """One standard deviation of each value, unless it is as given."""
    reason: str
    """If it is not from the logs: why, and what to fly or change."""


@dataclass(frozen=True)
class Identification:
    """What `identify` measured and wrote."""

    file: Path
    page: Path
    airborne_seconds: float
    figures: dict[str, IdentifiedFigure]
    """By name, such as "lag_up" or "inertia_x"."""
    parameters: dict[str, Any]
    """Those of the task "multirotor", if the delay or noise exceeds what it trains for."""
    warnings: list[str]


def identify(logs: AnyPath | Iterable[AnyPath], airframe: AnyPath, out: AnyPath) -> Identification:
    """Fits an airframe to flight logs, and warns of what they do not determine.

    Args:
        logs: One or more PX4 ULog, Crazyflie micro-SD or CSV files of one vehicle.
        airframe: A preset's name, or a TOML file with at least `mass`, and `rotors` unless a ULog
            tells them. Its other figures serve where the logs cannot determine them.
        out: The airframe to write, which ends in .toml. A page on the fit goes beside it.

    Raises:
        ValueError: If the logs do not suffice. The message says what to fly or change.
    """
    paths = [logs] if isinstance(logs, str | bytes | os.PathLike) else logs
    is_file = path_bytes(airframe).lower().endswith(b".toml")
    given = existing_path(airframe) if is_file else path_bytes(airframe)
    with native_work():
        text, page = _core.identify([existing_path(log) for log in paths], given, path_bytes(out))
    result = json.loads(text)
    for warning in result["warnings"]:
        warn(warning, stacklevel=2)
    return Identification(
        file=Path(os.fsdecode(out)),
        page=Path(os.fsdecode(page)),
        airborne_seconds=float(result["airborne_seconds"]),
        figures={each.pop("name"): IdentifiedFigure(**each) for each in result["figures"]},
        parameters=result["parameters"],
        warnings=result["warnings"],
    )
