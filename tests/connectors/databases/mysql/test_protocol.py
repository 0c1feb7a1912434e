"""How a result is cut into rows, wherever the network cuts its bytes."""

import io
from types import SimpleNamespace

import pymysql
import pytest

from tieout.connectors.databases.mysql import protocol
from tieout.connectors.databases.mysql.cells import CellReader

VALUES = [b"", b"\xfe" * 3, None, b"a" * 250]
END = b"\xfe\2\0\0\0"


def packets(*messages):
    return b"".join(len(message).to_bytes(3, "little") + b"\7" + message for message in messages)


ROWS = packets(*(b"\0\4" if value is None else b"\0\0" + bytes([len(value)]) + value for value in VALUES))


def read(sent, piece):
    """The one column's values and the number of warnings, when the bytes come `piece` at a time."""
    stream, statement = io.BytesIO(sent), object.__new__(protocol.PreparedStatement)
    statement._connection = SimpleNamespace(_rfile=SimpleNamespace(read1=lambda _: stream.read(piece)))
    values = []
    for block in statement.blocks():
        cells = CellReader(block, 1)
        cells.next_column()
        values += cells.strings().to_pylist()
        assert cells.is_at_end
    return values, statement.warnings


@pytest.mark.parametrize("block_bytes", [1, 20, 1000])
def test_any_cut_gives_the_same_rows(monkeypatch, block_bytes):
    monkeypatch.setattr(protocol, "_BLOCK_BYTES", block_bytes)
    for piece in (*range(1, 30), 1000):
        assert read(ROWS + packets(END), piece) == (VALUES, 2)


def test_a_result_that_stops_at_any_byte_is_not_taken_as_whole():
    whole = ROWS + packets(END)
    for size in range(len(whole)):
        with pytest.raises(ConnectionError):
            read(whole[:size], 1000)


def test_an_error_or_a_stray_packet_after_some_rows_is_raised():
    with pytest.raises(pymysql.MySQLError, match="3024"):
        read(ROWS + packets(b"\xff\xd0\x0b#HY000too slow"), 1000)
    with pytest.raises(ConnectionError):
        read(ROWS + packets(b"\1abc", END), 1000)
