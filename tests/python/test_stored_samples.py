"""Files that earlier releases wrote from Python. tests/formats opens the others."""

import json
from pathlib import Path

import pytest
from toy_envs import Target

import alula

SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("v*/python-dict"))
assert SAMPLES  # Or pytest would skip the test.


class Labelled(Target):
    level = 0


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.parent.name)
def test_a_dict_layout_is_read_and_its_agent_goes_on(folder):
    (step,) = json.loads((folder / "actions.json").read_text())
    envs, labelled = [], []

    def make_env():
        envs.append(Labelled())
        return envs[-1]

    def teacher(observations, privileged, _starts):
        labelled.append((list(observations), list(privileged)))
        return observations["goal"]

    agent = alula.load(folder / "agent.safetensors", make_env, teacher=teacher)
    for policy in (alula.Policy.load(folder), agent.policy):
        assert policy.predict(step["observation"])[0] == pytest.approx(step["action"], abs=1e-5)
    assert agent.learn(20, progress=False).steps == 40
    assert [env.level for env in envs] == [2, 2]
    assert labelled[0] == (["goal", "noise"], ["goal", "noise", "secret"])
