"""Opens a stored file as a stream of bytes. Text comes as UTF-8, whatever its compression and encoding."""

import codecs
import io
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from tieout.comparison.options import Compression
from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import open_file
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import SIGNATURE_BYTES, detect_compression, refuse_misnamed_package

CHUNK_BYTES = 1 << 20
_LARGEST_BLANK = 300  # Room for a gzip header with a name in it. A larger file is not opened to see if it is blank.
_MAGIC: dict[bytes, Compression] = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}


class Chunks(io.RawIOBase):
    """A stream that gives `chunks` and then, with `then_rest`, what is left of `stream`. Closing it closes `stream`."""

    def __init__(self, chunks: Iterable[bytes], stream: io.RawIOBase, *, then_rest: bool = False) -> None:
        self._chunks = filter(None, chunks)
        self._stream = stream
        self._then_rest = then_rest
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        self._pending = self._pending or memoryview(next(self._chunks, b""))
        if not self._pending:
            return (self._stream.readinto(buffer) or 0) if self._then_rest else 0
        target = memoryview(buffer).cast("B")
        count = min(len(target), len(self._pending))
        target[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


@contextmanager
def closed_on_error(stream: io.RawIOBase) -> Iterator[io.RawIOBase]:
    try:
        yield stream
    except BaseException:
        stream.close()
        raise


def read_up_to(stream: io.RawIOBase, size: int) -> bytes:
    """The next `size` bytes, or fewer only at the end of the stream."""
    parts = []
    while size and (part := stream.read(size)):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def chunks_of(stream: io.RawIOBase) -> Iterator[bytes]:
    return iter(partial(read_up_to, stream, CHUNK_BYTES), b"")


def put_back(head: bytes, stream: io.RawIOBase) -> io.RawIOBase:
    """`stream` with `head`, which was read from it, in front again."""
    return Chunks([head], stream, then_rest=True)


def open_text(file: StoredFile, read: ReadOptions, concurrency: int = 1) -> io.RawIOBase:
    """The file's text with no byte order mark. UTF-8 passes unchecked: call `require_utf8` on whole records."""
    with closed_on_error(open_file(file, concurrency=concurrency)) as stored:
        compression = compression_of(stored)
        if (named := detect_compression(file.location)) and file.size and not compression:
            raise BadInput(f"{file.location}: the name says {named}, but the content is not. Rename or replace it.")
        stream = Chunks(decompress(stored, compression, file.location), stored) if compression else stored
        head = read_up_to(stream, SIGNATURE_BYTES)
        refuse_misnamed_package(head, file.location)
        _refuse_contrary_mark(head, read.encoding, file.location)
        if read.encoding != "utf-8":
            stream = Chunks(_transcode(put_back(head, stream), read.encoding, file.location), stream)
            head = read_up_to(stream, len(codecs.BOM_UTF8))
        return put_back(head.removeprefix(codecs.BOM_UTF8), stream)


def is_blank_text(file: StoredFile, read: ReadOptions) -> bool:
    """Whether a text file, compressed or not, holds nothing but white space."""
    if file.size > _LARGEST_BLANK:
        return False
    with open_text(file, read) as text:
        return not any(chunk.strip() for chunk in chunks_of(text))


def text_start(file: StoredFile, read: ReadOptions) -> int | None:
    """The offset in the stored file at which its text starts, or None if it is compressed or not UTF-8."""
    with open_file(file) as stored:
        if read.encoding != "utf-8" or compression_of(stored):
            return None
        return len(codecs.BOM_UTF8) * (read_up_to(stored, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)


def open_span(file: StoredFile, span: range, concurrency: int = 1) -> io.RawIOBase:
    stored = open_file(file, concurrency=concurrency)
    stored.seek(span.start)
    return Chunks((read_up_to(stored, min(CHUNK_BYTES, span.stop - at)) for at in span[::CHUNK_BYTES]), stored)


def open_seekable(file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
    """A seekable stream of a binary file. One that was compressed as a whole is unpacked to a temporary file."""
    with closed_on_error(open_file(file, concurrency=concurrency)) as stored:
        # pandas users name files `.parquet.gzip` for the codec inside, so the content decides.
        compression = detect_compression(file.location) and compression_of(stored)
        if not compression:
            return stored
        with stored, closed_on_error(tempfile.TemporaryFile(buffering=0)) as unpacked:
            shutil.copyfileobj(Chunks(decompress(stored, compression, file.location), stored), unpacked)
            unpacked.seek(0)
            return unpacked


def require_utf8(block: bytes | bytearray | memoryview, location: str, first_line: int) -> None:
    offsets = pa.array([0, len(block)], pa.int64()).buffers()[1]
    try:
        # Arrow checks in place, where decoding would copy.
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(block)]).validate(full=True)
    except pa.ArrowInvalid:
        try:
            str(block, "utf-8")
        except UnicodeDecodeError as error:
            raise _wrong_encoding(location, first_line + error.object.count(b"\n", 0, error.start), "UTF-8") from None


def _wrong_encoding(location: str, line: int, encoding: str) -> BadInput:
    example = '"cp1252" for Western Windows' if encoding == "UTF-8" else '"utf-8"'
    return BadInput(
        f"{location}, line {line}: the text is not {encoding}. "
        f"Set this side's `encoding` to the one that the file was saved in, such as {example}."
    )


def _refuse_contrary_mark(head: bytes, encoding: str, location: str) -> None:
    if encoding == "utf-8" and head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadInput(f'{location}: the text is marked as UTF-16, not UTF-8. Set this side\'s `encoding` to "utf-16".')
    if encoding != "utf-8" and head.startswith(codecs.BOM_UTF8):
        raise BadInput(f"{location}: the text is marked as UTF-8, not {encoding}. Leave out this side's `encoding`.")


def compression_of(stored: io.RawIOBase) -> Compression | None:
    head = read_up_to(stored, 4)
    stored.seek(0)
    return next((compression for magic, compression in _MAGIC.items() if head.startswith(magic)), None)


def decompress(stored: io.RawIOBase, compression: Compression, location: str) -> Iterator[bytes]:
    try:
        with pa.CompressedInputStream(pa.PythonFile(stored, mode="r"), compression) as unpacked:
            yield from iter(partial(unpacked.read, CHUNK_BYTES), b"")
    except OSError:
        raise BadInput(f"{location}: the {compression} data is cut short or corrupt. Get a whole copy.") from None


def _transcode(stream: io.RawIOBase, encoding: str, location: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in chunks_of(stream):
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text.encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise _wrong_encoding(location, line, encoding) from None
