"""Gives exported models to ONNX's checker and to ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from export_support import KINDS, export


def open_session(sample, folder):
    path = folder / "policy.onnx"
    export(sample.path, path, format="onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def signature(values):
    return [(value.name, value.shape) for value in values]


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_the_policy(samples, kind, tmp_path):
    sample = samples(kind)
    session = open_session(sample, tmp_path)
    inputs = [("observation", ["batch", sample.observations.shape[1]])]
    outputs = [("action", ["batch", sample.actions.shape[1]])]
    memory_size = sample.memories.shape[1]
    assert (memory_size > 0) == ("gru" in kind)
    if memory_size == 0:
        sample.assert_agrees(session.run(None, {"observation": sample.observations})[0])
    else:
        inputs.append(("state", ["batch", memory_size]))
        outputs.append(("next_state", ["batch", memory_size]))
        actions = []
        for starts, observation in zip(sample.starts, sample.observations, strict=True):
            if starts:
                state = np.zeros((1, memory_size), np.float32)
            action, state = session.run(None, {"observation": observation[None], "state": state})
            actions.append(action[0])
        sample.assert_agrees(actions)
    assert signature(session.get_inputs()) == inputs
    assert signature(session.get_outputs()) == outputs


@pytest.mark.parametrize("kind", ["stacked_gru", "bare_gru", "relu_gru"])
def test_rows_of_a_batch_start_apart_and_share_the_policys_memory_layout(samples, kind, tmp_path):
    sample = samples(kind)
    states = np.roll(sample.memories, 1, axis=0)
    states[sample.starts != 0] = 0
    actions, next_states = open_session(sample, tmp_path).run(
        None, {"observation": sample.observations, "state": states}
    )
    sample.assert_agrees(actions)
    np.testing.assert_allclose(next_states, sample.memories, atol=2e-5)


def test_a_gru_is_spelt_out_for_converters_that_lack_the_operator(samples, tmp_path):
    export(samples("stacked_gru").path, tmp_path / "policy.onnx", format="onnx")
    operators = {node.op_type for node in onnx.load(tmp_path / "policy.onnx").graph.node}
    assert operators >= {"Gemm", "Sigmoid", "Tanh"}
    assert operators.isdisjoint({"GRU", "Loop", "Scan", "If"})


def test_the_model_says_where_it_came_from(samples, tmp_path):
    metadata = open_session(samples("td3"), tmp_path).get_modelmeta()
    assert metadata.producer_name == "alula"
    assert "Task: pendulum" in metadata.description
    assert "Control rate: 20 Hz" in metadata.description
