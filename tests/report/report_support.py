import json
import os
import re
import subprocess
from pathlib import Path

DEFAULT_PROGRAM = Path(__file__).parents[2] / "build/bin/alula"
PROGRAM = os.path.abspath(os.environ.get("ALULA_PROGRAM", DEFAULT_PROGRAM))


def alula(*arguments, status=0):
    command = [PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, errors="replace", timeout=120)
    assert result.returncode == status, result.stderr
    return result


def alula_json(*arguments):
    return json.loads(alula(*arguments, "--json").stdout)


TINY = ["preset=false", "steps=512", "n_envs=1", "n_steps=64", "n_epochs=1", "eval_episodes=1"]
TINY += ["actor_hidden=8", "critic_hidden=8", "eval_interval=128", "profile=true", "algorithm=ppo"]


def train(task, folder, *settings):
    """A run of a moment, with a policy that has not learnt much."""
    alula("train", task, "--out", folder, *(f"--set={each}" for each in [*TINY, *settings]))
    return folder


def write_run(folder, lines, *, task="mine", seed=0, steps=None, settings=""):
    """A run's folder with these lines of metrics, and no policy."""
    folder.mkdir(parents=True)
    (folder / "config.toml").write_text(
        f'task = {json.dumps(task)}\nalgorithm = "sac"\nseed = {seed}\n'
        f"steps = {steps or lines[-1]['step']}\n{settings}\n"
    )
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def returns(values, every=100):
    return [{"step": every * i, "eval/mean_return": v} for i, v in enumerate(values, start=1)]


def report(out, *folders):
    """Writes a report, and returns the data in it."""
    alula("report", *folders, "--out", out)
    return data_in(out)


def data_in(page):
    text = page.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', text, re.DOTALL)[1])
