"""A policy of apg clips its output as PPO's does, but has no log std."""

import numpy as np
import pytest
from export_support import Sample
from test_c import compiled
from test_onnx import open_session

import alula


@pytest.fixture(params=["pendulum", "pendulum-position"])
def sample(request, tmp_path):
    """One episode of a trained policy, on observations that take it to both bounds."""
    policy = alula.APG(request.param, steps=200_000).learn(progress=False).policy
    policy.save(tmp_path / "policy.safetensors")
    shape = (200, policy.observation_size)
    observations = np.random.default_rng(0).uniform(-2, 2, shape).astype(np.float32)
    observations[100:] *= 4
    actions, memories, state = [], [], None
    for observation in observations:
        action, state = policy.predict(observation, state)
        actions.append(action)
        memories.append([] if state is None else state)
    assert {-2, 2} < set(np.ravel(actions))
    return Sample(
        path=tmp_path / "policy.safetensors",
        low=np.float32([-2]),
        high=np.float32([2]),
        starts=np.arange(len(actions)) == 0,
        observations=observations,
        actions=np.array(actions),
        memories=np.array(memories),
    )


def test_c_agrees_with_the_policy(sample, tmp_path):
    sample.assert_agrees(compiled(sample, tmp_path / "c").replay(sample)[0])


def test_onnx_agrees_with_the_policy(sample, tmp_path):
    session = open_session(sample, tmp_path)
    memory = {"state": np.zeros_like(sample.memories[:1])} if sample.memories.size else {}
    actions = []
    for observation in sample.observations:
        action, *state = session.run(None, {"observation": observation[None], **memory})
        memory = dict(zip(memory, state, strict=True))
        actions.append(action[0])
    sample.assert_agrees(actions)
