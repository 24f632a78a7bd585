"""Mistakes that RL libraries have made, as they would show from Python."""

import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from toy_envs import AGENTS, Counter, Hooked, learn, run_python, same_weights, small

import alula

MODES = list(AutoresetMode)
GRU = {"actor_gru": [8], "critic_gru": [8], "sequence_length": 4}


def value_of(agent, observation):
    action = None if isinstance(agent, alula.PPO) else agent.predict([observation])[0]
    return agent.value([observation], action)


def value_learner(kind, task, **settings):
    extra = {
        alula.SAC: {"alpha": 0, "tune_alpha": False, "tau": 0.1},
        alula.TD3: {"tau": 0.1},
        alula.PPO: {"normalize_rewards": False, "normalize_observations": False, "n_epochs": 8},
    }[kind]
    agent = small(
        kind, task, gamma=0.5, learning_rate=1e-2, lr_schedule="linear", **extra | settings
    )
    return agent.learn(2000, progress=False)


class Loop(Counter):
    """Its last observation is also its second, so that its value is learnt."""

    def observe(self):
        return np.array([self.time % 2], np.float32)


@pytest.mark.parametrize("kind", AGENTS)
def test_a_time_limit_is_not_death(kind):
    assert value_of(value_learner(kind, Loop()), 0) == pytest.approx(2, abs=0.1)
    assert value_of(value_learner(kind, Counter(terminates=True)), 2) == pytest.approx(1, abs=0.1)


class Sink(Counter):
    """Pays 1 for the first step and 0 ever after. The next episode's start would be worth more."""

    def observe(self):
        return np.array([min(self.time, 1)], np.float32)

    def step(self, action):
        self.reward = float(self.time == 0)
        return super().step(action)


@pytest.mark.parametrize("mode", [None, *MODES])
@pytest.mark.parametrize("kind", [alula.TD3, alula.PPO])
def test_the_successor_is_the_true_last_observation(kind, mode):
    env = (
        SyncVectorEnv([lambda: Sink(2), lambda: Sink(3)], autoreset_mode=mode) if mode else Sink(2)
    )
    agent = value_learner(kind, env, **({"buffer_size": 51} if kind is alula.TD3 else {}))
    assert [value_of(agent, 0), value_of(agent, 1)] == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_each_autoreset_mode_gives_exact_episodes(vector, mode):
    makers = [lambda: Counter(2, terminates=True), lambda: Counter(3, reward=10.0)]
    env = vector(makers, autoreset_mode=mode)
    keys = {"time": "sum", "bonus": "mean"}
    agent = small(alula.SAC, env, info_keys=keys, log_interval=1, normalize_observations=True)
    names = ["episode_length", "episode_return", "terminated_share", "task/time", "task/bonus"]
    seen = {tuple(line[n] for n in names) for line in learn(agent, 100) if names[0] in line}
    assert seen == {(2, 2, 1, 3, 7), (3, 30, 0, 6, 7), (2.5, 16, 0.5, 4.5, 7)}

    result = alula.evaluate(agent.policy, env, episodes=6)
    assert result.lengths.tolist() == [2, 3] * 3 and result.returns.tolist() == [2, 30] * 3
    agent.set_env_parameter("reward", 5)
    assert alula.evaluate(agent.policy, env, episodes=2).returns.tolist() == [10, 15]
    with pytest.raises(ValueError, match="no parameter 'nothing'"):
        agent.set_env_parameter("nothing", 1)
    env.close()


@pytest.mark.parametrize("kind", AGENTS)
def test_the_filler_step_is_neither_counted_nor_learnt_from(kind):
    env = SyncVectorEnv([lambda: Counter(2, terminates=True)] * 2)
    agent = small(kind, env, normalize_observations=True).learn(192, progress=False)
    assert sum(len(each.actions) for each in env.envs) == agent.steps == 192
    # Acted on are 0 and 1 alike. The filler step's observation is 2.
    assert agent.policy.to_arrays()["observation_mean"] == pytest.approx([0.5], abs=0.02)


@pytest.mark.parametrize(("n_steps", "batch_size"), [(65, 64), (1, 1)])
def test_a_lone_sample_in_a_minibatch_stays_finite(n_steps, batch_size):
    agent = small(alula.PPO, Counter(), n_steps=n_steps, batch_size=batch_size)
    before, lines = agent.policy, learn(agent, 130)
    assert "kl" in lines[-1] and not same_weights(before, agent.policy)
    assert all(np.isfinite(list(line.values())).all() for line in lines)
    assert np.isfinite(agent.predict([0.0])[0]).all()


