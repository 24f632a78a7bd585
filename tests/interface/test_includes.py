"""Includes point one way, and the system and third-party libraries stay where they belong."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# What each folder rests on, as docs/architecture.md draws it. It may include all below those too.
RESTS_ON = {
    "core": [],
    "ops": ["core"],
    "model": ["ops"],
    "experience": ["ops"],
    "algorithms": ["model", "experience"],
    "os": ["core"],
    "formats": ["os"],
    "config": ["formats"],
    "trace": ["ops"],
    "mcu": ["algorithms", "trace"],
    "tasks": ["config", "trace"],
    "policy": ["model", "formats"],
    "run": ["algorithms", "tasks", "policy"],
    "deploy": ["tasks", "policy"],
    "experiment": ["run", "deploy", "mcu"],
    "flight": ["tasks", "deploy"],
}
LEARNER = ["core", "ops/portable", "model", "experience", "algorithms"]


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".h", ".cpp"):
            for name in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), name


def users_of(pattern, folder="src"):
    return {str(path.parent) for path, name in includes(folder) if re.match(pattern, name)}


def below(folder):
    return {folder}.union(*map(below, RESTS_ON[folder]))


def test_every_folder_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(RESTS_ON)


@pytest.mark.parametrize("folder", RESTS_ON)
def test_includes_point_one_way(folder):
    for path, name in includes(f"src/{folder}"):
        used = name.partition("/")[0]
        # The algorithms' names and keys, in a header that needs nothing but core.
        if used in RESTS_ON and (folder, name) != ("config", "algorithms/registry.h"):
            assert used in below(folder), f"{path} includes {name}"


@pytest.mark.parametrize("folder", LEARNER[1:])
def test_the_learner_reaches_no_file_clock_thread_or_environment(folder):
    """Through any chain of our own headers."""
    reached = {name for _, name in includes(f"src/{folder}")}
    headers = [*includes("src"), *includes("include")]
    while more := {name for path, name in headers if "/".join(path.parts[1:]) in reached} - reached:
        reached |= more
    unwanted = r"alula/(env|config|errors)\.h|ops/cpu/|(filesystem|fstream|chrono|ctime|thread)$"
    assert "core/matrix.h" in reached
    assert [name for name in reached if re.match(unwanted, name)] == []


def test_only_os_sees_posix():
    posix = r"sys/|(unistd|fcntl|dlfcn|poll|sched|signal|pthread)\.h|(csignal|thread)$"
    assert users_of(posix) == {"src/os"}
    assert users_of(posix, "cli") | users_of(posix, "python") == set()


def test_only_the_cpu_back_end_and_the_interpreter_see_highway():
    assert users_of("hwy/") == {"src/ops/cpu", "src/trace"}


def test_only_the_list_of_tasks_names_flight():
    users = {path.parts[1] for path, name in includes("src") if name.startswith("flight/")}
    assert users == {"flight", "built_in_tasks.cpp"}


def test_public_headers_include_only_the_standard_library_and_each_other():
    foreign = {name for _, name in includes("include") if not re.fullmatch(r"alula/.*|\w+", name)}
    assert foreign == {"stddef.h", "stdint.h"}  # for the one that is C


@pytest.mark.parametrize("folder", ["cli", "python/bindings"])
def test_the_program_and_the_bindings_include_only_public_headers_and_their_own(folder):
    own = {path.name for path in (ROOT / folder).glob("*.h")}
    allowed = r"alula/(detail/)?\w+\.h|(CLI|fmt|nanobind)/[\w/]+\.h(pp)?|\w+"
    names = {name for _, name in includes(folder)}
    assert "alula/errors.h" in names
    assert {name for name in names - own if not re.fullmatch(allowed, name)} == set()
    # The compiler holds the same, as long as no path is added.
    assert (
        "include_directories" not in (ROOT / Path(folder).parts[0] / "CMakeLists.txt").read_text()
    )


def test_at_most_three_headers_are_private():
    assert len(list((ROOT / "include/alula/detail").rglob("*"))) <= 3
