"""Deep reinforcement learning for continuous control, in seconds on a CPU.

    agent = alula.SAC("Pendulum-v1", seed=1).learn(20_000)
    action, state = agent.policy.predict(observation)

Importing the package registers the built-in tasks with Gymnasium, as "alula/Pendulum-v0" and so on.
"""

from alula import _core, _tasks
from alula._agent import APG, PPO, SAC, TD3, Agent, load
from alula._errors import FileError, TrainingError
from alula._evaluation import Evaluation, evaluate
from alula._identification import Identification, IdentifiedFigure, identify
from alula._policy import Policy

__all__ = [
    "APG",
    "PPO",
    "SAC",
    "TD3",
    "Agent",
    "Evaluation",
    "FileError",
    "Identification",
    "IdentifiedFigure",
    "Policy",
    "TrainingError",
    "evaluate",
    "identify",
    "load",
]
__version__: str = _core.version

# Pickles and tracebacks then name what is public, wherever it is defined.
for _name in __all__:
    globals()[_name].__module__ = __name__

_tasks.register()
