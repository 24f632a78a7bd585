"""Turns keywords into a native configuration."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from alula import _core
from alula._arguments import AnyPath, path_bytes, to_value
from alula._policy import Policy


def policy_keys(settings: Mapping[str, Any]) -> list[str]:
    """Those that hold a Policy, where a configuration has a path."""
    return [key for key in ("initial_policy", "teacher") if isinstance(settings.get(key), Policy)]


def make_config(algorithm: str | None, settings: Mapping[str, Any]) -> _core.Config:
    """A setting that is None is left unset."""
    config = _core.Config()
    if algorithm:
        config.set("algorithm", algorithm)
    for key, given in settings.items():
        if given is None:
            continue
        if key == "demonstrations" or isinstance(given, Policy):
            advice = "save it, and pass the path" if isinstance(given, Policy) else "leave them out"
            raise ValueError(f"only an agent's constructor takes this {key!r}; {advice}")
        value = to_value(given)
        try:
            config.set(key, repr(given) if value is None else value)
        except ValueError as error:
            advice = "; for a schedule use 'lr_schedule'" * (callable(given) and "rate" in key)
            raise ValueError(f"{error}{advice}") from None
        if value is None:
            raise ValueError(f"'{key}' cannot be {given!r}")
    if algorithm and config.keys()["algorithm"] != algorithm:
        raise ValueError(
            f"the class decides the algorithm; use alula.{settings['algorithm'].upper()}"
        )
    return config


def make_changes(settings: Mapping[str, Any]) -> _core.Config:
    """For an agent that exists."""
    if any(key.partition(".")[0] == "env" for key in settings):
        raise ValueError("change the environment's parameters with the agent's set_env_parameter")
    return make_config(None, settings)


@contextmanager
def policy_files(
    settings: dict[str, Any], run_folder: AnyPath | None, overwrite: bool
) -> Iterator[None]:
    """Replaces each Policy in `settings` by a file. A run folder keeps it, to repeat the run."""
    policies = {key: settings[key] for key in policy_keys(settings)}
    with ExitStack() as always, ExitStack() as on_error:
        for key, policy in policies.items():
            if run_folder is None or (_core.holds_run(path_bytes(run_folder)) and not overwrite):
                folder = Path(always.enter_context(tempfile.TemporaryDirectory()))
            else:
                folder = Path(run_folder)
                folder.mkdir(parents=True, exist_ok=True)
            settings[key] = folder / f"{key}.safetensors"
            if overwrite and settings[key].exists():
                on_error.callback(settings[key].write_bytes, settings[key].read_bytes())
            else:
                settings[key].touch(exist_ok=False)
                on_error.callback(settings[key].unlink)
            policy.save(settings[key])
        yield
        on_error.pop_all()
