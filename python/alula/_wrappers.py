"""What Gymnasium's wrappers mean for training. Those that are not named here need no care."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import vector, wrappers

_USE_NUMPY = "is for agents in PyTorch, and Alula takes NumPy arrays; leave it out"
_WARNINGS = {
    "NormalizeObservation": "keeps its statistics in the environment, so evaluation, saved "
    "policies and exports lack them; use normalize_observations=True instead",
    "NormalizeReward": "keeps its statistics in the environment, so checkpoints lack them; use "
    "normalize_rewards=True instead",
    "MaxAndSkipObservation": "is for flickering images, and gives a stale last observation when "
    "an episode ends within its skip; use a wrapper that only repeats, such as RepeatAction",
    "NumpyToTorch": _USE_NUMPY,
    "JaxToTorch": f"{_USE_NUMPY}, and use JaxToNumpy",
}
_CAUSES_OF_REFUSAL = {
    "ClipAction": "hides the bounds; leave it out, since actions never leave them",
    "DiscretizeObservation": "needs multidiscrete=False, or FlattenObservation around it",
}
_REWARD_WRAPPERS = (
    gymnasium.RewardWrapper,
    wrappers.NormalizeReward,
    vector.VectorRewardWrapper,
    wrappers.vector.NormalizeReward,
)


def layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    yield env
    if isinstance(env, gymnasium.Wrapper | vector.VectorWrapper):
        yield from layers(env.env)


def members(env: Any) -> list[Any]:
    """The environments within a vector environment, if they are in this process."""
    return list(env.unwrapped.envs) if isinstance(env.unwrapped, vector.SyncVectorEnv) else []


def _names_in_workers(env: Any) -> set[str]:
    if not isinstance(env.unwrapped, vector.AsyncVectorEnv):
        return set()
    # In "<TimeLimit<PendulumEnv<Pendulum-v1>>>", the name before an id is not a wrapper's.
    return set(re.findall(r"<(\w+)(?=<(?![^<> ]*>))", " ".join(env.unwrapped.call("__str__"))))


def _names(env: Any) -> set[str]:
    """Those of Gymnasium's classes that the wrappers derive from."""
    kinds = {type(layer) for each in (env, *members(env)) for layer in layers(each)}
    bases = {base for kind in kinds for base in kind.__mro__}
    names = {base.__name__ for base in bases if base.__module__.startswith("gymnasium.")}
    return names | _names_in_workers(env)


def warn_of_wrappers(env: Any) -> None:
    texts = {name: _WARNINGS[name] for name in _names(env) & _WARNINGS.keys()}
    for name in (name for name in _names_in_workers(env) if "Reward" in name):
        texts[name] = (
            "is inside the workers, so the reported returns are the changed ones; put a wrapper of "
            "gymnasium.wrappers.vector around the AsyncVectorEnv, or use normalize_rewards=True"
        )
    for layer in layers(env):
        if isinstance(layer, wrappers.vector.RecordEpisodeStatistics) and _miscounts(layer):
            texts["RecordEpisodeStatistics"] = (
                "miscounts in this autoreset mode; use NEXT_STEP, or the agent's own metrics "
                "episode_return and episode_length"
            )
        if isinstance(layer, wrappers.vector.TransformAction) and layer.action_space != (
            vector.utils.batch_space(layer.single_action_space, layer.num_envs)
        ):
            texts["TransformAction"] = (
                "has an action_space that its single_action_space does not match, and the bounds "
                "come from the latter; set both"
            )
    for name, text in sorted(texts.items()):
        warnings.warn(f"the wrapper {name} {text}", stacklevel=1)


def _miscounts(recorder: Any) -> bool:
    mode = getattr(recorder.metadata.get("autoreset_mode"), "name", None)
    release = tuple(map(int, gymnasium.__version__.split(".")[:2]))
    return mode == "DISABLED" or (mode == "SAME_STEP" and release < (1, 4))


def blame(env: Any) -> str:
    """To add to an error about the spaces."""
    names = sorted(_names(env) & _CAUSES_OF_REFUSAL.keys())
    return "".join(f". The wrapper {name} {_CAUSES_OF_REFUSAL[name]}" for name in names)


def _declared_actions(env: Any) -> Any:
    return env.single_action_space if isinstance(env, vector.VectorEnv) else env.action_space


def action_space(env: Any) -> Any:
    """That of one environment, with the bounds that ClipAction hides."""
    for layer in (each for part in (env, *members(env)[:1]) for each in layers(part)):
        if _declared_actions(layer) != _declared_actions(env):
            break
        # A vector wrapper may apply a plain one to each row.
        if isinstance(vars(layer).get("wrapper", layer), wrappers.ClipAction):
            return action_space(layer.env)
    return _declared_actions(env)


class Tally:
    """Stands in for an environment's `step`, and adds up its rewards if each is one number.

    It is no wrapper, because those above may reach for `self.env`'s attributes.
    """

    def __init__(self, env: Any) -> None:
        self._step = env.step
        self._count = env.num_envs if isinstance(env, vector.VectorEnv) else 1
        self._total: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self._step(*arguments, **keywords)
        with suppress(TypeError, ValueError):  # A wrapper may make one number of several.
            rewards = np.asarray(result[1]).reshape(self._count)
            self._total = rewards + (0.0 if self._total is None else self._total)
        return result

    def take_total(self) -> Any:
        total, self._total = self._total, None
        return total


def tally_own_rewards(env: Any) -> Tally | None:
    """Puts a tally beneath the innermost wrapper that changes rewards, if there is one."""
    changers = [layer for layer in layers(env) if isinstance(layer, _REWARD_WRAPPERS)]
    if not changers:
        return None
    inner: Any = changers[-1].env
    tally = inner.step = inner.step if isinstance(inner.step, Tally) else Tally(inner)
    return tally
