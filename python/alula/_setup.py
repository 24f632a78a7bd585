"""Builds the native side of an agent from what the user passed, or from a checkpoint."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from alula import _core
from alula._arguments import AnyPath, Parameters, existing_path, path_bytes
from alula._batch import Batch, Options
from alula._buffers import Buffers
from alula._demonstrations import Demonstrations, as_demonstrations, replay_arrays
from alula._generators import USERS_GENERATORS, Generators
from alula._goals import reward_function
from alula._info import info_keys_text
from alula._layout import Spaces
from alula._settings import make_changes, make_config, policy_files, policy_keys
from alula._source import EnvLike, Source, is_built_in, is_env, stored_task
from alula._teacher import Teacher, TeacherFunction

_MOST_EVALUATION_ENVS = 10  # As `alula train` has, so that the two agree.
_EVAL_ENV_KEY = "eval_env"  # In the metadata of a run that was given one.


class Setup:
    """A native run, with the Python objects that it needs alive."""

    native: _core.Training
    spaces: Spaces

    def __init__(self, run_folder: AnyPath | None, teacher: TeacherFunction | None) -> None:
        self.run_folder = None if run_folder is None else Path(run_folder).absolute()
        self.teacher = None if teacher is None else Teacher(teacher)
        self.sources = ExitStack()
        self.source: Source | None = None  # Of `batch`.
        self.batch: Batch | None = None
        self.evaluation_batch: Batch | None = None
        self.passing_keys: Sequence[str] = ()  # They name files that are gone.

    @classmethod
    def start(
        cls,
        algorithm: str,
        task: EnvLike,
        settings: dict[str, Any],
        parameters: Parameters,
        options: Options,
        eval_env: EnvLike | None,
        run_folder: AnyPath | None,
        vacate: Callable[[Path], None] | None,
        demonstrations: Any,
    ) -> "Setup":
        """With `vacate`, which frees the folder, it replaces the run that is there."""
        overwrite = vacate is not None
        shown = None if demonstrations is None else as_demonstrations(demonstrations)
        teacher = settings.pop("teacher") if callable(settings.get("teacher")) else None
        self = cls(run_folder, teacher)
        if run_folder is None:
            self.passing_keys = policy_keys(settings)
        with self._closing_on_error(), policy_files(settings, run_folder, overwrite):
            config = make_config(algorithm, settings)
            config.env = _core.overlay(config.env, parameters)
            given = config.keys()
            asks_evaluation = eval_env is not None or "eval_interval" in given
            asks_evaluation = given.get("eval_episodes", asks_evaluation) != 0
            if run_folder is None:
                if not asks_evaluation:
                    config.set("eval_episodes", 0)
                # A whole configuration, which names its algorithm, has every key.
                if given.get("checkpoint_interval") and "algorithm" not in settings:
                    warnings.warn(
                        "'checkpoint_interval' saves nothing without run_folder=", stacklevel=3
                    )

            source = None
            if options.info_keys:
                config.set("info_keys", info_keys_text(options.info_keys))
            if is_built_in(task):
                if options.privileged_keys or options.info_keys:
                    raise ValueError(
                        f"'privileged_keys' and 'info_keys' are for Python environments, and "
                        f"{task} is built in"
                    )
                config.set("task", str(task))
            else:
                source = self.source = self._source(task, config)
                if algorithm == "apg":
                    raise ValueError(
                        "APG needs the derivative of a task's step, and a Python environment has "
                        "none; use alula.PPO, alula.SAC or alula.TD3, or pass a built-in task by "
                        "its name: alula.APG('pendulum')"
                    )
                if eval_env is not None:  # It would get the keywords too.
                    source.forget_keywords()
                config = self._configure_for(source, config, options)
            self._add_evaluation(source, eval_env, config, options, config.env)
            if asks_evaluation and source and not self.evaluation_batch:
                raise ValueError(
                    "evaluation needs an environment of its own; pass eval_env=, or pass a "
                    "function that makes the environment"
                )
            folder = None if run_folder is None else path_bytes(run_folder)
            arrays = self._replay_arrays(shown, config) if shown else ()
            native = _core.Training.start(config, self._parts(), arrays)
            if vacate and self.run_folder:
                vacate(self.run_folder)
            if folder is not None:
                native.keep_in(folder, overwrite)
            self._hold(native)
        return self

    @classmethod
    def load(
        cls,
        path: AnyPath,
        env: EnvLike | None,
        eval_env: EnvLike | None,
        teacher: TeacherFunction | None,
        settings: Mapping[str, Any],
    ) -> "Setup":
        is_folder = os.path.isdir(path)
        file = Path(path, "checkpoint.safetensors") if is_folder else path
        summary = _core.read_checkpoint_summary(existing_path(file))
        config, task = summary.config, summary.config.keys().get("task", "")
        changes = make_changes(settings)
        count = _core.check_changes(config, changes).keys()["n_envs"]
        options = Options.from_metadata(summary.metadata)
        unchanged = config.env.keys() - summary.changed_parameters
        self = cls(path if is_folder else None, teacher)
        with self._closing_on_error():
            source = None
            if summary.is_built_in_task or is_built_in(env):
                if env is not None and not (summary.is_built_in_task and env == task):
                    raise ValueError(f"{path} was trained on {task!r}, not on {env!r}")
            else:
                env = stored_task(task) if env is None else env
                # A function in place of an id sets up the environment as an instance is.
                is_set_up = is_env(env) or (callable(env) and not task.endswith(" object"))
                source = self.source = self._source(env, config, unchanged if is_set_up else ())
                if task in gymnasium.registry:  # Then a preset may have chosen the count.
                    source.add_copies(count)
                self.batch = source.batch(count, options)
                trained = Spaces.from_metadata(summary.metadata)
                _require_same_layout(self.batch.spaces, trained, config)
                _warn_of_changes(summary, env, eval_env)
            if eval_env is not None and not config.keys().get("eval_episodes"):
                raise ValueError(f"{path} was made without evaluation; leave eval_env out")
            self._add_evaluation(source, eval_env, config, options, unchanged)
            first, stored_count = self.batch, config.keys().get("n_envs", 1)
            if first and count != stored_count:
                _require_count(count, first.size)
                first = first.resized(stored_count)
            parts = first, self.evaluation_batch, self.teacher
            self._hold(_core.Training.load(path_bytes(path), is_folder, changes, parts))
            self.native.change(changes, None if first is self.batch else self.batch)
            if source and self.batch:
                for key in source.withheld:  # So that even the stored value can be set from now on.
                    del self.batch.parameters[key]
        return self

    def change(self, settings: Mapping[str, Any]) -> None:
        changes = make_changes(settings)
        count = _core.check_changes(self.native.config(), changes).keys()["n_envs"]
        if not (self.source and self.batch) or count == self.batch.size:
            return self.native.change(changes, None)
        _require_count(count, self.source.fixed_count or count)
        try:
            batch = self.source.batch(count, Options.from_metadata(self.batch.spec.metadata))
            batch.spec.metadata = self.batch.spec.metadata
            self.native.change(changes, batch)
            self.batch = batch
            self._hold(self.native)
        finally:
            self.close_spare_envs()
        return None

    def close_spare_envs(self) -> None:
        if self.source:
            self.source.close_all_but(self.batch, self.evaluation_batch)

    def pause(self) -> None:
        """Before the user's code runs, which may use the generators and the environments."""
        USERS_GENERATORS.take_turn()
        if self.batch:
            self.batch.claim.pause()

    def resume(self) -> None:
        if self.batch and not self.batch.claim.is_intact():
            self.native.restart_episodes()

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        with self.sources:
            yield
            self.sources = self.sources.pop_all()

    def _source(self, env: EnvLike, config: _core.Config, withheld: Collection[str] = ()) -> Source:
        source = Source(env, config.env, config.keys().get("seed", 0), withheld)
        return self.sources.enter_context(closing(source))

    def _configure_for(
        self, source: Source, config: _core.Config, options: Options
    ) -> _core.Config:
        config.set("task", source.name)
        if source.recipe and source.recipe.id:
            config.env = _core.overlay(source.made_with, config.env)
        if source.fixed_count is not None:
            wanted = config.keys().get("n_envs", source.fixed_count)
            if wanted != source.fixed_count:
                raise ValueError(
                    f"'n_envs' is {wanted}, but the environment that was passed has "
                    f"{source.fixed_count}; leave it out, or pass a function that makes one Env"
                )
            config.set("n_envs", wanted)
        elif not source.is_known_simulator and config.keys()["algorithm"] != "ppo":
            config.set("n_envs", config.keys().get("n_envs", 1))
        resolved = config.resolved_for_gymnasium(reward_function(source.first) is not None)
        self.batch = source.batch(resolved.keys()["n_envs"], options)
        return resolved

    def _add_evaluation(
        self,
        source: Source | None,
        eval_env: EnvLike | None,
        config: _core.Config,
        options: Options,
        unchanged: Collection[str],
    ) -> None:
        episodes = config.keys().get("eval_episodes", _MOST_EVALUATION_ENVS)
        count = min(episodes, _MOST_EVALUATION_ENVS)
        if eval_env is not None:
            if source is None or is_built_in(eval_env):
                raise ValueError("'eval_env' is for Python environments; a task evaluates itself")
            source = self._source(eval_env, config, () if isinstance(eval_env, str) else unchanged)
        elif source and not source.can_make_more:
            self.evaluation_batch = self._twins(source, config, count, options) if count else None
            return
        if source and self.batch and episodes > 0:
            self.evaluation_batch = source.batch(count, options)
            if self.evaluation_batch.claim.overlaps(self.batch.claim):
                raise ValueError("'eval_env' must not be the environment that is trained on")
            _require_same_layout(self.evaluation_batch.spaces, self.batch.spaces, config)
            if eval_env is not None:
                self.batch.spec.metadata |= {_EVAL_ENV_KEY: "given"}

    def _twins(
        self, source: Source, config: _core.Config, count: int, options: Options
    ) -> Batch | None:
        if source.recipe is None:
            return None
        try:
            twin = self._source(source.recipe.make, config, source.withheld)
            twin.made_with = source.made_with
            return twin.batch(count, options)
        except Exception as error:  # It may be a rig, of which there is only one.
            warnings.warn(
                f"there is no evaluation, since more environments could not be made: {error}",
                stacklevel=5,
            )
            return None

    def _replay_arrays(self, shown: Demonstrations, config: _core.Config) -> tuple[Any, ...]:
        if self.batch:
            spec, spaces = self.batch.spec, self.batch.spaces
        else:
            spec = _core.Task(config.keys()["task"], 1, config.env, Buffers).spec
            spaces = Spaces.flat(spec.observation_size, 0, len(spec.action_low))
            if spec.privileged_size:
                raise ValueError(
                    "the task's critic sees a privileged observation, which demonstrations lack; "
                    "use alula.clone, and pass its policy as initial_policy"
                )
        low, high = (np.array(bound, np.float32) for bound in (spec.action_low, spec.action_high))
        return replay_arrays(shown, spaces, low, high)

    def _parts(self) -> tuple[Batch | None, Batch | None, Teacher | None]:
        return self.batch, self.evaluation_batch, self.teacher

    def _hold(self, native: _core.Training) -> None:
        spec = native.spec()
        sizes = spec.observation_size, spec.privileged_size, len(spec.action_low)
        self.native = native
        self.spaces = self.batch.spaces if self.batch else Spaces.flat(*sizes)
        if self.teacher:
            self.teacher.spaces = self.spaces
            own = Generators(native.config().keys()["seed"], native.steps(), 1)
            self.teacher.generators = self.batch.generators if self.batch else own  # No swaps.


