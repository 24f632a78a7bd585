"""How an Env from gymnasium.make can be made again, to evaluate it as its id would be."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import gymnasium

from alula._arguments import Parameters, flatten_parameters


class Recipe:
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._env = env
        spec = env.spec
        assert spec is not None
        keywords = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        self._spec = replace(spec, kwargs=keywords)
        self._has_compared = False
        self.id: str | None = None  # If it and the keywords say all.
        self.keywords: Parameters = {}

        known = gymnasium.registry.get(spec.id)
        if known is None or known.entry_point != spec.entry_point or spec.additional_wrappers:
            return
        own = {k: v for k, v in keywords.items() if repr(v) != repr(known.kwargs.get(k))}
        if spec.max_episode_steps != known.max_episode_steps:
            own["max_episode_steps"] = spec.max_episode_steps or -1
        with suppress(ValueError):  # No file could hold them.
            self.keywords, self.id = flatten_parameters(own), spec.id

    @staticmethod
    def of(env: Any) -> "Recipe | None":
        spec = env.spec if isinstance(env, gymnasium.Env) else None
        if not isinstance(spec, gymnasium.envs.registration.EnvSpec) or spec.entry_point is None:
            return None
        is_whole = all(wrapper.kwargs is not None for wrapper in spec.additional_wrappers)
        return Recipe(env) if is_whole else None

    def make(self) -> gymnasium.Env[Any, Any]:
        twin = gymnasium.make(self._spec, disable_env_checker=True)
        if not self._has_compared:
            self._has_compared = True
            self._warn_of_changes(vars(self._env.unwrapped), vars(twin.unwrapped))
        return twin

    @staticmethod
    def _warn_of_changes(given: dict[str, Any], fresh: dict[str, Any]) -> None:
        for name, value in fresh.items():
            own = given.get(name)
            if type(value) is float and type(own) in (int, float) and value and own != value:
                warnings.warn(
                    f"the environment's {name} is {own}, but evaluation makes a new one, where it "
                    f"is {value}; if that matters, set it with env= or pass eval_env=",
                    stacklevel=1,
                )
                return
