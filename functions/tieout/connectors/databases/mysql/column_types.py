"""Which Arrow type each MySQL type becomes, and how its cells are read. The choice never depends on the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pymysql.constants import FIELD_TYPE, FLAG

from tieout.connectors.databases.mysql.cells import CellReader
from tieout.connectors.databases.mysql.protocol import ResultColumn
from tieout.connectors.databases.text_columns import TextKind, marked
from tieout.errors import SourceMisconfigured

_BINARY_CHARSET = 63
_VECTOR = 242
_INTEGER_BYTES = {
    FIELD_TYPE.TINY: 1,
    FIELD_TYPE.SHORT: 2,
    FIELD_TYPE.YEAR: 2,
    FIELD_TYPE.INT24: 4,
    FIELD_TYPE.LONG: 4,
    FIELD_TYPE.LONGLONG: 8,
}
_FLOATS = {FIELD_TYPE.FLOAT: "<f4", FIELD_TYPE.DOUBLE: "<f8"}
_STRINGS = {
    *(FIELD_TYPE.VARCHAR, FIELD_TYPE.VAR_STRING, FIELD_TYPE.STRING, FIELD_TYPE.ENUM, FIELD_TYPE.SET),
    *(FIELD_TYPE.TINY_BLOB, FIELD_TYPE.BLOB, FIELD_TYPE.MEDIUM_BLOB, FIELD_TYPE.LONG_BLOB),
}
_CLOCK = [("hour", "u1"), ("minute", "u1"), ("second", "u1"), ("microsecond", "<u4")]
_DATETIME = np.dtype([("year", "<u2"), ("month", "u1"), ("day", "u1"), *_CLOCK])
_TIME = np.dtype([("is_negative", "u1"), ("days", "<u4"), *_CLOCK])
_MOST_DECIMAL_DIGITS = 38
_DIGITS = np.array([b"%04d" % number for number in range(10_000)]).view(np.uint8).reshape(-1, 4)


@dataclass(frozen=True)
class ColumnReading:
    field: Any
    decode: Callable[[CellReader], Any]

    def read(self, cells: CellReader) -> Any:
        cells.next_column()
        values = self.decode(cells)
        try:
            return values.cast(self.field.type)
        except pa.ArrowInvalid:  # Its text quotes the value.
            raise SourceMisconfigured(
                f'Column "{self.field.name}" holds a value that is not valid for its type, such as text that is not '
                "Unicode. Read it with a query, like: select cast(name as binary) as name"
            ) from None


def reading_of(column: ResultColumn, *, is_json: bool) -> ColumnReading:
    def typed(arrow_type: Any, decode: Callable[[CellReader], Any] = CellReader.strings) -> ColumnReading:
        return ColumnReading(pa.field(column.name, arrow_type), decode)

    def text(kind: TextKind, decode: Callable[[CellReader], Any] = CellReader.strings) -> ColumnReading:
        return ColumnReading(pa.field(column.name, pa.string(), metadata=marked(kind)), decode)

    code, is_unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code in _INTEGER_BYTES or code in _FLOATS:
        dtype = _FLOATS.get(code) or f"<{'u' if is_unsigned else 'i'}{_INTEGER_BYTES[code]}"
        numbers = partial(_numbers, dtype=dtype)
        # BOOLEAN is TINYINT(1), which can hold any byte. As a cell, 1 equals both true and the number.
        is_boolean = code == FIELD_TYPE.TINY and column.length == 1
        return text("cell", numbers) if is_boolean else typed(pa.from_numpy_dtype(np.dtype(dtype)), numbers)
    if code in (FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.DECIMAL):
        digits = column.length - bool(column.scale) - (not is_unsigned)
        if max(digits, column.scale) > _MOST_DECIMAL_DIGITS:
            return text("number")
        # The server only estimates the digits of an expression.
        return typed(pa.decimal128(max(digits, column.scale, 1) if all(column.origin) else 38, column.scale))
    if code == FIELD_TYPE.BIT:
        if column.length == 1:
            return text("cell", _one_bit)
        if not all(column.origin):
            raise SourceMisconfigured(
                f'"{column.name}" is a BIT expression, which servers send as bytes or as digits. Add "+ 0" to it.'
            )
        return typed(pa.uint64(), _bits)
    decimals = min(column.scale, 6)
    if code in (FIELD_TYPE.DATE, FIELD_TYPE.NEWDATE):
        return text("cell", partial(_dates, width=10))
    if code in (FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
        spell = _instants if code == FIELD_TYPE.TIMESTAMP else _dates
        return text("cell", partial(spell, width=19 + bool(decimals) + decimals))
    if code == FIELD_TYPE.TIME:
        return text("cell", partial(_times, decimals=decimals))
    if code == FIELD_TYPE.JSON or is_json:
        return text("json")
    if code in (FIELD_TYPE.GEOMETRY, _VECTOR) or (code in _STRINGS and column.charset == _BINARY_CHARSET):
        return typed(pa.binary())
    if code in _STRINGS or code == FIELD_TYPE.NULL:
        return typed(pa.string())
    raise SourceMisconfigured(f'Column "{column.name}" has type {code}, which is not supported. Cast it in a query.')


def _numbers(cells: CellReader, dtype: str) -> Any:
    return pa.array(cells.numbers(dtype), mask=cells.is_null)


def _one_bit(cells: CellReader) -> Any:
    """A column's comes as a byte, and an expression's may come as a digit. Both end in the bit itself."""
    return pc.bit_wise_and(_bits(cells), pa.scalar(1, pa.uint64()))


def _bits(cells: CellReader) -> Any:
    """Up to eight bytes, the highest first."""
    padded = pc.binary_join_element_wise(bytes(8), cells.strings().fill_null(b""), b"")
    last_eight = pc.binary_slice(padded, -8).cast(pa.binary(8))
    values = np.frombuffer(last_eight.buffers()[1], ">u8", len(last_eight))
    return pa.array(values.astype(np.uint64), mask=cells.is_null)


def _dates(cells: CellReader, width: int) -> Any:
    """As the server spells them, since no Arrow type holds 0000-00-00 or 2026-02-30."""
    parts = cells.records(_DATETIME)
    fields = [(parts["year"], 0, 4), (parts["month"], 5, 2), (parts["day"], 8, 2), (parts["hour"], 11, 2)]
    fields += _after_the_hour(parts, 14)
    return _spelled(b"0000-00-00 00:00:00.000000"[:width], fields, cells.is_null)


def _instants(cells: CellReader, width: int) -> Any:
    """The session's zone is UTC. The zero timestamp is no instant, so it is given no zone."""
    texts = _dates(cells, width)
    return pc.binary_join_element_wise(texts, pc.if_else(pc.starts_with(texts, "0000"), b"", b"+00:00"), b"")


