"""Predicting, building from arrays, fine-tuning and exporting."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from toy_envs import AGENTS, Counter, Target, same_weights, small

import alula


def random_arrays(recurrent=False):
    shapes = {"hidden.0.weight": (5, 4 if recurrent else 3), "hidden.0.bias": (5,)}
    shapes |= {"output.weight": (1, 5), "output.bias": (1,)}
    if recurrent:
        shapes |= {"gru.0.weight_ih": (12, 3), "gru.0.weight_hh": (12, 4)}
        shapes |= {"gru.0.bias_ih": (12,), "gru.0.bias_hh": (12,)}
    random = np.random.default_rng(0)
    arrays = {name: random.normal(0, 0.5, shape) for name, shape in shapes.items()}
    return arrays | {"action_low": [-2], "action_high": [2]}


def head(arrays, x):
    x = np.maximum(x @ arrays["hidden.0.weight"].T + arrays["hidden.0.bias"], 0)
    return 2 * np.tanh(x @ arrays["output.weight"].T + arrays["output.bias"])


def gru_step(arrays, x, h):
    ir, iz, new = np.split(arrays["gru.0.weight_ih"] @ x + arrays["gru.0.bias_ih"], 3)
    hr, hz, old = np.split(arrays["gru.0.weight_hh"] @ h + arrays["gru.0.bias_hh"], 3)
    r, z = 1 / (1 + np.exp(-ir - hr)), 1 / (1 + np.exp(-iz - hz))
    return (1 - z) * np.tanh(new + r * old) + z * h


def test_a_policy_from_arrays_computes_what_numpy_does():
    arrays = random_arrays() | {"observation_mean": [1, 2, 3], "observation_scale": [2, 1, 9]}
    observations = np.random.default_rng(1).normal(size=(2, 7, 3))
    normalized = (observations - [1, 2, 3]) * [2, 1, 9]
    actions, state = alula.Policy.from_arrays(arrays).predict(observations)
    assert state is None and actions.dtype == np.float32
    assert actions == pytest.approx(head(arrays, normalized), abs=1e-4)
    clipping = alula.Policy.from_arrays(arrays, observation_clip=1)
    assert clipping.predict(observations[0, ::2])[0] == pytest.approx(
        head(arrays, normalized[0, ::2].clip(-1, 1)), abs=1e-5
    )
    assert clipping.predict(np.zeros((0, 3)))[0].shape == (0, 1)


def test_a_recurrent_policy_resets_where_episodes_start_and_leaves_its_input_alone():
    arrays = random_arrays(recurrent=True)
    policy = alula.Policy.from_arrays(arrays)
    assert policy.is_recurrent
    state, memory = None, np.zeros((2, 4))
    for step, observations in enumerate(np.random.default_rng(1).normal(size=(10, 2, 3))):
        starts = np.array([step % 3 == 0, False])
        memory[starts] = 0
        memory = np.stack(
            [gru_step(arrays, x, h) for x, h in zip(observations, memory, strict=True)]
        )
        again, _ = policy.predict(observations, state, starts)
        actions, state = policy.predict(observations, state, starts)
        assert actions == pytest.approx(head(arrays, memory), abs=1e-5)
        assert np.array_equal(actions, again)
    fresh = policy.predict(observations[0])[0]
    assert np.array_equal(policy.predict(observations[0], state[0], episode_start=True)[0], fresh)
    assert not np.array_equal(policy.predict(observations[0], state[0], [False])[0], fresh)
    with pytest.raises(ValueError, match="'state' must be what predict last returned"):
        policy.predict(observations[0], state)
    with pytest.raises(ValueError, match="'state' must be finite"):
        policy.predict(observations, state * np.nan)


def test_sampling_has_the_policys_spread():
    policy = small(alula.PPO, "pendulum", initial_std=0.1).policy
    drawn = [policy.predict([1, 0, 0], deterministic=False)[0] for _ in range(2000)]
    assert np.std(drawn) == pytest.approx(0.2, rel=0.1)
    assert np.mean(drawn) == pytest.approx(policy.predict([1, 0, 0])[0].item(), abs=0.03)


def test_threads_can_share_a_policy():
    policy = alula.Policy.from_arrays(random_arrays())
    batches = [np.random.default_rng(seed).normal(size=(seed % 3 + 1, 3)) for seed in range(300)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(policy.predict, batches))
    for batch, (actions, _) in zip(batches, results, strict=True):
        assert np.array_equal(actions, policy.predict(batch)[0])


@pytest.mark.parametrize("kind", AGENTS)
def test_arrays_are_those_of_the_file_and_build_the_same_policy(kind, tmp_path):
    shape = {"actor_encoder": [6], "actor_gru": [4], "sequence_length": 4, "activation": "elu"}
    policy = small(kind, "pendulum", **shape).learn(100, progress=False).policy
    policy.save(tmp_path / "policy.safetensors")
    stored, arrays = (
        safetensors.numpy.load_file(tmp_path / "policy.safetensors"),
        policy.to_arrays(),
    )
    assert stored.keys() == arrays.keys()
    assert all(np.array_equal(stored[name], arrays[name]) for name in stored)
    squash = "clip" if kind is alula.PPO else "tanh"
    built = alula.Policy.from_arrays(stored, activation="elu", squash=squash, previous_action=True)
    for other in (built, pickle.loads(pickle.dumps(policy))):
        assert same_weights(policy, other)
        assert other.predict([1, 0, 0.1])[0] == policy.predict([1, 0, 0.1])[0]


@pytest.mark.parametrize(
    ("changes", "keywords", "message"),
    [
        ({"output.bias": None}, {}, "'output.bias' is missing"),
        ({"hidden.2.weight": [[1]]}, {}, "no array 'hidden.2.weight'"),
        ({"hidden.0.weight": np.ones((3, 5))}, {}, "hidden.0"),
        ({"output.weight": np.ones(5)}, {}, "must be a matrix"),
        ({"output.bias": [np.nan]}, {}, "output.bias"),
        ({"action_low": [3]}, {}, "'action_low' is above"),
        ({}, {"activation": "swish"}, "choices are: relu"),
        ({}, {"squash": "none"}, "'tanh', 'clip' or 'argmax'"),
    ],
)
def test_bad_arrays_are_refused_by_name(changes, keywords, message):
    arrays = {k: v for k, v in (random_arrays() | changes).items() if v is not None}
    with pytest.raises(ValueError, match=message):
        alula.Policy.from_arrays(arrays, **keywords)


@pytest.mark.parametrize(
    ("observation", "message"),
    [([1, 2], r"shape \(2,\), but must have \(3,\)"), ([1, np.nan, 2], "is nan"), ({}, "numbers")],
)
def test_a_bad_observation_is_refused(observation, message):
    with pytest.raises(ValueError, match=message):
        alula.Policy.from_arrays(random_arrays()).predict(observation)


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
@pytest.mark.parametrize("kind", AGENTS)
def test_a_policy_from_elsewhere_can_be_fine_tuned(kind, task, tmp_path):
    squash = "clip" if kind is alula.PPO else "tanh"
    policy = alula.Policy.from_arrays(random_arrays(), squash=squash)
    agent = small(kind, task, initial_policy=policy, actor_hidden=None, run_folder=tmp_path / "run")
    assert agent.predict([1, 0, 0])[0] == pytest.approx(policy.predict([1, 0, 0])[0], abs=1e-6)
    assert same_weights(policy, alula.Policy.load(agent.config["initial_policy"]))
    agent.learn(600, progress=False)
    assert agent.predict([1, 0, 0])[0] != policy.predict([1, 0, 0])[0]


def test_onnx_takes_the_flattened_observation_and_agrees(tmp_path):
    policy = small(alula.PPO, Target).learn(300, progress=False).policy
    (file,) = policy.export(tmp_path / "policy.onnx", format="onnx")
    session = onnxruntime.InferenceSession(file)
    for goal in (3, 1e6):
        row = np.float32([[goal, 0, 1, 1, 0, 0, 1, 0, 0.5]])
        seen = {"goal": [goal], "noise": ([[0, 1], [1, 0]], 2), "secret": 0.5}
        exported = session.run(None, {session.get_inputs()[0].name: row})[0]
        assert exported[0] == pytest.approx(policy.predict(seen)[0], abs=1e-4)


def test_exported_c_names_the_elements(tmp_path):
    policy = small(alula.SAC, Target).policy
    files = policy.export(tmp_path / "firmware", format="c", name="reach")
    assert sorted(files) == [tmp_path / "firmware/reach.c", tmp_path / "firmware/reach.h"]
    assert "noise.1.2" in (tmp_path / "firmware/reach.h").read_text()
    with pytest.raises(ValueError, match=r"must be 'c'.* 'onnx'.* not 'tflite'"):
        policy.export(tmp_path / "policy.tflite", format="tflite")
    with pytest.raises(ValueError, match="would be lost"):
        policy.export(tmp_path / "policy.safetensors", format="onnx")


def test_evaluation_checks_the_layout_but_can_do_without_privileged_keys():
    class Deployed(Target):
        observation_space = type(Target.observation_space)(
            {key: Target.observation_space[key] for key in ("goal", "noise")}
        )

    policy = small(alula.SAC, Target, privileged_keys=["secret"]).policy
    full, deployed = (alula.evaluate(policy, env, episodes=5) for env in (Target, Deployed))
    assert np.array_equal(full.returns, deployed.returns)
    with pytest.raises(ValueError, match=r"policy takes observation\['goal'\]"):
        alula.evaluate(policy, Counter)


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize("normalize", [False, True])
def test_arrays_and_properties_give_the_same_function_back(kind, normalize):
    settings = {"actor_gru": [4], "activation": "elu", "normalize_observations": normalize}
    policy = small(kind, "pendulum", **settings).learn(200, progress=False).policy
    names = ("activation", "squash", "observation_clip", "previous_action")
    built = alula.Policy.from_arrays(policy.to_arrays(), **{n: getattr(policy, n) for n in names})
    state = other_state = None
    for observation in ([1, 0, 0], [0, 1, 500], [1, 0, -2]):
        action, state = policy.predict(observation, state)
        other_action, other_state = built.predict(observation, other_state)
        assert action == other_action


def test_copies_of_a_policy_draw_different_noise():
    pickled = pickle.dumps(small(alula.SAC, "pendulum").policy)
    copies = [pickle.loads(pickled) for _ in range(2)]
    first, second = (each.predict(np.zeros((9, 3)), deterministic=False)[0] for each in copies)
    assert not np.array_equal(first, second)


def test_a_run_folder_stands_for_its_policy(tmp_path):
    with small(alula.PPO, "pendulum", run_folder=tmp_path / "run") as agent:
        policy = agent.learn(200, progress=False).policy
    student = small(
        alula.PPO, "pendulum", initial_policy=tmp_path / "run", teacher=tmp_path / "run"
    )
    assert same_weights(student.policy, policy)