@pytest.mark.parametrize(
    ("position", "bad", "message"),
    [(0, [np.nan], "NaN at step 60, in element 0 of its obs"), (1, np.inf, "infinity at step 60")],
)
def test_a_non_finite_number_is_named_and_changes_nothing(position, bad, message):
    def spoil(step, result):
        return (*result[:position], bad, *result[position + 1 :]) if step == 61 else None

    agent = small(alula.SAC, Hooked(spoil), normalize_observations=True, steps=100)
    before = agent.learn(60, progress=False).policy
    with pytest.raises(alula.TrainingError, match=f"environment 0 gave {message}"):
        agent.learn(progress=False)
    assert same_weights(before, agent.policy)
    assert agent.learn(progress=False).steps == 100


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize(
    "space",
    [
        Box(0, 10, (1,)),
        Box(np.array([-1, 0.1, 5]), np.array([3, 0.3, 5]), dtype=np.float64),
        Box(-0.1, 0.1, (2, 2), np.float64),
        Box(-2, 2, (), np.float16),
    ],
)
def test_actions_have_the_spaces_bounds_dtype_and_shape(kind, space):
    env = Counter(action_space=space)
    wide = {"initial_std": 3} if kind is alula.PPO else {}
    agent = small(kind, env, normalize_observations=False, activation="relu", **wide)
    agent.learn(100, progress=False)
    extremes = [agent.predict([value])[0] for value in (-1e9, 1e9)]
    for action in env.actions + extremes:
        assert action.dtype == space.dtype and action.shape == space.shape
        assert space.contains(action)
    assert (np.ptp(env.actions, axis=0) >= 0.7 * (space.high - space.low)).all()


def test_warm_up_actions_are_stored_in_the_same_units():
    def pay_the_action(_step, result):
        return (result[0], float(env.actions[-1][0]), *result[2:])

    env = Hooked(pay_the_action, length=1, terminates=True, action_space=Box(-2, 2, (1,)))
    agent = small(alula.SAC, env, learning_starts=500, gradient_steps=100, learning_rate=1e-2)
    agent.learn(505, progress=False)
    assert agent.value([[0], [0]], [[-1.5], [1]]) == pytest.approx([-1.5, 1], abs=0.15)


def test_a_policy_acts_alike_in_a_new_process(tmp_path):
    agent = small(alula.PPO, "Pendulum-v1", normalize_observations=True).learn(500, progress=False)
    agent.policy.save(tmp_path / "policy.safetensors")
    code = "import alula, sys; print(alula.Policy.load(sys.argv[1]).predict([1, 0, 3])[0].tolist())"
    printed = run_python(code, tmp_path / "policy.safetensors")
    assert printed.strip() == str(agent.predict([1, 0, 3])[0].tolist())


def test_the_normaliser_stands_still_within_an_iteration():
    agent = small(alula.PPO, "Pendulum-v1", learning_rate=0, normalize_observations=True)
    divergences = [line["kl"] for line in learn(agent, 1000) if "kl" in line]
    assert divergences and max(map(abs, divergences)) < 1e-9


@pytest.mark.parametrize("memory", [{}, GRU])
@pytest.mark.parametrize("kind", AGENTS)
def test_resuming_a_built_in_task_is_exact(kind, memory, tmp_path):
    whole, half = (small(kind, "pendulum", n_envs=2, steps=300, **memory) for _ in range(2))
    whole.learn(progress=False).save(tmp_path / "whole")
    half.learn(150, progress=False).save(tmp_path / "half")
    alula.load(tmp_path / "half", "pendulum", threads=2).learn(progress=False).save(
        tmp_path / "rest"
    )
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "rest").read_bytes()


@pytest.mark.parametrize("kind", AGENTS)
def test_many_short_calls_equal_one_long_one(kind):
    settings = {"steps": 500, "lr_schedule": "linear", "n_envs": 3}
    whole, parts = (small(kind, "Pendulum-v1", **settings) for _ in range(2))
    for _ in range(10):
        parts.learn(50, progress=False)
    assert same_weights(whole.learn(500, progress=False).policy, parts.policy)


