"""Python environments as the native code steps them: in a batch, through shared arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import Space

from alula import _core, _wrappers
from alula._arguments import Floats, Parameter, Parameters
from alula._buffers import Buffers
from alula._generators import Generators, seed_generators
from alula._info import InfoTotals, info_keys_from_metadata, info_keys_to_metadata
from alula._layout import Key, Spaces, action_bounds
from alula._sharing import Claim

OLD_GYM_ADVICE = (
    "port it to Gymnasium, where reset(seed=...) returns (observation, info) and step returns "
    "(observation, reward, terminated, truncated, info), or wrap it with the package shimmy"
)


@dataclass(frozen=True)
class Options:
    """What to take from an environment beside its observations and rewards."""

    privileged_keys: Sequence[Key] = ()
    info_keys: Mapping[str, str] = field(default_factory=dict)
    is_from_file: bool = False

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Self:
        spaces = Spaces.from_metadata(metadata)
        keys = spaces.privileged_keys if spaces else ()
        return cls(keys, info_keys_from_metadata(metadata), is_from_file=True)

    def spaces_of(self, observation: Space[Any], action: Space[Any]) -> Spaces:
        spaces = Spaces.of(observation, action, self.privileged_keys)
        known = [leaf.path[0] for leaf in spaces.privileged.leaves if leaf.path]
        for key in self.privileged_keys:
            # A trained policy can do without what only its critic saw.
            if key not in known and not self.is_from_file:
                raise ValueError(
                    f"'privileged_keys' names {key!r}, which is not a key of the observation "
                    f"space {observation}{_core.did_you_mean(str(key), list(map(str, known)))}"
                )
        return spaces


def unpack(result: Any, length: int, method: str) -> Any:
    if not isinstance(result, tuple | list) or len(result) != length:
        got = f"{len(result)} values" if isinstance(result, tuple) else type(result).__name__
        raise ValueError(
            f"the environment's {method} returned {got}, not {length} values; "
            f"if it was written for the old Gym, {OLD_GYM_ADVICE}"
        )
    return result


def one_reward(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a step's reward must be one number, not {reward!r}") from error


def refuse_parameter(key: str) -> ValueError:
    return ValueError(
        f"the environment has no parameter {key!r}: no keyword or attribute of that name, "
        "and no method set_parameter(key, value)"
    )


def change_parameter(env: Any, key: str, value: Any) -> None:
    if hasattr(env, "set_parameter"):
        env.set_parameter(key, value)
    elif hasattr(env, key):
        setattr(env, key, value)
    else:
        raise refuse_parameter(key)


class Batch(ABC):
    """Implements alula/env.h. Before each call the native code fills in `buffers.actions` and
    clears the flags, and afterwards it reads the rest."""

    def __init__(
        self,
        envs: Sequence[Any],
        size: int,
        spaces: Spaces,
        bounds: tuple[Floats, Floats],
        options: Options,
        agents: int = 1,
    ) -> None:
        self.size = size
        self.spaces = spaces
        self.parameters: Parameters = {}  # Those that the environments have by now.
        self.spec = _core.EnvSpec()
        self.spec.agents = agents
        self.spec.observation_size = spaces.observation.size
        self.spec.privileged_size = spaces.privileged.size
        self.spec.observation_names = spaces.observation.names()
        self.spec.privileged_names = spaces.privileged.names()
        self.spec.action_low, self.spec.action_high = (bound.tolist() for bound in bounds)
        self.spec.metrics = list(options.info_keys)
        self.spec.metadata = spaces.to_metadata() | info_keys_to_metadata(options.info_keys)
        self.buffers = Buffers(self.spec, size)
        self._info = InfoTotals(options.info_keys, size)
        self._envs = envs
        self._actions = self.buffers.actions.reshape(size * agents, *spaces.action_shape)
        self.claim = Claim(envs)
        self.generators = Generators(0)
        self._tallies: list[tuple[slice, _wrappers.Tally]] = []

    def reset(self, seed: int) -> None:
        self.claim.take()
        self.generators.take_turn()
        seed_generators(seed)
        self._info.clear()
        self._reset(seed)
        self._take_own_rewards()

    def step(self) -> None:
        self.generators.take_turn()
        self._step()
        self._take_own_rewards()

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def _step(self) -> None: ...

    def _change(self, key: str, value: Any) -> None:
        for env in self._envs:
            change_parameter(env.unwrapped, key, value)

    def set_parameter(self, key: str, value: Parameter) -> None:
        if repr(self.parameters.get(key)) != repr(value):  # To tell 1 from 1.0 and True.
            self._change(key, value)
            self.parameters[key] = value

    def _follow_own_rewards(self, env: Any, rows: slice) -> None:
        """Has `rows` report the rewards from beneath `env`'s wrappers. A later call prevails."""
        if tally := _wrappers.tally_own_rewards(env):
            self._tallies.append((rows, tally))
            self.buffers.own_reward = np.zeros_like(self.buffers.reward)

    def _take_own_rewards(self) -> None:
        if self._tallies:
            self.buffers.own_reward[:] = self.buffers.reward
            for rows, tally in self._tallies:
                if (total := tally.take_total()) is not None:
                    self.buffers.own_reward[rows] = total

    def _seeds(self, seed: int) -> list[int]:
        """Unrelated ones, small enough for any simulator."""
        seeds: list[int] = (np.random.SeedSequence(seed).generate_state(self.size) >> 2).tolist()
        return seeds

    def _observe(self, observation: Any, rows: int | slice) -> None:
        self.spaces.observation.write(observation, self.buffers.observation[rows])
        if self.spaces.privileged.size:
            self.spaces.privileged.write(observation, self.buffers.privileged[rows])

    def _end_episodes(self, rows: Any) -> None:
        """Keeps what was observed last as the episodes' final observations."""
        self.buffers.final_observation[rows] = self.buffers.observation[rows]
        self.buffers.final_privileged[rows] = self.buffers.privileged[rows]
        if self._info.keys:
            self._info.finish(rows, self.buffers.metrics)


class SerialBatch(Batch):
    """Plain Gymnasium environments, stepped one after the other."""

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
        for row, env in enumerate(self._envs):
            result = env.step(actions[row, ...])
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
            if self._info.keys:
                self._info.add_info(row, info)
            if terminated or truncated:
                buffers.terminated[row], buffers.truncated[row] = bool(terminated), bool(truncated)
                self._end_episodes(row)
                self._observe(unpack(env.reset(), 2, "reset")[0], row)

    def _change(self, key: str, value: Any) -> None:
        for env in self._envs:
            if env.has_wrapper_attr("set_parameter"):
                env.get_wrapper_attr("set_parameter")(key, value)
            elif env.has_wrapper_attr(key):
                env.set_wrapper_attr(key, value)
            else:
                raise refuse_parameter(key)
