"""A replay shows what the policy really did."""

import tomllib

import numpy as np
import pytest
from report_support import alula_json, data_in, report, train
from scipy.spatial.transform import Rotation

import alula


@pytest.fixture(scope="module")
def groups(every_task):
    return {
        task["name"]: task["groups"][0] for task in data_in(every_task / "report.html")["tasks"]
    }


def channels(group, episode=0):
    recorded = group["replay"]["episodes"][episode]["channels"]
    return {name: np.array(frames, dtype=float).squeeze() for name, frames in recorded.items()}


def test_every_task_replays_the_episodes_that_eval_plays(every_task, groups):
    for task in alula_json("tasks")["tasks"]:
        group = groups[task["name"]]
        assert len(group["replay"]["episodes"]) == 3
        for seed, episode in enumerate(group["replay"]["episodes"]):
            result = alula_json("eval", every_task / task["name"], "--episodes", 1, "--seed", seed)
            assert episode["steps"] == result["mean_length"]
            total = channels(group, seed)["return"][-1]
            assert total == pytest.approx(result["mean_return"], abs=1e-3)


@pytest.mark.parametrize("task", ["pendulum", "pendulum-position", "pendulum-velocity"])
def test_the_pendulum_follows_its_equation_of_motion(groups, task):
    state = channels(groups[task])
    theta, torque = state["theta"][:-1], state["action"][:-1]
    acceleration = 15 * np.sin(theta[1:-1]) + 3 * torque[1:-1]
    assert np.diff(theta, 2) == pytest.approx(acceleration * 0.05**2, abs=2.5e-3)
    assert np.ptp(theta) > 0.1


def test_the_car_follows_its_equation_of_motion_to_the_last_frame(groups):
    state = channels(groups["mountain-car"])
    x = state["position"]
    speeds = np.cumsum(0.0015 * state["action"][:-1] - 0.0025 * np.cos(3 * x[:-1]))
    assert np.diff(x) == pytest.approx(speeds, abs=2e-3)


def test_recall_is_paid_its_distance_to_the_last_frame(groups):
    state = channels(groups["recall"])
    distances = np.linalg.norm(state["position"] - state["goal"], axis=1)
    assert -np.diff(state["return"]) == pytest.approx(distances[1:], abs=3e-3)


def test_a_disc_is_out_from_the_frame_in_which_it_touches(tmp_path, out):
    settings = ["env.discs=2", "env.arena=8", "env.gap=2", "env.max_acceleration=1000"]
    run = train("bottleneck", tmp_path / "run", *settings, "env.max_turn_rate=0.01")
    group = report(out, run)["tasks"][0]["groups"][0]
    constants = group["replay"]["constants"]
    assert [constants[key] for key in ("arena", "gap", "diameter")] == [[8], [2], [1.5]]
    episodes = [channels(group, index) for index in range(3)]
    x, y, alive = (np.vstack([each[name] for each in episodes]) for name in ("x", "y", "alive"))
    outer = 4 - np.maximum(abs(x), abs(y))
    middle = np.hypot(x, np.maximum(1 - abs(y), 0))
    other = np.hypot(x - x[:, ::-1], y - y[:, ::-1]) - 0.75
    clearance = np.minimum.reduce([outer, middle, other]) - 0.75
    assert clearance[alive == 1].min() > -2e-3
    assert clearance[alive == 0].max() < 2e-3
    for each in episodes:
        assert each["alive"][-1].any() == (len(each["alive"]) == 201)


@pytest.mark.parametrize("task", ["quadrotor", "quadrotor-x500"])
def test_the_quadrotor_has_its_own_airframe_and_path(every_task, groups, task):
    config = tomllib.loads((every_task / task / "config.toml").read_text())
    rotors = config["env"]["airframe"]["rotors"].values()
    constants = groups[task]["replay"]["constants"]
    positions = [axis for rotor in rotors for axis in rotor["position"]]
    assert constants["rotor_positions"] == pytest.approx(positions)
    assert constants["rotor_spins"] == [{"cw": 1, "ccw": -1}[r["direction"]] for r in rotors]

    state = channels(groups[task])
    path = np.reshape(constants["reference_path"], (-1, 1, 3))
    assert np.linalg.norm(path - state["reference_position"], axis=2).min(axis=0).max() < 0.04

    # Thrust, which is what accelerates it besides gravity and a little wind, is along body z.
    span, seconds = 5, 0.1
    ahead, here, behind = (state["position"][i * span] for i in (2, 1, 0))
    thrust = (ahead - 2 * here + behind) / seconds**2 + [0, 0, 9.81]
    up = Rotation.from_quat(np.roll(state["quaternion"][span], -1)).apply([0, 0, 1])
    assert up @ thrust / np.linalg.norm(thrust) > 0.98


@pytest.mark.parametrize("task", ["quadrotor", "multirotor"])
def test_the_robustness_table_is_that_of_eval(every_task, groups, task):
    expected = alula_json("eval", every_task / task, "--robustness")["robustness"]
    assert groups[task]["robustness"]["rows"] == expected
    assert "robustness" not in groups["pendulum"]


def test_an_endless_episode_is_cut(tmp_path, out):
    run = train("pendulum", tmp_path / "run", "env.episode_steps=1000000", "eval_episodes=0")
    episodes = report(out, run)["tasks"][0]["groups"][0]["replay"]["episodes"]
    assert [(each["is_cut"], each["steps"]) for each in episodes] == [(True, 2500)] * 3


def test_a_gymnasium_run_has_curves_and_no_replay(tmp_path, out):
    agent = alula.SAC("Pendulum-v1", run_folder=tmp_path / "run", learning_starts=790, batch_size=8)
    agent.learn(800, progress=False)  # An episode in each of four environments.
    data = report(out, tmp_path / "run")
    agent.close()
    (task,) = data["tasks"]
    assert (task["name"], task["is_built_in"], data["warnings"]) == ("Pendulum-v1", False, [])
    assert "episode_return" in task["groups"][0]["curves"]
    assert "replay" not in task["groups"][0]
