"""Makes Ctrl-C take effect within two seconds, whatever the threads are doing.

Python raises KeyboardInterrupt on the main thread only, and the clean-ups that follow wait for other threads and for
servers. Those waits all go through here. They are patient as a rule, but after Ctrl-C they share one short allowance.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SECONDS_ASLEEP = 0.2
_SECONDS_FOR_THREADS = 0.5
_SECONDS_IN_ALL = 1.2
_LEAST_SECONDS_FOR_A_CLEAN_UP = 0.05

_this_thread = threading.local()

_Jobs = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


class _WakefulFuture(Future[T]):
    """Wakes its waiter now and then. A signal that comes just as a wait begins is noticed only when that wait ends."""

    def result(self, timeout: float | None = None) -> T:
        while timeout is None and not self.done():
            with suppress(TimeoutError):
                self.exception(_SECONDS_ASLEEP)
        return super().result(timeout)


class Threads(Executor):
    """A pool like `ThreadPoolExecutor`, whose running jobs are abandoned after Ctrl-C.

    Nothing can stop a thread that is inside a parser or waits for a silent server. So these are daemons, for which
    Python does not wait when it exits.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads: list[threading.Thread] = []
        self._jobs: _Jobs = SimpleQueue()
        self._abandoned = threading.Event()
        self._lock = threading.Lock()
        self._close = weakref.finalize(self, self._jobs.put, None)

    def submit(self, job: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> Future[T]:
        future = _WakefulFuture[T]()
        with self._lock:
            if not self._close.alive:
                raise RuntimeError("The pool has been shut down.")
            self._jobs.put((future, partial(job, *arguments, **keywords)))
            if len(self._threads) < self._count:
                thread = threading.Thread(None, _work, "tieout", (self._jobs, self._abandoned), daemon=True)
                thread.start()
                self._threads.append(thread)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if _seconds_since_ctrl_c() is not None:
            self._abandoned.set()
        with self._lock:
            if self._close.alive and (cancel_futures or self._abandoned.is_set()):
                with suppress(Empty):
                    while waiting := self._jobs.get_nowait():
                        waiting[0].cancel()
            self._close()
        try:
            wait_for(self._threads if wait else ())
        except KeyboardInterrupt:
            self._abandoned.set()
            raise


def _work(jobs: _Jobs, abandoned: threading.Event) -> None:
    _this_thread.abandoned = abandoned
    while waiting := jobs.get():
        _run(*waiting)
        del waiting  # A job may hold much memory.
    jobs.put(None)  # For the pool's next thread.


def _run(future: Future[T], job: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            stop_if_abandoned()
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)


def is_abandoned() -> bool:
    """Whether this thread runs a job that nobody waits for any more."""
    return hasattr(_this_thread, "abandoned") and _this_thread.abandoned.is_set()


def stop_if_abandoned() -> None:
    """Raise KeyboardInterrupt in a job that has been abandoned. A slow loop calls this, so as not to run on unseen."""
    if is_abandoned():
        raise KeyboardInterrupt


def wait_for(threads: Iterable[threading.Thread], seconds_each: float | None = None) -> None:
    """Wait until the threads have ended, but after Ctrl-C only for a moment."""
    for thread in filter(threading.Thread.is_alive, threads):
        spent = _seconds_since_ctrl_c()
        thread.join(seconds_each if spent is None else max(0, _SECONDS_FOR_THREADS - spent))


def clean_up(action: Callable[[], object]) -> None:
    """Run a clean-up that needs a server. After Ctrl-C, one that is slow is left to finish in the background."""
    spent = _seconds_since_ctrl_c()
    if spent is None:
        action()
        return
    thread = threading.Thread(target=_run, args=(Future(), action), name="clean-up", daemon=True)
    thread.start()
    thread.join(max(_LEAST_SECONDS_FOR_A_CLEAN_UP, _SECONDS_IN_ALL - spent))


def _seconds_since_ctrl_c() -> float | None:
    """How long this thread has been cleaning up after a KeyboardInterrupt, or None if it is not."""
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return None if error is None else monotonic() - float(vars(error).setdefault("noticed_at", monotonic()))
