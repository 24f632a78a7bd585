"""The arrays that Python and the native code share, as alula/env.h describes them."""

import numpy as np

from alula import _core


class Buffers:
    """One row per environment; with several agents, one per agent where they differ."""

    def __init__(self, spec: _core.EnvSpec, count: int) -> None:
        rows = count * spec.agents
        self.actions = np.zeros((rows, len(spec.action_low)), np.float32)
        self.observation = np.zeros((rows, spec.observation_size), np.float32)
        self.privileged = np.zeros((count, spec.privileged_size), np.float32)
        self.active = np.ones(rows, np.uint8)
        self.reward = np.zeros(count, np.float32)
        self.own_reward = self.reward  # Another array where wrappers change rewards.
        self.terminated = np.zeros(count, np.uint8)
        self.truncated = np.zeros(count, np.uint8)
        self.final_observation = np.zeros_like(self.observation)
        self.final_privileged = np.zeros_like(self.privileged)
        self.metrics = np.zeros((count, len(spec.metrics)), np.float32)
        self.skipped = np.zeros(count, np.uint8)
