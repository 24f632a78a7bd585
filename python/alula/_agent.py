"""What every agent does: construct, learn, predict, save."""

import math
import numbers
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Never, Self
from weakref import WeakValueDictionary

import numpy as np
import numpy.typing as npt

from alula import _core
from alula._arguments import (
    AnyPath,
    Floats,
    flatten_parameters,
    nest_parameters,
    path_bytes,
    whole_number,
)
from alula._batch import Options
from alula._generators import borrowing_generators
from alula._info import InfoKeys, checked_info_keys
from alula._layout import Key
from alula._policy import Policy
from alula._progress import Progress
from alula._setup import Setup
from alula._shutdown import native_work, stop_if_exiting, unwinding_on_sigterm
from alula._source import EnvLike

Callback = Callable[["Agent", dict[str, float]], object]

_FOREIGN_LEARN_KEYWORDS = {
    "total_timesteps": "steps=",
    "progress_bar": "progress=",
    "log_interval": "the agent's keyword log_interval=",
    "tb_log_name": "the agent's keyword run_folder=",
    "reset_num_timesteps": "nothing: learn always continues",
}


_writers: WeakValueDictionary[Path, "Agent"] = WeakValueDictionary()  # By their run folders.


def _close_writer_of(folder: Path) -> None:
    """As when a notebook's cell is run again, while its earlier agent lives."""
    if earlier := _writers.get(folder.resolve()):
        earlier.close()


