"""What Stable-Baselines3 and SBX share: SBX takes the same arguments and environments."""

import math
from types import ModuleType
from typing import Any

import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

from peers.job import ENV_ID, EPISODES, MAX_TORQUE, Config, Unsupported

OFF_POLICY_KEYS = ("buffer_size", "learning_starts", "tau", "train_freq", "gradient_steps")
SAME_KEYS = {
    "sac": OFF_POLICY_KEYS,
    "td3": (*OFF_POLICY_KEYS, "policy_delay", "target_policy_noise", "target_noise_clip"),
    "ppo": ("n_steps", "n_epochs", "gae_lambda", "clip_range", "ent_coef"),
}


def make_model(library: ModuleType, config: Config, seed: int, **policy: Any) -> Any:
    if config["actor_gru"]:
        raise Unsupported("it has no recurrent policies")
    algorithm = config["algorithm"]
    keys = ("learning_rate", "batch_size", "gamma", *SAME_KEYS[algorithm])
    settings = {key: config[key] for key in keys}
    critic = "vf" if algorithm == "ppo" else "qf"
    policy["net_arch"] = {"pi": config["actor_hidden"], critic: config["critic_hidden"]}
    if algorithm == "sac":
        if (config["policy_delay"], config["target_update_interval"]) != (1, 1):
            raise Unsupported("the benchmark sets up its SAC without delays")
        settings["ent_coef"] = f"auto_{config['alpha']}"
    elif algorithm == "td3":
        deviation = np.full(1, config["exploration_noise"])
        settings["action_noise"] = NormalActionNoise(np.zeros(1), deviation)
    else:
        settings["max_grad_norm"] = config["max_grad_norm"] or math.inf
        # Their PPO acts in the environment's units.
        policy["log_std_init"] = math.log(config["initial_std"] * MAX_TORQUE)

    env = make_vec_env(ENV_ID, config["n_envs"], seed=seed)
    if config["normalize_observations"]:
        env = VecNormalize(env, norm_reward=False)
    make = getattr(library, algorithm.upper())
    return make("MlpPolicy", env, seed=seed, device="cpu", policy_kwargs=policy, **settings)


def mean_return(model: Any, normalizer: Any = None) -> float:
    """Of anything with their `predict`."""
    env = make_vec_env(ENV_ID, EPISODES, seed=0)
    if normalizer is not None:
        env = VecNormalize(env, training=False, norm_reward=False)
        env.obs_rms = normalizer.obs_rms
    return float(evaluate_policy(model, env, EPISODES)[0])
