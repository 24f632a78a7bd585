"""The workloads on Stable-Baselines3."""

import time
from typing import Any

import stable_baselines3
import torch

from peers import baselines
from peers.job import Config, Job, Outcome

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


def make_model(config: Config, seed: int, threads: int) -> Any:
    """With the switches that make PyTorch faster on small networks."""
    torch.set_num_threads(threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    return baselines.make_model(
        stable_baselines3,
        config,
        seed,
        activation_fn=ACTIVATIONS[config["activation"]],
        optimizer_kwargs={"fused": True},
    )


def run(job: Job) -> Outcome:
    torch.set_flush_denormal(True)
    model = make_model(job.config, job.seed, job.threads)
    start = time.perf_counter()
    model.learn(job.steps)
    seconds = time.perf_counter() - start
    return Outcome(
        seconds=seconds,
        mean_return=baselines.mean_return(model, model.get_vec_normalize_env()),
        version=f"{stable_baselines3.__version__}, on PyTorch {torch.__version__}",
    )
