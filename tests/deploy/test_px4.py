"""policy.tar for PX4's mc_raptor, read by tarfile and run in NumPy."""

import runpy
import shlex
import subprocess
import tarfile

import numpy as np
import pytest
from export_support import QUADROTOR, ROOT, export, program, run
from scipy.spatial.transform import Rotation

import alula

raptor = runpy.run_path(str(ROOT / "benchmarks/flights_raptor.py"))

BRIEFLY = shlex.split("--steps 64 --quiet --set n_envs=4 --set n_steps=8 --set eval_episodes=1")
BRIEFLY += ["--set", "env.episode_seconds=0.1"]

# Front left, front right, back right, back left: no rotor is where the module has it.
ROTORS = [([0.1, 0.12, 0], "cw"), ([0.1, -0.12, 0], "ccw")]
ROTORS += [([-0.1, -0.12, 0], "cw"), ([-0.1, 0.12, 0], "ccw")]
ACTION_OF_OUTPUT = [1, 2, 3, 0]


def rotor_settings(rotors):
    for i, (position, direction) in enumerate(rotors):
        yield f"--set=env.airframe.rotors.{i}.position={position}"
        yield f"--set=env.airframe.rotors.{i}.direction={direction}"


def train(folder, *options, task="multirotor-px4"):
    run(program(), "train", task, *BRIEFLY, "--out", folder, *options)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A policy, and its policy.tar."""
    folder = tmp_path_factory.mktemp("px4")
    options = ["--steps=3000000", "--quiet", "--set=env.airframe=x500", *rotor_settings(ROTORS)]
    run(program(), "train", "multirotor-px4", *options, "--out", folder / "run")
    file = folder / "card/raptor/policy.tar"
    assert export(folder / "run", file, format="px4-raptor") == {"files": [str(file)]}
    return alula.Policy.load(folder / "run/policy.safetensors"), file


def tensor(folder, *shape):
    meta = f"type: tensor\ndtype: float32\nnum_dims: {len(shape)}\n"
    meta += "".join(f"dim_{axis}: {size}\n" for axis, size in enumerate(shape))
    return [(f"{folder}/meta", meta), (f"{folder}/data", 4 * np.prod(shape))]


def dense(layer, outputs, inputs, part=""):
    weights = tensor(f"actor/layers/{layer}/weights{part}/parameters", outputs, inputs)
    return weights + tensor(f"actor/layers/{layer}/biases{part}/parameters", outputs)


def test_it_has_the_members_of_px4s_own_file(trained):
    _, file = trained
    with tarfile.open(file, "r:") as archive:
        (name, meta), *members = [
            (m.name, archive.extractfile(m).read().decode() if m.name.endswith("meta") else m.size)
            for m in archive
        ]
    assert name == "actor/meta"
    assert meta == f"checkpoint_name: alula-weights-0x{meta[33:41]}\ntype: sequential\n"
    assert members == [
        *dense(0, 16, 22),
        ("actor/layers/0/meta", "activation_function: RELU\ntype: dense\n"),
        *dense(1, 48, 16, "_input"),
        *dense(1, 48, 16, "_hidden"),
        *tensor("actor/layers/1/initial_hidden_state/parameters", 16),
        ("actor/layers/1/meta", "type: gru\n"),
        *dense(2, 4, 16),
        ("actor/layers/2/meta", "activation_function: IDENTITY\ntype: dense\n"),
        *tensor("example/input", 500, 2, 22),
        *tensor("example/output", 500, 2, 4),
    ]
    assert file.stat().st_size == 136_192
    assert file.read_bytes()[257:265] == b"ustar\x0000"


def test_it_passes_the_self_test_with_a_margin(trained):
    network = raptor["Network"](trained[1])
    assert network.example_error() < 1e-6
    assert network.example_error(steps=500) < 1e-6


def test_the_module_acts_as_the_policy_does_with_the_rotors_in_its_own_order(trained):
    policy, file = trained
    network = raptor["Network"](file)
    memory, state = network.first_memory, None
    for seen in np.random.default_rng(0).uniform(-1, 1, (50, 22)).astype(np.float32):
        action, state = policy.predict(seen, state)
        output, memory = network.step(np.append(seen[:18], seen[18:][ACTION_OF_OUTPUT]), memory)
        np.testing.assert_allclose(output.clip(-1, 1), action[ACTION_OF_OUTPUT], atol=1e-5)


def test_the_benchmarks_module_keeps_every_fourth_memory_and_averages_its_actions(trained):
    policy, file = trained
    module = raptor["Module"](file, [position for position, _ in ROTORS])
    # The nose is along the world's x, and the wanted heading along its y.
    vehicle = {"x": np.array([2, 0.1, 3]), "v": np.array([0.2, -3, 0]), "w": np.array([1, 2, 3])}
    vehicle["q"] = np.array([0, 0, 0, 1])
    seen = [0.1, -0.5, 0.25, 0, 1, 0, -1, 0, 0, 0, 0, 1, -1, -0.2, -0.5, 1, 2, 3]
    actions, kept = [np.zeros(4)], None
    for call, since in enumerate([0, 1, 1, 1, 1, 5, 5, 5, 5, 9]):
        action, state = policy.predict(np.append(seen, np.mean(actions[since:], axis=0)), kept)
        actions.append(action)
        kept = kept if call % 4 else state
        speeds = module.update(vehicle, np.array([0, 0, 2.75]), np.array([0, 0, 0.5]), np.pi / 2)
        np.testing.assert_allclose(speeds, (action + 1) / 2, atol=2e-6)


def test_the_module_flies_the_file_to_a_place_and_a_heading(trained):
    """An x500 with ROTORS, in equations that share nothing with the task's."""
    mass, inertia, peak_thrust, torque_ratio, lag = 2, [0.0217, 0.0217, 0.04], 8.55, 0.016, 0.02
    places = np.array([position for position, _ in ROTORS])
    spins = np.array([1 if direction == "cw" else -1 for _, direction in ROTORS])
    levers = np.array([places[:, 1], -places[:, 0], torque_ratio * spins])
    module, period = raptor["Module"](trained[1], places), 1 / raptor["RATE_HZ"]
    goal, yaw = np.array([1, -0.5, 0.5]), 1.5
    (x, v, w), attitude, speeds = np.zeros((3, 3)), Rotation.identity(), np.full(4, 0.75)
    for _ in range(6 * raptor["RATE_HZ"]):
        vehicle = {"x": x, "v": v, "q": attitude.as_quat(), "w": w}
        speeds += period / lag * (module.update(vehicle, goal, np.zeros(3), yaw) - speeds)
        thrusts = peak_thrust * speeds**2
        w += period * (levers @ thrusts - np.cross(w, inertia * w)) / inertia
        v += period * (attitude.apply([0, 0, thrusts.sum() / mass]) - [0, 0, 9.81])
        x += period * v
        attitude *= Rotation.from_rotvec(period * w)
    assert np.linalg.norm(x - goal) < 0.1
    np.testing.assert_allclose(attitude.as_rotvec(), [0, 0, yaw], atol=0.2)


