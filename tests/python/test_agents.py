"""Constructing, learning, callbacks, run folders, saving and loading."""

import copy
import gc
import json
import threading
import tomllib
import warnings
import weakref
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from toy_envs import AGENTS, Counter, Target, learn, same_weights, small

import alula


def test_nothing_is_public_by_accident():
    assert {name for name in dir(alula) if not name.startswith("_")} == set(alula.__all__)


def test_sac_learns_gymnasiums_pendulum():
    agent = alula.SAC(
        "Pendulum-v1",
        seed=1,
        actor_hidden=[32, 32],
        critic_hidden=[32, 32],
        batch_size=64,
        learning_rate=5e-3,
        tau=0.03,
        gamma=0.98,
        preset=False,
    )
    result = alula.evaluate(agent.learn(8000, progress=False).policy, episodes=20)
    assert result.mean_return > -400  # Doing nothing gives about -1200.
    assert result.lengths.tolist() == [200] * 20
    assert result.mean_return == pytest.approx(result.returns.mean())


@pytest.mark.parametrize("kind", AGENTS)
def test_dict_observations_are_learnt_and_only_the_critic_sees_privileged_keys(kind, tmp_path):
    settings = {"learning_rate": 3e-3, "batch_size": 64, "normalize_observations": True}
    agent = small(kind, Target, privileged_keys=["secret"], critic_hidden=[32, 32], **settings)
    agent.learn(8000 if kind is alula.PPO else 3000, progress=False)
    agent.policy.save(tmp_path / "policy.safetensors")
    policy = alula.Policy.load(tmp_path / "policy.safetensors")
    assert policy.observation_size == 1 + 4 + 3

    seen = {"goal": [[3.0], [7.0]], "noise": (np.zeros((2, 2, 2)), [1, 3])}
    actions, _ = policy.predict(seen)
    assert actions == pytest.approx(np.array(seen["goal"]), abs=1)
    action = None if kind is alula.PPO else actions
    gain = agent.value(seen | {"secret": [1, 1]}, action)
    gain -= agent.value(seen | {"secret": [-1, -1]}, action)
    assert gain == pytest.approx([2, 2], abs=0.8)


def test_a_gymnasium_task_has_its_preset_under_the_keywords():
    preset = tomllib.loads((Path(__file__).parents[2] / "presets/gymnasium/sac.toml").read_text())
    config = alula.SAC("Pendulum-v1", buffer_size=10).config
    assert config["actor_hidden"] == preset["actor_hidden"]
    assert alula.SAC("Pendulum-v1", buffer_size=10, preset=False).config["actor_hidden"] == [64, 64]
    config = alula.PPO("Pendulum-v1", actor_hidden=(8,), seed=np.int64(3), steps=1e4).config
    assert (config["actor_hidden"], config["seed"], config["steps"]) == ([8], 3, 10_000)


@pytest.mark.parametrize("task", ["pendulum", "Pendulum-v1"])
def test_the_config_repeats_the_run(task):
    first = small(alula.TD3, task, env={"g": 5}, steps=100)
    second = alula.TD3(**first.config)
    assert same_weights(first.learn(progress=False).policy, second.learn(progress=False).policy)


def test_the_environment_decides_n_envs():
    vector = gymnasium.vector.SyncVectorEnv([Counter] * 3)
    assert small(alula.PPO, Counter()).config["n_envs"] == 1
    assert small(alula.PPO, vector).config["n_envs"] == 3
    assert small(alula.PPO, lambda: vector).config["n_envs"] == 3
    assert small(alula.PPO, Counter, n_envs=5).config["n_envs"] == 5


@pytest.mark.parametrize("kind", [alula.SAC, alula.TD3])
def test_a_round_of_updates_follows_four_steps_however_the_environment_is_given(kind, monkeypatch):
    rig = Counter()
    monkeypatch.setitem(gymnasium.registry, "Rig-v0", EnvSpec("Rig-v0", Counter))
    for task in ["Pendulum-v1", "Rig-v0", rig, lambda: rig]:
        config = kind(task, buffer_size=10).config
        expected = (4, 1) if task == "Pendulum-v1" else (1, 4)
        assert (config["n_envs"], config["train_freq"]) == expected


