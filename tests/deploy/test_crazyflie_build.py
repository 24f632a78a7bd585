"""Compiles the exported Crazyflie app for its Cortex-M4F, against the mock of the firmware."""

import re
import subprocess

import pytest
from export_support import ROOT, export, needs, program, run

pytestmark = needs("arm-none-eabi-gcc")

STABILIZER_STACK = 1800
# What the processor and FreeRTOS push, with the FPU's registers, when they interrupt a task.
CONTEXT_SWITCH = 208


def make_command(folder):
    base = ROOT / "tests/flight/crazyflie_mock"
    return ["make", "--silent", "-C", folder, f"CRAZYFLIE_BASE={base}", "cortex-m4"]


def build_errors(folder):
    result = subprocess.run(
        make_command(folder), capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode != 0
    return result.stderr


@pytest.fixture(
    scope="module", params=[[], ["actor_gru=[]", "actor_hidden=400"]], ids=["preset", "wide"]
)
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crazyflie") / "run"
    settings = [f"--set={setting}" for setting in ["eval_episodes=1", *request.param]]
    run(program(), "train", "multirotor", "--quiet", "--steps=10000", "--out", folder, *settings)
    return folder


def deepest_stack(folder, function):
    """Along any chain in GCC's call graphs. The firmware's and libm's frames count as 0."""
    graphs = "".join(path.read_text() for path in folder.glob("*.ci"))
    assert "dynamic" not in graphs
    frames = dict(re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', graphs))
    calls = re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graphs)

    def depth(name):
        callees = {callee for caller, callee in calls if caller == name}
        return int(frames.get(name, 0)) + max(map(depth, callees), default=0)

    return depth(function)


def test_leaves_half_of_each_stack_to_the_firmware(trained, tmp_path):
    export(trained, tmp_path, format="crazyflie")
    run(*make_command(tmp_path))
    step, self_test = (deepest_stack(tmp_path, name) for name in ["controllerOutOfTree", "appMain"])
    print("stack", step, self_test, run("arm-none-eabi-size", *tmp_path.glob("*.o")))
    assert deepest_stack(tmp_path, "policy_step") < step <= STABILIZER_STACK / 2 - CONTEXT_SWITCH
    words = re.search(r"CONFIG_APP_STACKSIZE=(\d+)", (tmp_path / "app-config").read_text())[1]
    assert 0 < self_test <= 4 * int(words) / 2 - CONTEXT_SWITCH


@pytest.mark.parametrize(
    ("line", "replacement", "named"),
    [
        ("# CONFIG_ENABLE_THRUST_BAT_COMPENSATED is not set", "", "BAT_COMPENSATED off"),
        ("CONFIG_CONTROLLER_OOT=y", "", "CONFIG_CONTROLLER_OOT on"),
        ("CONFIG_APP_PRIORITY=1", "CONFIG_DEBUG=y", "CONFIG_DEBUG off"),
        ("CONFIG_APP_STACKSIZE=512", "CONFIG_APP_STACKSIZE=300", "raise CONFIG_APP_STACKSIZE"),
    ],
)
@pytest.mark.parametrize("trained", [[]], ids=["preset"], indirect=True)
def test_does_not_compile_with_a_wrong_setting(trained, line, replacement, named, tmp_path):
    export(trained, tmp_path, format="crazyflie")
    config = tmp_path / "app-config"
    config.write_text(config.read_text().replace(line, replacement))
    assert named in build_errors(tmp_path)


@pytest.mark.parametrize("trained", [[]], ids=["preset"], indirect=True)
def test_does_not_compile_with_a_policy_from_the_plain_export(trained, tmp_path):
    """That one could overflow the stabilizer's stack, and has no motor order."""
    export(trained, tmp_path, format="crazyflie")
    export(trained, tmp_path, format="c")
    assert "export it with --format crazyflie" in build_errors(tmp_path)