@pytest.mark.filterwarnings("ignore:this policy crashes")
def test_python_writes_the_same_file(trained, tmp_path):
    policy, file = trained
    assert policy.export(tmp_path / "p.tar", "px4-raptor") == [tmp_path / "p.tar"]
    assert (tmp_path / "p.tar").read_bytes() == file.read_bytes()
    with pytest.raises(ValueError, match="alula train multirotor-px4"):
        alula.SAC("pendulum").policy.export(tmp_path / "other.tar", "px4-raptor")


def refusal(policy, folder):
    file = folder / "policy.tar"
    command = [program(), "export", policy, "--format", "px4-raptor", "--out", file]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert not file.exists()
    return result.stderr


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("actor_gru=8", "its layers are encoder 16, gru 8, not encoder 16, gru 16"),
        ("actor_hidden=16", "gru 16, hidden 16, not"),
        ("activation=elu", "its activation is elu"),
        ("normalize_observations=true", "it has normalize_observations"),
        ("previous_action=true", "it has previous_action"),
        ("actor_observation=privileged", "it sees the privileged observation"),
    ],
)
def test_another_network_is_refused(setting, reason, tmp_path):
    message = refusal(train(tmp_path / "run", "--set", setting), tmp_path)
    assert reason in message
    assert "alula train multirotor-px4" in message


@pytest.mark.filterwarnings("ignore:this policy crashes")
def test_a_squashed_action_is_refused(tmp_path):
    policy = alula.TD3("multirotor-px4", buffer_size=1000).policy
    with pytest.raises(ValueError, match="squashes its actions with tanh"):
        policy.export(tmp_path / "policy.tar", "px4-raptor")


def test_the_refusals_command_trains_a_policy_for_the_same_airframe(tmp_path):
    message = refusal(QUADROTOR, tmp_path)
    assert "it was trained on 'quadrotor'" in message
    name, *words = shlex.split(message.splitlines()[-1])
    assert name == "alula"
    run(program(), *words, *BRIEFLY, "--out", tmp_path / "run")
    export(tmp_path / "run", tmp_path / "policy.tar", format="px4-raptor")

    def airframe(source):
        lines = run(program(), "config", source).splitlines()
        return [line.partition("#")[0].strip() for line in lines if line.startswith("airframe.")]

    assert "airframe.mass = 0.027" in airframe("quadrotor")
    assert airframe(tmp_path / "run/config.toml") == airframe("quadrotor")


def test_an_airframe_that_the_module_cannot_fly_is_sent_to_c(tmp_path):
    plus = [([0.2, 0, 0], "cw"), ([0, 0.2, 0], "ccw"), ([-0.2, 0, 0], "cw"), ([0, -0.2, 0], "ccw")]
    train(tmp_path / "run", "--set=env.airframe=x500", *rotor_settings(plus), task="multirotor")
    message = refusal(tmp_path / "run", tmp_path)
    assert "one in each corner" in message
    assert "alula train" not in message
