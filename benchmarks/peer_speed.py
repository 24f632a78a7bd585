#!/usr/bin/env python3
"""Times the workloads with Alula, RLtools, Stable-Baselines3 and SBX in turn. See docs/peers.md.

    benchmarks/peer_speed.py --libraries alula:3 rltools:3
    benchmarks/peer_speed.py sac-64 td3-64 --libraries sb3 sbx --threads 1
    benchmarks/peer_speed.py --report

Each run is saved to peers.json in the build folder, in place of the earlier runs of its case. The
tables, peers.md beside it, and the chart show all that the file holds.
"""

import argparse
import itertools
import math
import platform
import sys
from pathlib import Path

import harness
import workload
from peers import results
from peers.environment import Environment, PeerError
from peers.job import EPISODES, RLTOOLS, Config, Job, Outcome
from peers.report import Report
from peers.results import NAMES, Case, Run

DEFAULT_ROUNDS = {"alula": 5, "rltools": 5, "rltools-mkl": 5, "sb3": 1, "sbx": 1}
if (sys.platform, platform.machine()) != ("linux", "x86_64"):
    del DEFAULT_ROUNDS["rltools-mkl"]


def parse_library(text: str) -> tuple[str, int]:
    name, colon, rounds = text.partition(":")
    if name not in DEFAULT_ROUNDS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(DEFAULT_ROUNDS)}")
    return name, harness.positive(rounds) if colon else DEFAULT_ROUNDS[name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    workload.add_options(parser)
    parser.add_argument(
        "--libraries",
        type=parse_library,
        nargs="+",
        default=DEFAULT_ROUNDS,
        metavar="NAME[:ROUNDS]",
        help=f"{' '.join(f'{name}:{n}' for name, n in DEFAULT_ROUNDS.items())} by default",
    )
    parser.add_argument(
        "--peer-threads",
        type=harness.positive,
        nargs="+",
        metavar="THREADS",
        help="as --threads by default",
    )
    parser.add_argument(
        "--environment",
        type=Path,
        metavar="FOLDER",
        help="where the peers are installed and compiled; peers-env in the build folder by default",
    )
    parser.add_argument("--svg", type=Path, help="docs/peers.svg by default")
    parser.add_argument("--append", action="store_true", help="add rounds to the earlier runs")
    parser.add_argument(
        "--shorten",
        type=harness.positive,
        default=1,
        metavar="FACTOR",
        help="divide the steps, for a quick look; writes only peers-short.* in the build folder",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--prepare", action="store_true", help="only install and compile")
    mode.add_argument("--report", action="store_true", help="only write the tables and the chart")
    return parser.parse_args()


def shortened_steps(config: Config, factor: int) -> int:
    """Keeps the steps before learning starts, and whole rollouts."""
    start: int = config.get("learning_starts", 0)
    rollout: int = config["n_envs"] * config.get("n_steps", 1)
    rollouts: int = math.ceil((config["steps"] - start) / factor / rollout)
    return start + rollouts * rollout


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.rounds: dict[str, int] = dict(options.libraries)
        self.environment = Environment(options.environment or options.build / "peers-env")
        self.configs = {
            name: workload.resolved_config(options.build, name) for name in options.workloads
        }
        self.not_installed: dict[str, str] = {}
        self.has_errors = False

    def prepare(self) -> None:
        """Does all the slow set-up first, so that the timed runs follow each other closely."""
        for peer in [library for library in self.rounds if library != "alula"]:
            print(f"installing {NAMES[peer]}", file=sys.stderr)
            try:
                self.environment.install(peer)
            except PeerError as error:
                print(f"{NAMES[peer]} is left out: {error}", file=sys.stderr)
                self.not_installed[peer] = str(error)
                self.has_errors = True
        for peer in [library for library in self.rounds if library in RLTOOLS]:
            for name, config in self.configs.items():
                print(f"compiling {NAMES[peer]} for {name}", file=sys.stderr)
                self.run_peer(peer, Job(name, config, steps=0, seed=0, threads=1))

    def run_peer(self, peer: str, job: Job) -> Outcome:
        if peer in self.not_installed:
            return Outcome(failure=self.not_installed[peer])
        try:
            return self.environment.run(peer, job)
        except PeerError as error:
            self.has_errors = True
            return Outcome(failure=str(error))

    def run_ours(self, job: Job, changes: str) -> Outcome:
        settings = [f"steps={job.steps}", f"seed={job.seed}", f"threads={job.threads}"]
        settings += changes.split()
        timing, mean_return = workload.run(self.options.build, job.workload, settings, EPISODES)
        return Outcome(seconds=timing.seconds, mean_return=mean_return)

    def cases(self, name: str, round_index: int) -> list[Case]:
        options, cases = self.options, []
        for library in [each for each, rounds in self.rounds.items() if round_index < rounds]:
            if library == "alula":
                for n in options.threads:
                    variants = [options.set, [*options.set, f"shards={n}"]][: min(n, 2)]
                    cases += [Case(name, library, n, " ".join(each)) for each in variants]
            else:
                cases += [Case(name, library, n) for n in options.peer_threads or options.threads]
        return cases

    def measure(self, path: Path) -> None:
        runs = results.read(path)
        for round_index, name in itertools.product(range(max(self.rounds.values())), self.configs):
            config = self.configs[name]
            steps = shortened_steps(config, self.options.shorten)
            gflop = workload.nominal_gflop(config | {"steps": steps})
            _, peak = workload.measure_peak(self.options.build)
            for case in self.cases(name, round_index):
                if round_index == 0 and not self.options.append:
                    runs = [run for run in runs if run.case != case]
                seed = 1 + sum(run.case == case for run in runs)
                job = Job(name, config, steps, seed, case.threads)
                is_ours = case.library == "alula"
                outcome = (
                    self.run_ours(job, case.changes)
                    if is_ours
                    else self.run_peer(case.library, job)
                )
                runs.append(Run(case, seed, gflop, peak, outcome))
                results.write(path, runs)
                news = outcome.failure or f"{outcome.seconds:.2f} s, {outcome.mean_return:.0f}"
                print(f"{name} {case.name} on {case.threads}, seed {seed}: {news}", file=sys.stderr)


def write_report(path: Path, svg: Path) -> None:
    report = Report(results.read(path))
    if not report.cases:
        sys.exit(f"{path} holds no finished run")
    print(report.markdown())
    path.with_suffix(".md").write_text(report.markdown(), encoding="utf-8")
    svg.write_text(report.svg(), encoding="utf-8")
    print(f"Wrote {path.with_suffix('.md')} and {svg}", file=sys.stderr)


def main() -> int:
    options = parse_arguments()
    is_short = options.shorten > 1
    path = options.build / ("peers-short.json" if is_short else "peers.json")
    svg = options.svg or (path.with_suffix(".svg") if is_short else harness.ROOT / "docs/peers.svg")
    if options.report:
        write_report(path, svg)
        return 0
    benchmark = Benchmark(options)
    benchmark.prepare()
    if not options.prepare:
        benchmark.measure(path)
        write_report(path, svg)
    return int(benchmark.has_errors)


if __name__ == "__main__":
    sys.exit(main())
