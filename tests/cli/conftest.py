import json
import os
import subprocess
from pathlib import Path

import pytest

DEFAULT_PROGRAM = Path(__file__).parents[2] / "build/bin/alula"


class Program:
    """Runs `alula` in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.path = os.path.abspath(os.environ.get("ALULA_PROGRAM", DEFAULT_PROGRAM))

    def start(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [self.path, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, **(streams | options))

    def run(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def files(self):
        paths = self.folder.rglob("*")
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def refusal(self, *arguments, **options):
        """The one line that bad input gets, having changed nothing."""
        before = self.files()
        result = self.run(*arguments, status=2, **options)
        assert result.stdout == ""
        assert len(result.stderr.splitlines()) == 1, result.stderr
        assert self.files() == before
        return result.stderr


@pytest.fixture
def alula(tmp_path):
    (tmp_path / "tiny.toml").write_text(
        'task = "pendulum"\npreset = false\nsteps = 600\nlearning_starts = 200\nbatch_size = 16\n'
        "actor_hidden = [8]\ncritic_hidden = [8]\nbuffer_size = 500\neval_episodes = 2\n"
    )
    return Program(tmp_path)


@pytest.fixture
def trained(alula):
    """The folder of a finished run."""
    alula.run("train", "tiny.toml", "--out", "run")
    return alula.folder / "run"
