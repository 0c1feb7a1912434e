"""Turns the operating system's errors into ours, each with what to do about it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable, TieoutError, TooLarge

PROCESS_LIMITS = {
    errno.EFBIG: "it would pass the limit on a file's size. Raise `ulimit -f`, or use a disk that takes larger files.",
    errno.EMFILE: "too many files are open. Raise `ulimit -n`.",
    errno.ENFILE: "too many files are open on this machine. Close other programs, and try again.",
    errno.ENOMEM: "the system ran out of memory. Lower `memory` (--memory), or close other programs.",
}
_ADVICE: dict[int | None, tuple[type[TieoutError], str]] = {
    number: (kind, advice)
    for numbers, kind, advice in (
        *(([number], TooLarge, advice) for number, advice in PROCESS_LIMITS.items()),
        ([errno.ENOSPC, errno.EDQUOT], TooLarge, "the disk is full. Free some space, or write to another disk."),
        ([errno.EACCES, errno.EPERM], SourceMisconfigured, "permission denied. Check who may read and write it."),
        ([errno.EROFS], SourceMisconfigured, "the disk is read-only. Write to another one."),
        ([errno.ENOENT], BadInput, "it or its folder is not there, or was removed during the run. Check the path."),
        ([errno.ENOTDIR, errno.EEXIST], BadInput, "a name on the way to it is not a folder. Check the path."),
        ([errno.EISDIR], BadInput, "it is a folder, where a file is needed. Move it, or use another path."),
        ([errno.ELOOP], BadInput, "its symbolic links lead in a circle. Repair or remove the link."),
        ([errno.ENAMETOOLONG, errno.EINVAL], BadInput, "this disk does not take such a name. Use another."),
    )
    for number in numbers
}


@contextmanager
def explained(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        of_the_disk = SourceUnreachable, f"{error.strerror}. Check the disk or the network share, and try again."
        kind, advice = _ADVICE.get(error.errno, of_the_disk)
        raise kind(f"{location}: {advice}") from None