@pytest.mark.parametrize("is_vector", [False, True])
def test_neighbouring_seeds_share_no_stream(is_vector):
    made = []

    def make():
        made.append(Counter())
        return made[-1]

    for seed in (0, 1):
        task = SyncVectorEnv([make] * 4) if is_vector else make
        small(alula.SAC, task, seed=seed, n_envs=4).learn(4, progress=False)
    assert len({env.seeds[0] for env in made} - {None}) == 8


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
def test_evaluation_does_not_change_training(task):
    plain, judged = (
        small(alula.SAC, task),
        small(alula.SAC, task, eval_interval=100, eval_episodes=1),
    )
    assert sum("eval/mean_return" in line for line in learn(judged, 300)) == 3
    assert same_weights(plain.learn(300, progress=False).policy, judged.policy)


def test_evaluation_does_not_favour_short_episodes():
    env = SyncVectorEnv([lambda: Counter(1), lambda: Counter(100)])
    assert alula.evaluate(small(alula.SAC, Counter).policy, env, episodes=10).mean_length == 50.5


@pytest.mark.parametrize("mode", MODES)
def test_memory_is_reset_only_where_an_episode_ends(mode):
    policy = small(alula.SAC, Counter, **GRU).learn(60, progress=False).policy
    alone, state = [], None
    for step in range(4):
        action, state = policy.predict([step], state)
        alone.append(action)
    assert not np.allclose(alone[3], policy.predict([3])[0])

    env = SyncVectorEnv([lambda: Counter(1), lambda: Counter(4)], autoreset_mode=mode)
    alula.evaluate(policy, env, episodes=4)
    assert np.allclose(env.envs[0].actions, alone[0], atol=1e-6)
    assert np.allclose(env.envs[1].actions, alone * 2, atol=1e-6)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads in /proc")
def test_import_starts_no_thread_and_forking_after_training_does_not_hang():
    run_python(
        """
        import os, gymnasium, numpy
        before = len(os.listdir("/proc/self/task"))
        import alula
        assert len(os.listdir("/proc/self/task")) == before

        agent = alula.SAC("pendulum", preset=False, threads=2, learning_starts=10)
        agent.learn(50, progress=False)
        env = gymnasium.make_vec("Pendulum-v1", 2, "async", vector_kwargs={"context": "fork"})
        alula.PPO(env, threads=2, n_steps=32).learn(200, progress=False)
        env.close()
        if os.fork() == 0:
            steps = agent.learn(50, progress=False).steps
            agent.close()
            os._exit(steps != 100)
        assert os.wait()[1] == 0
        assert agent.learn(50, progress=False).steps == 100
        """
    )


@pytest.fixture
def ctrl_c():
    """Interrupts once `is_due()`. The thread that waits for that needs the GIL to be free."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)

    def arm(is_due):
        def wait():
            time.sleep(0.05)
            while not is_due():
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=wait, daemon=True).start()

    yield arm
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
def test_ctrl_c_stops_learning_and_the_agent_goes_on(task, ctrl_c, tmp_path):
    agent = small(alula.SAC, task, steps=10**9, run_folder=tmp_path / "run")
    ctrl_c(lambda: agent.steps > 0)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(progress=False)
    stopped_at = agent.steps
    assert alula.load(tmp_path / "run/checkpoint.safetensors").steps == stopped_at
    assert agent.learn(10, progress=False).steps == stopped_at + 10


def test_ctrl_c_stops_an_evaluation(ctrl_c):
    policy = small(alula.SAC, "pendulum", env={"episode_steps": 10**6}).policy
    ctrl_c(lambda: True)
    with pytest.raises(KeyboardInterrupt):
        alula.evaluate(policy, episodes=10**5)


def test_a_daemon_thread_that_trains_does_not_abort_the_exit():
    run_python(
        """
        import alula, threading, time
        agents = [alula.PPO(task, steps=10**9, threads=1) for task in ("pendulum", "Pendulum-v1")]
        for agent in agents:
            threading.Thread(target=agent.learn, daemon=True).start()
        while not all(agent.steps for agent in agents):
            time.sleep(0.01)
        """
    )


def test_flush_to_zero_does_not_leak():
    def halves():
        return sys.float_info.min / 2 > 0

    seen = []

    def teacher(observations, *_):
        seen.append(halves())
        return np.zeros((len(observations), 1))

    def make():
        return Hooked(lambda *_: seen.append(halves()))

    agent = small(alula.PPO, make, teacher=teacher, n_envs=2, threads=2, log_interval=10)
    agent.learn(100, progress=False, callback=lambda *_: seen.append(halves())).predict([0.0])
    assert len(seen) == 100 + 50 + 10 and all(seen) and halves()
