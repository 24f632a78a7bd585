"""Builds examples/firmware for a Cortex-M4F and runs it in QEMU."""

import itertools
import subprocess

import pytest
from export_support import ROOT, export, needs, program, run

pytestmark = needs("arm-none-eabi-gcc", "qemu-system-arm")


def make_command(policy, folder, *settings):
    return [
        "make",
        "--silent",
        "-C",
        ROOT / "examples/firmware",
        f"ALULA={program()}",
        f"POLICY={policy}",
        f"BUILD={folder}",
        *settings,
    ]


def dense_weights(*widths):
    return sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))


@pytest.mark.parametrize("optimize", ["-O2", "-Os"])
@pytest.mark.parametrize(
    ("kind", "multiply_adds", "instructions_each"),
    [
        ("quadrotor", dense_weights(37, 64, 64, 4), 3),
        ("mlp_64", dense_weights(37, 64, 64, 4), 3),
        ("small_mlp_64", dense_weights(3, 64, 64, 1), 3),
        # These two spend more on their exponentials.
        ("tanh_mlp_64", dense_weights(37, 64, 64, 4), 4),
        ("gru_64", dense_weights(41, 64, 64, 4) + 6 * 64 * 64, 3.2),
    ],
)
def test_passes_its_self_test_within_the_budgets(
    samples, kind, multiply_adds, instructions_each, optimize, tmp_path
):
    policy = samples(kind).path
    output = run(*make_command(policy, tmp_path, f"OPTIMIZE={optimize}"))
    figures = dict(line.split(": ") for line in output.splitlines() if ": " in line)
    print(kind, optimize, multiply_adds, figures)
    assert figures["self-test"] == "passed"

    flash = int(figures["flash bytes"])
    ram = max(
        int(figures["state bytes"]) + int(figures["stack bytes"]),
        int(figures["self-test stack bytes"]),
    )
    biases_of_gru = 10 * 64 if kind == "gru_64" else 0
    assert 0 < flash - 4 * (multiply_adds + biases_of_gru) <= 6000
    assert 512 < ram <= 2000
    assert 1 < int(figures["instructions per step"]) / multiply_adds <= instructions_each
    _, data, bss = run("arm-none-eabi-size", tmp_path / "policy.o").splitlines()[1].split()[:3]
    assert data == bss == "0"

    report = export(policy, tmp_path)
    assert report["multiply_adds"] == multiply_adds
    assert 0 <= report["flash_bytes"] - flash < 3000
    assert 0 <= report["ram_bytes"] - ram < 500


def test_a_failed_self_test_fails_the_run(samples, tmp_path):
    policy = samples("relu").path
    export(policy, tmp_path)
    source = tmp_path / "policy.c"
    source.write_text(source.read_text().replace("x.bits &= (x.bits >> 31) - 1u;", ""))
    command = make_command(policy, tmp_path, "--assume-old=export")
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert "self-test: FAILED" in result.stdout
    assert result.returncode != 0
