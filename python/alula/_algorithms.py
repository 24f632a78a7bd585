"""The agent of each algorithm, and loading whichever a checkpoint holds."""

from collections.abc import Mapping
from typing import Any

from alula._agent import Agent
from alula._arguments import AnyPath
from alula._setup import Setup
from alula._source import EnvLike
from alula._teacher import TeacherFunction


class SAC(Agent):
    """Soft actor-critic: off-policy, and the first to try where steps are costly."""

    _algorithm = "sac"


class TD3(Agent):
    """Twin delayed DDPG: off-policy, with a deterministic actor."""

    _algorithm = "td3"


class PPO(Agent):
    """Proximal policy optimisation: for discrete actions, fast environments, teams, imitation."""

    _algorithm = "ppo"


class APG(Agent):
    """Analytic policy gradients: through the equations of a built-in task that has derivatives."""

    _algorithm = "apg"


_KINDS = (SAC, TD3, PPO, APG)


def load(
    path: AnyPath,
    env: EnvLike | None = None,
    *,
    steps: int | float | None = None,
    eval_env: EnvLike | None = None,
    teacher: TeacherFunction | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Agent:
    """Continues an agent. Python environments start new episodes; all else is restored.

    Args:
        path: A checkpoint that `Agent.save` wrote, or a run folder, which it then goes on writing.
        env: The environment, unless it was a built-in task or an id that Gymnasium knows.
        steps: A new total, which the schedules then span and `learn()` runs to.
        eval_env: As for a new agent.
        teacher: The teacher, if it was a function.
        threads: Threads to use; the result does not depend on it.
        **settings: Other keys to change, as by `Agent.configure`.

    Raises:
        FileError: If the file is damaged, foreign or from a newer release.
        ValueError: If the environment or teacher is missing or does not fit.
    """
    if not (teacher is None or callable(teacher)):
        raise ValueError("a checkpoint holds a teacher that was a policy; leave 'teacher' out")
    if isinstance(env, Mapping):
        raise ValueError(
            "here env= is the environment itself; change its parameters with the loaded agent's "
            "set_env_parameter"
        )
    setup = Setup.load(
        path, env, eval_env, teacher, settings | {"steps": steps, "threads": threads}
    )
    algorithm = setup.native.config().keys()["algorithm"]
    kind = next(each for each in _KINDS if each._algorithm == algorithm)
    agent = kind.__new__(kind)
    agent._hold(setup, has_total=True)
    return agent
