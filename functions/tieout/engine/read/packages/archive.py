"""A ZIP archive: which of its members are read, and their bytes."""

import io
import re
import stat
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from tieout.comparison.explain.column_checks import listed
from tieout.connectors.paths import globs
from tieout.connectors.paths.lake_tables import tables_among
from tieout.engine.read.packages.allowance import too_many_members
from tieout.errors import BadInput
from tieout.formats.registry import format_of_name, is_archive, is_data_name, is_package
from tieout.formats.streams import CHUNK_BYTES

_LARGEST_DIRECTORY = 8_000_000
_LONGEST_END = 70_000
_SPLIT_MARK_BYTES = 4
_ENCRYPTED = 1
# Python reads bzip2 and LZMA too, but with no bound on the memory that a few bytes of them may unpack to.
_OTHER_METHODS = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "zstd", 95: "xz", 98: "PPMd"}
_LITTER = re.compile(r"(?<![^/])(?:\.|__MACOSX/)")


@dataclass(frozen=True)
class Member:
    path: str
    entry: ZipInfo
    pattern: str | None = None
    """For an archive within the archive, the rest of the `member` pattern, which chooses among its own members."""


class Archive:
    def __init__(self, stored: io.RawIOBase, name: str) -> None:
        """Reads the archive's directory. `stored` must stay open while members are read."""
        self._name, self._reader = name, _BoundedReader(stored, name)
        with _explained(name):
            self._zip = ZipFile(self._reader)
            self.entries = self._zip.infolist()
            self._check_the_end()
        # Readers go by the last directory in a file, so they would skip an archive that stands before this one.
        if not 0 <= min((it.header_offset for it in self.entries), default=self._zip.start_dir) <= _SPLIT_MARK_BYTES:
            raise BadInput(f"{name}: the ZIP archive is cut short, or is several joined together. Get a whole copy.")

    def members(self, pattern: str | None) -> tuple[list[Member], list[str]]:
        """The members to read, in name order, and warnings about others that look like more of the same."""
        files = [Member(_path_of(it), it) for it in self.entries if not it.filename.endswith(("/", "\\"))]
        files.sort(key=lambda it: it.path)
        chosen = list(_matching(files, pattern or "**"))
        if not chosen:
            raise self._nothing_to_read([it.path for it in files if not _LITTER.search(it.path)], pattern)
        for table in tables_among([it.path for it in chosen], (it.path for it in files)):
            raise BadInput(
                f"{self._name}: it holds {table.kind}, whose files can have rows that were deleted, replaced or never "
                "committed. Unpack it first."
            )
        for member in chosen:
            _refuse_unreadable(member.entry, f"{self._name}/{member.path}")
        self._check_names(set(self.entries) - {it.entry for it in chosen})
        return chosen, list(self._passed_over(files, chosen, pattern))

    def chunks(self, member: Member) -> Iterator[bytes]:
        """A member's bytes. They end without an error only if they are as many as declared, and the checksum holds."""
        size = 0
        with _explained(f"{self._name}/{member.path}"), self._zip.open(member.entry) as content:
            for chunk in iter(partial(content.read, CHUNK_BYTES), b""):
                size += len(chunk)
                yield chunk
            if size != member.entry.file_size:
                raise EOFError

    def position_in(self, member: Member) -> int:
        """About how many of its packed bytes have been read, for the member that is being read."""
        return self._reader.tell() - member.entry.header_offset

    def _check_the_end(self) -> None:
        """Raises BadZipFile unless the last record counts the entries that were found, and only padding follows it.

        `ZipFile` checks neither, so one damaged length in the directory would drop members in silence.
        """
        self._reader.seek(max(0, self._reader.seek(0, io.SEEK_END) - _LONGEST_END))
        before, _, end = self._reader.read().rpartition(b"PK\x05\x06")
        count, _, _, comment_bytes = struct.unpack_from("<HIIH", end, 6)
        if count == 0xFFFF:
            (count,) = struct.unpack_from("<Q", before.rpartition(b"PK\x06\x06")[2], 28)
        if count != len(self.entries) or end[18 + comment_bytes :].strip(b" \r\n\x00\x1a"):
            raise BadZipFile

    def _check_names(self, entries: Iterable[ZipInfo]) -> None:
        """Opening an entry compares the two copies of its name. A damaged one might be why it is not read."""
        for entry in sorted(entries, key=lambda it: it.header_offset):
            with _explained(self._name), suppress(RuntimeError):  # It is encrypted, or has an unknown method.
                self._zip.open(entry).close()

    def _nothing_to_read(self, paths: Sequence[str], pattern: str | None) -> BadInput:
        if not paths:
            return BadInput(f"{self._name}: the ZIP archive has no files to read. Get a whole delivery.")
        if pattern is None:
            return BadInput(f"{self._name}: it has only hidden members: {listed(paths)}. Name one with `member`.")
        deeper = f' To look inside folders, write "**/{pattern}".' * any(map(globs.matcher(f"**/{pattern}"), paths))
        return BadInput(f'{self._name}: no member matches `member` = "{pattern}". It has {listed(paths)}.{deeper}')

    def _passed_over(self, files: Sequence[Member], chosen: Sequence[Member], pattern: str | None) -> Iterator[str]:
        read, formats = {it.path for it in chosen}, {format_of_name(it.path) for it in chosen} - {None}
        others = [it.path for it in files if it.entry.file_size and it.path not in read and not _LITTER.search(it.path)]
        covers = globs.matcher(pattern or "**")
        if hidden := [it for it in others if covers(it) and (format_of_name(it) in formats or is_package(it))]:
            yield f'{self._name}: names that start with "_" are not read, which leaves out {listed(hidden)}.'
        if pattern and globs.has_wildcards(pattern):
            nearly = globs.matcher(f"**/{pattern.lower()}"), globs.matcher(f"**/{pattern.lower()}.*")
            left = {it: it.lower() for it in others if not covers(it)}
            if near := [
                it for it, lower in left.items() if nearly[0](lower) or (nearly[1](lower) and is_data_name(it))
            ]:
                where = "in another folder, case or packing"
                yield f'{self._name}: `member` = "{pattern}" leaves out {listed(near)}, {where}.'


