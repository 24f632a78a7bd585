"""Includes point one way, and third-party libraries stay where they belong."""

import graphlib
import itertools
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

# Each may include those before it. A folder that is not listed only has to close no circle.
ORDER = ["alula", "core", "kernels", "nn", "data", "io", "config", "tasks", "policy"]
ORDER += ["algorithms", "export", "train", "experiment"]


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".h", ".cpp"):
            for name in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), name


def test_includes_point_one_way():
    folders = {path.name for path in (ROOT / "src").iterdir()}
    assert set(ORDER) <= folders | {"alula"}
    graph = graphlib.TopologicalSorter(
        {later: [first] for first, later in itertools.pairwise(ORDER)}
    )
    for path, name in includes("src"):
        user, used = path.parts[1], name.partition("/")[0]
        if used in folders and used != user:
            graph.add(user, used)
            if {user, used} <= set(ORDER):
                assert ORDER.index(used) < ORDER.index(user), f"{path} includes {name}"
    graph.prepare()


def test_algorithms_see_no_file_clock_or_environment():
    unwanted = r"io/|tasks/|alula/env\.h|(filesystem|fstream|chrono|ctime)$"
    named = {}
    for path, name in [*includes("src"), *includes("include")]:
        named.setdefault("/".join(path.parts[1:]), []).append(name)
    seen = [file for file in named if file.startswith(("nn/", "data/", "algorithms/"))]
    for file in seen:  # which grows by each header that is reached
        assert [name for name in named[file] if re.match(unwanted, name)] == [], file
        seen += set(named[file]) & set(named) - set(seen)
    assert "core/matrix.h" in seen


def test_only_kernels_and_dynamics_see_highway():
    users = {str(path.parent) for path, name in includes("src") if name.startswith("hwy/")}
    assert users == {"src/ops/cpu", "src/flight/quadrotor"}


def test_only_the_list_of_tasks_names_flight():
    users = {path.parts[1] for path, name in includes("src") if name.startswith("flight/")}
    assert users == {"flight", "built_in_tasks.cpp"}


def test_public_headers_include_only_the_standard_library_and_each_other():
    foreign = {name for _, name in includes("include") if not re.fullmatch(r"alula/.*|\w+", name)}
    assert foreign == set()


def test_the_commands_of_experiments_see_only_public_headers():
    ours = [(path.name, name) for path, name in includes("cli")]
    files = ["eval_command.cpp", "report_command.cpp", "sweep_command.cpp"]
    for file in files:
        files += {name for user, name in ours if user == file} - set(files)
    assert "output.h" in files
    assert [name for name in files if (ROOT / "src" / name).exists()] == []
