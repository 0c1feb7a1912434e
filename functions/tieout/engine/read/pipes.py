"""Standard input and pipes as sides. They can be read only once and from the start, so they are saved to a file."""

import os
import stat
import sys
from contextlib import suppress

from tieout.connectors.files.local.errors import explained
from tieout.connectors.locations import join, store_for
from tieout.engine.read.fetching import SecondsLeft, fetched_file
from tieout.engine.read.pinning import pin_control
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import format_choices, format_of_name

_STANDARD_INPUT = "-"
_CHUNK_BYTES = 1 << 20


def pipe_at(path: str) -> tuple[int, int] | None:
    """The identity of the pipe or standard input that a path names. None for anything else."""
    if path == _STANDARD_INPUT:
        return _standard_input()
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISFIFO(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def require_format(path: str, read: ReadOptions) -> None:
    if not (read.format or format_of_name(path)):
        raise BadInput(
            f"{_name_of(path)}: a pipe's name does not show its format. "
            f"Set this side's `format` to {format_choices()}, like --format b=csv."
        )


def save_pipe(path: str, read: ReadOptions, folder: str, seconds_left: SecondsLeft) -> Side:
    """Read a pipe to its end into `folder`, and return that as a side."""
    name, copy = _name_of(path), join(folder, "piped")
    is_own = path != _STANDARD_INPUT
    # Unbuffered, since Python cannot exit while a thread waits inside a buffered reader.
    with explained(name), open(path if is_own else sys.stdin.fileno(), "rb", buffering=0, closefd=is_own) as pipe:
        os.set_blocking(pipe.fileno(), True)  # Otherwise a pause would look like the end.
        upload = store_for(copy).create(copy)
        try:
            while chunk := pipe.read(_CHUNK_BYTES):
                seconds_left()
                upload.write(chunk)
            upload.commit()
        finally:
            upload.abort()
    # The control file is pinned last, since the program that fills the pipe may write it.
    return Side(name, (fetched_file(name, copy),), read, control=pin_control(read))


def _standard_input() -> tuple[int, int] | None:
    """The identity of standard input. None if nothing is piped in and a file is named "-", which is then meant."""
    try:
        status = os.fstat(sys.stdin.fileno())
    except (AttributeError, OSError, ValueError):  # It is closed, or a notebook has replaced it.
        status = None
    is_piped = status is not None and not stat.S_ISCHR(status.st_mode)
    if os.path.exists(_STANDARD_INPUT):
        if is_piped:
            raise BadInput('"-" could mean standard input or the file of that name here. Write /dev/stdin or ./-')
        return None
    if status is None or not is_piped:
        raise BadInput('"-" means standard input, and nothing is piped in. Pipe the data in, or give a file.')
    return status.st_dev, status.st_ino


def _name_of(path: str) -> str:
    return "standard input" if path == _STANDARD_INPUT else path
