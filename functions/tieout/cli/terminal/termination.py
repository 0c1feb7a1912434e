"""Cleaning up when the command is told to stop: by Ctrl-C, `kill`, `timeout` or a container's runtime."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NoReturn

# The seconds to unwind, and then to discard unfinished files. Docker kills a process outright ten after SIGTERM.
_SECONDS = {signal.SIGTERM: (5, 3), signal.SIGINT: (1.5, 0.3)}
_USUAL_HANDLERS: dict[signal.Signals, Callable[..., object] | signal.Handlers] = {
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGINT: signal.default_int_handler,
}


@contextmanager
def cleaning_up_when_stopped() -> Iterator[None]:
    """On SIGTERM or SIGINT, unwind the work as a failure would, discard unfinished files, and end the process."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number, usual in _USUAL_HANDLERS.items() if is_main and signal.getsignal(number) == usual]
    received: list[signal.Signals] = []

    def unwind(number: signal.Signals, *_: object) -> NoReturn:
        received.append(number)
        for each in handled:  # `timeout` sends it twice, as people do, and the second would cut this short.
            signal.signal(each, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, partial(_discard_and_end, number))  # Unwinding may get stuck on the network.
        signal.setitimer(signal.ITIMER_REAL, _SECONDS[number][0])
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in handled:
        signal.signal(number, partial(unwind, number))
    try:
        yield
    finally:
        if received:
            _discard_and_end(received[0])
        for number in handled:
            signal.signal(number, _USUAL_HANDLERS[number])


def _discard_and_end(number: signal.Signals, *_: object) -> NoReturn:
    from tieout.connectors.storage import unfinished

    signal.signal(signal.SIGALRM, partial(_end, number))
    # Whatever time unwinding did not use is left for this.
    signal.setitimer(signal.ITIMER_REAL, signal.getitimer(signal.ITIMER_REAL)[0] + _SECONDS[number][1])
    try:
        unfinished.discard_all()
        with suppress(OSError, ValueError, RuntimeError):
            sys.stdout.flush()
    finally:
        _end(number)


def _end(number: signal.Signals, *_: object) -> NoReturn:
    """End the process without waiting for any thread."""
    if number == signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)  # This does not end a container's first process.
    os._exit(128 + number)
