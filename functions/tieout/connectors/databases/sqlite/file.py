"""Gets a SQLite file onto the local disk, which is the only place where SQLite can read it."""

import errno
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tieout.connectors.abilities import NotThere
from tieout.connectors.base import Permission
from tieout.connectors.files.local.leftovers import temporary_folder
from tieout.connectors.files.s3.grants import may_list, may_read
from tieout.connectors.locations import access_to, open_file
from tieout.errors import BadInput, SourceMisconfigured, TooLarge, did_you_mean

LOG_ENDINGS = ("-wal", "-journal")
"""The files beside a database that hold changes which it may lack, or must undo."""
_REQUESTS_AT_ONCE = 4


def grants_for(path: str) -> tuple[Permission, ...]:
    return (may_list(f"{path}*"), may_read(path)) if path.startswith("s3://") else ()


@contextmanager
def on_disk(path: str) -> Iterator[Path]:
    """The file itself, or a temporary copy of one on S3."""
    if "://" not in path:
        yield _local(path)
        return
    files = {file.location: file for file in access_to(path).starting_with(path)}
    if path not in files or not files[path].size:
        raise NotThere(f"{path}: {'the file is empty' if path in files else 'no such file'}. Check the path.")
    for log in (path + ending for ending in LOG_ENDINGS):
        if log in files and files[log].size:
            raise BadInput(
                f"{path}: {log} lies beside it, so it was copied while in use and may lack changes. "
                "Upload a copy made with VACUUM INTO or .backup, and delete that other file."
            )
    with temporary_folder() as place:  # Lambda keeps the disk of a call that it has ended, so this clears old copies.
        copy = Path(place).with_name("copy.db")
        if shutil.disk_usage(copy.parent).free < files[path].size:
            raise _no_room()
        with disk_explained(), open_file(files[path], _REQUESTS_AT_ONCE) as stream, copy.open("wb") as written:
            shutil.copyfileobj(stream, written, 1 << 20)
        yield copy


@contextmanager
def disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise _no_room() from None


def _no_room() -> TooLarge:
    return TooLarge("A SQLite database does not fit the temporary disk. Raise `disk` under [function], or set TMPDIR.")


def _local(path: str) -> Path:
    file = Path(path)
    try:
        facts = file.stat()
    except (FileNotFoundError, NotADirectoryError):
        hint = did_you_mean(file.name, (it.name for it in file.parent.glob(f"*{file.suffix}") if it != file))
        raise NotThere(f"{path}: no such file.{hint or ' Check the path.'}") from None
    except (OSError, ValueError) as error:
        raise SourceMisconfigured(f"{path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if not stat.S_ISREG(facts.st_mode):
        raise BadInput(f"{path}: this is a folder or a pipe, and a SQLite database is a file. Check the path.")
    if not facts.st_size:
        raise NotThere(f"{path}: the file is empty. Check the path.")
    return file.resolve()
