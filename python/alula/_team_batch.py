"""PettingZoo parallel environments as a batch of teams."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alula._arguments import Floats
from alula._batch import Batch, Options, one_reward, unpack
from alula._layout import Spaces, action_bounds
from alula._rivalry import RivalryWatch


class TeamBatch(Batch):
    """The team's reward is the sum of its agents'. An agent that is absent observes zeros."""

    def __init__(self, envs: Sequence[Any], options: Options) -> None:
        first = envs[0]
        self._agents = list(getattr(first, "possible_agents", ()))
        if not self._agents:
            raise ValueError("the environment must list all its agents in possible_agents")
        if options.privileged_keys and not options.is_from_file:
            raise ValueError(
                "'privileged_keys' is not for PettingZoo environments; "
                "give the environment a state_space and state() for the critic"
            )
        leader = self._agents[0]
        observation_space = first.observation_space(leader)
        action_space = first.action_space(leader)
        bounds = action_bounds(action_space)
        spaces = Spaces.of(observation_space, action_space)
        for agent in self._agents:
            own = Spaces.of(first.observation_space(agent), action_space).observation
            if own.leaves != spaces.observation.leaves or first.action_space(agent) != action_space:
                raise ValueError(
                    f"the agents share one actor, but {agent!r} has other spaces than {leader!r}; "
                    "pad them to be equal"
                )
        state_space = getattr(first, "state_space", None)
        if state_space is not None:
            spaces = replace(spaces, privileged=Spaces.of(state_space, action_space).observation)
        super().__init__(envs, len(envs), spaces, bounds, options, len(self._agents))
        self._rivalry = RivalryWatch(self._agents, len(envs))

    def _reset(self, seed: int) -> None:
        self._rivalry.clear()
        for row, own_seed in enumerate(self._seeds(seed)):
            self._begin_episode(row, own_seed)

    def _step(self) -> None:
        buffers = self.buffers
        actions = self._actions.astype(self.spaces.action_dtype)
        for row, env in enumerate(self._envs):
            own = dict(zip(self._agents, actions[self._team(row)], strict=True))
            result = env.step({agent: own[agent] for agent in env.agents})
            observations, rewards, terminations, truncations, infos = unpack(result, 5, "step")
            for agent in env.agents:
                if terminations.get(agent) or truncations.get(agent):
                    raise ValueError(
                        f"{agent!r} is terminated or truncated but still in the environment's "
                        "agents, so its episode would never end; have step take it out"
                    )
            buffers.reward[row] = sum(map(one_reward, rewards.values()))
            if not self._rivalry.is_done:
                each = [one_reward(rewards.get(agent, 0)) for agent in self._agents]
                self._rivalry.add_step(row, each, has_ended=not env.agents)
            self._add_infos(row, infos)
            if env.agents:
                self._observe_next(row, observations)
                continue
            # If time ran out for anyone, the team could have earned more.
            flags = buffers.truncated if any(truncations.values()) else buffers.terminated
            flags[row] = True
            self._write(row, observations, buffers.final_observation, buffers.final_privileged)
            self._info.finish(row, buffers.metrics)
            self._begin_episode(row, None)

    def _team(self, row: int) -> slice:
        return slice(row * len(self._agents), (row + 1) * len(self._agents))

    def _begin_episode(self, row: int, seed: int | None) -> None:
        self._observe_next(row, unpack(self._envs[row].reset(seed=seed), 2, "reset")[0])

    def _observe_next(self, row: int, observations: Mapping[Any, Any]) -> None:
        present = self._envs[row].agents
        for agent in present:
            if agent not in observations or agent not in self._agents:
                raise ValueError(f"{agent!r} needs an observation and a place in possible_agents")
        self.buffers.active[self._team(row)] = [agent in present for agent in self._agents]
        seen = {agent: observations[agent] for agent in present}
        self._write(row, seen, self.buffers.observation, self.buffers.privileged)

    def _write(self, row: int, seen: Mapping[Any, Any], rows: Floats, privileged: Floats) -> None:
        for agent, out in zip(self._agents, rows[self._team(row)], strict=True):
            if agent in seen:
                self.spaces.observation.write(seen[agent], out)
            else:
                out[:] = 0
        if self.spaces.privileged.size:
            self.spaces.privileged.write(self._envs[row].state(), privileged[row])

    def _add_infos(self, row: int, infos: Mapping[Any, Any]) -> None:
        for column, key in enumerate(self._info.keys):
            values = [infos[agent][key] for agent in self._agents if key in infos.get(agent, ())]
            if values:
                self._info.add(row, column, np.mean(values, axis=0))
