import pytest
from report_support import alula_json, report, train


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="session")
def every_task(tmp_path_factory):
    """A folder with a run named after each built-in task, and their report.html."""
    folder = tmp_path_factory.mktemp("tasks")
    for task in alula_json("tasks")["tasks"]:
        train(task["name"], folder / task["name"])
    report(folder / "report.html", folder)
    return folder
