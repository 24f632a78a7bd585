"""What environments, evaluation and the user's own code share: objects and global generators."""

import copy
import pickle
import random
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from toy_envs import Counter, Dice, learn, same_weights, small

import alula


def returns_of(lines):
    return {line["episode_return"] for line in lines if "episode_return" in line}


def play_by_hand(env, _agent):
    env.reset()
    env.step(np.zeros(1, np.float32))


OTHER_USES = {
    "evaluate": lambda env, agent: alula.evaluate(agent.policy, env, episodes=2),
    "another agent": lambda env, _: learn(small(alula.TD3, gymnasium.Wrapper(env)), 3),
    "as eval_env": lambda env, _: learn(small(alula.TD3, Counter(), eval_env=env), 3),
    "by hand": play_by_hand,
}


@pytest.mark.parametrize("in_callback", [False, True])
@pytest.mark.parametrize("use", OTHER_USES.values(), ids=OTHER_USES)
def test_training_starts_a_new_episode_after_another_use_of_its_environment(use, in_callback):
    env = gymnasium.wrappers.TimeLimit(Counter(99), 10)
    agent = small(alula.SAC, env, steps=60, log_interval=1)
    lines = []

    def callback(_, line):
        lines.append(line)
        if in_callback and line["step"] == 15:
            use(env, agent)

    agent.learn(15, callback=callback, progress=False)
    if not in_callback:
        use(env, agent)
    agent.learn(callback=callback, progress=False)
    assert [line["step"] for line in lines if "episode_return" in line] == [10, 25, 35, 45, 55]
    assert returns_of(lines) == {10}


def test_a_vector_environment_cannot_share_a_member():
    env = Counter()
    with pytest.raises(ValueError, match="same environment twice"):
        small(alula.SAC, SyncVectorEnv([lambda: env] * 2))
    with pytest.raises(ValueError, match="must not be the environment that is trained on"):
        small(alula.SAC, SyncVectorEnv([lambda: env, Counter]), eval_env=env)


def test_evaluation_says_when_it_changes_the_training_environment():
    env = Counter()
    agent = small(alula.SAC, env).learn(5, progress=False)
    with pytest.warns(UserWarning, match="parameters= stay set") as caught:
        alula.evaluate(agent.policy, env, episodes=1, parameters={"length": 2})
    assert caught[0].filename == __file__


def test_an_eval_env_that_does_not_fit_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"evaluation.*from \[-1\] to \[1\].*\[-2\] to \[2\]"):
        wide = Counter(action_space=Box(-2, 2, (1,)))
        small(alula.SAC, Counter, eval_env=wide, run_folder=tmp_path / "run")
    assert not (tmp_path / "run").exists()

    agent = small(alula.SAC, Dice, eval_env=Counter())
    with pytest.raises(ValueError, match="no parameter 'offset'"):
        agent.set_env_parameter("offset", 1)
    assert learn(agent, 6)[-1]["eval/mean_return"] == 3


def test_the_seed_alone_decides_what_environments_and_teachers_draw():
    noisy = small(alula.SAC, Counter).policy

    def teacher(observations, *_):
        return noisy.predict(observations, deterministic=False)[0] * np.random.random()

    def draw(*_):
        return random.random() + np.random.random()

    def train(seed, callback=(), **settings):
        draw()
        agent = small(alula.PPO, Dice, seed=seed, n_envs=2, teacher=teacher, **settings)
        return agent.learn(200, callback=callback, progress=False).policy

    policy = train(1)
    assert same_weights(policy, train(1, draw, log_interval=7, eval_interval=50))
    first, again, other = (alula.evaluate(policy, Dice, 3, seed).returns for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).all()


def test_the_users_own_draws_go_on_as_if_nothing_had_trained():
    def draws(is_training):
        random.seed(3)
        np.random.seed(3)
        drawn = []

        def draw(*_):
            drawn.append((random.random(), np.random.normal()))

        if is_training:
            agent = small(alula.SAC, Dice, log_interval=10)
            alula.evaluate(agent.learn(20, callback=draw, progress=False).policy, Dice, 2)
        while len(drawn) < 4:
            draw()
        return drawn

    assert draws(True) == draws(False)


def test_each_worker_draws_its_own_numbers_from_the_seed():
    env = AsyncVectorEnv([Dice] * 2, context="fork")
    policy = small(alula.SAC, Counter).policy
    first, again = (alula.evaluate(policy, env, 4).returns.tolist() for _ in range(2))
    env.close()
    assert first == again and len(set(first)) == 4


@pytest.mark.parametrize("length", [1, 3])
def test_a_reset_at_an_episodes_end_invents_no_step(length):
    env = AsyncVectorEnv([lambda: Counter(length)] * 2, shared_memory=False)
    agent = small(alula.SAC, env, steps=60, log_interval=1)
    lines = learn(agent, 2 * length)
    agent.restart_episodes()
    lines += learn(agent)
    assert {line.get("episode_length", length) for line in lines} == {length}
    for _ in range(2):
        assert alula.evaluate(agent.policy, env, 2).lengths.tolist() == [length] * 2
    env.close()


