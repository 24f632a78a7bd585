"""Plain Gymnasium environments as a batch."""

import copy
import inspect
import warnings
from collections.abc import Sequence
from types import CodeType
from typing import Any

import gymnasium
import numpy as np

from alula import _core, _wrappers
from alula._batch import OLD_GYM_ADVICE, Batch, Options, one_reward, refuse_parameter, unpack
from alula._goals import reward_function
from alula._layout import action_bounds
from alula._sharing import Claim


def _is_keyword(env: Any, key: str) -> bool:
    """Whether gymnasium.make would take it."""
    known = {"max_episode_steps", *inspect.signature(type(env.unwrapped)).parameters}
    return key.partition(".")[0] in known


def _mentions(code: CodeType, name: str) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return name in code.co_names or name in code.co_consts or any(_mentions(c, name) for c in inner)


def _is_only_for_constructor(env: Any, key: str) -> bool:
    """Whether it is a keyword that no other method of the environment or its wrappers mentions."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    for kind in {base for layer in layers for base in type(layer).__mro__}:
        for name, member in vars(kind).items():
            function = member.fget if isinstance(member, property) else member
            code = inspect.unwrap(function).__code__ if inspect.isfunction(function) else None
            if name == key or (code and name != "__init__" and _mentions(code, key)):
                return False
    return _is_keyword(env, key)


class SerialBatch(Batch):
    """They are stepped one after the other."""

    def __init__(self, envs: Sequence[gymnasium.Env[Any, Any]], options: Options) -> None:
        first = envs[0]
        action_space = _wrappers.action_space(first)
        bounds = action_bounds(action_space)
        if any(_wrappers.action_space(env) != action_space for env in envs):
            raise ValueError("the environments must all have the same action space")
        spaces = options.spaces_of(first.observation_space, action_space)
        super().__init__(envs, len(envs), spaces, bounds, options)
        for row, env in enumerate(envs):
            self._follow_own_rewards(env, slice(row, row + 1))
        # Views in the observation's own shape, which an array can be copied to as it is.
        is_plain = spaces.observation.is_one_array and not spaces.privileged.size
        self._plain_shape = spaces.observation.leaves[0].shape if is_plain else None
        shape = self._plain_shape if self._plain_shape is not None else -1
        self._rows = [row.reshape(shape) for row in self.buffers.observation]

    def _reset(self, seed: int) -> None:
        for row, own_seed in enumerate(self._seeds(seed)):
            try:
                result = self._envs[row].reset(seed=own_seed)
            except TypeError as error:
                if "keyword argument 'seed'" not in str(error):
                    raise
                raise ValueError(f"the environment takes no seed; {OLD_GYM_ADVICE}") from error
            self._observe(unpack(result, 2, "reset")[0], row)

    def _step(self) -> None:
        """What is as expected goes straight to the buffers, and the rest through the checks."""
        buffers, rows, plain_shape = self.buffers, self._rows, self._plain_shape
        actions = self._actions.astype(self.spaces.action_dtype)  # A copy: they may keep it.
        is_discrete = self.spec.discrete_actions  # Then one number is no array: it may be a key.
        for row, env in enumerate(self._envs):
            result = env.step(actions[row] if is_discrete else actions[row, ...])
            if type(result) is not tuple or len(result) != 5:
                result = unpack(result, 5, "step")
            observation, reward, terminated, truncated, info = result
            if (
                type(observation) is np.ndarray
                and observation.shape == plain_shape
                and observation.dtype.kind == "f"
            ):
                rows[row][...] = observation
            else:
                self._observe(observation, row)
            buffers.reward[row] = reward if isinstance(reward, float) else one_reward(reward)
            if self._hindsight:
                self._infos[row] = copy.copy(info)
            if self._info.keys:
                self._info.add_info(row, info)
            if terminated or truncated:
                buffers.terminated[row], buffers.truncated[row] = bool(terminated), bool(truncated)
                self._end_episodes(row)
                self._observe(unpack(env.reset(), 2, "reset")[0], row)

    def _change(self, key: str, value: Any) -> None:
        first = self._envs[0]
        is_kept = first.has_wrapper_attr(key) and not first.has_wrapper_attr("set_parameter")
        if is_kept and _is_only_for_constructor(first, key):
            if self.remake:
                return self._make_anew(key, value)
            warnings.warn(
                f"only the environment's constructor seems to read {key!r}, so setting it may do "
                "nothing; pass the id instead, or give it a method set_parameter(key, value)",
                stacklevel=1,
            )
        for env in self._envs:
            if env.has_wrapper_attr("set_parameter"):
                env.get_wrapper_attr("set_parameter")(key, value)
            elif env.has_wrapper_attr(key):
                env.set_wrapper_attr(key, value)
            elif not _is_keyword(env, key):
                raise refuse_parameter(key)
            else:
                return self._make_anew(key, value)
        return None

    def _make_anew(self, key: str, value: Any) -> None:
        if self.remake is None:
            raise ValueError(
                f"{key!r} is a keyword of the environment's constructor, which keeps no such "
                "attribute, so only a new environment could take it; pass the id instead of the "
                "environment, or give it a method set_parameter(key, value)"
            )
        earlier = self._envs[0]
        envs = self.remake(_core.overlay(self.parameters, {key: value}))
        shapes = [
            (gymnasium.spaces.flatdim(e.observation_space), e.action_space)
            for e in (envs[0], earlier)
        ]
        if shapes[0] != shapes[1]:
            raise ValueError(f"with that {key!r} the environment has other spaces than the agent's")
        self._envs, self.claim = envs, Claim(envs)  # It is not held, so new episodes start.
        if self._hindsight:
            self._hindsight.function = reward_function(envs[0]) or self._hindsight.function
        self._tallies.clear()
        for row, env in enumerate(envs):
            self._follow_own_rewards(env, slice(row, row + 1))
