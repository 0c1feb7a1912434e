"""Locks on open local files and folders. The system frees them however a process ends, so none goes stale."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def locked(path: str | os.PathLike[str], *, wait: bool, shared: bool = False) -> Iterator[bool]:
    """Holds a lock against other processes and threads, and yields False on a system or disk that has no locks.

    Raises BlockingIOError if it is taken and `wait` is not set, and FileNotFoundError if the path was removed first.
    """
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    # NFS locks a file exclusively only if it is open for writing, which a folder cannot be.
    descriptor = os.open(path, (os.O_RDONLY if shared or os.path.isdir(path) else os.O_WRONLY) | os.O_NONBLOCK)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise
        except OSError:
            has_lock = False
        else:
            has_lock = True
        try:
            os.stat(path)
            yield has_lock
        finally:
            if has_lock:
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if the process has forked since.
    finally:
        os.close(descriptor)