def test_an_assignment_that_changes_nothing_says_so():
    agent = small(alula.SAC, "pendulum", env={"g": 9})
    for name in ("learning_rate", "gamma"):
        with pytest.raises(AttributeError, match=f"'{name}' has no effect.*initial_policy"):
            setattr(agent, name, 0)
    with pytest.warns(UserWarning, match="'env' has no effect.*initial_policy"):
        agent.env = Counter()
    with pytest.warns(UserWarning, match="from_arrays"):
        agent.policy.action_high = [1]
    for target in (agent, gymnasium.make("alula/Pendulum-v0").unwrapped):
        with pytest.warns(UserWarning, match="'g' has no effect"):
            target.g = 5
        assert target.g == 5


def test_users_may_keep_attributes_of_their_own():
    agent = small(alula.SAC, "pendulum", seed=3)
    with warnings.catch_warnings(action="error"):
        agent.seed, agent.best_return, agent.policy.label = 3, -200.0, "first"
        gymnasium.make("alula/Pendulum-v0").unwrapped.label = "test rig"
    assert (agent.seed, agent.best_return, agent.policy.label) == (3, -200, "first")


def test_training_that_ends_with_a_crashing_policy_warns_once():
    agent = small(alula.PPO, "quadrotor", steps=64, n_envs=1)
    with warnings.catch_warnings(action="error"):
        agent.learn(32, progress=False)
        with pytest.warns(UserWarning, match="this policy crashes"):
            agent.learn(progress=False)
        agent.learn(32, progress=False)


@pytest.mark.parametrize("parts", [np.array([1.0, 2.0]), {0: 1.0, 1: 2.0}])
def test_a_wrapper_may_make_one_reward_of_several(parts):
    env = gymnasium.wrappers.TransformReward(Counter(reward=parts), lambda r: r[0] + r[1])
    assert returns_of(learn(small(alula.SAC, env), 30)) == {9}


def test_a_reward_wrapper_still_reaches_the_environment_beneath_it():
    class Timed(gymnasium.RewardWrapper):
        def reward(self, reward):
            return reward + self.env.time

    env = Timed(Counter())
    assert returns_of(learn(small(alula.SAC, env), 30)) == {3}
    for twin in (copy.deepcopy(env), Timed(pickle.loads(pickle.dumps(env.env)))):
        twin.reset()
        assert [twin.step(0)[1] for _ in range(2)] == [2, 3] and env.env.time == 0


def test_a_curriculum_that_draws_does_not_end_episodes():
    class Randomised(Counter):
        def set_parameter(self, _key, value):
            self.mass = self.np_random.uniform(0, value)

    limited = gymnasium.wrappers.TimeLimit(Counter(99), 30)
    for env, callback in [
        (limited, lambda *_: limited.np_random.uniform()),
        (Randomised(30), lambda agent, line: agent.set_env_parameter("mass", line["step"])),
    ]:
        agent = small(alula.SAC, env, log_interval=10)
        assert agent.learn(60, callback=callback, progress=False).metrics["episode_length"] == 30


class SparseRewardEnv(Counter):
    spec = gymnasium.envs.registration.EnvSpec("Sparse-v0")


def test_an_environment_is_not_taken_for_a_wrapper_by_its_name():
    env = AsyncVectorEnv([SparseRewardEnv], context="fork")
    with warnings.catch_warnings(action="error"), small(alula.SAC, lambda: env) as agent:
        assert returns_of(learn(agent, 60)) == {3}


def test_a_subclass_may_keep_attributes_of_its_own():
    class Labelled(alula.SAC):
        pass

    agent = Labelled("pendulum")
    with warnings.catch_warnings(action="error"):
        agent.seed = "mine"
    assert agent.seed == "mine"


def test_a_call_that_changes_nothing_says_so():
    with pytest.warns(UserWarning, match="'checkpoint_interval' saves nothing"):
        agent = small(alula.SAC, "pendulum", checkpoint_interval=10).learn(40, progress=False)
    with pytest.warns(UserWarning, match="has taken its 40 steps"):
        agent.learn(progress=False)
    with pytest.warns(UserWarning, match="take no options"):
        gymnasium.make("alula/Pendulum-v0").reset(options={"x_init": 0.1})


def test_what_would_change_on_loading_is_named(tmp_path):
    path = tmp_path / "agent.safetensors"
    small(alula.PPO, "Pendulum-v1", n_envs=2).save(path)
    with pytest.raises(ValueError, match=r"n_envs = 2.*the new n_envs"):
        alula.load(path, gymnasium.make_vec("Pendulum-v1", 4))
    with pytest.warns(UserWarning, match="go on naming 'Pendulum-v1'"):
        alula.load(path, "alula/Pendulum-v0")

    small(alula.PPO, Counter, eval_env=Counter(5)).save(path)
    with warnings.catch_warnings(action="error"):
        alula.load(path, Counter, eval_env=Counter(5)).save(path)
    with pytest.warns(UserWarning, match="had an eval_env"):
        alula.load(path, Counter)


def test_saving_makes_the_missing_folders(tmp_path):
    agent = small(alula.SAC, "pendulum")
    agent.save(tmp_path / "a/b/agent")
    agent.policy.save(tmp_path / "c/d/policy")
    loaded = alula.load(tmp_path / "a/b/agent").policy
    assert same_weights(loaded, alula.Policy.load(tmp_path / "c/d/policy"))