class Agent:
    """What SAC, TD3, PPO and APG have in common.

    One thread may use an agent at a time. While it learns, only its callbacks may.
    """

    _algorithm: ClassVar[str]
    _preset_steps: int | None = None  # Only if the user chose no length or schedule.

    def __init__(
        self,
        task: EnvLike | None = None,
        *unexpected: Never,
        env: Mapping[str, Any] | None = None,
        run_folder: AnyPath | None = None,
        eval_env: EnvLike | None = None,
        privileged_keys: Iterable[Key] | None = None,
        info_keys: InfoKeys | None = None,
        demonstrations: Any = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> None:
        """
        Args:
            task: A built-in task's name, a Gymnasium id, an Env, a VectorEnv, a PettingZoo
                ParallelEnv, or a function that makes one of the last three.
            env: The environment's parameters: the table [env] of the configuration.
            run_folder: A new folder for metrics, evaluations, policies and checkpoints.
            eval_env: What to evaluate on during training, if not more of `task`.
            privileged_keys: Keys of a Dict observation, or indices of a Tuple, that only the
                critic sees.
            info_keys: Numbers in `info` to log as "task/NAME": a list of names for each episode's
                mean, or a dict from names to "mean", "sum" or "last".
            demonstrations: For SAC and TD3, to mix into each batch: an `alula.Demonstrations`, or
                what its `load` takes.
            overwrite: Whether to replace a run that is in `run_folder`, and close its agent.
            **settings: The configuration's keys, which `alula config TASK` lists. `initial_policy`
                may also be a Policy, and `teacher` a Policy or a function of (observations,
                privileged observations, episode starts) that returns actions.

        Raises:
            ValueError: For a setting or an environment that cannot be used.
        """
        if type(self) is Agent:
            raise TypeError("an Agent is made as alula.SAC, alula.TD3, alula.PPO or alula.APG")
        if task is None or unexpected or not isinstance(env, Mapping | None):
            raise ValueError(
                "the environment is the first and only positional argument, and env= is a dict of "
                f"its parameters; no policy is named: alula.{self._algorithm.upper()}('Hopper-v5')"
            )
        keys = [privileged_keys] if isinstance(privileged_keys, Key) else privileged_keys
        options = Options(list(keys or ()), checked_info_keys(info_keys or ()))
        parameters = flatten_parameters(env or {})
        extras = eval_env, run_folder, _close_writer_of if overwrite else None, demonstrations
        setup = Setup.start(self._algorithm, task, settings, parameters, options, *extras)
        self._hold(setup, has_total=settings.get("steps") is not None)
        if not self._has_total and settings.get("lr_schedule") is None:
            self._preset_steps = self.config["steps"]

    def _hold(self, setup: Setup, has_total: bool) -> None:
        self._setup: Setup | None = setup
        self._has_total = has_total
        self._has_warned = self._has_finished = False
        self._run_folder = setup.run_folder
        self._steps = setup.native.steps()
        self._metrics: dict[str, float] = {}
        self._policy: Policy | None = None
        self._lock = threading.Lock()
        self._callback_thread: int | None = None
        self._note_settings(setup)
        if self._run_folder:
            _writers[self._run_folder.resolve()] = self
        if warning := setup.native.setup_warning():
            warnings.warn(warning, stacklevel=3)

    def _note_settings(self, setup: Setup) -> None:
        config = setup.native.config()
        self._settings = dict.fromkeys([*config.env, "env", "eval_env", "teacher"]) | config.keys()

    @property
    def steps(self) -> int:
        """Transitions so far, summed over environments. Any thread may read it at any time."""
        return self._steps

    @property
    def metrics(self) -> dict[str, float]:
        """The latest value of each metric. Any thread may read it at any time."""
        return dict(self._metrics)

    @property
    def run_folder(self) -> Path | None:
        """The folder that it writes to, if any."""
        return self._run_folder

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the resolved configuration, with the environment's parameters under "env"."""
        with self._use() as setup:
            config = setup.native.config()
            keys = {k: value for k, value in config.keys().items() if k not in setup.passing_keys}
            return keys | {"env": nest_parameters(config.env)}

    @property
    def policy(self) -> Policy:
        """A snapshot of the actor, which further training does not change."""
        with self._use() as setup:
            if self._policy is None:
                self._policy = Policy(setup.native.policy())
            return self._policy

    def predict(
        self,
        observation: Any,
        state: npt.ArrayLike | None = None,
        episode_start: npt.ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[npt.NDArray[Any], Floats | None]:
        """Short for `agent.policy.predict`."""
        return self.policy.predict(observation, state, episode_start, deterministic)

    def learn(
        self,
        steps: int | float | None = None,
        *,
        callback: Callback | Iterable[Callback] = (),
        progress: bool = True,
        **unexpected: Never,
    ) -> Self:
        """Trains, and returns the agent. After Ctrl-C or an exception it can be saved or go on.

        Args:
            steps: How many more transitions; by default up to the configuration's `steps`.
                Schedules span those if they were set, and otherwise the first call.
            callback: One function or several, called with the agent and each line of metrics,
                every `log_interval` steps. One that returns False stops training.
            progress: Whether to show progress on stderr.

        Raises:
            TrainingError: If the environment or an update gave a number that is not finite.
        """
        for name in unexpected:
            advice = _FOREIGN_LEARN_KEYWORDS.get(name, "steps=, callback= or progress=")
            raise TypeError(f"learn has no keyword {name!r}; use {advice}")
        count = None if steps is None else whole_number("steps", steps, 0, 2**53)
        callbacks = list(callback) if isinstance(callback, Iterable) else [callback]
        callbacks = [each for each in callbacks if each is not None]
        if not all(map(callable, callbacks)):
            raise TypeError(f"a callback must be a function of (agent, metrics), not {callback!r}")
        with native_work(), self._use(from_callback=False) as setup:
            goal = self._plan(setup, count)
            if count is None and self._steps >= goal:
                warnings.warn(
                    f"the agent has taken its {goal} steps; tell learn how many more to take",
                    stacklevel=2,
                )
            bar = Progress(self._steps, goal) if progress and sys.stderr else None
            with unwinding_on_sigterm() if self._run_folder else nullcontext():
                self._train(setup, count, callbacks, bar)
            if not self._has_warned and (warning := setup.native.result_warning()):
                self._has_warned = True
                warnings.warn(warning, stacklevel=2)
            # Once, since it plays hundreds of episodes.
            if not self._has_finished and self._steps >= setup.native.config().keys()["steps"]:
                self._has_finished = True
                if warning := _core.crash_warning(setup.native.policy()):
                    warnings.warn(warning, stacklevel=2)
        return self

    def value(self, observation: Any, action: npt.ArrayLike | None = None) -> Any:
        """The critic's estimate in the task's reward units: a float, or an array for a batch.

        Args:
            observation: What the critic sees: with the privileged keys, or a task's privileged
                observation or a team's state if there is one, or else all agents' observations.
                A critic with memory takes it as the start of an episode.
            action: In the environment's units. SAC and TD3 need it, and PPO takes none.

        Raises:
            ValueError: For APG, which has no critic.
        """
        if self._algorithm == "apg":
            raise ValueError("APG has no critic to give a value")
        with self._use() as setup:
            spaces, agents = setup.spaces, setup.native.spec().agents
            layout = spaces.privileged if spaces.privileged.size else spaces.observation
            rows, batch = layout.flatten(observation)
            if agents > 1 and not spaces.privileged.size:
                if batch[-1:] != (agents,):
                    raise ValueError(
                        f"the critic takes the observations of {agents} agents at once"
                    )
                batch = batch[:-1]
            if (action is None) == setup.native.critic_takes_action():
                advice = "need an action" if action is None else "take no action"
                raise ValueError(f"{type(self).__name__}'s values {advice}")
            actions = np.asarray([] if action is None else action, np.float32, order="C")
            if action is not None and actions.shape != batch + spaces.action_shape:
                raise ValueError(
                    f"the action must have shape {batch + spaces.action_shape}, not {actions.shape}"
                )
            count = math.prod(batch)
            inputs = (each.reshape(count, each.size // max(count, 1)) for each in (rows, actions))
            values = [setup.native.value(*pair) for pair in zip(*inputs, strict=True)]
            return np.reshape(values, batch) if batch else values[0]

    def configure(self, **settings: Any) -> Self:
        """Goes on with other values of these keys, and returns the agent. The run records them.

        New episodes start after a change of `n_envs`, or of a batch, round or rollout's size.

        Raises:
            ValueError: For a key that cannot change, such as a layer's width. Then none has.
        """
        with native_work(), borrowing_generators(), self._use(from_callback=False) as setup:
            setup.change(settings)
            self._note_settings(setup)
            if settings.get("steps") is not None:
                self._has_total, self._preset_steps = True, None
        return self

    def set_env_parameter(self, key: str, value: Any) -> None:
        """Changes a parameter of every environment, for a curriculum. Checkpoints keep the change.

        A Python environment needs a method `set_parameter(key, value)` or an attribute `key`.
        Failing those, an id is made anew with that keyword, and new episodes start.
        """
        with self._use() as setup:
            self._policy = None  # It records the parameters.
            setup.resume()  # What the environments draw here is no use by someone else.
            claim = setup.batch and setup.batch.claim
            for name, parameter in flatten_parameters({key: value}).items():
                if setup.evaluation_batch:  # Or it would refuse only at the next evaluation.
                    setup.evaluation_batch.set_parameter(name, parameter)
                setup.native.set_env_parameter(name, parameter)
            if setup.batch and setup.batch.claim is not claim:  # They were made anew.
                setup.close_spare_envs()
                setup.native.restart_episodes()
            setup.pause()

    def restart_episodes(self) -> None:
        """Truncates every running episode before the next step."""
        with self._use() as setup:
            setup.native.restart_episodes()

    def save(self, path: AnyPath) -> None:
        """Writes a checkpoint for `alula.load`: all but a Python environment's own state."""
        with native_work(), self._use() as setup:
            setup.native.save(path_bytes(path))

    def close(self) -> None:
        """Frees the memory and the run folder, and closes the environments that it made."""
        if self._setup is not None:
            with self._use(from_callback=False) as setup:
                self._setup = None
                del setup.native
                setup.sources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<alula.{type(self).__name__} at step {self._steps}>"

    if not TYPE_CHECKING:  # Or type checkers would accept every name.

        def __setattr__(self, name: str, value: object) -> None:
            """Any attribute is the user's to set, but one that looks like a change of settings."""
            is_subclass = "_algorithm" not in vars(type(self))
            settings = () if is_subclass else vars(self).get("_settings", ())
            if name in settings and name not in dir(Agent) and repr(value) != repr(settings[name]):
                message = (
                    f"assigning {name!r} has no effect; use the agent's configure or "
                    "set_env_parameter, or make a new one with initial_policy=agent.policy"
                )
                if isinstance(value, numbers.Real) and settings[name] not in (None, value):
                    raise AttributeError(message)
                warnings.warn(message, stacklevel=2)
            super().__setattr__(name, value)

    def __getstate__(self) -> Never:
        raise TypeError("an agent cannot be pickled or copied; use its save and alula.load")

    @contextmanager
    def _use(self, from_callback: bool = True) -> Iterator[Setup]:
        is_callback = from_callback and self._callback_thread == threading.get_ident()
        if not is_callback and not self._lock.acquire(blocking=False):
            raise RuntimeError(
                "the agent is in use. While it learns, only its callbacks may use it, and they "
                "cannot learn, configure or close; other threads can be given agent.policy"
            )
        try:
            if self._setup is None:
                raise RuntimeError("the agent is closed")
            yield self._setup
        finally:
            if not is_callback:
                self._lock.release()

    def _plan(self, setup: Setup, count: int | None) -> int:
        """Settles the span of the schedules, and returns the step at which this call ends."""
        if count and not self._has_total:
            setup.native.set_total_steps(count)
        self._has_total = self._has_total or count != 0
        keys = setup.native.config().keys()
        goal: int = keys["steps"] if count is None else setup.native.goal_after(count)
        if goal > keys["steps"] and keys["lr_schedule"] in ("linear", "cosine"):
            total = goal
            if self._preset_steps is not None:
                # Were each short call the new end, the rate would stay near 0.
                total = max(goal, 2 * keys["steps"], self._preset_steps)
                setup.native.set_total_steps(total)
            if keys["lr_floor"] == 0:
                warnings.warn(
                    f"the {keys['lr_schedule']} schedule of the learning rate is stretched to the "
                    f"new total, {total} steps; to keep it in place, give the agent or alula.load "
                    "the whole length as steps=",
                    stacklevel=3,
                )
        return goal

    def _train(
        self, setup: Setup, count: int | None, callbacks: list[Callback], bar: Progress | None
    ) -> None:
        def on_beat(step: int) -> None:
            stop_if_exiting()
            self._steps = step
            if bar is not None:
                bar.show(step, self._metrics)

        def on_metrics(step: int, metrics: dict[str, float]) -> bool:
            line = {"step": step, **metrics}
            self._steps, self._policy, self._metrics = step, None, self._metrics | line
            if not callbacks:
                return True
            setup.pause()
            self._callback_thread = threading.get_ident()
            try:
                answers = [callback(self, dict(line)) for callback in callbacks]
            finally:
                self._callback_thread = None
                setup.resume()
            return not any(answer is False or answer is np.False_ for answer in answers)

        try:
            setup.resume()
            setup.native.learn(count, on_metrics, on_beat)
        finally:
            self._steps, self._policy = setup.native.steps(), None
            setup.pause()
            if bar is not None:
                bar.show(self._steps, self._metrics)
                bar.close()
