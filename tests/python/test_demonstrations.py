"""Recording, files, cloning, and mixing into the batches."""

import contextlib

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_envs import Counter, Target, same_weights, small

import alula

QUICK = {"steps": 200_000, "actor_hidden": [32, 32], "progress": False, "learning_rate": 0.01}


def pump(observation):
    """Drives the mountain car the way that it rolls."""
    return np.array([1.0 if observation[1] >= 0 else -1.0], np.float32)


def balance(observation):
    return int(observation @ [0.1, 0.5, 10, 2] > 0)


def test_a_recording_holds_what_happened():
    arrays = alula.record(lambda seen: seen / 4, Counter(terminates=True), episodes=2).to_arrays()
    assert {name: array.ravel().tolist() for name, array in arrays.items()} == {
        "observations": [0, 1, 2] * 2,
        "actions": [0, 0.25, 0.5] * 2,
        "next_observations": [1, 2, 3] * 2,
        "rewards": [1] * 6,
        "terminations": [False, False, True] * 2,
        "truncations": [False] * 6,
    }


def test_a_policy_is_recorded_with_its_memory_on_a_built_in_task():
    policy = small(alula.SAC, "pendulum", actor_gru=[4]).policy
    arrays = alula.record(policy, "pendulum", episodes=2).to_arrays()
    state = None
    for seen, action in zip(arrays["observations"][200:], arrays["actions"][200:], strict=True):
        expected, state = policy.predict(seen, state)
        assert action == expected


def test_a_policy_is_recorded_on_its_own_parameters_and_a_predict_is_understood():
    policy = small(alula.SAC, "Pendulum-v1", env={"max_episode_steps": 10}).policy
    short, whole = (alula.record(each, "Pendulum-v1", 1) for each in (policy, policy.predict))
    assert short.to_arrays()["actions"].tolist() == whole.to_arrays()["actions"][:10].tolist()


def test_a_clone_of_nested_observations_acts_as_shown_also_through_a_file(tmp_path):
    shown = alula.record(lambda seen: seen["goal"], Target, episodes=300)
    shown.save(tmp_path / "shown.npz")
    policy = alula.clone(tmp_path / "shown.npz", **QUICK)
    assert same_weights(policy, alula.clone(shown, **QUICK))
    for seed in range(20):
        seen, _ = Target().reset(seed=seed)
        assert policy.predict(seen)[0] == pytest.approx(seen["goal"], abs=0.2)


def test_a_clone_of_discrete_actions_balances_the_pole():
    policy = alula.clone(alula.record(balance, "CartPole-v1", episodes=10), **QUICK)
    assert alula.evaluate(policy, "CartPole-v1", 10).mean_return > 400


def test_a_clone_with_a_gru_repeats_what_it_saw_a_step_before():
    seen = np.random.default_rng(0).uniform(-0.8, 0.8, (200, 5))
    actions = np.pad(seen[:, :-1], ((0, 0), (1, 0)))
    ends = np.tile(np.arange(5) == 4, 200)
    shown = alula.Demonstrations(seen.reshape(-1, 1), actions.reshape(-1, 1), truncations=ends)
    policy = alula.clone(shown, Box(-1, 1, (1,)), actor_gru=[16], **QUICK)
    _, state = policy.predict([0.6])
    assert policy.predict([-0.3], state)[0] == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("kind", [alula.SAC, alula.TD3])
def test_mixing_them_in_gets_the_car_to_the_flag(kind):
    shown = alula.record(pump, "MountainCarContinuous-v0")
    agent = kind("MountainCarContinuous-v0", demonstrations=shown, seed=1)
    agent.learn(8000, progress=False)
    assert alula.evaluate(agent.policy, episodes=10).terminated_share > 0.7


@pytest.mark.parametrize("memory", [[], [4]])
@pytest.mark.parametrize("fraction", [0, 0.25, 1])
def test_their_share_of_each_batch_shows_in_the_value_and_outlives_a_checkpoint(
    fraction, memory, tmp_path
):
    actions = np.tile([[-1], [1]], (100, 1))
    shown = alula.Demonstrations(np.zeros((200, 1)), actions, [4] * 200, terminations=[1] * 200)
    settings = {"demonstration_fraction": fraction, "critic_gru": memory, "sequence_length": 2}
    # Its own actions are at the bounds too, so the critic cannot tell the two kinds of step apart.
    settings |= {"exploration_noise": 100, "learning_starts": 0, "lr_schedule": "linear"}
    env = Counter(1, terminates=True, reward=0)
    small(alula.TD3, env, demonstrations=shown, learning_rate=0.01, **settings).save(tmp_path / "a")
    agent = alula.load(tmp_path / "a", env).learn(600, progress=False)
    assert agent.value([0], [1]) == pytest.approx(4 * fraction, abs=0.2)


