"""Reading folders and files over FTP, where one reply, 550, stands for "missing", "denied" and "that is a folder"."""

import codecs
import ftplib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, tzinfo

from tieout.connectors.abilities import Entry, StoredFile, changed_while_read
from tieout.connectors.files.ftp.clients import Client
from tieout.connectors.files.ftp.facts import Facts, is_a_link, may_be_a_link, parse_line, parse_size
from tieout.connectors.files.remote.session import Chunks, TreeSession
from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import could_matter, folder_of
from tieout.errors import SourceMisconfigured

_MISSING = re.compile(r"no such|not found|not exist|no files|can.?t find|cannot find|not a directory", re.IGNORECASE)
_DENIED = re.compile(r"denied|no access|permission|privilege|not allowed|not permitted|forbidden", re.IGNORECASE)
# vsftpd and Pure-FTPd end a listing with 226, for success, even when they could not read the folder or left names out.
_UNREAD = re.compile(r"failed to open|unable to read|out of memory", re.IGNORECASE)
_CUT_SHORT = re.compile(r"truncat|incomplete|too many (?:files|entries|matches)", re.IGNORECASE)


class FtpSession(TreeSession):
    def __init__(self, ftp: Client, zone: tzinfo, explained: Callable[[], AbstractContextManager[None]]) -> None:
        self._ftp, self._zone, self._explained = ftp, zone, explained
        self._last_searched: tuple[str, dict[str, Facts]] = "", {}
        features = ""
        with suppress(ftplib.error_perm):
            features = ftp.sendcmd("FEAT").upper()
            if "UTF8" in features and codecs.lookup(ftp.server_encoding).name == "utf-8":
                ftp.sendcmd("OPTS UTF8 ON")  # Some servers use their own code page until asked.
        self._has_facts = "MLST" in features
        self._takes_ls_options = not self._has_facts

    def explained(self) -> AbstractContextManager[None]:
        return self._explained()

    def close(self) -> None:
        self._ftp.close()

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        try:
            yield from self._ftp.download(file.location, offset)
        except ftplib.error_perm as error:
            if self._describe(file.location) is None:
                raise changed_while_read(file) from None
            raise SourceMisconfigured(
                f"The server refused to send {file.location} ({error}). Check who may read it."
            ) from None

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        # Pure-FTPd slows down with each folder that a client fails to enter, and at last hangs up. So ask first.
        folder = folder_of(prefix).rstrip("/")
        return super().starting_with(prefix) if not folder or self.stat(folder) else iter(())

    def as_listed(self, path: str) -> Entry | None:
        return next((entry for entry in self.children(globs.escape(path), folder_of(path)) if entry.name == path), None)

    def stat(self, path: str) -> Entry | None:
        found = self._describe(path)
        if found is None:
            self._confirm_absent(path)
        return found

    def children(self, pattern: str, folder: str) -> Iterator[Entry]:
        listing = self._list(folder)
        folder_mode = listing.pop(".", {}).get("unix.mode")
        for name, facts in listing.items():
            path = folder + name
            entry = self._from_facts(path, facts)
            if not could_matter(pattern, path):
                # Describing a file takes round trips, and a folder may hold years of them.
                yield entry or Entry(path)
            elif entry:
                yield self._behind_any_link(entry) if may_be_a_link(facts, folder_mode) else entry
            elif entry := self._ask_piecemeal(path):
                yield entry
            elif not is_a_link(facts) and name in self._list(folder):
                raise _closed(path)

    def _describe(self, path: str) -> Entry | None:
        if self._has_facts:
            reply = self._ask("MLST", path)
            if reply is None:
                return None
            for line in reply.split("\n")[1:-1]:
                facts = parse_line(line.lstrip())[1]
                if entry := self._from_facts(path, facts):
                    return self._behind_any_link(entry) if may_be_a_link(facts, folder_mode=None) else entry
        return self._ask_piecemeal(path)

    def _behind_any_link(self, listed: Entry) -> Entry:
        """The file as SIZE and MDTM describe it, since they follow links. An account may be refused either."""
        self._ftp.voidcmd("TYPE I")
        size, modified = (self._ask(command, listed.name, optional=True) for command in ("SIZE", "MDTM"))
        return Entry.without_etag(
            listed.name,
            parse_size(size[4:]) if size else listed.size,
            self._parse_time(modified[4:]) if modified else listed.modified,
        )

    def _ask_piecemeal(self, path: str) -> Entry | None:
        """The entry as SIZE, MDTM and CWD show it, for where MLST is missing or does not say."""
        self._ftp.voidcmd("TYPE I")  # Sizes are refused in text mode, to which every listing switches.
        if size := self._ask("SIZE", path):
            modified = self._ask("MDTM", path, optional=True) or ""
            return Entry.without_etag(path, parse_size(size[4:]), self._parse_time(modified[4:]))
        return Entry(f"{path}/") if self._ask("CWD", path) else None

    def _confirm_absent(self, path: str) -> None:
        """Raise if the path is listed in its folder though it cannot be looked at: it is denied, not missing.

        The exception is a link, where the server says that it is one: it points to nothing yet.
        """
        folder = folder_of(path)
        if self._last_searched[0] != folder:  # The search for a table's log asks for several names in each folder.
            if not self._enter(folder):
                return
            listing: dict[str, Facts] = {}
            # A folder may be entered but not listed in full, as a drop box is, and the name was not refused.
            with suppress(SourceMisconfigured):
                listing = self._list_current(folder)
            self._last_searched = folder, listing
        facts = self._last_searched[1].get(path[len(folder) :])
        # Asked again, since it may have arrived this instant, or have gone since that listing.
        if facts is None or is_a_link(facts) or self._describe(path):
            return
        if path[len(folder) :] in self._list(folder):
            raise _closed(path)

    def _enter(self, folder: str) -> bool:
        path = folder.rstrip("/")
        if self._ask("CWD", path or "/"):
            return True
        found = self.stat(path) if path else Entry("/")
        if found is None or not found.name.endswith("/"):
            return False
        if self._ask("CWD", path or "/"):
            return True
        raise _closed(folder)

    def _list(self, folder: str) -> dict[str, Facts]:
        return self._list_current(folder) if self._enter(folder) else {}

    def _list_current(self, folder: str) -> dict[str, Facts]:
        """The facts of each name in the current folder. The folder itself is ".", if the server lists it."""
        # No path is sent, because servers read wildcards and a leading "-" in one.
        if self._has_facts:
            listed = [parse_line(line) for line in self._lines("MLSD", folder)]
        else:
            listed = [(name, {}) for name in self._names(folder)]
        named = {
            "." if facts.get("type") == "cdir" else name.rstrip("/").rpartition("/")[2]: facts
            for name, facts in listed
            if facts.get("type") != "pdir"
        }
        return {name: named[name] for name in sorted(named) if name not in ("", "..")}

    def _names(self, folder: str) -> list[str]:
        """The names from NLST. vsftpd hides those that start with "." without -a, which others take for a name."""
        if self._takes_ls_options:
            with suppress(SourceMisconfigured, ftplib.error_temp):
                if "." in (names := self._lines("NLST -a", folder)):
                    return names
        names = self._lines("NLST", folder)
        self._takes_ls_options = False
        return names

    def _lines(self, command: str, folder: str) -> list[str]:
        """The lines of a whole listing. A partial one is an error, since conditions must never be judged on it."""
        lines: list[str] = []
        try:
            reply = self._ftp.read_listing(command, lines.append)
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if not _DENIED.search(str(error)):
                if _MISSING.search(str(error)) and not lines:  # How some servers say that a folder is empty.
                    return []
                if isinstance(error, ftplib.error_temp):
                    raise
            raise SourceMisconfigured(f"The server refused to list {folder}: {error}") from None
        remark = reply.replace(folder.rstrip("/"), "")
        if _UNREAD.search(remark):
            raise SourceMisconfigured(f"The server refused to list {folder}: {reply}")
        if _CUT_SHORT.search(remark):
            raise SourceMisconfigured(
                f"The server listed only part of {folder} ({reply}). "
                "Check an exact name, move old files away, or ask the server's owner to raise its limit."
            )
        return lines

    def _ask(self, command: str, path: str, *, optional: bool = False) -> str | None:
        """The reply, or None if the server says no without saying that it is forbidden."""
        try:
            return self._ftp.sendcmd(f"{command} {path}")
        except ftplib.error_perm as error:
            reason = str(error).replace(path, "")
            # Servers disagree on whether a path that does not exist is 550 or a bad argument, 501.
            if optional or _MISSING.search(reason) or (reason[:3] in ("550", "501") and not _DENIED.search(reason)):
                return None
            raise SourceMisconfigured(f"The server refused {command} {path}: {error}") from None

    def _from_facts(self, path: str, facts: Facts) -> Entry | None:
        """The entry that the facts describe, or None for a link, whose facts say nothing of the file behind it."""
        if facts.get("type") in ("dir", "cdir", "pdir"):
            return Entry(f"{path}/")
        if facts.get("type") == "file":
            size, modified = parse_size(facts.get("size", "")), self._parse_time(facts.get("modify", ""))
            return Entry.without_etag(path, size, modified)
        return None

    def _parse_time(self, text: str) -> datetime | None:
        try:
            # In the hour that clocks repeat, the later reading keeps a file that is being written from looking settled.
            local = datetime.strptime(text.strip()[:14], "%Y%m%d%H%M%S").replace(tzinfo=self._zone, fold=1)
            return local.astimezone(UTC)
        except (ValueError, OverflowError):
            return None


def _closed(path: str) -> SourceMisconfigured:
    return SourceMisconfigured(f"The server lists {path} but will not open it. Check its permissions, or its link.")
