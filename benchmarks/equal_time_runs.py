"""One run of equal_time.py: its record, and the process that trains it.

The only argument is the record's file, which the process completes.
"""

import json
import math
import sys
import time
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

EPISODES = 20
PROBE_SHARE = 0.04  # of the time allowed
PROBE_SEED = 0


@dataclass
class Run:
    task: str
    contender: str
    algorithm: str  # Alula's, or "sbx." and a class of that package
    settings: dict[str, Any]
    seed: int
    yardsticks: float  # the time allowed
    conditions: str  # what else must be the same for a stored run to count
    yardstick_seconds: float = 0
    steps: int = 0  # planned; 0 has a short run decide
    steps_taken: int = 0
    seconds: float = 0
    curve: list[tuple[float, float]] = field(default_factory=list)  # seconds, return in training
    mean_return: float | None = None  # of the final policy

    @property
    def limit(self) -> float:
        return self.yardsticks * self.yardstick_seconds

    @property
    def case(self) -> str:
        """What the seeds of one row share."""
        parts = [self.task, self.contender, self.settings, float(self.yardsticks), self.conditions]
        return json.dumps(parts, sort_keys=True)

    def path(self, folder: Path) -> Path:
        task = "".join(each if each.isalnum() else "-" for each in self.task)
        return folder / f"{task}-{sha256(self.case.encode()).hexdigest()[:8]}-{self.seed}.json"

    def write(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self)) + "\n")
        partial.replace(path)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


def steps_that_fit(run: Run, agent_class: Any) -> int:
    """From the pace of a short run that is past its first steps from the start."""
    keys = run.settings | {"seed": PROBE_SEED, "steps": 10**7, "log_interval": 256}
    with agent_class(run.task, **keys) as whole:
        config = whole.config
    eager_steps, eager_cost = config.get("eager_steps", 0), 1
    if run.algorithm != "ppo":
        eager_cost = max(1, config["n_envs"] * config["train_freq"] / config["gradient_steps"])
        keys |= {"learning_starts": 256, "eager_steps": 0}
    with agent_class(run.task, **keys) as agent:
        agent.learn(512, progress=False)
        start, first = time.perf_counter(), agent.steps
        end = start + PROBE_SHARE * run.limit
        agent.learn(callback=lambda *_: time.perf_counter() < end, progress=False)
        usual = (agent.steps - first) / (time.perf_counter() - start) * run.limit
    return int(max(usual / eager_cost, usual - eager_steps * (eager_cost - 1)))


def train_alula(run: Run) -> None:
    import alula

    agent_class = getattr(alula, run.algorithm.upper())
    run.steps = run.steps or steps_that_fit(run, agent_class)
    start = time.perf_counter()

    def is_there_time(_agent: alula.Agent, metrics: dict[str, float]) -> bool:
        before, run.seconds = run.seconds, time.perf_counter() - start
        if "episode_return" in metrics:
            run.curve.append((run.seconds, metrics["episode_return"]))
        return run.seconds + 1.5 * (run.seconds - before) < run.limit

    with agent_class(run.task, steps=run.steps, seed=run.seed, **run.settings) as agent:
        agent.learn(callback=is_there_time, progress=False)
        run.seconds, run.steps_taken = time.perf_counter() - start, agent.steps
        run.mean_return = alula.evaluate(agent.policy, episodes=EPISODES).mean_return


def train_sbx(run: Run) -> None:
    """Its compiling is not on the clock."""
    import gymnasium
    import jax
    import sbx
    from peers.with_sbx import covered_seconds
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    compiling: list[tuple[float, float]] = []

    def note_span(event: str, start: float, end: float, **_details: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            compiling.append((start, end))

    jax.config.update("jax_cpu_enable_async_dispatch", False)  # It is faster so.
    jax.monitoring.register_event_time_span_listener(note_span)
    start, next_look = time.perf_counter(), 0.0

    def is_there_time(*_scopes: Any) -> bool:
        nonlocal next_look
        if (elapsed := time.perf_counter() - start) >= next_look:
            next_look = elapsed + run.limit / 200
            run.seconds = elapsed - covered_seconds(compiling)
            if recent := list(model.ep_info_buffer)[-10:]:
                run.curve.append((run.seconds, sum(each["r"] for each in recent) / len(recent)))
        return run.seconds < run.limit

    keys = dict(run.settings)
    envs = make_vec_env(run.task, keys.pop("n_envs", 1), seed=run.seed)
    model_class = getattr(sbx, run.algorithm.removeprefix("sbx."))
    model = model_class(keys.pop("policy", "MlpPolicy"), envs, seed=run.seed, **keys)
    model.learn(math.inf, callback=is_there_time)
    run.steps = run.steps_taken = model.num_timesteps
    run.mean_return = float(evaluate_policy(model, Monitor(gymnasium.make(run.task)), EPISODES)[0])


def main() -> None:
    path = Path(sys.argv[1])
    run = Run.read(path)
    (train_sbx if run.algorithm.startswith("sbx.") else train_alula)(run)
    run.write(path)


if __name__ == "__main__":
    main()
