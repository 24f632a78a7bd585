"""Kills runs with SIGKILL at random moments, and checks that each resumes to the same files."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import add_common_options, output_of, print_table

COMMON = "preset=false n_envs=2 actor_hidden=32 lr_schedule=linear"
CRITIC = "steps=6000 checkpoint_interval=500 eval_interval=400 batch_size=32 critic_hidden=32"
MEMORY = "actor_gru=8 critic_gru=8 sequence_length=4"
APG = "algorithm=apg steps=60000 checkpoint_interval=5000 eval_interval=4000 n_steps=24"
# Each kind's task and settings.
KINDS = {
    f"{algorithm}{suffix}": ("recall", f"algorithm={algorithm} {CRITIC} {extra}")
    for algorithm in ("sac", "td3", "ppo")
    for suffix, extra in (("", ""), ("-gru", MEMORY))
} | {
    "sac-overlap": ("pendulum", f"algorithm=sac {CRITIC} overlap=true critic_atoms=16 threads=2"),
    "ppo-shards": ("quadrotor", f"algorithm=ppo {CRITIC} shards=2 threads=2"),
    "apg": ("pendulum", APG),
    "apg-gru-shards": ("multirotor", f"{APG} actor_gru=8 curriculum_fraction=0.5 shards=2"),
}


@dataclass
class Kind:
    command: list[str | Path]
    seconds: float = 0
    expected: object = None
    kills: int = 0
    failures: int = 0


def outcome(run: Path) -> object:
    """All of a run that does not depend on the clock."""
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    metrics = [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]
    files = {path.name: path.read_bytes() for path in run.glob("*.safetensors")}
    return metrics, files, sorted(path.name for path in run.iterdir())


def start_and_kill(command: list[str | Path], run: Path, delay: float) -> bool:
    """Whether the kill came before the end. The delay counts from when the folder appears."""
    with subprocess.Popen([*command, "--out", run], stdout=subprocess.DEVNULL) as process:
        while not run.exists() and process.poll() is None:
            time.sleep(0.0002)
        time.sleep(delay)
        process.kill()
    if process.returncode > 0:
        sys.exit("alula train failed")
    return process.returncode < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    program = arguments.build / "bin/alula"
    moments = random.Random(arguments.seed)

    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        kinds = []
        for task, own in KINDS.values():
            settings = [*COMMON.split(), *own.split(), *arguments.set]
            options = (f"--set={setting}" for setting in settings)
            kind = Kind([program, "train", task, "--quiet", "--json", *options])
            kind.seconds = json.loads(output_of([*kind.command, "--out", run]))["seconds"]
            kind.expected = outcome(run)
            shutil.rmtree(run)
            kinds.append(kind)

        while (kills := sum(kind.kills for kind in kinds)) < arguments.kills:
            kind = kinds[kills % len(kinds)]
            # Squared, to favour the first moments, when the folder is least complete.
            if start_and_kill(kind.command, run, kind.seconds * moments.random() ** 2):
                output_of([program, "resume", run, "--quiet"])
                kind.kills += 1
                kind.failures += outcome(run) != kind.expected
            shutil.rmtree(run)

    rows = [
        [name, str(kind.kills), str(kind.kills - kind.failures)]
        for name, kind in zip(KINDS, kinds, strict=True)
    ]
    print_table([["Run", "Kills", "Resumed to the same files"], *rows])
    sys.exit(any(kind.failures for kind in kinds))


if __name__ == "__main__":
    main()
