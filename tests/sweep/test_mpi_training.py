"""One run on Open MPI's ranks, on this machine only."""

import json
import os
import signal
import sys

import pytest
from safetensors.numpy import load_file
from sweep_support import children, finish, logged_steps, wait_until

SIZES = ["n_envs=8", "shards=4", "n_steps=16", "actor_hidden=8", "eval_episodes=2"]
RUNS = {
    "ppo": ["pendulum", "--algo=ppo", "--set=batch_size=32", "--set=normalize_rewards=true"],
    "apg": ["pendulum", "--algo=apg", "--set=actor_gru=64"],  # a gradient large enough to slice
    "gymnasium": ["Pendulum-v1", "--algo=ppo", "--set=batch_size=32"],
}


def train(kind, folder, steps=4000):
    return [
        "train",
        *RUNS[kind],
        *(f"--set={s}" for s in SIZES),
        f"--steps={steps}",
        f"--out={folder}",
    ]


def result(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    metrics = [{k: v for k, v in line.items() if not k.startswith("time/")} for line in lines]
    state = {k: v.tobytes() for k, v in load_file(folder / "checkpoint.safetensors").items()}
    return metrics, state, (folder / "policy.safetensors").read_bytes()


@pytest.mark.parametrize("kind", RUNS)
def test_any_number_of_ranks_gives_the_same_bytes(kind, alula, mpirun):
    program = [sys.executable, "-m", "alula"] if kind == "gymnasium" else [alula.path]
    finish(mpirun(*train(kind, "alone"), ranks=1, program=program))
    for ranks in (1, 3, 4):
        finish(mpirun(*train(kind, ranks), "--mpi", ranks=ranks, program=program))
        assert result(alula.folder / str(ranks)) == result(alula.folder / "alone"), ranks


def test_a_run_survives_a_dead_rank_and_goes_on_with_other_ranks(alula, mpirun):
    often = "--set=checkpoint_interval=1000"
    alula.run(*train("ppo", "alone", 400_000), often)
    with mpirun(*train("ppo", "run", 400_000), often, "--mpi", ranks=4) as job:
        wait_until(lambda: logged_steps(alula.folder / "run"))
        os.kill(children(job.pid)[-1], signal.SIGKILL)
        assert job.wait(timeout=30) != 0
    reached = len(logged_steps(alula.folder / "run"))
    with alula.start("resume", "run") as alone:
        wait_until(lambda: len(logged_steps(alula.folder / "run")) > reached + 1)
        alone.send_signal(signal.SIGINT)
    finish(mpirun("resume", "run", "--mpi", ranks=2))
    assert result(alula.folder / "run") == result(alula.folder / "alone")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--algo=ppo", "--set=shards=2"], "3 ranks need at least as many shards"),
        ([], "ppo and apg"),
    ],
)
def test_what_cannot_be_shared_is_refused_once(arguments, cause, alula, mpirun):
    _, errors = finish(mpirun("train", "pendulum", *arguments, "--mpi", "--out=run"), status=2)
    assert errors.count(cause) == 1 and not (alula.folder / "run").exists()