def _require_count(wanted: int, offered: int) -> None:
    if wanted != offered:
        raise ValueError(
            f"'n_envs' cannot become {wanted} on the environment that was passed, which has "
            f"{offered}; give alula.load one with as many, an id, or a function that makes one Env"
        )


def _require_same_layout(given: Spaces, trained: Spaces | None, config: _core.Config) -> None:
    if trained is None:
        return
    offered, needed = given.observation, trained.observation
    if config.keys().get("actor_observation") == "privileged":
        offered, needed = given.privileged, trained.privileged
    if not offered.fits(needed):
        raise ValueError(f"the agent takes {needed}, but the environment gives {offered}")


def _warn_of_changes(summary: _core.CheckpointSummary, env: EnvLike, eval_env: EnvLike) -> None:
    task = summary.config.keys().get("task", "")
    is_renamed = isinstance(env, str) and env.rpartition(":")[2] != task.rpartition(":")[2]
    if is_renamed and task in gymnasium.registry:
        warnings.warn(
            f"the agent's files go on naming {task!r}, so pass {env!r} again whenever you load or "
            "evaluate them, or start a new agent with this one's policy as initial_policy=",
            stacklevel=4,
        )
    if _EVAL_ENV_KEY in summary.metadata and eval_env is None:
        warnings.warn(
            "the agent had an eval_env, which files do not hold; pass it again, or it is evaluated "
            "on more of the training environment, if at all",
            stacklevel=4,
        )