def test_an_agent_made_from_an_id_goes_on_with_one_instance(tmp_path):
    alula.SAC("Pendulum-v1", buffer_size=100).learn(40, progress=False).save(tmp_path / "agent")
    env = gymnasium.make("Pendulum-v1")
    with pytest.warns(UserWarning, match="this one was copied"):
        assert alula.load(tmp_path / "agent", env).learn(40, progress=False).steps == 80
    env.lock = threading.Lock()
    with pytest.raises(ValueError, match="steps 4 environments, so pass a function"):
        alula.load(tmp_path / "agent", env)


@pytest.mark.parametrize("kind", [alula.SAC, alula.TD3])
def test_the_preset_keeps_learning_in_short_calls_past_its_total(kind):
    agent = kind("Pendulum-v1", steps=400, learning_starts=380, log_interval=4, buffer_size=500)
    agent.learn(progress=False).learn(8, progress=False)
    assert agent.metrics["critic_learning_rate"] > 1e-4


def test_a_policy_is_a_snapshot():
    agent = small(alula.SAC, "pendulum").learn(50, progress=False)
    before = agent.policy
    arrays = before.to_arrays()
    assert not same_weights(before, agent.learn(50, progress=False).policy)
    assert np.array_equal(arrays["output.weight"], before.to_arrays()["output.weight"])


def test_schedules_span_steps_if_set_and_otherwise_the_first_call():
    settings = {"lr_schedule": "linear", "learning_rate": 1e-3, "log_interval": 10}
    spanning = small(alula.SAC, "pendulum", steps=400, **settings)
    assert learn(spanning, 200)[-1]["critic_learning_rate"] == pytest.approx(5e-4, abs=3e-5)
    learn(spanning)
    assert spanning.steps == 400

    agent = small(alula.SAC, "pendulum", **settings)
    assert learn(agent, 200)[-1]["critic_learning_rate"] < 5e-5
    with pytest.warns(UserWarning, match="stretched to the new total, 400"):
        assert learn(agent, 200)[0]["critic_learning_rate"] == pytest.approx(5e-4, abs=3e-5)


@pytest.mark.parametrize("stored", ["run", "agent.safetensors"])
def test_a_loaded_agent_takes_a_new_total(stored, tmp_path):
    settings = {"lr_schedule": "linear", "learning_rate": 1e-3, "log_interval": 10}
    with small(alula.SAC, "pendulum", run_folder=tmp_path / "run", **settings) as agent:
        agent.learn(100, progress=False).save(tmp_path / "agent.safetensors")
    with pytest.raises(ValueError, match="has taken 100 already"):
        alula.load(tmp_path / stored, steps=50)
    with alula.load(tmp_path / stored, steps=1e3) as agent, warnings.catch_warnings(action="error"):
        assert learn(agent, 100)[-1]["critic_learning_rate"] == pytest.approx(8e-4, abs=2e-5)
        assert learn(agent)[-1]["step"] == 1000


def test_many_short_calls_learn_with_a_presets_schedule():
    agent = alula.SAC("pendulum", seed=1)
    assert agent.config["lr_schedule"] in ("linear", "cosine")
    with pytest.warns(UserWarning) as caught:
        for _ in range(150):
            agent.learn(100, progress=False)
    assert 1 <= sum("stretched" in str(warning.message) for warning in caught) <= 3
    assert alula.evaluate(agent.policy, episodes=20).mean_return > -500


@pytest.mark.parametrize(("kind", "key"), [(alula.TD3, "learning_starts"), (alula.PPO, "n_steps")])
def test_a_run_that_ends_without_an_update_says_so(kind, key):
    agent = small(kind, Counter(), steps=10)
    with warnings.catch_warnings(action="error"):
        learn(agent, 5)
        learn(small(kind, Counter()), 40)
    with pytest.warns(UserWarning, match=f"no update.*'{key}'"):
        learn(agent)


def test_the_environment_as_a_keyword_is_explained():
    with pytest.raises(ValueError, match="first and only positional"):
        alula.SAC(env=Counter())
    with pytest.raises(ValueError, match="as parameters="):
        alula.evaluate(small(alula.SAC, "pendulum").policy, env={"g": 5})
    with pytest.raises(ValueError, match="set_env_parameter"):
        alula.load("agent.safetensors", env={"g": 5})


