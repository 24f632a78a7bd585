"""The native module. It is private: python/bindings defines it, and the package wraps it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from alula._arguments import Floats, Parameter, Parameters
from alula._batch import Batch
from alula._buffers import Buffers
from alula._hooks import Hooks

_Tensors = dict[str, tuple[list[float], int]]

version: str

class Config:
    env: Parameters
    def keys(self) -> dict[str, Any]: ...
    def set(self, name: str, value: Parameter, /) -> None: ...
    def resolved_for_gymnasium(self, has_goals: bool, /) -> Config: ...

class CheckpointSummary:
    config: Config
    is_built_in_task: bool
    metadata: dict[str, str]
    changed_parameters: list[str]

def read_checkpoint_summary(path: bytes, /) -> CheckpointSummary: ...
def holds_run(folder: bytes, /) -> bool: ...
def check_changes(config: Config, changes: Config, /) -> Config: ...
def overlay(base: Parameters, changes: Parameters, /) -> Parameters: ...
def did_you_mean(word: str, known: Sequence[str], /) -> str: ...

class EnvSpec:
    observation_size: int
    privileged_size: int
    agents: int
    action_low: list[float]
    action_high: list[float]
    discrete_actions: bool
    observation_names: list[str]
    privileged_names: list[str]
    metrics: list[str]
    metadata: dict[str, str]

class Task:
    spec: EnvSpec
    buffers: Buffers
    def __init__(
        self, name: str, count: int, parameters: Parameters, buffers: Callable[..., Buffers], /
    ) -> None: ...
    def reset(self, seed: int, /) -> None: ...
    def step(self) -> None: ...
    def state(self) -> bytes: ...
    def restore(self, state: bytes, /) -> None: ...
    def set_parameter(self, key: str, value: Parameter, /) -> None: ...

def task_names() -> list[str]: ...

class PolicyFacts:
    activation: str
    squash: Literal["tanh", "clip", "argmax"]
    observation_count: float
    observation_clip: float | None
    previous_action: bool
    memory_size: int
    sees_privileged: bool
    task: str
    is_built_in_task: bool
    env: Parameters
    algorithm: str
    seed: int
    steps: int
    metadata: dict[str, str]

class Policy:
    data: PolicyFacts
    observation_size: int
    action_size: int
    @staticmethod
    def from_arrays(arrays: _Tensors, facts: PolicyFacts, /) -> Policy: ...
    def arrays(self) -> _Tensors: ...
    @staticmethod
    def load(path: bytes, /) -> Policy: ...
    @staticmethod
    def from_bytes(file: bytes, /) -> Policy: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: bytes, /) -> None: ...
    def export_c(self, folder: bytes, name: str, /) -> list[bytes]: ...
    def export_as(self, path: bytes, format: str, /) -> list[bytes]: ...

class Actor:
    def __init__(self, policy: Policy, /) -> None: ...
    def act(
        self, observation: Floats, action: Floats, memory: Floats | None, seed: int | None, /
    ) -> None: ...

class Evaluation:
    returns: list[float]
    lengths: list[int]
    mean_return: float
    std_return: float
    mean_length: float
    terminated_share: float
    metrics: dict[str, float]

def crash_warning(policy: Policy, /) -> str: ...
def evaluate(
    policy: Policy,
    task: str | Batch,
    parameters: Parameters,
    episodes: int,
    seed: int,
    on_beat: Callable[[], None],
    /,
) -> Evaluation: ...

_Parts: TypeAlias = tuple[Batch | None, Batch | None, Callable[..., Floats] | None]

class Training:
    @staticmethod
    def start(
        config: Config,
        parts: _Parts,
        demonstrations: tuple[Any, ...],
        /,
    ) -> Training: ...
    @staticmethod
    def load(path: bytes, is_folder: bool, changes: Config, parts: _Parts, /) -> Training: ...
    def keep_in(self, folder: bytes, overwrites: bool, /) -> None: ...
    def learn(
        self,
        steps: int | None,
        on_metrics: Callable[[int, dict[str, float]], bool],
        on_beat: Callable[[int], None],
        /,
    ) -> None: ...
    def save(self, path: bytes, /) -> None: ...
    def steps(self) -> int: ...
    def config(self) -> Config: ...
    def spec(self) -> EnvSpec: ...
    def policy(self) -> Policy: ...
    def result_warning(self) -> str: ...
    def setup_warning(self) -> str: ...
    def critic_takes_action(self) -> bool: ...
    def goal_after(self, steps: int, /) -> int: ...
    def set_total_steps(self, steps: int, /) -> None: ...
    def change(self, changes: Config, batch: Batch | None, /) -> None: ...
    def value(self, observation: Floats, action: Floats, /) -> float: ...
    def set_env_parameter(self, key: str, value: Parameter, /) -> None: ...
    def restart_episodes(self) -> None: ...

def identify(logs: Sequence[bytes], airframe: bytes, out: bytes, /) -> tuple[str, bytes]: ...
def run_program(arguments: Sequence[bytes], hooks: Hooks, /) -> int: ...
def write_report(folders: Sequence[bytes], path: bytes, hooks: Hooks, /) -> list[str]: ...
def run_sweep(
    source: bytes,
    flags: Config,
    grid: Sequence[tuple[str, list[Parameter]]],
    seeds: int,
    episodes: int,
    jobs: int,
    folder: bytes,
    hooks: Hooks,
    on_progress: Callable[[int, int], None],
    on_beat: Callable[[], None],
    /,
) -> tuple[bytes, list[Any], list[str]]: ...
