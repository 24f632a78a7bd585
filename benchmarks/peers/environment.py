"""The throwaway environment that the peers are installed and run in."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from peers.job import RLTOOLS, Job, Outcome

# Pinned, because docs/peers.md describes what these releases do with each setting.
PACKAGES = {
    "rltools": ["rltools==2.2.1", "gymnasium"],
    "rltools-mkl": ["rltools[mkl]==2.2.1", "gymnasium"],
    "sb3": ["stable-baselines3==2.9.2"],
    "sbx": ["sbx-rl==0.28.0"],
}
THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
# They would keep OpenBLAS from choosing the best kernels for this CPU.
UNSET_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class PeerError(Exception):
    """A peer could not be installed, or crashed."""


def call(command: Sequence[str | Path], variables: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="\n", file=sys.stderr)
        lines = result.stderr.strip().splitlines() or [f"exit status {result.returncode}"]
        raise PeerError(lines[-1])
    return result.stdout


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.python = self.folder / "venv/bin/python"
        self.conda_openblas = self.folder / "openblas/lib/libopenblas.so"
        self.blas_link = self.folder / "blas/libblas.so"
        self.compiler = os.environ.get("RL_TOOLS_COMPILER", "c++")

    def install(self, peer: str) -> None:
        if peer in RLTOOLS and shlex.quote(str(self.folder)) != str(self.folder):
            # It hands its paths to a shell unquoted.
            raise PeerError("it needs an --environment whose path has no spaces or shell syntax")
        if not self.python.exists():
            call([sys.executable, "-m", "venv", self.folder / "venv"])
        call([self.python, "-m", "pip", "install", "--quiet", *PACKAGES[peer]])
        if peer == "rltools" and sys.platform == "linux":
            # The package links -lblas, which by itself may be the slow reference library.
            library = self.find_openblas()
            self.blas_link.parent.mkdir(exist_ok=True)
            self.blas_link.unlink(missing_ok=True)
            self.blas_link.symlink_to(library)

    def find_openblas(self) -> Path:
        """Prefers conda-forge's, since a distribution's may be older than the CPU."""
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda and not self.conda_openblas.exists():
            channel = ["--override-channels", "--channel", "conda-forge"]
            call([conda, "create", "--yes", "-p", self.folder / "openblas", *channel, "openblas"])
        if self.conda_openblas.exists():
            return self.conda_openblas
        library = Path(call(["c++", "-print-file-name=libopenblas.so"]).strip())
        if not library.is_absolute():
            raise PeerError("no OpenBLAS: put micromamba on the path, or install libopenblas-dev")
        return library

    def variables(self, peer: str, threads: int) -> dict[str, str]:
        # The package itself adds -O3 -march=native -ffast-math.
        compiler = f"{self.compiler} -DNDEBUG -fvisibility=hidden"
        if peer == "rltools" and self.blas_link.exists():
            compiler += f" -L{self.blas_link.parent} -Wl,-rpath,{self.blas_link.resolve().parent}"
        cache = self.folder / "with-mkl" if peer == "rltools-mkl" else self.folder
        cache.mkdir(exist_ok=True)
        return {
            **{name: value for name, value in os.environ.items() if name not in UNSET_VARIABLES},
            **dict.fromkeys(THREAD_VARIABLES, str(threads)),
            "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
            "JAX_PLATFORMS": "cpu",
            "RL_TOOLS_COMPILER": compiler,
            "RL_TOOLS_FORCE_MKL" if peer == "rltools-mkl" else "RL_TOOLS_DISABLE_MKL": "1",
            "TMPDIR": str(cache),  # where rltools keeps what it has compiled
        }

    def run(self, peer: str, job: Job) -> Outcome:
        with tempfile.TemporaryDirectory() as scratch:
            job_file, outcome_file = Path(scratch, "job.json"), Path(scratch, "outcome.json")
            job_file.write_text(json.dumps(asdict(job)))
            worker: list[str | Path] = [self.python, "-m", "peers.worker", peer]
            call([*worker, job_file, outcome_file], self.variables(peer, job.threads))
            outcome = Outcome(**json.loads(outcome_file.read_text()))
        if peer not in RLTOOLS or outcome.failure:
            return outcome
        version = outcome.version
        if peer == "rltools":
            version += " from conda-forge" if self.conda_openblas.exists() else " from the system"
        compiler = call([self.compiler.split()[0], "--version"]).splitlines()[0]
        return replace(outcome, version=f"{version}; {compiler}")
