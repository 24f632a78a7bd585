"""The workloads on SBX, which is Stable-Baselines3 on JAX."""

import time
from typing import Any

import jax
import sbx

from peers import baselines
from peers.job import Job, Outcome


def covered_seconds(spans: list[tuple[float, float]]) -> float:
    """The length of their union: a function is traced within the tracing of its caller."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def run(job: Job) -> Outcome:
    # Handing calls this small to another thread costs more than it saves.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    activation = getattr(jax.nn, job.config["activation"])
    model = baselines.make_model(sbx, job.config, job.seed, activation_fn=activation)
    compiling: list[tuple[float, float]] = []

    def note_span(event: str, start: float, end: float, **_details: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            compiling.append((start, end))

    jax.monitoring.register_event_time_span_listener(note_span)
    start = time.perf_counter()
    model.learn(job.steps)
    seconds = time.perf_counter() - start
    compile_seconds = covered_seconds(compiling)
    return Outcome(
        seconds=seconds - compile_seconds,
        compile_seconds=compile_seconds,
        mean_return=baselines.mean_return(model, model.get_vec_normalize_env()),
        version=f"{sbx.__version__}, on JAX {jax.__version__}",
    )
