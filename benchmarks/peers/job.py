"""What passes between the benchmark and a peer's process."""

from dataclasses import dataclass
from typing import Any

ENV_ID = "Pendulum-v1"
MAX_TORQUE = 2.0
EPISODES = 100
# With OpenBLAS and with MKL: which is faster depends on the CPU and the workload.
RLTOOLS = ("rltools", "rltools-mkl")

Config = dict[str, Any]


@dataclass(frozen=True)
class Job:
    workload: str
    config: Config  # as `alula config --json` prints it
    steps: int  # with 0, a peer only compiles what it can keep
    seed: int
    threads: int


@dataclass(frozen=True)
class Outcome:
    seconds: float = 0
    compile_seconds: float = 0
    mean_return: float = 0
    version: str = ""
    failure: str = ""  # why there are no figures


class Unsupported(Exception):
    """The peer has no way to run the workload."""
