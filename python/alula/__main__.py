"""The `alula` command: the native program, which here also takes Gymnasium ids."""

import os
import sys
from contextlib import closing, redirect_stdout

from alula import _core
from alula._generators import borrowing_generators
from alula._hooks import Hooks

_COMMANDS_WITH_A_TASK = (["train"], ["config"], ["sweep"])


def main() -> int:
    hooks = Hooks(trusts_ids=sys.argv[1:2] in _COMMANDS_WITH_A_TASK)
    # What an environment prints must not mix with the program's JSON.
    with redirect_stdout(sys.stderr), borrowing_generators(), closing(hooks):
        return _core.run_program([os.fsencode(word) for word in sys.argv[1:]], hooks)


if __name__ == "__main__":
    sys.exit(main())
