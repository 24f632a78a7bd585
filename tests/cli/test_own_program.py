"""Every command of a program that registers a task: the oven and crane of examples/custom_env."""

import copy
import json
import os
import re
import subprocess
from pathlib import Path

import pytest


def example(alula, name):
    program = copy.copy(alula)
    program.path = Path(os.environ["ALULA_BUILD_DIR"]).resolve() / "tests" / name
    return program


@pytest.fixture
def oven(alula):
    return example(alula, "oven")


@pytest.fixture
def crane(alula):
    return example(alula, "crane")


def train_briefly(oven, out, *options):
    return oven.json("train", "oven", "--steps", 4096, "--out", out, *options)


def report_of(program, *runs):
    program.run("report", *runs, "--out", "report.html")
    page = (program.folder / "report.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])


def test_it_is_listed_beside_the_built_in_tasks(oven, alula):
    *built_in, own = oven.json("tasks")["tasks"]
    assert built_in == alula.json("tasks")["tasks"]
    assert (own["name"], own["default_algorithm"]) == ("oven", "ppo")
    assert oven.json("config", "oven", "--set", "env.leak=8")["env"] == {"leak": 8}


@pytest.mark.parametrize(("algorithm", "steps"), [("ppo", 200_000), ("sac", 8000), ("td3", 8000)])
def test_it_learns_without_a_preset(oven, algorithm, steps):
    oven.run("train", "oven", "--algo", algorithm, "--steps", steps, "--out", "run")
    # No steady power misses the targets by less than 32 K on average.
    assert oven.json("eval", "run")["metrics"]["miss_k"] < 12


def test_parameters_reach_the_task_and_stay_with_the_policy(oven):
    train_briefly(oven, "run", "--set", "env.leak=100")
    leaky = oven.json("eval", "run")
    assert leaky["metrics"]["miss_k"] > 70  # Full power holds it at 50 C.
    assert oven.json("eval", "run", "--set", "env.leak=100") == leaky
    assert oven.json("eval", "run", "--set", "env.leak=6") != leaky
    for setting, cause in [("leek=1", "only parameter"), ("leak=-1", "0 to"), ("leak=a", "number")]:
        message = oven.refusal("train", "oven", "--set", f"env.{setting}")
        assert f"env.{setting[:4]}: " in message
        assert cause in message
    assert "no robustness table" in oven.refusal("eval", "run", "--robustness")


def test_it_resumes_exactly_and_repeats_from_its_configuration(oven):
    options = ["--set", "lr_schedule=constant", "--set", "env.leak=8"]
    train_briefly(oven, "parts", *options)
    assert oven.json("resume", "parts", "--steps", 8192)["steps"] == 8192
    oven.run("train", "parts/config.toml", "--out", "whole")
    parts, whole = (oven.folder / run / "policy.safetensors" for run in ("parts", "whole"))
    assert parts.read_bytes() == whole.read_bytes()


def test_it_sweeps_and_reports(oven):
    grid = ["--grid", "env.leak=6,100", "--seeds", 2, "--steps", 2048, "--episodes", 4]
    oven.run("sweep", "oven", *grid, "--out", "sweep")
    data = report_of(oven, "sweep")
    (task,) = data["tasks"]
    assert (task["summary"][:12], data["warnings"]) == ("Heat an oven", [])
    best, worst = task["groups"]
    assert [len(best["runs"]), len(worst["runs"])] == [2, 2]
    assert "100" in worst["label"]


def test_hints_name_the_program_itself(oven):
    train_briefly(oven, "run")
    assert "'oven resume run'" in oven.refusal("train", "oven", "--out", "run")
    assert "'oven train --help'" in oven.refusal("train")
    assert "'oven --help'" in oven.refusal("xyzzy")
    assert "Usage: oven " in oven.run("--help").stdout


def test_it_exports(oven):
    train_briefly(oven, "run")
    oven.run("export", "run", "--format", "onnx", "--out", "oven.onnx")
    assert b"power [W]" in (oven.folder / "oven.onnx").read_bytes()
    oven.run("export", "run", "--format", "c", "--out", ".")
    main = '#include "policy.h"\nint main(void) { return policy_self_test(); }'
    build = ["cc", "policy.c", "-xc", "-", "-o", "self_test"]
    subprocess.run(build, input=main, text=True, cwd=oven.folder, check=True)
    assert subprocess.run(oven.folder / "self_test", check=False).returncode == 0


def test_the_stock_program_does_what_needs_no_task_and_explains_the_rest(oven, alula):
    train_briefly(oven, "run")
    for command in (["eval"], ["eval", "--robustness"], ["resume", "--steps", 8192]):
        assert "the program that registers it" in alula.refusal(*command, "run")
    assert "the program that registers it" in alula.refusal("train", "run/config.toml")
    assert alula.run("export", "run", "--format", "c", "--out", ".").stderr == ""
    data = report_of(alula, "run")
    assert (data["tasks"][0]["name"], data["warnings"]) == ("oven", [])


def test_both_programs_know_of_mpi_if_its_module_was_built(oven, alula):
    is_built = any(Path(os.environ["ALULA_BUILD_DIR"]).glob("lib*/**/libalula_mpi.so"))
    for program in (oven, alula):
        assert ("mpi" in program.json("info")["features"]) == is_built


@pytest.mark.parametrize("options", [[], ["--algo", "ppo"]], ids=["apg", "ppo"])
def test_a_differentiable_task_learns_with_and_without_its_derivative(crane, options):
    assert crane.json("config", "crane")["algorithm"] == "apg"
    crane.run("train", "crane", *options, "--out", "run")
    # Left alone, the load misses by 2 m and sways by 0.2 m on average.
    metrics = crane.json("eval", "run")["metrics"]
    assert metrics["miss_m"] < 0.07
    assert metrics["sway_m"] < 0.07
    assert crane.json("eval", "run", "--set", "env.gust=5")["metrics"]["sway_m"] > 0.15


def test_a_differentiable_task_resumes_exactly_and_a_plain_one_has_no_apg(crane, oven):
    crane.run("train", "crane", "--steps", 3200, "--set", "lr_schedule=constant", "--out", "parts")
    crane.run("resume", "parts", "--steps", 8192)
    crane.run("train", "parts/config.toml", "--out", "whole")
    parts, whole = (crane.folder / run / "policy.safetensors" for run in ("parts", "whole"))
    assert parts.read_bytes() == whole.read_bytes()
    assert "use ppo, sac or td3" in oven.refusal("train", "oven", "--algo", "apg")
