#!/usr/bin/env python3
"""Measures what hindsight, demonstrations and a trained policy are worth, at equal steps.

    make bench-head-starts BENCH_OPTIONS="goals FetchReach-v4 --steps 20000"
    make bench-head-starts BENCH_OPTIONS="demonstrations --algorithm td3"
    make bench-head-starts BENCH_OPTIONS="fine-tuning HalfCheetah-v5 --policy runs/cheetah"

Each row is an agent with the defaults, or with the one change that it names.
"""

import argparse
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import harness
import numpy as np

import alula

Rows = Iterator[tuple[str, Callable[[int], str]]]  # a title, and the result for a seed

CAR = "MountainCarContinuous-v0"
CAR_SOLVED = 90  # Gymnasium's threshold


def agent_for(options: argparse.Namespace, task: str, seed: int, **keys: Any) -> alula.Agent:
    kind: type[alula.Agent] = getattr(alula, options.algorithm.upper())
    return kind(task, seed=seed, steps=options.steps, threads=options.threads, **keys)


def success_rate(policy: alula.Policy, task: str, episodes: int = 100) -> float:
    """By each episode's last step."""
    successes = 0
    with gymnasium.make(task) as env:
        for episode in range(episodes):
            observation, _ = env.reset(seed=episode)
            terminated = truncated = False
            while not (terminated or truncated):
                action, _ = policy.predict(observation)
                observation, _, terminated, truncated, info = env.step(action)
            successes += bool(info["is_success"])
    return successes / episodes


def goals(options: argparse.Namespace) -> Rows:
    gymnasium.register_envs(importlib.import_module("gymnasium_robotics"))

    def success(seed: int, **keys: Any) -> str:
        with agent_for(options, options.task, seed, **keys) as agent:
            return f"{success_rate(agent.learn(progress=False).policy, options.task):.0%}"

    yield "with hindsight", success
    yield "n_sampled_goal=0", lambda seed: success(seed, n_sampled_goal=0)


def demonstrations(options: argparse.Namespace) -> Rows:
    """The first step, looking every 1,000, at which ten episodes reach the threshold."""
    shown = alula.record(lambda seen: np.where(seen[1:] >= 0, 1.0, -1.0), CAR, episodes=20)

    def is_unsolved(_agent: alula.Agent, metrics: dict[str, float]) -> bool:
        return metrics.get("eval/mean_return", 0) < CAR_SOLVED

    def steps(seed: int, **keys: Any) -> str:
        with agent_for(options, CAR, seed, eval_interval=1000, **keys) as agent:
            agent.learn(callback=is_unsolved, progress=False)
            return "never" if is_unsolved(agent, agent.metrics) else f"{agent.steps:,}"

    yield "20 demonstrations", lambda seed: steps(seed, demonstrations=shown)
    yield "none", steps


def fine_tuning(options: argparse.Namespace) -> Rows:
    """The lowest and the last of 20 evaluations, as shares of the first policy's return."""
    policy = alula.Policy.load(options.policy)
    first = alula.evaluate(policy, options.task, episodes=20).mean_return
    print(f"The policy's return is {first:,.0f}.")

    def shares(seed: int, **keys: Any) -> str:
        lines: list[dict[str, float]] = []
        keys |= {"initial_policy": policy, "eval_interval": options.steps // 20}
        with agent_for(options, options.task, seed, **keys) as agent:
            agent.learn(callback=lambda _, metrics: lines.append(metrics), progress=False)
        returns = [line["eval/mean_return"] for line in lines if "eval/mean_return" in line]
        return f"{min(returns) / first:.0%}, {returns[-1] / first:.0%}"

    yield "defaults", shares
    if options.algorithm != "ppo":
        yield "anchor_steps=0", lambda seed: shares(seed, anchor_steps=0)


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--algorithm", choices=["sac", "td3", "ppo"], default="sac")
    common.add_argument("--seeds", type=harness.positive, nargs="+", default=range(101, 106))
    common.add_argument("--steps", type=harness.positive, default=100_000)
    common.add_argument("--threads", type=harness.positive, help="the results are the same")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    kinds = parser.add_subparsers(required=True)
    for rows in (goals, demonstrations, fine_tuning):
        kind = kinds.add_parser(rows.__name__.replace("_", "-"), parents=[common])
        kind.set_defaults(rows=rows)
        if rows is not demonstrations:
            kind.add_argument("task", help="a Gymnasium id")
        if rows is fine_tuning:
            kind.add_argument("--policy", required=True, help="a policy file or a run")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    rows = [[title, *map(result, options.seeds)] for title, result in options.rows(options)]
    harness.print_table([["Seed", *map(str, options.seeds)], *rows])


if __name__ == "__main__":
    main()