def test_a_callback_reads_metrics_uses_the_agent_and_stops_it(tmp_path):
    steps = []

    def callback(agent, metrics):
        steps.append((metrics["step"], agent.steps))
        assert metrics["episode_return"] == 3
        agent.save(tmp_path / "checkpoint.safetensors")
        agent.predict([0.0])
        return np.int64(metrics["step"]) < 90

    agent = small(alula.SAC, Counter, log_interval=30)
    agent.learn(1000, callback=[callback, lambda *_: None], progress=False)
    assert steps == [(30, 30), (60, 60), (90, 90)]
    assert agent.metrics["step"] == 90 and np.isfinite(agent.metrics["critic_loss"])
    assert alula.load(tmp_path / "checkpoint.safetensors", Counter).steps == 90


@pytest.mark.filterwarnings("ignore:'info_keys' names")
def test_info_keys_become_metrics():
    for keys, expected in [(["time"], 2), ({"time": "sum"}, 6), ({"time": "last"}, 3)]:
        assert learn(small(alula.SAC, Counter, info_keys=keys), 30)[-1]["task/time"] == expected
    agent = small(alula.SAC, Counter, info_keys=["bonus", "absent"])
    with pytest.warns(UserWarning, match="'info_keys' names") as caught:
        line = learn(agent, 40)[-1]
    assert ["'absent'" in str(warning.message) for warning in caught] == [True]
    assert line["task/bonus"] == 7 and "task/absent" not in line
    assert alula.evaluate(agent.policy, Counter, episodes=2).metrics == {"bonus": 7}


def test_a_curriculum_changes_parameters_and_restarts_episodes(tmp_path):
    env = Counter(length=10)
    agent = small(alula.SAC, env, steps=100, log_interval=5)
    learn(agent, 5)
    agent.set_env_parameter("length", 2)
    agent.restart_episodes()
    assert learn(agent, 5)[-1]["episode_length"] == 2
    with pytest.raises(ValueError, match="no parameter 'lenght'"):
        agent.set_env_parameter("lenght", 3)

    agent.save(tmp_path / "checkpoint.safetensors")
    loaded = alula.load(tmp_path / "checkpoint.safetensors", Counter(length=10))
    assert loaded.config["env"] == {"length": 2}
    assert learn(loaded, 5)[-1]["episode_length"] == 2


@pytest.mark.parametrize(("task", "key"), [("pendulum", "mass"), ("Pendulum-v1", "m")])
def test_a_changed_parameter_reaches_checkpoints_and_evaluation(task, key, tmp_path):
    agent = small(alula.SAC, task, env={"g": 3})
    before = alula.evaluate(agent.policy, episodes=1).mean_return
    agent.set_env_parameter(key, 0.1)
    agent.save(tmp_path / "checkpoint.safetensors")
    policy = alula.load(tmp_path / "checkpoint.safetensors").policy
    assert alula.evaluate(policy, task, episodes=1).mean_return != before
    assert alula.evaluate(policy, episodes=1, parameters={key: 1}).mean_return == before


def test_an_environment_that_the_user_set_up_gets_only_changes(tmp_path):
    own = Counter(length=5)
    agent = small(alula.SAC, Counter, env={"length": 2, "reward": 2.0}, eval_env=own)
    assert learn(agent, 40)[-1]["eval/mean_return"] == 5
    agent.set_env_parameter("reward", 3.0)
    assert learn(agent, 10)[-1]["eval/mean_return"] == 15

    agent.save(tmp_path / "saved")
    env, own = Counter(length=7), Counter(length=8)
    loaded = alula.load(tmp_path / "saved", env, eval_env=own)
    assert learn(loaded, 10)[-1]["eval/mean_return"] == 24
    assert (env.length, env.reward) == (7, 3)
    loaded.set_env_parameter("length", 2)
    assert env.length == 2
    with pytest.warns(UserWarning, match="had an eval_env"):
        assert learn(alula.load(tmp_path / "saved", Counter), 10)[-1]["episode_return"] == 6


def test_an_ids_parameters_reach_its_constructor_in_their_own_types(tmp_path):
    received = {}

    def make(**keywords):
        received.update(keywords)
        return Counter(length=100)

    gymnasium.register("Keywords-v0", make)
    given = {"names": ["a", "b"], "range": [0.5, 2.0], "skip": 5, "table": {"on": True}}
    given |= {"floats": [1.0, 0.0], "integers": [1, 0], "gain": 1.0, "big": 2**62 + 1}
    agent = small(alula.SAC, "Keywords-v0", env=given | {"max_episode_steps": 4})
    assert learn(agent, 40)[-1]["episode_length"] == 4
    agent.save(tmp_path / "agent")
    agent.policy.save(tmp_path / "policy")
    for use in (
        lambda: None,
        lambda: alula.load(tmp_path / "agent"),
        lambda: alula.evaluate(alula.Policy.load(tmp_path / "policy"), episodes=1),
    ):
        use()
        assert json.dumps(received, sort_keys=True) == json.dumps(given, sort_keys=True)
        received.clear()


