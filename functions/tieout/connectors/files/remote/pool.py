"""Keeps a server's sessions between uses, so that many files take few logins."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tieout.connectors.abilities import Entry, Secret, StoredFile
from tieout.connectors.files.remote.session import FileSession, OpensSessions
from tieout.connectors.secrets import blank_out
from tieout.errors import SourceMisconfigured, SourceUnreachable


class SessionPool:
    """Logs in only when no session is idle, and hangs up when it is no longer referred to."""

    def __init__(self, connector: OpensSessions, secret: Secret) -> None:
        self._connector, self._secret = connector, secret
        self._idle: list[FileSession] = []
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def borrow(self, survives: tuple[type[BaseException], ...] = ()) -> Iterator[FileSession]:
        """A session for one use. Any exception ends it, apart from those that it `survives`."""
        session, is_sound = None, False
        try:
            with suppress(IndexError):
                session = self._idle.pop()
            session = session or self._connector.log_in(self._secret)
            with session.explained():
                yield session
            is_sound = True
        except (SourceMisconfigured, SourceUnreachable) as error:
            is_sound = isinstance(error, survives)
            raise type(error)(blank_out(self._secret, str(error))) from None
        except survives:
            is_sound = True
            raise
        finally:
            if session and is_sound:
                self._idle.append(session)
            elif session:
                session.close()

    def widen(self, wanted: int) -> int:
        """Log in until that many sessions are idle, or the server takes no more. Returns how many can work at once."""
        if not self._idle:
            with suppress(SourceUnreachable), self.borrow():  # A refused login is not to be tried twice.
                pass
        with suppress(SourceMisconfigured, SourceUnreachable):
            while 0 < len(self._idle) < wanted:
                self._idle.append(self._connector.log_in(self._secret))
        return max(1, min(len(self._idle), wanted))

    def hang_up(self) -> None:
        """End the idle sessions. Later uses log in again."""
        _close_all(self._idle)

    def entries(self, look: Callable[[FileSession], Iterator[Entry]]) -> Iterator[Entry]:
        """What `look` lists. It has a second try, since a server hangs up on a session that has been idle."""
        seen = set()
        for is_last_try in (False, True):
            try:
                with self.borrow(survives=(GeneratorExit, SourceMisconfigured)) as session:
                    for entry in look(session):
                        if entry.name not in seen:
                            seen.add(entry.name)
                            yield entry
                return
            except SourceUnreachable:
                self.hang_up()
                if is_last_try:
                    raise

    def stat(self, location: str) -> StoredFile | None:
        found = list(self.entries(lambda session: filter(None, [session.stat(location)])))
        return found[0].as_file() if found and not found[0].name.endswith("/") else None


def _close_all(sessions: list[FileSession]) -> None:
    with suppress(IndexError):
        while True:
            sessions.pop().close()
