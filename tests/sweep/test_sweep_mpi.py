"""Open MPI's ranks, on this machine only."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sweep_support import (
    LOCAL_ONLY,
    LONG,
    SWEEP,
    children,
    descendants,
    finish,
    kill,
    logged_steps,
    results,
    wait_until,
)


def test_three_ranks_give_the_results_of_a_local_sweep(alula, mpirun):
    command = [*SWEEP, "--seeds=4", "--grid=learning_rate=0.001,1e30,0.01", "--json"]
    stdout, stderr = finish(mpirun(*command, "--jobs=2"), status=1)
    assert "6 at a time" in stderr
    (alula.folder / "out").rename(alula.folder / "ranks")
    local = json.loads(alula.run(*command, status=1).stdout)
    assert json.loads(stdout)["settings"] == local["settings"]
    assert results(alula.folder / "ranks") == results(alula.folder / "out")


def test_after_a_kill_the_same_command_completes_it(alula, mpirun):
    out = alula.folder / "out"
    with mpirun(*SWEEP, *LONG) as process:
        wait_until(lambda: max(logged_steps(out / "gamma=0.9/seed-0"), default=0) > 4000)
        kill(process, [*descendants(process.pid), process.pid])
    assert len(list(out.rglob("score.json"))) < 6
    finish(mpirun(*SWEEP, *LONG))
    alula.run(*SWEEP, *LONG, "--out=local")
    assert results(out) == results(alula.folder / "local")


def test_every_rank_takes_trials_as_it_falls_free_and_a_signal_to_one_stops_all(alula, mpirun):
    # Dealt out in advance, two endless trials would queue behind the first.
    grid = "--grid=steps=1e9,301,302,2e9,303,304,3e9"
    endless = [alula.folder / f"out/steps={n}000000000/seed-0" for n in (1, 2, 3)]
    with mpirun(*SWEEP, "--seeds=1", grid, "--json") as process:
        wait_until(lambda: all(map(logged_steps, endless)))
        first = [(run / "checkpoint.safetensors").read_bytes() for run in endless]
        os.kill(max(children(process.pid)), signal.SIGTERM)
        stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 130, stderr
    assert sum(setting["finished"] for setting in json.loads(stdout)["settings"]) == 4
    for run, checkpoint in zip(endless, first, strict=True):
        assert (run / "checkpoint.safetensors").read_bytes() != checkpoint


def test_a_refusal_ends_every_rank(alula, mpirun):
    bad = ["--algo=sac", "--grid=task=pendulum,bottleneck"]
    _, stderr = finish(mpirun(*SWEEP, "--seeds=3", *bad), status=2)
    assert stderr.count("with task=bottleneck") == 1
    other = [":", "-n", "1", alula.path, *SWEEP, "--seeds=4"]
    _, stderr = finish(mpirun(*SWEEP, "--seeds=3", *other, ranks=2), status=2)
    assert "rank 2 has another sweep" in stderr
    assert not (alula.folder / "out").exists()


def test_a_rank_without_the_folder_says_so(alula, mpirun):
    (alula.folder / "apart").mkdir()
    shutil.copy(alula.folder / "tiny.toml", alula.folder / "apart")
    other = [":", "-n", "1", "--wdir", str(alula.folder / "apart"), alula.path, *SWEEP, "--seeds=2"]
    _, stderr = finish(mpirun(*SWEEP, "--seeds=2", *other, ranks=1), status=1)
    assert "shared file system" in stderr


@pytest.mark.usefixtures("mpirun")
def test_ranks_that_mpi_does_not_join_are_refused(alula):
    variables = os.environ | LOCAL_ONLY | {"SLURM_STEP_NUM_TASKS": "3"}
    assert "each alone" in alula.refusal(*SWEEP, "--seeds=1", env=variables)


@pytest.mark.usefixtures("mpirun")
def test_only_several_ranks_need_the_module(alula):
    (alula.folder / "bin").mkdir()
    alula.path = shutil.copy(alula.path, alula.folder / "bin")
    variables = os.environ | {"PMI_SIZE": "2"}
    assert "MPI module" in alula.refusal(*SWEEP, "--seeds=1", env=variables)
    assert alula.json(*SWEEP, "--seeds=1")["settings"][0]["finished"] == 1
    assert b"libmpi.so" not in Path(alula.path).read_bytes()


def sweep_without_mpi(alula, variables, *options, has_terminal=False, is_slurm_task=False):
    """The Python package's program never has it. Its input is never the terminal."""
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    ends = pty.openpty()
    # A session's leader gets the first terminal that it opens.
    script = f"exec 3<>{os.ttyname(ends[1])}; " if has_terminal else ""
    script += f'SLURM_TASK_PID={"$$" if is_slurm_task else 1} exec "$@"'
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "alula", *SWEEP, "--seeds=1"]
    with open(ends[0]), open(ends[1]):
        return subprocess.run(
            [*command, *options],
            cwd=alula.folder,
            env=os.environ | paths | variables,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=60,
        )


PTY_STEP = {"SLURM_STEP_NUM_TASKS": "3", "SLURM_PTY_PORT": "1"}
PMI2 = {"PMI_SIZE": "3", "PMI_RANK": "0"}
SHELL = {"has_terminal": True}
LAUNCHES = {
    "mpirun under Slurm": ({"OMPI_COMM_WORLD_SIZE": "3", "SLURM_STEP_NUM_TASKS": "1"}, {}),
    "PMI": (PMI2, {}),
    "PMIx": ({"PMIX_RANK": "1"}, {}),
    "srun within a shell": (PTY_STEP | {"PMI_SIZE": "1"}, {}),
    "mpiexec within a shell": (PTY_STEP | PMI2 | {"MPI_LOCALNRANKS": "3"}, SHELL),
    "srun --pty alula": (PTY_STEP, SHELL | {"is_slurm_task": True}),
}
SINGLE_PROCESSES = {
    "batch script": ({"SLURM_NTASKS": "3", "SLURM_NPROCS": "3", "SLURM_PROCID": "0"}, {}),
    "shell": (PTY_STEP, SHELL),
    "shell with PMI-2": (PTY_STEP | PMI2, SHELL),
    "one task within a shell": (PTY_STEP | PMI2 | {"SLURM_STEP_NUM_TASKS": "1"}, {}),
    "one rank": ({"OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "0"}, {}),
}


@pytest.mark.parametrize(("variables", "how"), LAUNCHES.values(), ids=LAUNCHES)
def test_a_build_without_mpi_refuses_several_ranks(alula, variables, how):
    result = sweep_without_mpi(alula, variables, **how)
    assert result.returncode == 2 and "built without MPI" in result.stderr
    assert not (alula.folder / "out").exists()


@pytest.mark.parametrize(("variables", "how"), SINGLE_PROCESSES.values(), ids=SINGLE_PROCESSES)
def test_one_process_is_a_local_sweep(alula, variables, how):
    result = sweep_without_mpi(alula, variables, **how)
    assert result.returncode == 0, result.stderr
    assert (alula.folder / "out/seed-0/score.json").exists()


def test_local_overrules_the_launcher(alula):
    variables = os.environ | {"OMPI_COMM_WORLD_SIZE": "3", "SLURM_STEP_NUM_TASKS": "3"}
    [setting] = alula.json(*SWEEP, "--seeds=2", "--local", env=variables)["settings"]
    assert setting["finished"] == 2
