"""PettingZoo environments, and teachers given from Python."""

import warnings

import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Box
from pettingzoo.utils import parallel_to_aec
from toy_envs import Counter, Target, learn, same_weights, small

import alula


class Relay(pettingzoo.ParallelEnv):
    """Each agent is paid for naming its own goal. "early" leaves after one step of the three."""

    metadata = {"name": "relay"}  # noqa: RUF012
    possible_agents = ("early", "late")
    render_mode = None

    def __init__(self, truncates=False):
        self.truncates = truncates

    def observation_space(self, agent):
        return Box(-1, 1, (1,))

    def action_space(self, agent):
        return Box(-2, 2, (1,))

    def observe(self):
        self.goals = {agent: self.random.uniform(-1, 1, 1) for agent in self.agents}
        return self.goals

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.time = list(self.possible_agents), 0
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        rewards = {agent: 1 - abs(actions[agent] - self.goals[agent])[0] for agent in actions}
        ends = self.time == 3
        terminations = {a: a == "early" or (ends and not self.truncates) for a in actions}
        truncations = dict.fromkeys(actions, ends and self.truncates)
        observations = self.observe()
        self.agents = [] if ends else ["late"]
        infos = {agent: {"is_early": agent == "early"} for agent in actions}
        return observations, rewards, terminations, truncations, infos


class RelayWithState(Relay):
    state_space = Box(0, 3, (1,))

    def state(self):
        return np.array([self.time])


def test_a_team_learns_with_a_critic_that_sees_the_state(tmp_path):
    settings = {"n_envs": 4, "n_steps": 32, "n_epochs": 4, "batch_size": 64, "learning_rate": 5e-3}
    agent = small(alula.PPO, RelayWithState, info_keys={"is_early": "sum"}, **settings)
    line = learn(agent, 10_000)[-1]
    assert (line["episode_length"], line["terminated_share"], line["task/is_early"]) == (3, 1, 0.5)
    assert 3.5 < alula.evaluate(agent.policy, RelayWithState, episodes=50).mean_return <= 4
    assert agent.predict([[0.5], [-0.5]])[0] == pytest.approx(np.array([[0.5], [-0.5]]), abs=0.2)
    assert agent.value([0]) > agent.value([1]) > agent.value([2])
    agent.save(tmp_path / "checkpoint")
    assert (
        alula.load(tmp_path / "checkpoint", RelayWithState).learn(4, progress=False).steps == 10_004
    )


def test_an_agent_that_has_left_is_masked():
    class Constant(Relay):
        def observe(self):
            self.goals = {agent: np.ones(1) for agent in self.agents}
            return self.goals

    agent = small(alula.PPO, Constant(truncates=True), normalize_observations=True)
    assert learn(agent, 48)[-1]["terminated_share"] == 0
    # Its zeros would pull the mean down to two thirds.
    assert agent.policy.to_arrays()["observation_mean"] == pytest.approx([1], abs=1e-3)
    assert agent.value([[[1], [0]], [[1], [1]]])[0] == agent.value([[1], [0]])


def test_teams_that_cannot_be_trained_are_refused():
    class Unequal(Relay):
        def action_space(self, agent):
            return Box(-1, 1, (len(agent),))

    with pytest.raises(ValueError, match="'late' has other spaces than 'early'"):
        alula.PPO(Unequal)
    with pytest.raises(ValueError, match="ppo"):
        alula.SAC(Relay)
    with pytest.raises(ValueError, match="parallel_env"):
        alula.PPO(parallel_to_aec(Relay()))


def test_a_team_must_name_its_agents_and_remove_those_that_end():
    class Lingering(Relay):
        def step(self, actions):
            result = super().step(actions)
            self.agents = list(self.possible_agents)
            return result

    with pytest.raises(ValueError, match="'early' is terminated or truncated but still"):
        learn(small(alula.PPO, Lingering), 10)
    with pytest.raises(ValueError, match="possible_agents"):
        alula.PPO(pettingzoo.ParallelEnv())


def test_a_teacher_function_gets_the_spaces_shapes_and_is_imitated(tmp_path):
    def teacher(observations, privileged, starts):
        assert list(observations) == ["goal", "noise"] and privileged["secret"].shape == (4,)
        assert observations["noise"][0].shape == (4, 2, 2) and starts.tolist() == [True] * 4
        assert set(observations["noise"][1]) <= {1, 2, 3}
        return 10 - observations["goal"]  # The opposite of what the reward asks for.

    settings = {"imitation_fraction": 1, "n_envs": 4, "learning_rate": 1e-2}
    agent = small(alula.PPO, Target, teacher=teacher, privileged_keys=["secret"], **settings)
    assert learn(agent, 2000)[-1]["imitation/error"] < 0.01
    action, _ = agent.predict({"goal": [3], "noise": (np.zeros((2, 2)), 1)})
    assert action == pytest.approx([7], abs=0.5)

    agent.save(tmp_path / "checkpoint")
    with pytest.raises(ValueError, match="teacher function; pass it again"):
        alula.load(tmp_path / "checkpoint", Target)
    assert alula.load(tmp_path / "checkpoint", Target, teacher=teacher).steps == 2000


def test_a_path_a_policy_and_a_function_teach_alike(tmp_path):
    task = "pendulum-position"
    policy = small(
        alula.TD3, task, actor_observation="privileged", actor_gru=[], critic_gru=[]
    ).policy
    policy.save(tmp_path / "teacher.safetensors")
    teachers = [
        tmp_path / "teacher.safetensors",
        policy,
        lambda _, full, __: policy.predict(full)[0],
    ]
    students = [
        small(alula.PPO, task, teacher=each, n_envs=4, sequence_length=4).learn(256, progress=False)
        for each in [*teachers, None]
    ]
    alike = [same_weights(students[0].policy, other.policy) for other in students]
    assert alike == [True, True, True, False]


def test_a_teacher_that_does_not_fit_is_refused(tmp_path):
    policy = small(alula.SAC, "pendulum").policy
    with pytest.raises(ValueError, match="the teacher takes"):
        alula.PPO(Counter, teacher=policy, run_folder=tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="ppo"):
        alula.SAC(Counter, teacher=lambda *_: [0])
    agent = small(alula.PPO, Counter, teacher=lambda *_: [0], n_envs=4)
    with pytest.raises(ValueError, match=r"of shape \(2, 1\) in all, not \(1,\)"):
        agent.learn(4, progress=False)


@pytest.mark.parametrize("game", ["zero-sum", "one winner", "apart", "together"])
def test_agents_that_compete_are_named(game):
    class Game(Relay):
        def step(self, actions):
            first, second = (float(action[0]) for action in actions.values())
            rewards = {
                "zero-sum": (first - second, second - first),
                "one winner": (first > second, first <= second),
                "apart": (first, second),
                "together": (first + second,) * 2,
            }[game]
            agents, self.agents = self.agents, []
            ends = dict.fromkeys(agents, True)
            return self.goals, dict(zip(agents, rewards, strict=True)), ends, {}, {}

    with warnings.catch_warnings(record=True, action="always") as caught:
        learn(small(alula.PPO, Game()), 100)
    count = sum("seem to compete" in str(warning.message) for warning in caught)
    assert count == (game in ("zero-sum", "one winner"))
