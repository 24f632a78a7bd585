"""Python environments as the native code steps them: in a batch, through shared arrays."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from gymnasium import Space

from alula import _core, _wrappers
from alula._arguments import Floats, Parameter, Parameters
from alula._buffers import Buffers
from alula._generators import Generators, seed_generators
from alula._goals import Hindsight, reward_function
from alula._info import InfoTotals, info_keys_from_metadata, info_keys_to_metadata
from alula._layout import Key, Spaces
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
    first_instance: int = 0  # Among those of all ranks.

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Self:
        spaces = Spaces.from_metadata(metadata)
        keys = spaces.privileged_keys if spaces else ()
        first = int(metadata.get("first_instance", 0))
        return cls(keys, info_keys_from_metadata(metadata), is_from_file=True, first_instance=first)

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
        self.spec.discrete_actions = spaces.is_discrete
        self.spec.metrics = list(options.info_keys)
        self.spec.metadata = spaces.to_metadata() | info_keys_to_metadata(options.info_keys)
        self.buffers = Buffers(self.spec, size)
        self._info = InfoTotals(options.info_keys, size)
        self._envs = envs
        self._first_instance = options.first_instance
        self._actions = self.buffers.actions.reshape(size * agents, *spaces.action_shape)
        self.claim = Claim(envs)
        self.generators = Generators(0)
        self._tallies: list[tuple[slice, _wrappers.Tally]] = []
        self.before_step: Callable[[], None] | None = None
        self.remake: Callable[[Parameters], list[Any]] | None = None  # With other keywords.
        self._hindsight: Hindsight | None = None
        self._infos: list[Mapping[str, Any]] = [{}] * size  # Of the last step, if known.

    @property
    def envs(self) -> Sequence[Any]:
        return self._envs

    def resized(self, size: int) -> Self:
        """A stand-in to restore a checkpoint on, which cannot step."""
        other = copy.copy(self)
        other.size, other.buffers = size, Buffers(self.spec, size)
        return other

    def reset(self, seed: int) -> None:
        self.claim.take()
        self.generators.take_turn()
        seed_generators(seed)
        self._info.clear()
        if self._hindsight:
            self._hindsight.reset(seed)
        self._reset(seed)
        self._take_own_rewards()

    def step(self) -> None:
        self.generators.take_turn()
        if self.before_step:
            self.before_step()
        self._step()
        self._take_own_rewards()
        if self._hindsight:
            self._hindsight.add_step(self.buffers, self._infos)

    def goal_place(self) -> list[int]:
        """This and the next two implement detail::GoalEnv."""
        layouts = self.spaces.observation, self.spaces.privileged
        goals = [layout.find("desired_goal") for layout in layouts]
        size = max(leaf.size for leaf, _ in goals) if reward_function(self._envs[0]) else 0
        return [size, *(columns.start for _, columns in goals)]

    def sample_goals(self, count: int) -> None:
        if not self._hindsight and (function := reward_function(self._envs[0])):
            self._hindsight = Hindsight(function, self.spaces, self.size, count)

    def hindsight(self, row: int) -> Floats:
        assert self._hindsight
        return self._hindsight.take_episode(row)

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
        words = np.random.SeedSequence(seed).generate_state(self._first_instance + self.size)
        seeds: list[int] = (words[self._first_instance :] >> 2).tolist()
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
