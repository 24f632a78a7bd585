"""Environments whose right answers can be worked out on paper, and settings that train at once."""

import random
import subprocess
import sys
import textwrap

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Tuple

import alula

AGENTS = [alula.SAC, alula.TD3, alula.PPO]


def small(kind, task, **settings):
    """Without the preset, which may be retuned."""
    defaults = {"preset": False, "actor_hidden": [16], "critic_hidden": [16], "batch_size": 16}
    if kind is alula.PPO:
        defaults |= {"n_steps": 16, "n_epochs": 2}
    else:
        defaults |= {"learning_starts": 32, "buffer_size": 5000}
    return kind(task, **(defaults | settings))


def learn(agent, steps=None):
    """Trains, and returns the lines of metrics."""
    lines = []
    agent.learn(steps, progress=False, callback=lambda _, metrics: lines.append(metrics))
    return lines


def same_weights(a, b):
    first, second = a.to_arrays(), b.to_arrays()
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def run_python(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


class Counter(gymnasium.Env):
    """Observes the step within the episode, and gives `reward` for each. It records all it gets."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(-1, 1, (1,))

    def __init__(self, length=3, terminates=False, action_space=None, reward=1.0):
        self.length, self.terminates, self.reward = length, terminates, reward
        self.action_space = self.action_space if action_space is None else action_space
        self.actions, self.seeds, self.is_closed = [], [], False

    def observe(self):
        return np.array([self.time], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.time = 0
        return self.observe(), {"time": 1000}

    def step(self, action):
        assert self.time < self.length, "stepped after the end"
        self.actions.append(action)
        self.time += 1
        ends = self.time >= self.length
        info = {"time": self.time, **({"bonus": 7} if ends else {})}
        return (
            self.observe(),
            self.reward,
            ends and self.terminates,
            ends and not self.terminates,
            info,
        )

    def close(self):
        self.is_closed = True


class Hooked(Counter):
    """Calls `hook(step number, result)` in each step, which may return another result."""

    def __init__(self, hook, **keywords):
        super().__init__(**keywords)
        self.hook = hook

    def step(self, action):
        result = super().step(action)
        return self.hook(len(self.actions), result) or result


class Dice(Counter):
    """Its rewards come from the global generators, which its constructor draws from too."""

    def __init__(self):
        super().__init__()
        self.offset = random.random() + np.random.random()

    def step(self, action):
        self.reward = self.offset + random.random() + np.random.normal()
        return super().step(action)


class Target(gymnasium.Env):
    """One step, rewarded for an action near the observed goal. `secret` adds to the reward."""

    action_space = Box(0, 10, (1,))
    observation_space = Dict(
        {
            "goal": Box(2, 8, (1,), np.float64),
            "noise": Tuple((Box(0, 1, (2, 2), np.uint8), Discrete(3, start=1))),
            "secret": Box(-1, 1, ()),
        }
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        random = self.np_random
        self.seen = {
            "goal": random.uniform(2, 8, 1),
            "noise": (random.integers(0, 2, (2, 2), np.uint8), int(random.integers(1, 4))),
            "secret": np.float32(random.uniform(-1, 1)),
        }
        return self.seen, {}

    def step(self, action):
        reward = self.seen["secret"] - abs(action[0] - self.seen["goal"][0]) / 2
        return self.seen, reward, True, False, {}


class Reach(gymnasium.Env):
    """A point that earns −1 until it is near its goal, which moving at random seldom finds."""

    observation_space = Dict(
        dict.fromkeys(["achieved_goal", "desired_goal", "observation"], Box(-9, 9, (4,)))
    )
    action_space = Box(-1, 1, (4,))
    length = 10

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-1, 1, (2, 4)).astype(np.float32)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        return {"achieved_goal": self.place, "desired_goal": self.goal, "observation": self.place}

    def step(self, action):
        self.place, self.time = self.place + 0.3 * action, self.time + 1
        reward = self.compute_reward(self.place, self.goal, {"time": self.time})
        info = {"is_success": reward == 0, "time": self.time}
        return self.observe(), reward, False, self.time == self.length, info

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (np.linalg.norm(achieved - desired, axis=-1) > 0.25)


class Quiz(gymnasium.Env):
    """Shows one of four cues, and after `delay` blank steps pays for each element of its answer."""

    observation_space = Discrete(5)

    def __init__(self, space, delay=0):
        self.action_space, self.delay = space, delay
        space.seed(1)
        self.answers = [space.sample() for _ in range(4)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(4)), 0
        return self.cue, {}

    def step(self, action):
        assert self.action_space.contains(action) and action.dtype == self.action_space.dtype
        self.time += 1
        ends = self.time > self.delay
        return 4, ends * np.mean(action == self.answers[self.cue]), ends, False, {}


class Fading(Counter):
    """Its picture, of an odd size, brightens with each step."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode=None, length=4):
        super().__init__(length)
        self.render_mode = render_mode

    def render(self):
        return np.full((31, 45, 3), 40 * self.time, np.uint8)
