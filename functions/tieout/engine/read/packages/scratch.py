"""Where unpacked files are kept: in a private temporary folder, or for Spark in a folder that its executors reach."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from errno import EDQUOT, ENOSPC
from functools import cached_property, partial
from itertools import count

from tieout.connectors.abilities import StoredFile
from tieout.connectors.files.local.errors import explained
from tieout.connectors.files.local.leftovers import temporary_folder
from tieout.connectors.locations import join, store_for
from tieout.connectors.storage import unfinished
from tieout.engine.read.fetching import fetched_file
from tieout.engine.runtime.budget import way_out
from tieout.errors import TooLarge
from tieout.formats.room import function_memory
from tieout.settings import format_size
from tieout.stopping import clean_up


class Scratch:
    """Makes no folder until one is needed. `cleanup` removes them. Copies are numbered: no name in a package is a path.

    A part is a file that will be compared. Any other is a layer on the way there, and is always on this machine.
    """

    def __init__(self, cleanup: ExitStack, shared_folder: str | None) -> None:
        self._cleanup, self._shared_folder = cleanup, shared_folder
        self._numbers = count()

    def save(self, name: str, chunks: Iterable[bytes], is_part: bool) -> StoredFile:
        """The chunks as a file that messages call `name`."""
        folder = self._for_parts if is_part else self._local
        copy = join(folder, str(next(self._numbers)))
        if "://" in copy:
            upload = store_for(copy).create(copy, concurrency=2)
            try:
                for chunk in chunks:
                    upload.write(chunk)
                upload.commit()
            finally:
                upload.abort()
            return fetched_file(name, copy)
        with explained(folder):
            try:
                with open(copy, "xb", opener=partial(os.open, mode=0o600)) as file:
                    file.writelines(chunks)
            except OSError as error:
                if error.errno in (ENOSPC, EDQUOT):
                    raise TooLarge(f"{name}: the disk filled up while it was unpacked. {self._fix(is_part)}") from None
                raise
        return fetched_file(name, copy)

    def discard(self, file: StoredFile) -> None:
        """Free the space of a layer that `save` gave."""
        store_for(file.at_hand.location).delete([file.at_hand.location])

    def require_space(self, name: str, size: float, is_part: bool) -> None:
        """Raise TooLarge if the disk cannot take `size` more bytes."""
        folder = self._for_parts if is_part else self._local
        if "://" not in folder and size > (free := shutil.disk_usage(folder).free):
            raise TooLarge(
                f"{name}: unpacking it needs about {format_size(size)} more disk, and {format_size(free)} is free. "
                + self._fix(is_part)
            )

    def _fix(self, is_part: bool) -> str:
        if is_part and self._shared_folder:
            return "Put the output folder on a larger disk."
        return way_out("disk") if function_memory() else "Point TMPDIR at a larger disk."

    @cached_property
    def _local(self) -> str:
        return self._cleanup.enter_context(_local_folder(None))

    @cached_property
    def _for_parts(self) -> str:
        if not self._shared_folder:
            return self._local
        make = _folder_on_s3 if "://" in self._shared_folder else _local_folder
        return self._cleanup.enter_context(make(self._shared_folder))


@contextmanager
def _local_folder(parent: str | None) -> Iterator[str]:
    with ExitStack() as cleanup:
        if parent and not os.path.isdir(parent):
            with explained(parent):
                os.makedirs(parent, exist_ok=True)
            cleanup.callback(_remove_if_empty, parent)
        folder = cleanup.enter_context(temporary_folder(parent))
        with explained(folder):
            os.mkdir(folder, 0o700)
        yield folder


def _remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


@contextmanager
def _folder_on_s3(parent: str) -> Iterator[str]:
    store, folder = store_for(parent), join(parent, f"_unpacked-{uuid.uuid4().hex[:8]}", "")

    def remove() -> None:
        store.delete([file.location for file in store.list(folder)])

    unfinished.add(remove)
    try:
        yield folder
    finally:
        clean_up(remove)
        unfinished.forget(remove)
