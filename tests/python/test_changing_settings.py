"""Changing one's mind within a run, and replacing a run."""

import json
import tomllib

import gymnasium
import numpy as np
import pytest
from safetensors.numpy import load_file
from toy_envs import AGENTS, Counter, learn, same_weights, small

import alula


def stored_steps(agent, path):
    """Each step in the replay buffer, with its successor's observation."""
    agent.save(path)
    arrays, lanes = load_file(path), agent.config["n_envs"]
    records, has_step = arrays["replay.records"], arrays["replay.kind"].ravel() > 0
    rows = np.hstack([records, np.roll(records, -lanes, axis=0)[:, :3]])[has_step]
    return sorted(map(tuple, rows))


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.parametrize("memory", [[], [4]])
def test_a_change_and_its_undoing_leave_the_run_as_it_was(kind, memory):
    plain, changed = (small(kind, "pendulum", steps=600, actor_gru=memory) for _ in "ab")
    rate = changed.learn(200, progress=False).config["learning_rate"]
    changed.configure(learning_rate=1).configure(learning_rate=rate)
    assert same_weights(plain.learn(progress=False).policy, changed.learn(progress=False).policy)


@pytest.mark.parametrize("kind", AGENTS)
def test_a_new_rate_takes_effect(kind):
    agent = small(kind, Counter, actor_learning_rate=0.01).learn(200, progress=False)
    before = agent.policy.to_arrays()["output.weight"]
    agent.configure(learning_rate=0).learn(200, progress=False)
    assert np.array_equal(agent.policy.to_arrays()["output.weight"], before)


@pytest.mark.parametrize(("first", "second"), [(1, 3), (4, 1), (2, 5)])
def test_another_number_of_environments_keeps_all_that_was_learnt(first, second, tmp_path):
    agent = small(alula.SAC, "pendulum", n_envs=first, env={"episode_steps": 7})
    policy = agent.learn(100, progress=False).policy
    steps, value = stored_steps(agent, tmp_path / "a"), agent.value([1, 0, 0], [0])
    agent.configure(n_envs=second, buffer_size=900, batch_size=8)
    assert same_weights(agent.policy, policy) and agent.value([1, 0, 0], [0]) == value
    assert stored_steps(agent, tmp_path / "a") == steps and len(steps) == 100
    assert (
        len(stored_steps(agent.learn(15 * second, progress=False), tmp_path / "a")) == agent.steps
    )


def test_episodes_longer_than_an_environments_share_of_the_buffer_are_kept(tmp_path):
    agent = small(alula.SAC, "pendulum", buffer_size=800).learn(400, progress=False)
    steps = stored_steps(agent, tmp_path / "a")
    assert stored_steps(agent.configure(n_envs=16), tmp_path / "a") == steps


def test_a_change_that_would_do_nothing_is_refused():
    agent = small(alula.SAC, "pendulum")
    with pytest.raises(ValueError, match="set_env_parameter"):
        agent.configure(env={"g": 3})
    with pytest.raises(ValueError, match="a run without evaluation"):
        agent.configure(eval_interval=50)


@pytest.mark.parametrize("kind", AGENTS)
def test_python_environments_are_made_and_closed_to_match(kind):
    made = []
    agent = small(kind, lambda: made.append(Counter()) or made[-1], n_envs=2)
    agent.learn(40, progress=False).configure(n_envs=3).learn(60, progress=False)
    assert [len(env.actions) for env in made] == [20] * 5
    assert [env.is_closed for env in made] == [True, True, False, False, False]


def test_load_takes_a_vector_of_another_size(tmp_path):
    small(alula.PPO, Counter, n_envs=2).learn(40, progress=False).save(tmp_path / "agent")
    envs = gymnasium.vector.SyncVectorEnv([Counter] * 5)
    agent = alula.load(
        tmp_path / "agent", envs, n_envs=5, learning_rate=0.5, lr_schedule="constant"
    )
    assert learn(agent, 200)[-1]["actor_learning_rate"] == 0.5
    with pytest.raises(ValueError, match="'n_envs' cannot become 4"):
        agent.configure(n_envs=4)


def test_the_run_records_them_even_across_a_kill(tmp_path):
    with small(alula.SAC, "pendulum", run_folder=tmp_path) as agent:
        agent.learn(50, progress=False)
        stale = (tmp_path / "config.toml").read_text()
        agent.configure(learning_rate=0.001, n_envs=2)
    for _ in ("as it was written", "as after a kill that left only the checkpoint"):
        alula.load(tmp_path).close()
        assert tomllib.loads((tmp_path / "config.toml").read_text())["n_envs"] == 2
        assert list(map(json.loads, (tmp_path / "changes.jsonl").read_text().splitlines())) == [
            {"step": 50, "key": "n_envs", "from": 1, "to": 2},
            {"step": 50, "key": "learning_rate", "from": 0.0003, "to": 0.001},
        ]
        (tmp_path / "config.toml").write_text(stale)
        (tmp_path / "changes.jsonl").unlink()


