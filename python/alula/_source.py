"""Whatever users may pass as an environment, and how batches are made of it."""

import copy
import os
import re
import sys
import warnings
from collections.abc import Callable, Collection
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium
from gymnasium.error import NameNotFound, NamespaceNotFound
from gymnasium.vector import VectorEnv

from alula import _core, _workers, _wrappers
from alula._arguments import Parameters, is_instance, nest_parameters
from alula._batch import OLD_GYM_ADVICE, Batch, Options
from alula._generators import Generators, borrowing_generators
from alula._recipe import Recipe
from alula._serial_batch import SerialBatch
from alula._team_batch import TeamBatch
from alula._vector_batch import VectorBatch

# The last stands for PettingZoo's ParallelEnv too, which is an optional dependency.
EnvLike = str | gymnasium.Env[Any, Any] | VectorEnv[Any, Any, Any] | Callable[[], Any] | Any


def is_built_in(env: EnvLike) -> bool:
    return isinstance(env, str) and env in _core.task_names()


def stored_task(task: str) -> str:
    """The Gymnasium id that a file names. An id with a module would have the file run code."""
    module, _, name = task.rpartition(":")
    if name not in gymnasium.registry or (module and module not in sys.modules):
        raise ValueError(
            f"it was trained on {repr(task) if task else 'an environment'}, which is neither built "
            "in nor registered with Gymnasium; pass that environment as env="
        )
    return task


def is_env(env: object) -> bool:
    return isinstance(env, gymnasium.Env | VectorEnv) or is_instance(
        env, "pettingzoo", "ParallelEnv"
    )


def _checked(env: Any) -> Any:
    if is_env(env):
        return env
    name = type(env).__name__
    if is_instance(env, "pettingzoo", "AECEnv"):
        advice = "agents must act at the same time, so use its parallel_env()"
    elif is_instance(env, "stable_baselines3.common.vec_env", "VecEnv"):
        advice = "pass a function that makes one environment, and n_envs="
    elif any(base.__module__.partition(".")[0] == "gym" for base in type(env).__mro__):
        advice = f"it is for the old Gym, so {OLD_GYM_ADVICE}"
    elif hasattr(env, "step"):
        advice = "derive it from gymnasium.Env"
    else:
        advice = "pass a task's name, a Gymnasium id, an Env, a VectorEnv or a function making one"
    raise ValueError(f"this {name} is not a Gymnasium environment; {advice}")


def _make_from_id(env_id: str, keywords: dict[str, Any]) -> Any:
    """Takes the keywords that the constructor refuses out of `keywords`."""
    while True:
        try:
            # Batches check what they use, and say better what is wrong.
            return gymnasium.make(env_id, disable_env_checker=True, **keywords)
        except TypeError as error:
            refused = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if not refused or refused[1] not in keywords:
                raise
            del keywords[refused[1]]
        except (gymnasium.error.Error, ModuleNotFoundError) as error:
            guess = _core.did_you_mean(env_id, _core.task_names())
            if guess and "-v" not in env_id:
                raise ValueError(f"unknown task {env_id!r}{guess}") from None
            advice = _advice(env_id, error)
            raise ValueError(f"Gymnasium cannot make {env_id!r}: {error}{advice}") from error


def _advice(env_id: str, error: Exception) -> str:
    """How to name an environment of one's own, where that may be what went wrong."""
    module, colon, _ = env_id.partition(":")
    if not colon and isinstance(error, NameNotFound | NamespaceNotFound):
        return f" If a module of yours registers it, name both: 'MODULE:{env_id}'."
    top = module.partition(".")[0]
    is_here = os.path.isfile(f"{top}.py") or os.path.isdir(top)
    if colon and is_here and isinstance(error, ModuleNotFoundError) and not find_spec(top):
        return " To import it from the current folder, set PYTHONPATH=."
    return ""


