"""The built-in tasks as Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from toy_envs import learn, small

import alula

IDS = [env_id for env_id in gymnasium.registry if env_id.startswith("alula/")]


def test_the_ids_are_these():
    names = {"Pendulum", "PendulumPosition", "PendulumVelocity", "MountainCar", "Recall"}
    names |= {"Quadrotor", "QuadrotorX500", "Multirotor", "MultirotorPx4", "Bottleneck"}
    assert set(IDS) == {f"alula/{name}-v0" for name in names}


@pytest.mark.filterwarnings("error", "ignore:.*infinity", "ignore:.*normalized space")
@pytest.mark.parametrize("env_id", IDS)
def test_gymnasiums_checker_passes(env_id):
    check_env(gymnasium.make(env_id).unwrapped)


@pytest.mark.parametrize("env_id", IDS)
def test_a_vector_of_one_gives_the_single_environments_episode(env_id):
    single, vector = gymnasium.make(env_id), gymnasium.make_vec(env_id, 1)
    assert np.array_equal(single.reset(seed=3)[0], vector.reset(seed=3)[0][0])
    single.action_space.seed(0)
    while True:
        action = single.action_space.sample()
        observation, *outcome, info = single.step(action)
        observations, *outcomes, infos = vector.step(action[None])
        assert (
            outcome == [each[0] for each in outcomes] and observations in vector.observation_space
        )
        if outcome[1] or outcome[2]:
            break
        assert np.array_equal(observation, observations[0]) and "final_obs" not in infos
    assert np.array_equal(observation, infos["final_obs"][0])
    for key, value in info.items():
        assert infos["final_info"][f"_{key}"][0] and np.array_equal(
            infos["final_info"][key][0], value
        )
    with pytest.raises(gymnasium.error.ResetNeeded):
        single.step(action)


def test_pendulum_matches_gymnasiums_step_for_step():
    ours, theirs = gymnasium.make("alula/Pendulum-v0", g=9.5), gymnasium.make("Pendulum-v1", g=9.5)
    assert ours.action_space == theirs.action_space
    for seed in range(5):
        observation, _ = ours.reset(seed=seed)
        theirs.reset()
        for action in np.random.default_rng(seed).uniform(-3, 3, (200, 1)).astype(np.float32):
            # Chaos would magnify the observation's rounding, so each step starts from ours.
            cosine, sine, rate = observation.tolist()
            theirs.unwrapped.state = np.array([np.arctan2(sine, cosine), rate])
            observation, reward, *flags, _ = ours.step(action)
            expected, expected_reward, *expected_flags, _ = theirs.step(action)
            assert np.allclose([*observation, reward], [*expected, expected_reward], 1e-6, 1e-6)
            assert flags == expected_flags
        assert flags == [False, True]


@pytest.mark.parametrize("force", [1, 0.1])
def test_mountain_car_matches_gymnasiums_step_for_step(force):
    ours, theirs = map(gymnasium.make, ["alula/MountainCar-v0", "MountainCarContinuous-v0"])
    observation, _ = ours.reset(seed=0)
    theirs.reset()
    theirs.unwrapped.state = observation.copy()
    flags = []
    while not any(flags):
        action = np.float32([np.copysign(force, observation[1])])
        observation, reward, *flags, _ = ours.step(action)
        expected, expected_reward, *expected_flags, _ = theirs.step(action)
        assert np.allclose([*observation, reward], [*expected, expected_reward], 1e-6, 1e-5)
        assert flags == expected_flags
    assert flags == [force == 1, force != 1]


def test_a_native_vector_works_with_gymnasiums_wrappers_and_with_agents():
    env = gymnasium.make_vec("alula/Pendulum-v0", 3, episode_steps=5)
    recorded = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    agent = small(alula.PPO, recorded, steps=600)
    assert learn(agent, 300)[-1]["episode_length"] == 5
    agent.set_env_parameter("episode_steps", 10)
    assert learn(agent)[-1]["episode_length"] == 10


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="gravity"):
        gymnasium.make("alula/Pendulum-v0", gravity=3)
    env = gymnasium.make_vec("alula/Pendulum-v0", 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros((2, 1)))
    env.reset(seed=0)
    for actions in (np.zeros((3, 1)), np.full((2, 1), np.nan)):
        with pytest.raises(ValueError, match=r"shape \(2, 1\)"):
            env.step(actions)


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("env_id", IDS)
def test_a_copy_goes_on_as_the_original_does(env_id, count):
    def play(env, steps):
        env.action_space.seed(0)
        results = []
        for _ in range(steps):
            results.append(env.step(env.action_space.sample()))
            if count is None and any(results[-1][2:4]):
                results.append(env.reset())
        return [result[:-1] for result in results]

    env = gymnasium.make_vec(env_id, count) if count else gymnasium.make(env_id)
    env = copy.deepcopy(env)  # Before any reset, too.
    env.reset(seed=1)
    play(env, 3)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, 250)
    for each in copies:
        np.testing.assert_equal(play(each, 250), expected)


def test_a_copy_keeps_changed_parameters():
    env = gymnasium.make("alula/Pendulum-v0", g=3).unwrapped
    env.reset(seed=0)
    env.set_parameter("mass", 0.1)
    np.testing.assert_equal(copy.deepcopy(env).step([1]), env.step([1]))