@pytest.mark.parametrize("change", [{"actor_hidden": [3]}, {"seed": 5}, {"alpha": 0.1}])
def test_what_cannot_change_is_refused_by_name_and_nothing_has(change, tmp_path):
    agent = small(alula.SAC, "pendulum")
    agent.save(tmp_path / "agent")
    before, message = agent.config, f"'{next(iter(change))}' cannot change within a run"
    with pytest.raises(ValueError, match=message):
        agent.configure(gamma=0.5, **change)
    with pytest.raises(ValueError, match=message):
        alula.load(tmp_path / "agent", **change)
    with pytest.raises(ValueError, match="lower buffer_size"):
        agent.configure(buffer_size=10**13)
    assert agent.learn(50, progress=False).config | {"steps": 0} == before | {"steps": 0}


def test_overwrite_replaces_the_run_alone_and_only_with_a_valid_one(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    first = small(alula.SAC, "pendulum", run_folder=tmp_path).learn(50, progress=False)
    first.configure(gamma=0.5)
    with pytest.raises(ValueError, match="overwrite=True"):
        small(alula.TD3, "pendulum", run_folder=tmp_path)
    with pytest.raises(ValueError, match="gamma"):
        small(alula.TD3, "pendulum", run_folder=tmp_path, overwrite=True, gamma=2)
    with pytest.raises(ValueError, match="discrete"):
        small(alula.TD3, "CartPole-v1", run_folder=tmp_path, overwrite=True)
    assert first.learn(10, progress=False).steps == 60
    small(alula.TD3, "pendulum", run_folder=tmp_path, overwrite=True).close()
    assert type(alula.load(tmp_path)) is alula.TD3
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not any((tmp_path / name).exists() for name in ("changes.jsonl", "best.safetensors"))


class Private(Counter):
    def __init__(self, pay=1.0, length=3):
        super().__init__(length, reward=pay)


class Forgetful(Counter):
    def __init__(self, pay=1.0, length=3):
        super().__init__(length, reward=pay)
        self.pay = pay


gymnasium.register("Private-v0", Private)
gymnasium.register("Forgetful-v0", Forgetful)


@pytest.mark.parametrize("task", ["Private-v0", "Forgetful-v0"])
def test_a_keyword_of_the_constructor_is_set_by_making_the_environments_anew(task):
    agent = small(alula.SAC, task, env={"length": 2}, eval_episodes=1, steps=400)
    assert learn(agent, 101)[-1]["episode_return"] == 2
    agent.set_env_parameter("pay", 5.0)
    last = learn(agent)[-1]
    assert last["episode_return"] == last["eval/mean_return"] == 10


def test_an_environment_that_cannot_be_made_anew_says_so():
    with pytest.warns(UserWarning, match="only the environment's constructor seems to read 'pay'"):
        small(alula.SAC, Forgetful()).set_env_parameter("pay", 5.0)
    with pytest.raises(ValueError, match="'pay' is a keyword of the environment's constructor"):
        small(alula.SAC, Private).set_env_parameter("pay", 5.0)


def test_an_env_from_make_is_evaluated_like_its_id(tmp_path):
    def run(name, task, **keywords):
        return small(alula.SAC, task, run_folder=tmp_path / name, steps=100, **keywords)

    keywords = {"g": 3.0, "max_episode_steps": 20}
    made = run("made", gymnasium.make("Pendulum-v1", **keywords))
    named = run("named", "Pendulum-v1", env=keywords)
    assert learn(made)[-1]["eval/mean_return"] == learn(named)[-1]["eval/mean_return"]
    assert made.config == named.config and alula.evaluate(made.policy).mean_length == 20

    wrapped = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1", **keywords), 0, 1)
    assert learn(run("wrapped", wrapped))[-1]["eval/mean_length"] == 20
    wrapped.unwrapped.m = 2.0
    with pytest.warns(UserWarning, match=r"the environment's m is 2\.0, but evaluation"):
        run("changed", wrapped)


def test_bounds_that_stand_for_none_get_a_warning():
    with pytest.warns(
        UserWarning, match=r"from -1e\+10 to 1e\+10, which seem to be no real bounds"
    ):
        small(alula.SAC, Counter(action_space=gymnasium.spaces.Box(-1e10, 1e10, (1,))))
