"""Decodes PostgreSQL's binary COPY into Arrow, a whole column at a time.

Each row is one message: a count of fields, and then for each its length, or -1 for null, and its bytes, big-endian.
Since the messages' sizes say where every row starts, all the rows can be walked at once, field by field.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tieout.connectors.abilities import RowStream
from tieout.connectors.databases.postgres.columns import Form, PostgresColumn
from tieout.connectors.databases.postgres.plan import CopyPlan
from tieout.connectors.databases.postgres.session import PostgresSession
from tieout.connectors.databases.text_columns import marked
from tieout.errors import BadInput, SourceUnreachable

_BATCH_BYTES = 4 << 20
_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER_BYTES = _COUNT_BYTES = 2
_LENGTH_BYTES = 4
_WIDEST_FIELD_BYTES = _LENGTH_BYTES + 8
_DAYS_TO_2000 = 10_957
_MICROS_TO_2000 = _DAYS_TO_2000 * 86_400 * 10**6
# Arrow's type, and for those of a fixed width, how they are sent.
_FORMS: dict[Form, tuple[pa.DataType, str | None]] = {
    "bool": (pa.bool_(), "?"),
    "int16": (pa.int16(), ">i2"),
    "int32": (pa.int32(), ">i4"),
    "int64": (pa.int64(), ">i8"),
    "uint32": (pa.uint32(), ">u4"),
    "float32": (pa.float32(), ">f4"),
    "float64": (pa.float64(), ">f8"),
    "date": (pa.date32(), ">i4"),
    "time": (pa.time64("us"), ">i8"),
    "timestamp": (pa.timestamp("us"), ">i8"),
    "timestamptz": (pa.timestamp("us", "UTC"), ">i8"),
    "binary": (pa.binary(), None),
    "string": (pa.string(), None),
}
_EPOCHS: dict[Form, int] = {"date": _DAYS_TO_2000, "timestamp": _MICROS_TO_2000, "timestamptz": _MICROS_TO_2000}

_Numbers = NDArray[Any]


def stream_rows(session: PostgresSession, plan: CopyPlan) -> RowStream:
    schema = pa.schema(
        pa.field(it.name, _FORMS[it.form][0], metadata=it.mark and marked(it.mark)) for it in plan.columns
    )
    return RowStream(schema, _batches(session, plan, schema), plan.expected_rows, plan.warnings)


def _batches(session: PostgresSession, plan: CopyPlan, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    skipped = len(_HEADER)  # It comes in the first row's message.
    for data, sizes in session.copy_out(plan.statement, _BATCH_BYTES, is_steady=plan.is_steady):
        if sizes and skipped and not data.startswith(_HEADER):
            raise _garbled()
        ends = np.cumsum(np.fromiter(sizes, np.int64, len(sizes)))
        starts = np.concatenate(([skipped], ends))[:-1]
        skipped = 0 if sizes else skipped
        if sizes and ends[-1] - starts[-1] == _TRAILER_BYTES:
            starts, ends = starts[:-1], ends[:-1]
        data += bytes(_WIDEST_FIELD_BYTES)  # So that a whole field can be read past a last null, or no rows.
        yield pa.RecordBatch.from_arrays(list(_columns(data, starts, ends, plan.columns)), schema=schema)


def _columns(data: bytearray, starts: _Numbers, ends: _Numbers, columns: list[PostgresColumn]) -> Iterator[pa.Array]:
    places = starts + _COUNT_BYTES
    for column in columns:
        kind, sent_as = _FORMS[column.form]
        fields = _fields_at(data, places, sent_as)
        lengths = fields["length"].astype(np.int32)
        places += _LENGTH_BYTES
        nulls = lengths < 0
        if has_nulls := nulls.any():
            lengths[nulls] = 0
        validity = _bits(~nulls) if has_nulls else None
        if sent_as is None:
            buffers = _strings_at(data, places, lengths)
        else:
            values = fields["value"].astype(sent_as.removeprefix(">"))
            if has_nulls:
                values[nulls] = 0
            if column.form in _EPOCHS:
                values = _from_1970(values, column)
            buffers = [_bits(values) if column.form == "bool" else pa.py_buffer(values)]
        yield pa.Array.from_buffers(kind, len(places), [validity, *buffers])
        places += lengths
    if not np.array_equal(places, ends):
        raise _garbled()


def _fields_at(data: bytearray, places: _Numbers, sent_as: str | None) -> _Numbers:
    """The "length" at each place, and for a type of a fixed width, the "value" that would follow it."""
    kind = np.dtype([("length", ">i4"), ("value", sent_as or "V0")])
    at_every_byte: _Numbers = np.ndarray(len(data) - kind.itemsize + 1, f"S{kind.itemsize}", data, strides=(1,))
    try:
        return at_every_byte[places].view(kind)
    except IndexError:
        raise _garbled() from None


def _strings_at(data: bytearray, places: _Numbers, lengths: _Numbers) -> list[pa.Buffer]:
    """The offsets and bytes of the strings. Arrow is shown them with the gaps between, and takes every other one."""
    bounds = np.zeros(2 * len(places) + 1, np.int32)
    bounds[1::2], bounds[2::2] = places, places + lengths
    if (bounds[1:] < bounds[:-1]).any() or bounds[-1] > len(data):
        raise _garbled()
    pieces = pa.Array.from_buffers(pa.binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])
    odd = np.arange(1, len(bounds), 2, dtype=np.int32)
    wanted = pa.Array.from_buffers(pa.int32(), len(odd), [None, pa.py_buffer(odd)])
    return list(pc.take(pieces, wanted, boundscheck=False).buffers()[1:])


def _from_1970(counts: _Numbers, column: PostgresColumn) -> _Numbers:
    """Days or microseconds since 2000, as Arrow counts them. The infinities are the ends of the range, as in DuckDB."""
    epoch, end = _EPOCHS[column.form], np.iinfo(counts.dtype).max
    if counts.max(initial=0) < end - epoch and counts.min(initial=0) > -end:
        return counts + epoch
    if ((counts >= end - epoch) & (counts < end)).any():
        raise BadInput(
            f'Column "{column.name}" holds a timestamp after 10 January 294247, which Parquet cannot. '
            "Read it with a query that casts it to text."
        )
    return np.where(counts == end, end, np.where(counts < -end, -end, counts + epoch)).astype(counts.dtype)


def _bits(flags: _Numbers) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _garbled() -> SourceUnreachable:
    return SourceUnreachable("The rows did not arrive as PostgreSQL sends them. Check any proxy on the way.")
