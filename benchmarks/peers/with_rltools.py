"""The workloads on RLtools' Python package, with a C++ environment and BLAS."""

import ctypes
import hashlib
import shutil
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import rltools
from rltools.src.training import compile_training

from peers.job import ENV_ID, EPISODES, MAX_TORQUE, Config, Job, Outcome, Unsupported

NATIVE = Path(__file__).parent / "native"
TD3_LEARNING_STARTS = 100  # The package's TD3 has no argument for it.


def cached_headers() -> Path:
    """The package recompiles only when its command changes, so the folder's name is a digest."""
    contents = b"".join(path.read_bytes() for path in sorted(NATIVE.rglob("*.h")))
    folder = Path(rltools.CACHE_PATH) / f"headers-{hashlib.sha256(contents).hexdigest()[:12]}"
    shutil.copytree(NATIVE, folder, dirs_exist_ok=True)
    return folder


def network_settings(config: Config, network: str) -> dict[str, Any]:
    widths = [w for part in ("encoder", "gru", "hidden") for w in config[f"{network}_{part}"]]
    if len(set(widths)) != 1:
        raise Unsupported("its layers all have one width")
    return {
        f"{network.upper()}_HIDDEN_DIM": widths[0],
        f"{network.upper()}_NUM_LAYERS": len(widths) + 1,
        f"{network.upper()}_ACTIVATION_FUNCTION": config["activation"].upper(),
    }


def off_policy_settings(config: Config) -> dict[str, Any]:
    if config["gradient_steps"] != 1:
        raise Unsupported("it makes at most one update per step")
    interval, starts = config["train_freq"], config["learning_starts"]
    settings = {
        "STEP_LIMIT": config["steps"],
        "REPLAY_BUFFER_CAP": config["buffer_size"],
        "ACTOR_BATCH_SIZE": config["batch_size"],
        "CRITIC_BATCH_SIZE": config["batch_size"],
        "CRITIC_TRAINING_INTERVAL": interval,
        "ACTOR_TRAINING_INTERVAL": interval * config["policy_delay"],
        "CRITIC_TARGET_UPDATE_INTERVAL": interval * config["target_update_interval"],
        "ACTOR_POLYAK": 1 - config["tau"],
        "CRITIC_POLYAK": 1 - config["tau"],
        "SHARED_BATCH": config["shared_batch"],
    }
    if config["algorithm"] == "sac":
        return settings | {
            "ALPHA": config["alpha"],
            # It insists on a batch of random actions, but can start its updates sooner.
            "N_WARMUP_STEPS": max(starts, config["batch_size"]),
            "N_WARMUP_STEPS_ACTOR": starts,
            "N_WARMUP_STEPS_CRITIC": starts,
        }
    if starts != TD3_LEARNING_STARTS:
        raise Unsupported(f"its TD3 always starts to learn at step {TD3_LEARNING_STARTS}")
    return settings | {
        "N_WARMUP_STEPS": starts,
        "ACTOR_TARGET_UPDATE_INTERVAL": settings["CRITIC_TARGET_UPDATE_INTERVAL"],
        "EXPLORATION_NOISE": config["exploration_noise"],
        "TARGET_NEXT_ACTION_NOISE_STD": config["target_policy_noise"],
        "TARGET_NEXT_ACTION_NOISE_CLIP": config["target_noise_clip"],
    }


def ppo_settings(config: Config) -> dict[str, Any]:
    return {
        "TOTAL_STEP_LIMIT": config["steps"],
        "ON_POLICY_RUNNER_STEPS_PER_ENV": config["n_steps"],
        "N_EPOCHS": config["n_epochs"],
        "BATCH_SIZE": config["batch_size"],
        "LAMBDA": config["gae_lambda"],
        "EPSILON_CLIP": config["clip_range"],
        "ACTION_ENTROPY_COEFFICIENT": config["ent_coef"],
        "INITIAL_ACTION_STD": config["initial_std"],
        "NORMALIZE_OBSERVATIONS": config["normalize_observations"],
    }


def compiled_module(workload: str, config: Config) -> Any:
    algorithm, name = config["algorithm"], workload.replace("-", "_")
    settings = {
        "GAMMA": config["gamma"],
        "N_ENVIRONMENTS": config["n_envs"],
        "OPTIMIZER_ALPHA": config["learning_rate"],
        **network_settings(config, "actor"),
        **network_settings(config, "critic"),
        **(ppo_settings(config) if algorithm == "ppo" else off_policy_settings(config)),
    }
    headers = cached_headers()
    environment = {"path": str(headers), "observation_dim": 3, "action_dim": 1}
    options = {"enable_evaluation": False, "force_blas": True}
    if not config["actor_gru"]:
        make = getattr(rltools, algorithm.upper())
        return make(environment, interface_name=name, **options, **settings)

    if algorithm != "sac":
        raise Unsupported("the benchmark sets up its GRU for SAC only")
    settings["SEQUENCE_LENGTH"] = config["sequence_length"]
    flags = [f"-I{headers}/gru", f"-include {headers}/gru/layers.h"]
    flags += [f"-DWORKLOAD_{key}={value}" for key, value in settings.items()]
    return compile_training(f"rltools_{name}", environment, flags, **options)


def linked_blas(module: Any) -> str:
    """Asks the library that the module really loaded."""
    if sys.platform == "darwin":
        return "Accelerate"
    library = ctypes.CDLL(module.__file__)
    if hasattr(library, "MKL_Get_Version"):
        return f"MKL {version('mkl')}"
    library.openblas_get_config.restype = library.openblas_get_corename.restype = ctypes.c_char_p
    name, release, *_ = library.openblas_get_config().decode().split()
    return f"{name} {release} with its {library.openblas_get_corename().decode()} kernels"


def mean_return(state: Any, config: Config) -> float:
    """On Gymnasium's own pendulum, which also checks the C++ one."""
    env = gymnasium.make(ENV_ID)
    # A GRU's memory cannot be reset from here, but clears itself after each sequence's length.
    for _ in range(config["sequence_length"]):
        state.action(np.zeros(3, np.float32))
    total = 0.0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=episode)
        is_over = False
        while not is_over:
            observation, reward, _, is_over, _ = env.step(MAX_TORQUE * state.action(observation))
            total += float(reward)
    return total / EPISODES


def run(job: Job) -> Outcome:
    config = job.config
    module = compiled_module(job.workload, config)
    if job.steps == 0:
        return Outcome()
    state = module.State(job.seed)
    # Counted here, because its TD3 and PPO report the end one call late.
    calls = job.steps // (config["n_envs"] * config.get("n_steps", 1))
    start = time.perf_counter()
    for _ in range(calls):
        state.step()
    seconds = time.perf_counter() - start
    return Outcome(
        seconds=seconds,
        mean_return=mean_return(state, config),
        version=f"{version('rltools')}, on {linked_blas(module)}",
    )