def _times(cells: CellReader, decimals: int) -> Any:
    """As the server spells them, from -838:59:59 to 838:59:59."""
    parts = cells.records(_TIME)
    hours = parts["days"] * 24 + parts["hour"]
    template = b"00:00:00.000000"[: 8 + bool(decimals) + decimals]
    rest = _spelled(template, [(hours % 100, 0, 2), *_after_the_hour(parts, 3)], cells.is_null)
    signs = pa.array([b"", b"-"]).take(parts["is_negative"])
    hundreds = pa.array(hours // 100, mask=hours < 100).cast(pa.string()).cast(pa.binary()).fill_null(b"")
    return pc.binary_join_element_wise(signs, hundreds, rest, b"")


_Digits = tuple[NDArray[Any], int, int]
"""Numbers, and the place and count of their digits in a template."""


def _after_the_hour(parts: NDArray[np.void], at: int) -> list[_Digits]:
    milliseconds, rest = np.divmod(parts["microsecond"], 1000)
    return [(parts["minute"], at, 2), (parts["second"], at + 3, 2), (milliseconds, at + 6, 3), (rest, at + 9, 3)]


def _spelled(template: bytes, fields: list[_Digits], is_null: NDArray[np.bool_]) -> Any:
    letters = np.tile(np.frombuffer(template, np.uint8), (len(is_null), 1))
    for numbers, at, count in fields:
        if (room := min(count, len(template) - at)) > 0:
            letters[:, at : at + room] = _DIGITS.take(numbers, axis=0)[:, 4 - count : 4 - count + room]
    return pa.array(letters.view(f"S{len(template)}").ravel(), pa.binary(), mask=is_null)
