"""The HTML page of `alula report`, which shows itself in a notebook."""

import html
import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

from alula import _core
from alula._agent import Agent
from alula._arguments import AnyPath, existing_path, path_bytes
from alula._hooks import Hooks
from alula._sweep import Sweep

Subject = AnyPath | Agent | Sweep


class Report:
    """One page that needs no other file. As a cell's last value, a notebook shows it."""

    def __init__(self, page: str) -> None:
        self._page = page

    @property
    def html(self) -> str:
        """The whole page."""
        return self._page

    def __repr__(self) -> str:
        return f"<alula.Report of {len(self._page) / 1000:.0f} kB>"

    def _repr_html_(self) -> str:
        page = html.escape(self._page)
        return (
            f'<iframe title="Alula report" sandbox="allow-scripts" srcdoc="{page}"'
            ' style="width: 100%; height: 800px; border: 0"></iframe>'
        )


def report(runs: Subject | Iterable[Subject], out: AnyPath | None = None) -> Report:
    """Makes a page with the curves, results and a replay or video of every run that it is given.

    Args:
        runs: Folders of runs or sweeps, or that hold them; agents with a run folder; or sweeps.
        out: A file that ends in .html, to write it to as well.
    """
    subjects = [runs] if isinstance(runs, str | os.PathLike | Agent | Sweep) else runs
    folders = [existing_path(_folder_of(each)) for each in subjects]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.html") if out is None else Path(out)
        for warning in _core.write_report(folders, path_bytes(path), Hooks(trusts_ids=False)):
            warnings.warn(warning, stacklevel=2)
        return Report(path.read_text("utf-8"))


def _folder_of(subject: Subject) -> AnyPath:
    if isinstance(subject, Sweep):
        return subject.folder
    if not isinstance(subject, Agent):
        return subject
    if subject.run_folder is None:
        raise ValueError("a report reads a run's folder; make the agent with run_folder=")
    return subject.run_folder