@pytest.mark.filterwarnings("ignore:'info_keys' names")
@pytest.mark.parametrize("kind", AGENTS)
def test_loading_restores_all_but_a_python_environments_state(kind, tmp_path):
    agent = small(kind, Target, privileged_keys="secret", info_keys=["x"], steps=400)
    agent.learn(200, progress=False).save(tmp_path / "half.safetensors")
    loaded = alula.load(tmp_path / "half.safetensors", env=Target)
    assert type(loaded) is kind and loaded.steps == 200
    agent.restart_episodes()
    assert same_weights(agent.learn(progress=False).policy, loaded.learn(progress=False).policy)


def test_a_run_folder_holds_the_run_and_can_be_continued(tmp_path):
    folder = tmp_path / "run"
    with small(alula.SAC, Counter, run_folder=folder, steps=200, log_interval=50) as agent:
        lines = learn(agent, 100)
        with pytest.raises(ValueError, match=r"in use.*close\(\)"):
            alula.load(folder, Counter)
    with alula.load(folder, Counter) as agent:
        lines += learn(agent)
        assert agent.run_folder == folder
        assert same_weights(alula.Policy.load(folder), agent.policy)
    logged = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert (
        [line["step"] for line in logged] == [line["step"] for line in lines] == [50, 100, 150, 200]
    )
    assert logged[-1]["eval/mean_return"] == 3
    assert (folder / "best.safetensors").exists()
    with pytest.raises(ValueError, match="run"):
        small(alula.SAC, Counter, run_folder=folder)


def test_without_a_folder_the_same_lines_are_reported(tmp_path):
    def lines(**keywords):
        agent = small(
            alula.PPO, "pendulum", n_envs=3, log_interval=70, eval_interval=200, **keywords
        )
        every = learn(agent, 500)
        return [{k: v for k, v in line.items() if not k.startswith("time/")} for line in every]

    assert lines() == lines(run_folder=tmp_path / "run")


def test_evaluation_during_training_is_asked_for():
    assert "eval/mean_return" not in learn(small(alula.SAC, Counter), 10)[-1]
    assert learn(small(alula.SAC, Counter, eval_episodes=2), 10)[-1]["eval/mean_return"] == 3
    agent = small(alula.SAC, Counter(), eval_env=Counter(length=5))
    assert learn(agent, 10)[-1]["eval/mean_return"] == 5


def test_closing_closes_only_what_the_agent_made():
    own, made = Counter(), Counter()
    with small(alula.SAC, own, eval_env=lambda: made, eval_episodes=1) as agent:
        policy = agent.policy
    assert made.is_closed and not own.is_closed
    assert policy.predict([0.0])[0].shape == (1,)
    with pytest.raises(RuntimeError, match="closed"):
        agent.learn(1)
    with pytest.raises(TypeError, match=r"alula\.load"):
        copy.deepcopy(agent)


def test_an_environment_that_holds_its_agent_is_collected():
    env = Counter()
    env.agent = small(alula.SAC, env).learn(5, progress=False)
    reference = weakref.ref(env)
    del env
    gc.collect()
    assert reference() is None


def test_progress_shows_the_steps_and_the_return_and_leaves_no_thread(capsys):
    threads = threading.active_count()
    agent = small(alula.SAC, Counter).learn(100, progress=False)
    assert capsys.readouterr().err == ""
    agent.learn(200)
    last = capsys.readouterr().err.rpartition("\r")[2]
    assert "300/300" in last and "return 3" in last and last.endswith("\n")
    assert threading.active_count() == threads


def test_loading_says_what_the_run_does_otherwise(tmp_path):
    alula.SAC("pendulum", run_folder=tmp_path / "run").close()
    (tmp_path / "run/config.toml").write_text('task = "pendulum"\n')
    with pytest.warns(UserWarning, match="checkpoint's settings"):
        alula.load(tmp_path / "run").close()
