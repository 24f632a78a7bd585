"""Ends the native work of daemon threads at exit, where it would otherwise abort the process."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 5

_working: list[threading.Thread] = []
_is_exiting = threading.Event()


def stop_if_exiting() -> None:
    if _is_exiting.is_set() and threading.current_thread().daemon:
        raise SystemExit  # It ends a thread without a word.


@contextmanager
def native_work() -> Iterator[None]:
    """For calls that give up the GIL for long, and call `stop_if_exiting` now and then."""
    thread = threading.current_thread()
    _working.append(thread)
    try:
        stop_if_exiting()
        yield
    finally:
        _working.remove(thread)


@atexit.register
def _wait_for_native_work() -> None:
    _is_exiting.set()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(thread.is_alive() for thread in _working) and time.monotonic() < deadline:
        time.sleep(0.01)
