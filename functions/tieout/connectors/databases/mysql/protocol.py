"""Prepared statements, which PyMySQL lacks. This is the only module that uses its private parts.

Preparing shows what a statement is before it runs. Its rows come in the binary protocol, where a FLOAT is not rounded
to six digits, and they are handed on as bytes, to be decoded a column at a time.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pymysql.constants import COMMAND
from pymysql.err import OperationalError, raise_mysql_exception
from pymysql.protocol import FieldDescriptorPacket

HEADER_BYTES = 4
_BLOCK_BYTES = 2 << 20
_FULL_PACKET = 0xFFFFFF
"""Both the mask of a header's length, and the length that means that the next packet continues this one."""
_END, _ERROR = 0xFE, 0xFF
_ALTERED_SINCE_PREPARED = 1615
_header_at = struct.Struct("<I").unpack_from


@dataclass(frozen=True)
class ResultColumn:
    """How the server describes a column of a result."""

    name: str
    type_code: int
    length: int
    scale: int
    flags: int
    charset: int
    origin: tuple[str, str, str]
    """The database, table and column that it comes from. For an expression, some are empty."""


@dataclass(frozen=True)
class RowBlock:
    """Whole rows as they were sent, each after a packet's header."""

    data: bytearray
    starts: list[int]


class PreparedStatement:
    def __init__(self, connection: Any, query: str) -> None:
        self._connection, self._query = connection, query
        connection._execute_command(COMMAND.COM_STMT_PREPARE, query)
        self._id, columns, parameters, warnings = connection._read_packet().read_struct("<xIHHxH")
        self._read_columns(parameters)
        self.has_parameters = parameters > 0
        self.columns = self._read_columns(columns)
        """Empty if it gives no rows. Their types may still change, so `execute` describes them again."""
        self.warnings: int = warnings
        """How many the server gave: for preparing it, and once `blocks` has ended, for running it."""

    def first_row(self) -> tuple[tuple[Any, ...] | None, int]:
        """Run it as plain text, and return its first row and the number of warnings, which come after the last."""
        self._connection.query(self._query, unbuffered=True)
        result = self._connection._result
        try:
            first = result._read_rowdata_packet_unbuffered()
            while result._read_rowdata_packet_unbuffered():
                pass
        finally:
            result.unbuffered_active = False  # Or PyMySQL would try to read the rest as it is collected.
        return first, result.warning_count

    def execute(self, longest_silence: float | None) -> list[ResultColumn]:
        """Run it, and describe its result. `blocks` then gives the rows."""
        self._connection._read_timeout = longest_silence
        self._connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", self._id, 0, 1))
        columns = self._read_columns(self._connection._read_packet().read_length_encoded_integer())
        if [it.name for it in columns] != [it.name for it in self.columns]:
            raise OperationalError(_ALTERED_SINCE_PREPARED, "")
        # By now an origin may be a temporary table, depending on the plan, and so on the rows.
        return [replace(it, origin=prepared.origin) for it, prepared in zip(columns, self.columns, strict=True)]

    def blocks(self) -> Iterator[RowBlock]:
        data, at = bytearray(), 0
        starts: list[int] = []
        while True:
            self._fill(data, at + HEADER_BYTES + 1)
            last_header = len(data) - HEADER_BYTES
            # The one loop that runs for each row. A row starts with 0, and the last may not have come whole yet.
            while at < last_header and not data[at + 4] and (size := _header_at(data, at)[0] & 0xFFFFFF) < 0xFFFFFF:
                starts.append(at + 4)
                at += size + 4
            self._fill(data, at)
            if at < last_header:
                start, end = at + HEADER_BYTES, self._join_packets(data, at)
                if data[start]:
                    self._read_ending(bytes(data[start:end]))
                    if starts:
                        yield RowBlock(data[:at], starts)
                    return
                starts.append(start)
                at = end
            if at >= _BLOCK_BYTES:
                yield RowBlock(data[:at], starts)
                data, at, starts = data[at:], 0, []

    def _read_columns(self, count: int) -> list[ResultColumn]:
        fields = [self._connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
        if count:
            self._connection._read_packet()  # The end of the list.
        return [
            ResultColumn(
                *(it.name, it.type_code, it.length, it.scale, it.flags, it.charsetnr),
                origin=(it.db.decode(), it.org_table, it.org_name),
            )
            for it in fields
        ]

    def _fill(self, data: bytearray, size: int) -> None:
        while len(data) < size:
            received = self._connection._rfile.read1(1 << 18)
            if not received:
                raise ConnectionError("it was closed before the last row")
            data += received

    def _join_packets(self, data: bytearray, at: int) -> int:
        """Receive all of the message at `at`, take out the headers within it, and return where it ends."""
        size: int = _header_at(data, at)[0] & _FULL_PACKET
        end = at + HEADER_BYTES + size
        while size == _FULL_PACKET:
            self._fill(data, end + HEADER_BYTES)
            size = _header_at(data, end)[0] & _FULL_PACKET
            del data[end : end + HEADER_BYTES]
            end += size
        self._fill(data, end)
        return end

    def _read_ending(self, message: bytes) -> None:
        if message[0] == _ERROR:
            raise_mysql_exception(message)
        if message[0] != _END or len(message) != 5:
            raise ConnectionError("it sent something that is not a row")
        self.warnings = int.from_bytes(message[1:3], "little")
