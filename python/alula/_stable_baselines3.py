"""Reads the actor out of a Stable-Baselines3 model object."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Any, Literal

import gymnasium
import numpy as np
import numpy.typing as npt

from alula import _core
from alula._arguments import is_instance
from alula._layout import Spaces, action_bounds

Arrays = dict[str, npt.NDArray[Any]]

_ACTIVATIONS = {
    "ReLU()": "relu",
    "Tanh()": "tanh",
    "ELU(alpha=1.0)": "elu",
    "GELU(approximate='none')": "gelu",
}


def read_model(model: Any, vec_normalize: Any) -> tuple[Arrays, _core.PolicyFacts]:
    kinds = [k for k in ("SAC", "TD3", "PPO") if is_instance(model, "stable_baselines3", k)]
    if not kinds:
        raise TypeError(
            "this takes a SAC, TD3 or PPO model of Stable-Baselines3, such as SAC.load(path) "
            f"returns, not a {type(model).__name__}"
        )
    _refuse_images(model.observation_space)
    low, high = action_bounds(model.action_space)
    spaces = Spaces.of(model.observation_space, model.action_space)
    arrays: Arrays = {"action_low": low, "action_high": high}
    facts = _core.PolicyFacts()
    facts.metadata, facts.squash = spaces.to_metadata(), "tanh"
    if kinds == ["PPO"]:
        actor = model.policy
        _require_flattening(actor.pi_features_extractor)
        hidden = list(actor.mlp_extractor.policy_net)
        facts.squash = _add_ppo_output(actor, arrays)
    elif kinds == ["TD3"]:
        _require_flattening(model.actor.features_extractor)
        *hidden, output, _tanh = model.actor.mu
        arrays |= _dense("output", output)
    else:
        _require_flattening(model.actor.features_extractor)
        hidden = list(model.actor.latent_pi)
        _add_sac_output(model.actor, arrays)
    facts.activation = _add_hidden(hidden, arrays)
    normalizer = vec_normalize if vec_normalize is not None else model.get_vec_normalize_env()
    if normalizer is not None:
        _add_normalizer(normalizer, spaces, arrays, facts)
    elif kinds == ["PPO"] and model._last_original_obs is not None:  # The others always have it.
        warnings.warn(
            "the model was trained with a VecNormalize, and acts otherwise without its statistics; "
            "pass what VecNormalize.load returns as the second argument",
            stacklevel=3,
        )
    return arrays, facts


def _array(tensor: Any) -> npt.NDArray[np.float64]:
    return np.array(tensor.detach().cpu().numpy(), np.float64)


def _dense(name: str, layer: Any) -> Arrays:
    if not is_instance(layer, "torch.nn", "Linear"):
        raise ValueError(f"the model's actor has {layer} where Alula needs a Linear layer")
    return {f"{name}.weight": _array(layer.weight), f"{name}.bias": _array(layer.bias)}


def _refuse_images(space: Any) -> None:
    is_image = import_module("stable_baselines3.common.preprocessing").is_image_space
    if any(map(is_image, space.values() if isinstance(space, gymnasium.spaces.Dict) else [space])):
        raise ValueError(
            "Stable-Baselines3 takes this observation for an image, which it scales and may "
            "transpose; alula.record the model's actions instead, and alula.clone them"
        )


def _require_flattening(extractor: Any) -> None:
    is_combined = type(extractor).__name__ == "CombinedExtractor"
    parts: Iterable[Any] = extractor.extractors.values() if is_combined else [extractor]
    for part in parts:
        if type(part).__name__ not in ("FlattenExtractor", "Flatten"):
            raise ValueError(
                f"the model has the features extractor {type(part).__name__}, and Alula's policies "
                "only flatten their observations"
            )


def _add_hidden(modules: list[Any], arrays: Arrays) -> str:
    """Returns the activation."""
    for index, layer in enumerate(modules[::2]):
        arrays |= _dense(f"hidden.{index}", layer)
    names = set(map(repr, modules[1::2])) or {"ReLU()"}
    if len(names) > 1 or not names <= _ACTIVATIONS.keys() or len(modules) % 2:
        raise ValueError(
            f"the model's actor uses {', '.join(sorted(names))} between its layers; Alula has one "
            f"of {', '.join(_ACTIVATIONS)} after each"
        )
    return _ACTIVATIONS[names.pop()]


def _add_sac_output(actor: Any, arrays: Arrays) -> None:
    if actor.use_sde and actor.clip_mean > 0:
        raise ValueError(
            "with use_sde, SAC clips its mean before the tanh, which Alula's policies cannot; "
            "alula.record its actions instead, and alula.clone them"
        )
    arrays |= _dense("output", actor.mu)
    if not actor.use_sde:
        arrays |= _dense("log_std_output", actor.log_std)


def _add_ppo_output(actor: Any, arrays: Arrays) -> Literal["tanh", "clip", "argmax"]:
    """Returns the squash."""
    arrays |= _dense("output", actor.action_net)
    weight, bias = arrays["output.weight"], arrays["output.bias"]
    low, high = (arrays[name].astype(np.float64) for name in ("action_low", "action_high"))
    space = actor.action_space
    if isinstance(space, gymnasium.spaces.MultiBinary):  # Its one logit is that of 1 against 0.
        arrays["output.weight"] = np.insert(weight, range(len(bias)), 0, axis=0)
        arrays["output.bias"] = np.insert(bias, range(len(bias)), 0)
    if not isinstance(space, gymnasium.spaces.Box):
        if low.any():
            raise ValueError(f"Stable-Baselines3 ignores the start of {space}, and Alula cannot")
        return "argmax"
    if actor.squash_output:
        return "tanh"
    radius = np.where(high > low, (high - low) / 2, 1)  # Its output is in the environment's units.
    arrays["output.weight"] = weight / radius[:, None]
    arrays["output.bias"] = (bias - (high + low) / 2) / radius
    if not actor.use_sde:
        arrays["log_std"] = _array(actor.log_std) - np.log(radius)
    return "clip"


def _add_normalizer(given: Any, spaces: Spaces, arrays: Arrays, facts: _core.PolicyFacts) -> None:
    if not is_instance(given, "stable_baselines3.common.vec_env", "VecNormalize"):
        raise TypeError(
            f"'vec_normalize' must be what VecNormalize.load returns, not a {type(given).__name__}"
        )
    if not given.norm_obs:
        return
    mean, scale = np.zeros(spaces.observation.size), np.ones(spaces.observation.size)
    for leaf, columns in spaces.observation.columns:
        moments = (
            given.obs_rms.get(leaf.path[0]) if isinstance(given.obs_rms, dict) else given.obs_rms
        )
        if moments is None:
            if not leaf.categories:
                warnings.warn(
                    f"{leaf.label} is not normalised, but the policy clips it to "
                    f"±{given.clip_obs:g} with the rest",
                    stacklevel=4,
                )
            continue
        if moments.mean.shape != leaf.shape:
            raise ValueError(f"the VecNormalize is not for an {leaf.label} of shape {leaf.shape}")
        mean[columns] = moments.mean.ravel()
        scale[columns] = 1 / np.sqrt(moments.var.ravel() + given.epsilon)
        facts.observation_count = float(moments.count)
    arrays |= {"observation_mean": mean, "observation_scale": scale}
    facts.observation_clip = float(given.clip_obs)