def test_without_next_observations_a_step_that_was_cut_short_is_left_out():
    seen = np.tile([[5], [6], [7]], (50, 1))
    shown = alula.Demonstrations(seen, np.zeros((150, 1)), [1, 2, 1000] * 50, truncations=seen == 7)
    settings = {"demonstration_fraction": 1, "gamma": 0, "learning_rate": 0.01}
    agent = small(alula.TD3, Counter, demonstrations=shown, **settings).learn(1500, progress=False)
    assert agent.value([[5], [6]], [[0], [0]]) == pytest.approx([1, 2], abs=0.1)


@pytest.mark.parametrize(
    "ends",
    [
        {"terminals": [0, 0, 1], "timeouts": [1, 0, 0]},
        {"terminated": [0, 0, 1], "truncated": [1, 0, 0]},
        {"dones": [[1], [0], [1]], "timeouts": [1, 0, 0]},
        {"terminals": [0, 0, 1], "episode_starts": [1, 1, 0]},
    ],
)
def test_a_file_may_use_other_packages_names(ends, tmp_path):
    np.savez(tmp_path / "old.npz", obs=np.eye(3), acts=[1, 2, 3], infos=np.array([{}]), **ends)
    loaded = alula.Demonstrations.load(tmp_path / "old.npz").to_arrays()
    assert loaded["terminations"].tolist() == [0, 0, 1]
    assert loaded["truncations"][:2].tolist() == [1, 0]


def test_a_damaged_file_is_refused_or_read_whole(tmp_path):
    path = tmp_path / "shown.npz"
    alula.Demonstrations(np.arange(50.0), np.arange(50.0)).save(path)
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        with contextlib.suppress(alula.FileError):
            assert alula.Demonstrations.load(path).to_arrays()["actions"].sum() == 1225


@pytest.mark.frameworks
def test_a_minari_data_set_reads_as_our_own_recording(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collector = minari.DataCollector(gymnasium.make("MountainCarContinuous-v0"))
    ours = alula.record(pump, collector, episodes=2).to_arrays()
    data = collector.create_dataset("car/pump-v0", algorithm_name="pump", description="pump")
    theirs = alula.Demonstrations.load(data).to_arrays()
    assert theirs.keys() == ours.keys()
    assert all(theirs[name] == pytest.approx(ours[name]) for name in ours)
    assert alula.clone(data, steps=5000, progress=False).action_size == 1


def test_bad_demonstrations_are_refused_by_their_cause(tmp_path):
    three = np.zeros((3, 1))
    with pytest.raises(ValueError, match=r"3 actions, but observations of shape \(4, 1\)"):
        alula.Demonstrations(np.zeros((4, 1)), three)
    with pytest.raises(ValueError, match="actions must be finite"):
        alula.Demonstrations(three, three + np.nan)
    with pytest.raises(ValueError, match="pass the env's action_space"):
        alula.clone(alula.Demonstrations(three, three))
    for wrong in (2, 0.3):
        with pytest.raises(ValueError, match="in row 1 is not in the action space"):
            alula.clone(alula.Demonstrations(three, [0, wrong, 1]), gymnasium.spaces.Discrete(2))
    with pytest.raises(ValueError, match="need rewards"):
        alula.SAC(Counter, demonstrations=alula.Demonstrations(three, three))
    with pytest.raises(ValueError, match=r"observations of shape \(3,\), but .* shape \(1,\)"):
        alula.SAC("Pendulum-v1", demonstrations=alula.Demonstrations(three, three, three))
    with pytest.raises(ValueError, match="ppo cannot mix demonstrations"):
        alula.PPO(Counter, demonstrations=alula.Demonstrations(three, three, three))
    np.savez(tmp_path / "pickled.npz", observations=np.array([{}]), actions=[1])
    (tmp_path / "text.npz").write_text("observations,actions")
    for name in ("pickled.npz", "text.npz"):
        with pytest.raises(alula.FileError, match=name):
            alula.Demonstrations.load(tmp_path / name)
