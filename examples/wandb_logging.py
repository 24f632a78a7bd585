"""Logs a run to Weights & Biases, offline. `wandb sync` uploads it later."""

import argparse
from pathlib import Path

import wandb

import alula

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=10_000)
agent = alula.SAC("Pendulum-v1", steps=parser.parse_args().steps, eval_episodes=10)

with wandb.init(project="alula", config=agent.config, mode="offline") as run:
    agent.learn(callback=lambda _, metrics: run.log(metrics, step=agent.steps))
    agent.policy.save(Path(run.dir, "policy.safetensors"))