class Source:
    """A Gymnasium id, a function that makes environments, or one that is made already.

    `seed` decides what constructors draw from the global generators. The parameters in `withheld`
    reach the environments only once their values change.
    """

    def __init__(
        self, given: EnvLike, parameters: Parameters, seed: int, withheld: Collection[str] = ()
    ) -> None:
        self.withheld = withheld
        self._generators = Generators(seed)
        self._given: Any = given
        self._parameters = parameters
        self._keywords = nest_parameters(parameters) if isinstance(given, str) else {}
        self.can_make_more = isinstance(given, str) or (callable(given) and not is_env(given))
        self._made: list[Any] = []
        first = self._make() if self.can_make_more else _checked(given)
        self.first = first
        self._unused = [first]
        _workers.require_answers(first)
        _wrappers.warn_of_wrappers(first)
        self.recipe = None if self.can_make_more else Recipe.of(first)
        self.made_with: Parameters = self.recipe.keywords if self.recipe else {}
        # Anything else may be a rig, or a window, of which there should be only one.
        self.is_known_simulator = (
            isinstance(given, str)
            and type(first.unwrapped).__module__.partition(".")[0] in ("gymnasium", "alula")
            and first.render_mode != "human"
        )
        self._kind: Callable[[list[Any], Options], Batch]
        self._kind = SerialBatch if isinstance(first, gymnasium.Env) else TeamBatch
        self.fixed_count = None if self.can_make_more else 1
        if isinstance(first, VectorEnv):
            self._kind, self.fixed_count = VectorBatch, int(first.num_envs)

    @property
    def name(self) -> str:
        """Only an id names all that it takes to make the same environment again."""
        known = self._given if isinstance(self._given, str) else self.recipe and self.recipe.id
        return known or f"{type(self.first.unwrapped).__name__} object"

    def forget_keywords(self) -> None:
        """Those that gymnasium.make got, and so the id, which alone would be another task."""
        if self.made_with:
            self.recipe, self.made_with = None, {}

    def add_copies(self, count: int) -> None:
        """Makes up for a single `Env` where `count` are needed."""
        env = self._unused[0]
        if self.can_make_more or not isinstance(env, gymnasium.Env) or count == 1:
            return
        advice = "pass a function that makes the environment"
        try:
            self._made += [copy.deepcopy(env) for _ in range(count - 1)]
        except (TypeError, copy.Error) as error:
            raise ValueError(f"the agent steps {count} environments, so {advice}") from error
        self._unused += self._made
        warnings.warn(
            f"the agent steps {count} environments, so this one was copied. A copy can lack "
            f"changes made after the constructor; to be sure, {advice}",
            stacklevel=4,
        )

    def batch(self, count: int, options: Options) -> Batch:
        """`count` instances, or `fixed_count`, with the parameters applied."""
        envs, self._unused = self._unused or [self._make()], []
        if self.fixed_count is None:
            envs += [self._make() for _ in range(count - 1)]
        try:
            batch = self._kind(envs, options)
        except ValueError as error:
            if cause := _wrappers.blame(envs[0]):
                raise ValueError(f"{error}{cause}") from None
            raise
        batch.parameters |= self.made_with
        if isinstance(self._given, str):
            batch.remake = partial(self._remake, count)
        for key, value in self._parameters.items():
            if key.partition(".")[0] in self._keywords or key in self.withheld:
                batch.parameters[key] = value
            batch.set_parameter(key, value)
        return batch

    def single(self) -> Any:
        """One environment, with the parameters applied."""
        return self.batch(1, Options()).envs[0]

    def close_all_but(self, *batches: Batch | None) -> None:
        """Of those that were made here, closes the ones that these batches do not use."""
        used = {id(env) for batch in batches if batch for env in batch.envs}
        for env in [env for env in self._made if id(env) not in used]:
            self._made.remove(env)
            _workers.close(env)

    def close(self) -> None:
        """Closes the environments that were made here. The user's own stay open."""
        while self._made:
            _workers.close(self._made.pop())

    def _remake(self, count: int, parameters: Parameters) -> list[Any]:
        keywords = nest_parameters(parameters)
        envs = [self._make(keywords) for _ in range(count)]
        others = SerialBatch(envs, Options())
        for key, value in parameters.items():
            if key.partition(".")[0] not in keywords:
                others.set_parameter(key, value)
        return envs

    def _make(self, keywords: dict[str, Any] | None = None) -> Any:
        given, keywords = self._given, keywords or self._keywords
        with borrowing_generators():
            self._generators.take_turn()
            env = _make_from_id(given, keywords) if isinstance(given, str) else given()
        _checked(env)
        if any(env.unwrapped is earlier.unwrapped for earlier in self._made):
            raise ValueError(
                "the function returned the same environment twice; have it make a new one each "
                "time, or pass the environment itself"
            )
        self._made.append(env)
        return env
