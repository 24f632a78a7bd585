"""Hindsight replay."""

import gymnasium
import numpy as np
import pytest
from safetensors.numpy import load_file
from toy_envs import Counter, Reach, same_weights, small

import alula

LENGTH = Reach.length


class OneAtATime(Reach):
    def compute_reward(self, achieved, desired, info):
        return float(-np.abs(achieved - desired).sum() - info["time"])


class Rewarded(Reach):
    """It earns 1 at its goal instead, so at first no real reward gives the values a scale."""

    def step(self, action):
        observation, reward, *ends, info = super().step(action)
        return observation, reward, *ends, info | {"is_success": reward == 1}

    def compute_reward(self, achieved, desired, info):
        return 1 + super().compute_reward(achieved, desired, info)


def vector_of(mode):
    return lambda: gymnasium.vector.SyncVectorEnv([Reach] * 2, autoreset_mode=mode)


@pytest.mark.parametrize(("kind", "task"), [(alula.SAC, Rewarded), (alula.TD3, Reach)])
def test_it_is_on_by_default_and_learns_what_is_not_learnt_without(kind, task):
    def success(**settings):
        sizes = {"actor_hidden": [64, 64], "critic_hidden": [64, 64], "batch_size": 64}
        agent = kind(task, seed=1, learning_starts=1000, **sizes, **settings)
        agent.learn(8000, progress=False)
        result = alula.evaluate(agent.policy, task, info_keys="is_success:last")
        return result.metrics["is_success"]

    assert success() > 0.7
    assert success(n_sampled_goal=0) < 0.3


@pytest.mark.parametrize(
    "make", [Reach, OneAtATime, *map(vector_of, gymnasium.vector.AutoresetMode)]
)
def test_each_stored_goal_was_reached_later_and_has_its_reward(make, tmp_path):
    agent = small(alula.SAC, make, n_sampled_goal=3).learn(125, progress=False)
    agent.save(tmp_path / "agent")
    records = load_file(tmp_path / "agent")["replay.records"]
    lanes = agent.config["n_envs"]
    episodes = 120 // lanes // LENGTH
    judge = OneAtATime() if make is OneAtATime else Reach()
    distances = []
    for lane in range(lanes):
        own = records[lane::lanes]
        for episode in own[: episodes * (LENGTH + 1)].reshape(episodes, LENGTH + 1, -1):
            reached = episode[1:, :4]
            for step in range(LENGTH):
                assert episode[step, 17] > 0  # After the observation, action and reward.
                for *goal, reward in episode[step, 18:].reshape(3, 5):
                    (later,) = np.flatnonzero((reached == goal).all(axis=1))
                    distances.append(later - step)
                    expected = judge.compute_reward(reached[step], goal, {"time": step + 1})
                    assert reward == pytest.approx(expected)
        assert not own[episodes * (LENGTH + 1) :, 17].any()
    assert min(distances) == 0 and np.mean(distances) == pytest.approx((LENGTH - 1) / 4, abs=0.4)


class Fickle(Reach):
    """Every other episode is stuck, and earns 0 whatever the goal. The others earn 1 to 3."""

    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return super().reset(seed=seed)

    def observe(self):
        return dict.fromkeys(self.observation_space, np.zeros(4, np.float32))

    def step(self, action):
        info = {"earned": self.episodes % 2 * (1 + 2 * (self.time % 2))}
        self.time += 1
        return self.observe(), info["earned"], False, self.time == LENGTH, info

    def compute_reward(self, achieved, desired, info):
        return info["earned"]


def test_an_episode_in_which_all_goals_earn_the_same_is_drawn_a_tenth_as_often():
    settings = {"gamma": 0, "learning_rate": 0.01, "lr_schedule": "linear", "batch_size": 64}
    agent = small(alula.TD3, Fickle, n_sampled_goal=1, exploration_noise=100, **settings)
    value = agent.learn(2000, progress=False).value(Fickle().observe(), np.ones(4))
    assert value == pytest.approx(2 / 1.1, abs=0.25)  # Drawn evenly, it would be 1.


def test_a_buffer_shorter_than_an_episode_and_other_threads_change_nothing_else():
    settings = {"n_sampled_goal": 2, "buffer_size": 6, "overlap": True}
    one, two = (small(alula.TD3, Reach, threads=n, **settings) for n in (1, 2))
    assert same_weights(one.learn(90, progress=False).policy, two.learn(90, progress=False).policy)


def test_a_loaded_agent_goes_on_with_it(tmp_path):
    small(alula.SAC, Reach, n_sampled_goal=1).learn(40, progress=False).save(tmp_path / "agent")
    alula.load(tmp_path / "agent", Reach, n_envs=2).learn(40, progress=False).save(
        tmp_path / "agent"
    )
    assert load_file(tmp_path / "agent")["replay.records"][:, 17].astype(bool).sum() == 80


class Priced(Reach):
    def __init__(self, price=1):
        self._price = price

    def compute_reward(self, achieved, desired, info):
        return np.full(np.shape(achieved)[:-1], -self._price)


gymnasium.register("Priced-v0", lambda price=1: Priced(price))


def test_rewards_in_hindsight_follow_an_environment_that_was_made_anew(tmp_path):
    agent = small(alula.SAC, "Priced-v0", n_sampled_goal=1).learn(20, progress=False)
    agent.set_env_parameter("price", 3)
    agent.learn(20, progress=False).save(tmp_path / "agent")
    records = load_file(tmp_path / "agent")["replay.records"]
    assert records[records[:, 17] > 0, -1].tolist() == [-1] * 20 + [-3] * 20


def test_a_sweep_finds_the_goals_of_an_id_that_a_function_makes(tmp_path):
    with pytest.warns(UserWarning, match="^no update was made"):
        result = alula.sweep("Priced-v0", 1, folder=tmp_path, steps=20, episodes=1, progress=False)
    assert alula.load(result.settings[0].trials[0].run).config["n_sampled_goal"] == 4


def test_what_cannot_use_it():
    with pytest.raises(ValueError, match=r"'n_sampled_goal' needs .* compute_reward"):
        alula.SAC(Counter, n_sampled_goal=4)
    with pytest.raises(ValueError, match="a GRU cannot follow"):
        alula.SAC(Reach, n_sampled_goal=4, actor_gru=[4])
    assert alula.SAC(Reach, actor_gru=[4]).config["n_sampled_goal"] == 0
    shifted = gymnasium.wrappers.TransformReward(Reach(), lambda reward: reward + 3)
    with pytest.warns(UserWarning, match="compute_reward gives -1 for a step that earned 2"):
        alula.SAC(shifted).learn(5, progress=False)
