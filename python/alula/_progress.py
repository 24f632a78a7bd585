"""A progress bar for terminals and notebooks, and plain lines for logs."""

import os
import shutil
import sys
import time
from collections.abc import Mapping

_CELLS = 20
_LINES_PER_RUN = 10
_SECONDS_PER_LINE = 10
_SHOWN = {"episode_return": "return", "eval/mean_return": "eval"}


def _short_count(count: float) -> str:
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.3g}k" if count >= 999.5 else f"{count:.0f}"


def _short_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    def __init__(self, first_step: int, goal: int) -> None:
        self._stream = sys.stderr
        is_notebook = type(self._stream).__module__.startswith("ipykernel")
        is_terminal = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._redraws = is_notebook or is_terminal
        self._columns = shutil.get_terminal_size().columns - 1 if is_terminal else 100
        self._first_step = self._shown_step = first_step
        self._goal = goal
        self._start = self._shown_at = time.monotonic()
        self._figures: dict[str, float] = {}

    def record(self, metrics: Mapping[str, float]) -> None:
        self._figures |= {label: metrics[name] for name, label in _SHOWN.items() if name in metrics}

    def update(self, step: int) -> None:
        is_line_due = (
            time.monotonic() - self._shown_at >= _SECONDS_PER_LINE
            or step - self._shown_step >= (self._goal - self._first_step) / _LINES_PER_RUN
        )
        if self._first_step < step < self._goal and (self._redraws or is_line_due):
            left = (self._goal - step) / self._rate(step)
            self._show(step, f"{_short_duration(left)} left", end="")

    def finish(self, step: int) -> None:
        self._show(step, f"in {_short_duration(time.monotonic() - self._start)}", end="\n")

    def _rate(self, step: int) -> float:
        return (step - self._first_step) / max(time.monotonic() - self._start, 1e-9)

    def _show(self, step: int, timing: str, end: str) -> None:
        parts = [f"{_short_count(step)}/{_short_count(self._goal)} steps"]
        parts += [f"{label} {value:.5g}" for label, value in self._figures.items()]
        text = "  ".join([*parts, f"{_short_count(self._rate(step))}/s", timing])
        if self._redraws:
            # A line that wraps could not be redrawn, so the bar gives way to the text.
            cells = min(_CELLS, self._columns - len(text) - 3)
            share = min(1, (step - self._first_step) / max(self._goal - self._first_step, 1))
            bar = f"[{'#' * int(share * cells):-<{cells}}] " if cells > 0 else ""
            self._stream.write(f"\r{bar + text:{self._columns}.{self._columns}}{end}")
        else:
            self._stream.write(text + "\n")
        self._stream.flush()
        self._shown_step, self._shown_at = step, time.monotonic()
