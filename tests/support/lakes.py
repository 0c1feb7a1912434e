"""Lake tables described by hand, and deletion vectors as pyroaring writes them."""

import struct
import zlib

from pyroaring import BitMap64

from tieout.connectors.lakes.snapshot import TableField


def field(name, kind, field_id=None, *members, **more):
    return TableField(name=name, type=kind, field_id=field_id, members=members, **more)


def bitmap(positions):
    """From the magic number on."""
    bits = BitMap64(positions)
    bits.run_optimize()
    return struct.pack("<I", 1681511377) + bits.serialize()


def framed(data):
    """A bitmap as it stands in a file."""
    return struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
