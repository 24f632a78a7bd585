"""Ends native work in good order when the process is about to end."""

import atexit
import signal
import threading
import time
import traceback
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


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Where SIGTERM would end the process at once, it first leaves the block by an exception."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    request = SystemExit(128 + signal.SIGTERM)
    is_requested = False

    def unwind(*_: object) -> None:
        nonlocal is_requested
        if not is_requested:
            is_requested = True
            raise request

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except BaseException as error:
        if is_requested and (error is not request or hasattr(error, "__notes__")):
            traceback.print_exc()  # The last chance to say that saving failed.
        raise
    finally:
        if signal.getsignal(signal.SIGTERM) is unwind:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if is_requested:
            signal.raise_signal(signal.SIGTERM)


@atexit.register
def _wait_for_native_work() -> None:
    """A daemon thread that is still at it would abort the process."""
    _is_exiting.set()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(thread.is_alive() for thread in _working) and time.monotonic() < deadline:
        time.sleep(0.01)
