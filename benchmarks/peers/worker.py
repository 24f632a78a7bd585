"""Runs one job in the peers' environment: python -m peers.worker PEER JOB.json OUTCOME.json"""

import importlib
import json
import sys
from dataclasses import asdict
from pathlib import Path

from peers.job import Job, Outcome, Unsupported


def main(peer: str, job_file: str, outcome_file: str) -> None:
    job = Job(**json.loads(Path(job_file).read_text()))
    try:
        outcome = importlib.import_module(f"peers.with_{peer.removesuffix('-mkl')}").run(job)
    except Unsupported as reason:
        outcome = Outcome(failure=str(reason))
    Path(outcome_file).write_text(json.dumps(asdict(outcome)))


if __name__ == "__main__":
    main(*sys.argv[1:])
