"""The `alula` command: the native program, which here also takes Gymnasium ids."""

import os
import sys
from contextlib import ExitStack, closing, redirect_stdout

from alula import _core
from alula._arguments import Parameters
from alula._batch import Batch, Options
from alula._generators import borrowing_generators
from alula._source import Source, stored_task

# In the other commands the id comes from a run or a policy, which must not make us run code.
_COMMANDS_WITH_A_TASK = ("train", "config", "sweep")


def _require_registered(env_id: str) -> None:
    try:
        stored_task(env_id)
    except ValueError:
        raise ValueError(
            f"it was trained on {env_id!r}, which Gymnasium has not registered, and no module that "
            "a file names is imported; if you trust it, pass that id as env= to alula.load or "
            "alula.evaluate in Python"
        ) from None


def main() -> int:
    batches: list[Batch] = []  # The native code holds them weakly.
    with ExitStack() as stack:

        def make_batch(
            env_id: str, count: int, keywords: Parameters, metadata: dict[str, str], seed: int
        ) -> Batch:
            if env_id.endswith(" object"):
                raise ValueError(
                    f"it was trained on a Python {env_id}, so only the script that makes that "
                    "can run it; use alula.load or alula.evaluate there"
                )
            if sys.argv[1] not in _COMMANDS_WITH_A_TASK:
                _require_registered(env_id)
            source = stack.enter_context(closing(Source(env_id, keywords, seed)))
            batches.append(source.batch(count, Options.from_metadata(metadata)))
            return batches[-1]

        # What an environment prints must not mix with the program's JSON.
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.enter_context(borrowing_generators())
        arguments = [os.fsencode(word) for word in sys.argv[1:]]
        return _core.run_program(arguments, make_batch, stack.close)


if __name__ == "__main__":
    sys.exit(main())
