"""Lets only one run at a time replace the files in a folder. A claim that a dead run left does not stop the next."""

import os
import threading
import time
import uuid
from contextlib import ExitStack, suppress

from tieout.connectors.files.local.errors import explained
from tieout.connectors.files.local.locks import locked
from tieout.connectors.locations import join, store_for
from tieout.errors import BadInput, TieoutError

RENEW_SECONDS = 2.0
STALE_SECONDS = 10.0


class Claim:
    """A claim that does nothing, for a folder that no other run uses. The real ones override its methods."""

    def take(self) -> None:
        """Take the claim. Raises BadInput if a living run has it."""

    def confirm(self) -> None:
        """Raise BadInput if another run has taken the claim over, believing this one dead."""

    def take_back(self) -> None:
        """Overwrite the claim, so that a run that took it over fails too, since their files may have been mixed."""

    def release(self) -> None:
        """Give the claim up. Never fails, and is harmless if it was not taken."""


def claim_on(folder: str) -> Claim:
    return _Lease(folder) if "://" in folder else _FolderLock(folder)


def in_use(folder: str) -> BadInput:
    return BadInput(f"{folder}: another comparison is writing its outputs here. Let it end, or use another folder.")


class _FolderLock(Claim):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._held = ExitStack()

    def take(self) -> None:
        with explained(self._folder):
            os.makedirs(self._folder, exist_ok=True)
            try:
                self._held.enter_context(locked(self._folder, wait=False))
            except BlockingIOError:
                raise in_use(self._folder) from None

    def release(self) -> None:
        self._held.close()


class _Lease(Claim):
    """A claim on S3, which has no locks. The holder keeps rewriting a small file: one that stops changing is stale.

    Each run times that by its own clock, so the machines' clocks need not agree.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._store = folder, store_for(folder)
        self._file = join(folder, "_tieout.lock")
        self._holder = uuid.uuid4().hex.encode()
        self._may_hold = False
        self._released = threading.Event()
        self._renewing = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)

    def take(self) -> None:
        self._may_hold = True  # A write that seems to fail may have landed.
        if not self._write(None) and not self._write(self._once_stale()):
            raise in_use(self._folder)
        self._renewing.start()

    def confirm(self) -> None:
        if not self._own_etag():
            raise BadInput(
                f"{self._folder}: two comparisons wrote here at once, after one of them had stalled. "
                "The outputs were removed. Run again."
            )

    def take_back(self) -> None:
        with suppress(TieoutError):
            self._store.write(self._file, self._content())

    def release(self) -> None:
        self._released.set()
        if self._renewing.is_alive():
            self._renewing.join()
        with suppress(TieoutError):  # The file then goes stale, and the next run removes it.
            if self._may_hold and self._own_etag():
                self._store.delete([self._file])
        self._may_hold = False

    def _once_stale(self) -> str | None:
        """Watch another run's file, and return its ETag if it never changes, or None once it is gone."""
        first = latest = self._store.read(self._file)
        deadline = time.monotonic() + STALE_SECONDS
        while latest and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 4)
            if (latest := self._store.read(self._file)) not in (first, None):
                raise in_use(self._folder)
        return latest[1] if latest else None

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(TieoutError):  # The next round tries again, and `confirm` tells if that was too late.
                if etag := self._own_etag():
                    self._write(etag)

    def _own_etag(self) -> str | None:
        stored = self._store.read(self._file)
        return stored[1] if stored and stored[0].startswith(self._holder) else None

    def _write(self, expected_etag: str | None) -> bool:
        return self._store.swap(self._file, self._content(), expected_etag)

    def _content(self) -> bytes:
        return b"%s %d\n" % (self._holder, time.monotonic_ns())
