"""Reads one version of a file on a server, carrying on where it was when a connection drops.

These servers cannot be asked for a given version. So the file is looked at before each transfer and after its last
byte, and the last bytes are handed over only once that look has passed.
"""

from collections import deque
from contextlib import closing
from time import sleep
from typing import TYPE_CHECKING

from tieout.connectors.abilities import Entry, StoredFile, changed_while_read
from tieout.connectors.files.pieces import PieceReader
from tieout.connectors.files.remote.pool import SessionPool
from tieout.connectors.files.remote.session import Chunks, FileSession
from tieout.errors import BadInput, SourceUnreachable

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

PAUSES = (0, 1, 4)
"""The seconds to wait before each further try, while none of them gets any more of the file."""
_MOST_DROPS = 30
_LONGEST_SKIP = 4 << 20  # Reading past this much is quicker than starting another transfer.


class _EndedEarly(Exception):
    """The server ended a transfer as if it were whole. FTP servers do so when only the data connection is lost."""


class ResumingReader(PieceReader):
    def __init__(self, sessions: SessionPool, file: StoredFile) -> None:
        super().__init__(file)
        self._sessions = sessions
        self._version: Entry = file.as_entry()
        self._chunks: Chunks | None = None
        self._held, self._held_from = memoryview(b""), 0
        self._is_whole = False

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._file.size and not self._is_whole:  # An empty file has no piece, and may have changed too.
            list(self._resuming(0))
        return super().readinto(buffer)

    def close(self) -> None:
        self._stop()
        super().close()

    def _stop(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks, self._held = None, memoryview(b"")

    def _leave_transfer(self) -> None:
        """A transfer that is broken off costs its login, so one that is nearly over is read to its end."""
        try:
            if self._chunks and self._file.size - self._held_from <= _LONGEST_SKIP:
                deque(self._chunks, maxlen=0)
        finally:
            self._stop()

    def _at_position(self) -> memoryview:
        if not self._chunks or not 0 <= self._position - self._held_from <= len(self._held) + _LONGEST_SKIP:
            self._leave_transfer()
            self._chunks, self._held_from = self._resuming(self._position), self._position
        try:
            while self._position >= self._held_from + len(self._held):
                self._held_from += len(self._held)
                self._held = memoryview(next(self._chunks))
        except BaseException:
            self._stop()
            raise
        return self._held[self._position - self._held_from :]

    def _resuming(self, offset: int) -> Chunks:
        """The bytes from `offset` on, over as many connections as it takes."""
        last: bytes | memoryview = b""
        drops = fruitless = 0
        while True:
            try:
                with self._sessions.borrow() as session:
                    self._require_unchanged(session)
                    if not last:
                        with closing(session.read_from(self._file, offset)) as chunks:
                            for chunk in filter(None, chunks):
                                offset, fruitless = offset + len(chunk), 0
                                if offset > self._file.size:
                                    raise self._longer_than_listed()
                                if offset < self._file.size:
                                    yield chunk
                                else:
                                    last = chunk
                        self._require_unchanged(session)
                    if offset < self._file.size:
                        raise _EndedEarly
                break
            except (SourceUnreachable, _EndedEarly) as error:
                if fruitless == len(PAUSES) or drops == _MOST_DROPS:
                    raise self._gave_up(error, offset, tries=drops + 1) from None
            sleep(PAUSES[fruitless])
            drops, fruitless = drops + 1, fruitless + 1
        self._is_whole = True
        yield last

    def _require_unchanged(self, session: FileSession) -> None:
        current = session.stat(self._file.location)
        if current and current.etag == self._version.etag:
            return
        # The file may have been pinned from a listing that rounds its time. The finer time then counts from here on.
        is_first_look = self._version == self._file.as_entry()
        listed = session.as_listed(self._file.location) if current and is_first_look else None
        if not current or not listed or listed.etag != self._file.etag:
            raise changed_while_read(self._file)
        self._version = current

    def _longer_than_listed(self) -> BadInput:
        return BadInput(
            f"{self._file.location}: the server sent more than the {self._file.size:,} bytes that it listed, "
            "so the file is still being written. Run again once it has settled."
        )

    def _gave_up(self, error: Exception, offset: int, tries: int) -> BadInput | SourceUnreachable:
        progress = f"{offset:,} of its {self._file.size:,} bytes"
        if isinstance(error, _EndedEarly):
            return BadInput(
                f"{self._file.location}: it is cut short. In {tries} tries the server sent only {progress}. "
                "Ask for a whole copy."
            )
        return SourceUnreachable(f"{self._file.location}: gave up after {tries} tries, at {progress}. {error}")
