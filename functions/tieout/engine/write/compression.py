"""Compresses a text output on its way to an upload, in pieces that several threads pack at once."""

import struct
import zlib
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from tieout.comparison.options import Compression
from tieout.connectors.abilities import Upload
from tieout.formats.encoders import Packing

PIECE_BYTES = 1 << 20
_LEVEL = 1  # The point is to spare the network, and gzip's higher levels are slower than the network is.


class CompressedUpload:
    """Pieces are cut at a fixed size, so the file's bytes depend on its text alone."""

    def __init__(self, upload: Upload, compression: Compression, packing: Packing) -> None:
        self._upload, self._packing = upload, packing
        self._codec = _Gzip() if compression == "gzip" else _Zstd()
        self._piece = bytearray()
        upload.write(self._codec.header)

    def write(self, data: bytes | memoryview, /) -> int:
        remaining = memoryview(data)
        while remaining:
            room = PIECE_BYTES - len(self._piece)
            self._piece += remaining[:room]
            if len(remaining) >= room:
                self._pack_piece()
            remaining = remaining[room:]
        return len(data)

    def commit(self) -> None:
        self._pack_piece()  # Even an empty one, since a zstd file needs a frame.
        for packed in self._packing.rest():
            self._upload.write(packed)
        self._upload.write(self._codec.trailer())
        self._upload.commit()

    def abort(self) -> None:
        self._upload.abort()

    def _pack_piece(self) -> None:
        piece, self._piece = self._piece, bytearray()
        for packed in self._packing.start(self._codec.packer_of(piece)):
            self._upload.write(packed)


class _Gzip:
    """One gzip member, made of runs of deflate blocks that do not refer to each other.

    A member for each piece would be simpler, but some readers stop after the first member and say nothing.
    """

    header = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\xff"  # Deflate at its fastest, with no name, time or system.
    _LAST_BLOCK = b"\x03\x00"

    def __init__(self) -> None:
        self._checksum = self._size = 0

    def packer_of(self, piece: bytearray) -> Callable[[], bytes]:
        self._checksum = zlib.crc32(piece, self._checksum)
        self._size += len(piece)
        return partial(self._packed, piece)

    def trailer(self) -> bytes:
        return self._LAST_BLOCK + struct.pack("<II", self._checksum, self._size % (1 << 32))

    @staticmethod
    def _packed(piece: bytearray) -> bytes:
        packer = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
        return packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)  # This ends on a whole byte.


class _Zstd:
    """A frame for each piece."""

    header = b""

    def packer_of(self, piece: bytearray) -> Callable[[], bytes]:
        return partial(pa.Codec("zstd", _LEVEL).compress, piece, asbytes=True)

    def trailer(self) -> bytes:
        return b""
