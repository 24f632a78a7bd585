"""Swings up dm_control's cart-pole, through Shimmy: pip install 'shimmy[dm-control]'."""

import argparse

import gymnasium
import shimmy

import alula

gymnasium.register_envs(shimmy)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100_000)
agent = alula.SAC("dm_control/cartpole-swingup-v0", n_envs=4).learn(parser.parse_args().steps)
print("Mean return, of at most 1000:", round(alula.evaluate(agent.policy, episodes=4).mean_return))
