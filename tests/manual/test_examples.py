"""Runs or compiles the examples of the README and the manual, with far fewer steps."""

import json
import os
import re
import runpy
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

import alula

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLIGHT = runpy.run_path(str(ROOT / "tests/flight/simulated_flight.py"))
STEPS = 200
FEWER = {"--steps": STEPS, "--episodes": 2, "--seeds": 2}

# What a page takes for granted: commands that come first, then Python and C++ names.
GIVEN_COMMANDS = {
    "export.md": "alula train recall --set actor_gru=4 --out RUN",
    "formats.md": "alula train pendulum --out runs/first",
    "memory.md": "alula config pendulum > my.toml",
}
GIVEN_PYTHON = {
    "memory.md": "import alula; policy = alula.SAC('pendulum', actor_gru=[4]).policy\n"
    "observation, state, episode_start = [1, 0, 0], None, True",
}
GIVEN_CPP = "std::span<const float> observation, std::span<float> action"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(*languages):
    pages = [page for page in PAGES if any(blocks(page, each) for each in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(*command, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False, **options
    )
    assert result.returncode == 0, f"{shlex.join(map(str, command))}\n{result.stderr}"
    return result.stdout


def run_alula(*words):
    return run(os.environ["ALULA_PROGRAM"], *words)


def shortened(words):
    words = [
        str(FEWER.get(before, word)) for before, word in zip(["", *words], words, strict=False)
    ]
    if words[0] == "resume" and "--steps" in words:
        words[words.index("--steps") + 1] = str(2 * STEPS)
    if words[0] in ("train", "sweep"):
        words += ["--steps", str(STEPS), "--set", "eval_episodes=1"]
    return words


def supply_flights(words):
    """Simulates the logs that an `identify` command names, and their airframe if there is none."""
    airframe = Path(words[words.index("--airframe") + 1])
    if airframe.suffix == ".toml" and not airframe.exists():
        airframe.write_text(FLIGHT["BARE_AIRFRAME"])
    for log in words[1 : words.index("--airframe")]:
        FLIGHT["write_log"](log)
        if airframe.exists():
            FLIGHT["reorder_motors"](log, tomllib.loads(airframe.read_text())["rotors"])


def run_shell(script):
    """Runs Alula's commands. Of those that build, install or measure, it checks the names."""
    for line in script.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program in ("mpirun", "srun"):  # The same sweep, without the ranks.
            program, *words = words[words.index("alula") :]
        if "--import" in words:  # Of packages that only the benchmarks install.
            continue
        if "device=cuda" in words:  # Which needs another build, but the keys can be checked.
            words[0] = "config"
        if words[:1] == ["identify"]:
            supply_flights(words)
        if program in ("alula", "build/bin/alula") and ">" in words:
            Path(words[-1]).write_text(run_alula(*shortened(words[:-2])))
        elif program in ("alula", "build/bin/alula"):
            run_alula(*shortened(words))
        elif program == "make" and words and words[0].isalpha():
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        for word in (program, *words):
            if word.startswith(("benchmarks/", "examples/", "scripts/", "tests/")):
                assert any(ROOT.glob(word)), line


def check_toml(text):
    """An airframe becomes mine.toml, unless its first line gives another name."""
    is_airframe = re.search(r"^rotors\b", text, re.MULTILINE)
    named = re.match(r"# (\S+\.toml)\n", text)
    path = Path(named[1] if named else "mine.toml" if is_airframe else "run.toml")
    path.write_text(text)
    if is_airframe and "inertia" not in text:
        return  # It is for `identify`, which reads it later.
    if is_airframe:
        run_alula("config", "quadrotor", "--set", f"env.airframe={path}")
    else:
        run_alula("config", path, *([] if "task =" in text else ["--set", "task=pendulum"]))


@pytest.fixture(autouse=True)
def short_runs(monkeypatch, tmp_path):
    learn = alula.Agent.learn
    monkeypatch.setattr(alula.Agent, "learn", lambda self, n=0, **more: learn(self, 1100, **more))
    monkeypatch.setenv("ALULA_PROGRAM", os.path.abspath(os.environ["ALULA_PROGRAM"]))
    monkeypatch.chdir(tmp_path)
    for folder in ("benchmarks", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)


@pytest.mark.filterwarnings("ignore:.*stretched")
@pages_with("toml", "sh", "python")
def test_the_examples_run(page):
    for text in blocks(page, "toml"):
        check_toml(text)
    for script in [GIVEN_COMMANDS.get(page.name, ""), *blocks(page, "sh")]:
        run_shell(script)
    names = {}
    for code in [GIVEN_PYTHON.get(page.name, ""), *blocks(page, "python")]:
        # tests/python/test_stable_baselines3.py runs the one that needs their model.
        if "from_stable_baselines3" not in code:
            exec(code, names)


@pages_with("cpp")
def test_the_cpp_examples_compile(page):
    for code in blocks(page, "cpp"):
        if "int main(" not in code:
            statements = re.sub(r"^#include.*", "", code, flags=re.MULTILINE)
            includes = re.findall(r"^#include.*", code, re.MULTILINE) or [
                "#include <alula/alula.h>"
            ]
            code = "\n".join([*includes, f"void example({GIVEN_CPP}) {{{{", statements, "}}"])
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        run(*compiler, "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-", input=code)


@pages_with("c")
def test_the_c_examples_compile(page):
    run_alula("export", ROOT / "tests/samples/quadrotor-ppo.safetensors", "--format=c", "--out=.")
    run_alula("recipe", "pendulum", "--out=recipe.h")
    for code in blocks(page, "c"):
        flags = ["-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-I.", f"-I{ROOT}/include"]
        run("cc", *flags, "-xc", "-", input=code)


@pytest.mark.parametrize("name", ["choosing.md", "troubleshooting.md"])
def test_the_advice_names_only_keys_and_metrics_that_exist(name):
    # A keyword of Python, and a figure that the record lacks, as its flights all crash.
    known = {"privileged_keys", "eval/action_change"}
    for entry, values in json.loads((ROOT / "tests/interface/released.json").read_text()).items():
        kind, _, key = entry.partition(" ")
        if kind == "key":
            known.add(key)
        elif kind == "task":
            known.update(f"env.{value}" for value in values)
        elif kind == "metrics" or entry == "run folder":
            known.update(values)
    named = set(re.findall(r"`([a-z_./]+)(?: = [^`]+)?`", (ROOT / "docs" / name).read_text()))
    assert named
    assert named <= known
