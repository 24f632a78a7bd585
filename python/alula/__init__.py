"""Deep reinforcement learning for control, in seconds on a CPU.

    agent = alula.SAC("Pendulum-v1", seed=1).learn(20_000)
    action, state = agent.policy.predict(observation)

Importing the package registers the built-in tasks with Gymnasium, as "alula/Pendulum-v0" and so on.
"""

from alula import _core, _tasks
from alula._agent import Agent
from alula._algorithms import APG, PPO, SAC, TD3, load
from alula._cloning import clone
from alula._demonstrations import Demonstrations
from alula._errors import FileError, TrainingError
from alula._evaluation import Evaluation, evaluate
from alula._identification import Identification, IdentifiedFigure, identify
from alula._policy import Policy
from alula._recording import record
from alula._report import Report, report
from alula._sweep import Sweep, SweepSetting, SweepTrial, sweep

__all__ = [
    "APG",
    "PPO",
    "SAC",
    "TD3",
    "Agent",
    "Demonstrations",
    "Evaluation",
    "FileError",
    "Identification",
    "IdentifiedFigure",
    "Policy",
    "Report",
    "Sweep",
    "SweepSetting",
    "SweepTrial",
    "TrainingError",
    "clone",
    "evaluate",
    "identify",
    "load",
    "record",
    "report",
    "sweep",
]
__version__: str = _core.version

# Pickles and tracebacks then name what is public, wherever it is defined.
for _name in __all__:
    globals()[_name].__module__ = __name__

_tasks.register()
