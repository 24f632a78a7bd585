"""Shows the progress of `learn` on stderr."""

import sys
import threading
from collections.abc import Mapping

from tqdm import tqdm

_SHOWN = {"episode_return": "return", "eval/mean_return": "eval"}


class Progress(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # Its thread would make forking unsafe.

    def __init__(self, first_step: int, goal: int) -> None:
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        pause = 0.1 if is_watched else 10
        super().__init__(
            initial=first_step, total=goal, unit=" steps", unit_scale=True, mininterval=pause
        )

    def show(self, step: int, metrics: Mapping[str, float]) -> None:
        figures = [f"{label} {metrics[key]:.5g}" for key, label in _SHOWN.items() if key in metrics]
        self.set_postfix_str(", ".join(figures), refresh=False)
        self.update(step - self.n)


Progress.set_lock(threading.RLock())  # tqdm's own would settle multiprocessing's start method.
