"""Cleaning up when the command is told to stop, as by `kill`, `timeout` or a container's runtime."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# Together they stay under the ten seconds after which Docker kills a process outright.
_SECONDS_TO_UNWIND = 5
_SECONDS_TO_DISCARD = 3
_STATUS = 128 + signal.SIGTERM


@contextmanager
def cleaning_up_on_sigterm() -> Iterator[None]:
    """On SIGTERM, unwind the work as a failure would, discard unfinished files, and then die of the signal."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is not _unwind:
            _discard_and_end()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unwind(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends it twice, and the second would cut this short.
    signal.signal(signal.SIGALRM, _discard_and_end)  # Unwinding waits for threads, which may be stuck on the network.
    signal.alarm(_SECONDS_TO_UNWIND)
    raise SystemExit(_STATUS)


def _discard_and_end(*_: object) -> NoReturn:
    from tieout.connectors.storage import unfinished

    signal.signal(signal.SIGALRM, _end)
    signal.alarm(_SECONDS_TO_DISCARD)
    try:
        unfinished.discard_all()
    finally:
        _end()


def _end(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)
    os._exit(_STATUS)  # Reached only as a container's first process, which the signal does not end.
