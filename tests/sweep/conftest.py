import os
import shutil
import subprocess

import pytest
from sweep_support import LOCAL_ONLY, TINY, Program, running


@pytest.fixture
def alula(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return Program(tmp_path)


@pytest.fixture
def mpirun(alula):
    if not shutil.which("mpirun") or "Open MPI" not in subprocess.getoutput("mpirun --version"):
        pytest.skip("needs Open MPI")
    if "mpi" not in alula.json("info")["features"]:
        pytest.skip("the program was built without MPI")

    def start(*arguments, ranks=3, program=(alula.path,)):
        command = ["mpirun", "--host", "localhost:4", "--oversubscribe", "--bind-to", "none"]
        command += ["-n", str(ranks), *program, *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        variables = os.environ | LOCAL_ONLY
        return running(
            subprocess.Popen(command, cwd=alula.folder, env=variables, text=True, **pipes)
        )

    return start
