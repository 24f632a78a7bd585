"""Logs a run to MLflow. `mlflow ui --backend-store-uri sqlite:///mlflow.db` shows it."""

import argparse

import mlflow

import alula

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=10_000)
agent = alula.SAC("Pendulum-v1", steps=parser.parse_args().steps, eval_episodes=10)

mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run() as run:
    mlflow.log_params(agent.config)
    agent.learn(callback=lambda _, metrics: mlflow.log_metrics(metrics, step=agent.steps))
    agent.policy.save("policy.safetensors")
    mlflow.log_artifact("policy.safetensors")
print("Logged as", run.info.run_id)
