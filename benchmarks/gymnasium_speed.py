#!/usr/bin/env python3
"""Times the sac-64 settings on Gymnasium's own Pendulum-v1, and one call of Policy.predict.

It needs the Python package. Where stable-baselines3 is installed, it times that too, with the same
settings and in turn with ours, and has its evaluate_policy judge both policies.
"""

import argparse
import importlib.util
import statistics
import time
import timeit
import tomllib
from collections.abc import Callable
from typing import Any

import gymnasium
from harness import print_table
from peers.job import ENV_ID, EPISODES
from workload import WORKLOADS

import alula

Settings = dict[str, Any]


def train_ours(settings: Settings, seed: int, threads: int) -> alula.Policy:
    return alula.SAC(ENV_ID, seed=seed, threads=threads, **settings).learn(progress=False).policy


def train_theirs(settings: Settings, seed: int, threads: int) -> Any:
    from peers.with_sb3 import make_model

    with alula.SAC(ENV_ID, **settings) as ours:
        config = ours.config  # with the defaults filled in
    return make_model(config, seed, threads).learn(settings["steps"])


def their_verdict(policy: Any) -> float:
    from peers.baselines import mean_return

    return mean_return(policy)


def our_verdict(policy: alula.Policy) -> float:
    return alula.evaluate(policy, episodes=EPISODES).mean_return


def predict_microseconds(policy: Any) -> float:
    observation, _ = gymnasium.make(ENV_ID).reset(seed=0)
    calls = 2000
    timer = timeit.Timer(lambda: policy.predict(observation, deterministic=True))
    return min(timer.repeat(5, calls)) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--steps", type=int, help="fewer than the workload's, for a quick look")
    parser.add_argument("--alone", action="store_true", help="do not train with Stable-Baselines3")
    options = parser.parse_args()

    settings = tomllib.loads(WORKLOADS["sac-64"].read_text())
    del settings["task"]
    settings["steps"] = options.steps or settings["steps"]
    has_peer = importlib.util.find_spec("stable_baselines3") is not None
    trainers: dict[str, Callable[[Settings, int, int], Any]] = {"Alula": train_ours}
    if has_peer and not options.alone:
        trainers["Stable-Baselines3"] = train_theirs
    for train in trainers.values():
        train(settings | {"steps": 2 * settings["learning_starts"]}, 0, 1)  # Imports are not timed.

    cases = [(name, threads) for name in trainers for threads in options.threads]
    seconds: dict[tuple[str, int], list[float]] = {case: [] for case in cases}
    policies: dict[tuple[str, int], list[Any]] = {case: [] for case in cases}
    for seed in range(1, options.repeats + 1):
        for name, threads in cases:
            start = time.perf_counter()
            policies[name, threads].append(trainers[name](settings, seed, threads))
            seconds[name, threads].append(time.perf_counter() - start)

    medians = {case: statistics.median(times) for case, times in seconds.items()}
    peer_best = min((time for (name, _), time in medians.items() if name != "Alula"), default=None)
    verdict = their_verdict if has_peer else our_verdict
    rows = [["Library", "Threads", "Seconds", "Over the peer's best", "Return", "predict [µs]"]]
    for case in cases:
        speed = f"{peer_best / medians[case]:.1f}×" if peer_best else "-"
        mean_return = statistics.median(map(verdict, policies[case]))
        latency = predict_microseconds(policies[case][0])
        figures = [f"{medians[case]:.2f}", speed, f"{mean_return:.0f}", f"{latency:.1f}"]
        rows.append([*map(str, case), *figures])
    print_table(rows)


if __name__ == "__main__":
    main()
