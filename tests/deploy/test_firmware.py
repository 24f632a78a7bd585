"""Builds examples/firmware for a Cortex-M4F and runs it in QEMU."""

import cmath
import itertools
import math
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


def measure(policy, folder, optimize):
    """Runs the firmware, and holds the export's own estimates to what it finds."""
    output = run(*make_command(policy, folder, f"OPTIMIZE={optimize}"))
    figures = dict(line.split(": ") for line in output.splitlines() if ": " in line)
    assert figures["self-test"] == "passed"
    _, data, bss = run("arm-none-eabi-size", folder / "policy.o").splitlines()[1].split()[:3]
    assert data == bss == "0"

    flash = int(figures["flash bytes"])
    ram = max(
        int(figures["state bytes"]) + int(figures["stack bytes"]),
        int(figures["self-test stack bytes"]),
    )
    report = export(policy, folder)
    assert 0 <= report["flash_bytes"] - flash < 3000
    assert 0 <= report["ram_bytes"] - ram < 500
    return {
        "flash": flash,
        "ram": ram,
        "instructions": int(figures["instructions per step"]),
        "multiply_adds": report["multiply_adds"],
    }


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
    figures = measure(samples(kind).path, tmp_path, optimize)
    print(kind, optimize, figures)
    assert figures["multiply_adds"] == multiply_adds
    biases_of_gru = 10 * 64 if kind == "gru_64" else 0
    assert 0 < figures["flash"] - 4 * (multiply_adds + biases_of_gru) <= 6000
    assert 512 < figures["ram"] <= 2000
    assert 1 < figures["instructions"] / multiply_adds <= instructions_each


def ring_of_rotors(count):
    lines = ["mass = 1", "inertia = [0.01, 0.01, 0.018]", f"thrust_curve = [0, 0, {24 / count}]"]
    lines += ["torque_ratio = 0.016", "lag_up = 0.04", "lag_down = 0.05"]
    for i in range(count):
        at = cmath.rect(0.2, math.tau * (i + 0.5) / count)
        lines += ["[[rotors]]", f"position = [{at.real}, {at.imag}, 0]"]
        lines += [f'direction = "{"ccw" if i % 2 else "cw"}"']
    return "\n".join(lines)


@pytest.mark.parametrize("rotors", [4, 8])
def test_a_step_of_the_multirotors_controller_is_within_its_budget(rotors, tmp_path):
    """With the preset's network, whose cost hardly depends on how long it has trained."""
    airframe, trained = tmp_path / "airframe.toml", tmp_path / "run"
    airframe.write_text(ring_of_rotors(rotors))
    settings = [f"--set=env.airframe={airframe}", "--set=eval_episodes=1", "--steps=10000"]
    run(program(), "train", "multirotor", "--quiet", "--out", trained, *settings)
    for optimize in ["-O2", "-Os"]:
        figures = measure(trained, tmp_path, optimize)
        print("multirotor", rotors, optimize, figures)
        assert "policy_controller_status" in (tmp_path / "policy.h").read_text()
        assert figures["multiply_adds"] < figures["instructions"] <= 40_000


def test_a_failed_self_test_fails_the_run(samples, tmp_path):
    policy = samples("relu").path
    export(policy, tmp_path)
    source = tmp_path / "policy.c"
    source.write_text(source.read_text().replace("x.bits &= (x.bits >> 31) - 1u;", ""))
    command = make_command(policy, tmp_path, "--assume-old=export")
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert "self-test: FAILED" in result.stdout
    assert result.returncode != 0
