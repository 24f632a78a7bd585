"""Files that earlier releases wrote from Python. tests/formats opens the others."""

import json
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import MultiDiscrete
from safetensors import safe_open
from toy_envs import Quiz, Reach, Target

import alula


def each_version_of(name):
    folders = sorted((Path(__file__).parents[1] / "samples").glob(f"v*/{name}"))
    assert folders  # Or pytest would skip the test.
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: folder.parent.name)


def assert_acts_as_numpy_computed(folder, agent):
    for policy in (alula.Policy.load(folder), agent.policy):
        state = None
        for step in json.loads((folder / "actions.json").read_text()):
            action, state = policy.predict(step["observation"], state)
            assert action == pytest.approx(step["action"], abs=1e-5)


class Labelled(Target):
    level = 0


@each_version_of("python-dict")
def test_a_dict_layout_is_read_and_its_agent_goes_on(folder):
    envs, labelled = [], []

    def make_env():
        envs.append(Labelled())
        return envs[-1]

    def teacher(observations, privileged, _starts):
        labelled.append((list(observations), list(privileged)))
        return observations["goal"]

    agent = alula.load(folder / "agent.safetensors", make_env, teacher=teacher)
    assert_acts_as_numpy_computed(folder, agent)
    assert agent.learn(20, progress=False).steps == 40
    assert [env.level for env in envs] == [2, 2]
    assert labelled[0] == (["goal", "noise"], ["goal", "noise", "secret"])


@each_version_of("python-discrete")
def test_an_agent_with_discrete_actions_goes_on(folder):
    space = MultiDiscrete([2, 3], start=[0, -1])
    agent = alula.load(folder / "agent.safetensors", lambda: Quiz(space, 2))
    assert_acts_as_numpy_computed(folder, agent)
    assert agent.learn(20, progress=False).steps == 40


@each_version_of("python-goals")
def test_an_agent_with_goals_and_demonstrations_goes_on(folder, tmp_path):
    agent = alula.load(folder / "agent.safetensors", Reach)
    assert_acts_as_numpy_computed(folder, agent)
    agent.learn(20, progress=False).save(tmp_path / "later")
    assert agent.steps == 46
    stored, later = (
        safe_open(path, "np").metadata()["demonstration_slots"]
        for path in (folder / "agent.safetensors", tmp_path / "later")
    )
    assert later == stored != "0"


@each_version_of("python-goals")
def test_demonstrations_keep_their_steps_and_spaces(folder):
    shown = alula.Demonstrations.load(folder / "demonstrations.npz")
    arrays = shown.to_arrays()
    assert arrays["truncations"].tolist() == [False] * 9 + [True]
    assert np.array_equal(arrays["actions"], np.sign(arrays["observations/desired_goal"]) / 2)
    moves = arrays["next_observations/observation"] - arrays["observations/observation"]
    assert moves == pytest.approx(0.3 * arrays["actions"], abs=1e-6)
    # Without stored spaces, this would ask for the action's.
    assert alula.clone(shown, steps=256, progress=False).action_size == 4
