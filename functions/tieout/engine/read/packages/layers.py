"""Takes the layers off a delivered file, outermost first, as its name lists them."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import open_file
from tieout.connectors.paths.partition_folders import Partition, partition_of, spelled_out, without
from tieout.engine.read.packages.allowance import Allowance
from tieout.engine.read.packages.archive import Archive, Member
from tieout.engine.read.packages.pgp.keyring import Keyring
from tieout.engine.read.packages.scratch import Scratch
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import (
    FORMATS,
    SIGNATURE_BYTES,
    Layer,
    detect_compression,
    detect_format,
    format_of_name,
    is_archive,
    outer_layer,
    package_in,
)
from tieout.formats.streams import chunks_of, compression_of, decompress, read_up_to

_TITLES: dict[Layer, str] = {"zip": "ZIP", "pgp": "PGP", "gzip": "gzip", "zstd": "zstd"}


@dataclass(frozen=True)
class Content:
    """A delivered file, or something that was inside one. Its location is like `rows.zip.pgp/a.csv`."""

    file: StoredFile
    partition: Partition
    layers: tuple[Layer, ...] = ()
    """Those that have been taken off."""


class Unpacker:
    """Unpacks the files of one side. Each layer is saved whole, and so checked, before the next is opened."""

    def __init__(
        self, read: ReadOptions, keyring: Keyring, scratch: Scratch, seconds_left: Callable[[], float] | None
    ) -> None:
        self._read, self._keyring, self._scratch, self._seconds_left = read, keyring, scratch, seconds_left
        self.warnings: list[str] = []

    def contents_of(self, delivered: Content) -> list[Content]:
        """The plain files in a package."""
        name = delivered.file.location
        if not is_archive(name):
            detect_format(name, self._read)
        self._allowance = Allowance(delivered.file, self._scratch, self._seconds_left)
        return list(self._contents(delivered, name, self._read.member))

    def _contents(self, content: Content, name: str, pattern: str | None) -> Iterator[Content]:
        """`name` ends in the layers that are still on, and `pattern` is for the next archive among them."""
        (layer, inner_name), file = outer_layer(name), content.file
        if layer is None:
            yield self._as_part(content)
            return
        self._allowance.require_depth(len(content.layers) + 1)
        if not file.size:
            raise _has_no_bytes(file)
        inside = replace(content, layers=(*content.layers, layer))
        with open_file(file, concurrency=2) as stored:
            if self._is_only_named_so(stored, layer, inner_name, file):
                yield self._as_part(self._among_parts(content, stored))
                return
            if layer == "zip":
                yield from self._members(Archive(stored, file.location), inside, pattern)
            else:
                inside = replace(inside, file=self._opened(stored, layer, content, _is_part(inner_name)))
        if content.layers:
            self._scratch.discard(file)
        if layer != "zip":
            yield from self._contents(inside, inner_name, pattern)

    def _is_only_named_so(self, stored: io.RawIOBase, layer: Layer, inner_name: str, file: StoredFile) -> bool:
        """Whether a file's extension means something else than a layer. Raises BadInput if it should be one."""
        found = compression_of(stored) or package_in(read_up_to(stored, SIGNATURE_BYTES))
        stored.seek(0)
        read = self._read
        if found == layer:
            return layer == "zip" and read.format == "xlsx" and _is_workbook(file)
        if layer in ("gzip", "zstd"):  # pandas users name files `.parquet.gzip` for the codec inside.
            if not found and (read.format or format_of_name(inner_name)) == "parquet":
                return True
        elif read.format and not (read.member if layer == "zip" else read.pgp_secret):
            if found not in ("zip", "pgp"):  # Some systems call plain text `.asc`.
                return True
        elif layer == "pgp" and not found and read.pgp_secret:
            return False  # Its packets tell more than its first bytes do.
        is_text = layer == "pgp" and not found
        fix = "If it is plain text, set `format`." if is_text else "Rename it, or get a whole copy."
        actual = _TITLES[found] if found else "not"
        raise BadInput(f"{file.location}: the name says {_TITLES[layer]}, but the content is {actual}. {fix}")

    def _opened(self, stored: io.RawIOBase, layer: Layer, content: Content, is_part: bool) -> StoredFile:
        """What is inside a PGP, gzip or zstd layer."""
        file = content.file
        if layer == "pgp":
            # A signature on an outer message covers all that is inside it.
            chunks = self._keyring.decrypt(stored, file.location, is_vouched_for="pgp" in content.layers)
        else:
            assert layer != "zip"
            chunks = decompress(stored, layer, file.location)
        assert isinstance(chunks, Generator)
        with closing(chunks):
            metered = self._allowance.metered(chunks, file.size, stored.tell, is_part)
            return self._scratch.save(file.location, metered, is_part)

    def _members(self, archive: Archive, content: Content, pattern: str | None) -> Iterator[Content]:
        self._allowance.take_members(len(archive.entries))
        members, warnings = archive.members(pattern)
        self.warnings += warnings
        names = [f"{content.file.location}/{member.path}" for member in members]
        for name in names:
            if not (self._read.format or format_of_name(name) or is_archive(name)):
                raise BadInput(
                    f"{name}: the name does not end in a format that can be read. Choose the members that hold rows "
                    'with `member`, like "*.csv", or set `format`.'
                )
        self._allowance.expect(sum(it.entry.file_size for it in members), any(map(_is_part, names)))
        for member, name in zip(members, names, strict=True):
            chunks = self._allowance.metered(
                archive.chunks(member), member.entry.compress_size, partial(archive.position_in, member), _is_part(name)
            )
            file = self._scratch.save(name, chunks, _is_part(name))
            inside = Content(file, self._partition(content, member, pattern), content.layers)
            yield from self._contents(inside, name, member.pattern)

    def _partition(self, archive: Content, member: Member, pattern: str | None) -> Partition:
        """The values of the `name=value` folders around an archive, and of those around a member within it."""
        if not self._read.partitions:
            return {}
        # As in a side's path, a folder that the pattern spells out only chooses what is read.
        own = without(partition_of(member.path, ""), spelled_out(f"*/{pattern or ''}"))
        for name in own.keys() & archive.partition.keys():
            if own[name] != archive.partition[name]:
                raise BadInput(
                    f'{archive.file.location}/{member.path}: two of its folders give "{name}" different values. '
                    "Rename one, or set partitions = false (--no-partitions)."
                )
        return archive.partition | own

    def _among_parts(self, content: Content, stored: io.RawIOBase) -> Content:
        """A file that was taken for a layer, and has turned out to be a part, moved to where parts are kept."""
        if not content.layers:
            return content
        file = self._scratch.save(content.file.location, chunks_of(stored), is_part=True)
        self._scratch.discard(content.file)
        return replace(content, file=file)

    def _as_part(self, content: Content) -> Content:
        """A file with no layers left, under a name that does not say that it is still compressed."""
        file, name = content.file, content.file.location
        if not content.layers:
            return content
        if not file.size and FORMATS[detect_format(name, self._read)].is_binary:
            raise _has_no_bytes(file)
        while detect_compression(name):
            name = outer_layer(name)[1]
        return replace(content, file=replace(file, location=name))


def _is_part(name: str) -> bool:
    return outer_layer(name)[0] is None


def _is_workbook(file: StoredFile) -> bool:
    with open_file(file) as stored:
        return any(it.filename == "[Content_Types].xml" for it in Archive(stored, file.location).entries)


def _has_no_bytes(file: StoredFile) -> BadInput:
    return BadInput(f"{file.location}: it has zero bytes, so it is cut short. Get a whole copy.")