class _BoundedReader(io.BufferedReader):
    """Refuses the one large read with which `ZipFile` would load a directory of millions of members."""

    def __init__(self, stored: io.RawIOBase, name: str) -> None:
        super().__init__(stored)
        self._archive_name = name

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _LARGEST_DIRECTORY:
            raise too_many_members(self._archive_name)
        return super().read(size)


def _path_of(entry: ZipInfo) -> str:
    """A member's name for patterns and messages. A leading "./" or "../" must not make it count as hidden."""
    levels = (level for level in re.split(r"[/\\]", entry.filename) if level not in ("", ".", ".."))
    return "".join(character if character.isprintable() else "?" for character in "/".join(levels))


def _matching(files: Sequence[Member], pattern: str) -> Iterator[Member]:
    """The files that a pattern means. As with paths, a name that is there just as it is written wins."""
    if exact := [it for it in files if it.path == pattern]:
        yield from exact
        return
    pattern += "**" * pattern.endswith("/")
    matches = globs.matcher(pattern, hidden=False)
    cuts = (slash.start() for slash in re.finditer("/", pattern) if is_archive(pattern[: slash.start()]))
    inner = [(globs.matcher(pattern[:cut], hidden=False), pattern[cut + 1 :]) for cut in cuts]
    for file in files:
        if matches(file.path):
            yield file
        elif rest := next((rest for is_it, rest in inner if is_it(file.path)), None):
            yield Member(file.path, file.entry, rest)


def _refuse_unreadable(entry: ZipInfo, name: str) -> None:
    if entry.flag_bits & _ENCRYPTED:
        raise BadInput(f"{name}: it is protected by a ZIP password, which is not read. Have it sent with PGP instead.")
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        method = _OTHER_METHODS.get(entry.compress_type, f"method {entry.compress_type}")
        raise BadInput(f"{name}: it is compressed with {method}, which is not read. Have it zipped with Deflate.")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise BadInput(f"{name}: it is a symbolic link. Have the file itself zipped, or leave it out with `member`.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, OSError, OverflowError, ValueError, struct.error, zlib.error):
        raise BadInput(
            f"{name}: the ZIP data is cut short, corrupt, or one piece of a split archive. Get a whole copy."
        ) from None
