"""A policy keeps its skill while new critics learn, and can then outgrow it."""

import numpy as np
import pytest
from toy_envs import Counter

import alula


class Paid(Counter):
    """Pays the action, so the critics soon ask for 1."""

    def step(self, action):
        self.reward = float(action[0])
        return super().step(action)


def constant(output, squash):
    arrays = {"hidden.0.weight": np.ones((8, 1)), "hidden.0.bias": np.zeros(8)}
    arrays |= {"output.weight": np.zeros((1, 8)), "output.bias": [output]}
    arrays |= {"action_low": [-1], "action_high": [1]}
    return alula.Policy.from_arrays(arrays, activation="tanh", squash=squash)


def action_after(kind, policy, task=Paid, **settings):
    sizes = {"critic_hidden": [16], "steps": 5000, "lr_schedule": "constant", "tau": 0.05}
    agent = kind(task, initial_policy=policy, actor_learning_rate=3e-3, **sizes, **settings)
    return agent.learn(progress=False).predict([0.0])[0].item()


@pytest.mark.parametrize("kind", [alula.SAC, alula.TD3])
def test_the_anchor_holds_the_actor_until_it_lets_go(kind):
    policy = constant(-0.5, "tanh")
    assert action_after(kind, policy, anchor_steps=10**6) == pytest.approx(np.tanh(-0.5), abs=0.05)
    assert action_after(kind, policy, anchor_steps=2000) > 0.5


class Trap(Counter):
    """Pays the action at once, and takes twice as much back with the next step."""

    def step(self, action):
        self.reward = float(action[0] if self.time == 0 else -2 * self.actions[-1][0])
        return super().step(action)


def test_falling_returns_keep_the_anchor_but_not_for_ever():
    policy = constant(-0.5, "tanh")
    short_sighted = {"task": lambda: Trap(2), "gamma": 0, "exploration_noise": 0.05}
    assert action_after(alula.TD3, policy, anchor_steps=2000, **short_sighted) < -0.2
    assert action_after(alula.TD3, policy, anchor_steps=200, **short_sighted) > 0.5


def test_it_teaches_the_tanh_what_a_clipped_policy_did():
    held = action_after(alula.TD3, constant(-0.9, "clip"), anchor_steps=10**6)
    assert held == pytest.approx(-0.9, abs=0.05)  # The tanh alone would give -0.72.


def test_ppo_acts_as_a_policy_with_a_tanh_did():
    agent = alula.PPO(Paid, initial_policy=constant(-0.9, "tanh"))
    assert agent.predict([1.0])[0] == pytest.approx(np.tanh(-0.9), abs=1e-6)
