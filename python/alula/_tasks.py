"""The built-in tasks as Gymnasium environments."""

import numbers
import warnings
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
import numpy.typing as npt
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from alula import _core
from alula._arguments import Floats, Parameter, flatten_parameters, whole_number
from alula._buffers import Buffers

Info = dict[str, Any]


def gymnasium_id(task: str) -> str:
    return f"alula/{''.join(map(str.capitalize, task.split('-')))}-v0"


def register() -> None:
    for task in _core.task_names():
        env_id = gymnasium_id(task)
        if env_id not in gymnasium.registry:
            gymnasium.register(
                env_id,
                entry_point=f"{__name__}:TaskEnv",
                vector_entry_point=f"{__name__}:TaskVectorEnv",
                kwargs={"task": task},
            )


class _Instances:
    """What the single and the vector environment share. Several agents add a leading axis."""

    def _make(self, task: str, count: int, parameters: dict[str, Any]) -> tuple[Any, Any]:
        """Returns the observation space and the action space of one instance."""
        if parameters.pop("render_mode", None) is not None:
            raise ValueError("the built-in tasks do not render; leave render_mode out")
        self._recipe = task, count, flatten_parameters(parameters)
        self._changes: list[tuple[str, Parameter]] = []
        self._task = _core.Task(*self._recipe, Buffers)
        self._count = count
        self._has_begun = False
        self._buffers: Buffers = self._task.buffers
        spec = self._task.spec
        self._metrics = spec.metrics
        team = (spec.agents,) if spec.agents > 1 else ()
        low, high = (
            np.tile(np.array(b, np.float32), (*team, 1))
            for b in (spec.action_low, spec.action_high)
        )
        self._actions = Box(low, high)
        self._observation_shape = (*team, spec.observation_size)
        return Box(-np.inf, np.inf, self._observation_shape, np.float32), self._actions

    def set_parameter(self, key: str, value: Any) -> None:
        for name, parameter in flatten_parameters({key: value}).items():
            self._task.set_parameter(name, parameter)
            self._changes.append((name, parameter))

    if not TYPE_CHECKING:  # Or type checkers would accept every name.

        def __setattr__(self, name: str, value: object) -> None:
            is_new = name[0] != "_" and "_task" in vars(self) and not hasattr(self, name)
            if is_new and isinstance(value, numbers.Real) and type(self).__module__ == __name__:
                warnings.warn(
                    f"assigning {name!r} has no effect on a built-in task, whose parameters "
                    "change through set_parameter(key, value)",
                    stacklevel=2,
                )
            super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_task": self._task.state() if self._has_begun else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._task = _core.Task(*self._recipe, lambda *_: self._buffers)
        for change in self._changes:
            self._task.set_parameter(*change)
        if self._has_begun:
            self._task.restore(state["_task"])

    def _reset(self, random: np.random.Generator, options: Info | None) -> None:
        if options:
            warnings.warn(
                f"the built-in tasks take no options, so {options} is ignored", stacklevel=3
            )
        self._task.reset(int(random.integers(2**63)))
        self._has_begun = True

    def _step(self, given: npt.ArrayLike, batch: tuple[int, ...]) -> None:
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("call reset before step")
        space = self._actions
        actions = np.asarray(given, np.float32)
        if actions.shape != batch + space.shape or np.isnan(actions).any():
            raise ValueError(f"step takes numbers of shape {batch + space.shape}, not {given!r}")
        np.clip(actions, space.low, space.high, out=self._buffers.actions.reshape(actions.shape))
        self._task.step()

    def _observation(self, is_final: bool = False) -> Floats:
        rows = self._buffers.final_observation if is_final else self._buffers.observation
        return rows.reshape(self._count, *self._observation_shape).copy()

    def _rows_of_info(self, is_final: bool = False) -> dict[str, npt.NDArray[Any]]:
        """One row for each instance. A metric that does not apply to an episode is NaN."""
        buffers, info = self._buffers, {}
        if buffers.privileged.size:
            rows = buffers.final_privileged if is_final else buffers.privileged
            info["privileged_observation"] = rows.copy()
        if is_final:
            info |= dict(zip(self._metrics, buffers.metrics.T.copy(), strict=True))
        elif len(buffers.active) > self._count:
            info["active"] = buffers.active.reshape(self._count, -1).astype(bool)
        return info


class TaskEnv(_Instances, gymnasium.Env[Floats, Floats]):
    """One instance of a built-in task. Keywords are the task's parameters."""

    def __init__(self, task: str, **parameters: Any) -> None:
        self.observation_space, self.action_space = self._make(task, 1, parameters)
        self._has_ended = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._reset(self.np_random, options)
        self._has_ended = False
        return self._observe()

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        if self._has_ended:
            raise gymnasium.error.ResetNeeded("the episode has ended; call reset")
        self._step(action, ())
        buffers = self._buffers
        terminated, truncated = bool(buffers.terminated[0]), bool(buffers.truncated[0])
        if terminated or truncated:
            self._has_ended = True
        observation, info = self._observe()
        return observation, float(buffers.reward[0]), terminated, truncated, info

    def _observe(self) -> tuple[Floats, Info]:
        info = {key: rows[0] for key, rows in self._rows_of_info(self._has_ended).items()}
        known = {key: value for key, value in info.items() if value.ndim or not np.isnan(value)}
        return self._observation(self._has_ended)[0], known


class TaskVectorEnv(_Instances, VectorEnv[Floats, Floats, npt.NDArray[Any]]):
    """Instances of a built-in task that step in one native call, in the mode SAME_STEP."""

    def __init__(self, num_envs: int, task: str, **parameters: Any) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, 2**20)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}
        spaces = self._make(task, self.num_envs, parameters)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(s, self.num_envs) for s in spaces)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        if options and "reset_mask" in options:
            raise ValueError("the instances reset themselves, so there is no reset_mask")
        super().reset(seed=seed)
        self._reset(self.np_random, options)
        return self._observation(), self._info(np.ones(self.num_envs, bool), False)

    def step(
        self, actions: Floats
    ) -> tuple[Floats, npt.NDArray[Any], npt.NDArray[Any], npt.NDArray[Any], Info]:
        self._step(actions, (self.num_envs,))
        buffers = self._buffers
        terminated, truncated = buffers.terminated.astype(bool), buffers.truncated.astype(bool)
        info = self._info(np.ones(self.num_envs, bool), False)
        ended = terminated | truncated
        if ended.any():
            last, final = self._observation(True), np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended).tolist():
                final[row] = last[row]
            info |= {"final_obs": final, "final_info": self._info(ended, True)}
            info |= {"_final_obs": ended, "_final_info": ended.copy()}
        reward = buffers.reward.astype(np.float64)
        return self._observation(), reward, terminated, truncated, info

    def _info(self, present: npt.NDArray[np.bool_], is_final: bool) -> Info:
        info: Info = {}
        for key, rows in self._rows_of_info(is_final).items():
            info[key] = rows
            info[f"_{key}"] = present & ~np.isnan(rows) if rows.ndim == 1 else present.copy()
        return info
