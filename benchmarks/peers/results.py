"""The raw results, which several invocations of the benchmark can add to."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from peers.job import Outcome

NAMES = {
    "alula": "Alula",
    "rltools": "RLtools",
    "rltools-mkl": "RLtools MKL",
    "sb3": "Stable-Baselines3",
    "sbx": "SBX",
}


@dataclass(frozen=True)
class Case:
    workload: str
    library: str
    threads: int
    changes: str = ""  # to our settings

    @property
    def name(self) -> str:
        return f"{NAMES[self.library]} {self.changes}".strip()


@dataclass(frozen=True)
class Run:
    case: Case
    seed: int
    gflop: float
    peak_gflops: float  # of one core, measured shortly before
    outcome: Outcome


@dataclass(frozen=True)
class Summary:
    """The medians of a case's runs."""

    times: list[float]
    seconds: float
    compile_seconds: float
    mean_return: float
    gflops: float


def summaries(runs: list[Run]) -> dict[Case, Summary]:
    groups: dict[Case, list[Run]] = defaultdict(list)
    for run in runs:
        if not run.outcome.failure:
            groups[run.case].append(run)
    return {
        case: Summary(
            times=[run.outcome.seconds for run in group],
            seconds=median(run.outcome.seconds for run in group),
            compile_seconds=median(run.outcome.compile_seconds for run in group),
            mean_return=median(run.outcome.mean_return for run in group),
            gflops=1 / median(run.outcome.seconds / run.gflop for run in group),
        )
        for case, group in groups.items()
    }


def read(path: Path) -> list[Run]:
    return [
        Run(**run | {"case": Case(**run["case"]), "outcome": Outcome(**run["outcome"])})
        for run in (json.loads(path.read_text()) if path.exists() else [])
    ]


def write(path: Path, runs: list[Run]) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(list(map(asdict, runs)), indent=1) + "\n")
    partial.replace(path)
