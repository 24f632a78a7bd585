"""Builds examples/on_device_training for a Cortex-M7, and runs it in QEMU and on the host."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/on_device_training"
BUILD = Path(os.environ.get("ALULA_BUILD_DIR", ROOT / "build"))
ALULA = BUILD / "bin/alula"
SHORT_RUNS = {
    "sac": "--steps=200 --set=learning_starts=120",
    "td3": "--steps=200 --set=learning_starts=120",
    "ppo": "--steps=256 --set=n_steps=128",
    "apg": "--steps=1536",
}

pytestmark = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-g++") and shutil.which("qemu-system-arm")),
    reason="needs arm-none-eabi-g++ and qemu-system-arm",
)


def run(*command, cwd=None):
    result = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, check=False, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return tmp_path_factory.mktemp("board")


def emulate(board, algorithm, period):
    settings = [f"ALULA={ALULA}", f"BUILD={board}", f"CONFIG={algorithm}.toml", f"PERIOD={period}"]
    settings += [f"OPTIONS={SHORT_RUNS[algorithm]}", "CMAKE_OPTIONS=-DALULA_WERROR=ON"]
    output = run("make", "--silent", "-C", EXAMPLE, *settings)
    return {label: int(value) for label, value in re.findall(r"(?m)^([a-z ]+): (\d+)$", output)}


@pytest.mark.parametrize("algorithm", SHORT_RUNS)
def test_the_board_agrees_with_the_host(algorithm, board, tmp_path):
    emulate(board, algorithm, period=0)
    sources = [EXAMPLE / "main.c", EXAMPLE / "pendulum.c", ROOT / "tests/mcu/host_board.c"]
    includes = [f"-I{folder}" for folder in (ROOT / "include", EXAMPLE, board)]
    libraries = [BUILD / "tests/liblearner_on_host.a", "-lm", "-Wl,--gc-sections"]
    run("cc", "-DPERIOD=0", *includes, *sources, *libraries, "-o", tmp_path / "firmware")
    run(tmp_path / "firmware", cwd=tmp_path)

    emulated, native = (load_file(folder / "policy.safetensors") for folder in (board, tmp_path))
    # A bias starts at 0, so it shows how far the updates went.
    assert np.abs(native["output.bias"]).max() > 1e-3
    for name, values in native.items():
        np.testing.assert_allclose(emulated[name], values, rtol=1e-3, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("algorithm", SHORT_RUNS)
def test_slices_are_short_and_the_image_has_no_allocator(algorithm, board):
    figures = emulate(board, algorithm, period=100_000)
    assert 1000 < figures["longest slice"] < 100_000
    assert figures["stack bytes"] < 8192
    symbols = run("arm-none-eabi-nm", "--demangle", board / "firmware")
    assert "alula_learner_update" in symbols
    assert not re.search(r"alloc|sbrk|operator new|__cxa_throw|typeinfo|_Unwind", symbols)


def test_the_command_line_gives_the_size_beforehand(tmp_path):
    sizes = json.loads(run(ALULA, "recipe", EXAMPLE / "sac.toml", "--json", cwd=tmp_path))
    assert not list(tmp_path.iterdir())
    run(ALULA, "recipe", EXAMPLE / "sac.toml", "--out=recipe.h", cwd=tmp_path)
    assert f"RECIPE_BUFFER_BYTES {sizes['buffer_bytes']} " in (tmp_path / "recipe.h").read_text()
