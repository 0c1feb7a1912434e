"""Reads a Parquet file's schema and timestamp unit, and turns Arrow's errors into messages for the user."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.columnar.arrow_values import as_entries, is_list, items_of, refuse_repeated_members, ticks_of
from tieout.formats.columnar.shapes import Shape, TableShape
from tieout.formats.columnar.vectors import Indices
from tieout.formats.header_names import name_columns
from tieout.formats.streams import open_seekable

_MOST_MICROS = 2**63 // 1000 - 1
# What Arrow cannot read but reports as a broken file, by words in its message.
_UNSUPPORTED = {
    "Map keys must be annotated as required": (
        "it has a map whose keys are declared optional, as Athena, Presto and Trino write them. Export that column as "
        "JSON text, like json_format(CAST(m AS JSON)), or as an array, like map_entries(m)"
    ),
    "crypt": "it uses Parquet's own encryption. Get a copy without that",
}


def parquet_layout(file: StoredFile, shapes: dict[bytes, Shape]) -> tuple[Shape, str, list[str]]:
    """The file's shape, the unit to read its INT96 timestamps in, and any warnings. `shapes` is `Opening.shapes`.

    The unit is "ns" if some value needs that and all fit. Otherwise it is "us", which holds Spark's year 9999.
    """
    with open_seekable(file) as opened, explained(file):
        stream = for_arrow(opened)
        reader = open_parquet(stream, None, "us")
        metadata = reader.metadata
        finer = any((ticks % 1000).any() for ticks in _int96_ticks(stream, metadata, "ns"))
        unit, warnings = "us", []
        if finer and all(np.abs(it).max(initial=0) < _MOST_MICROS for it in _int96_ticks(stream, metadata, "us")):
            unit, reader = "ns", open_parquet(stream, metadata, "ns")
        elif finer and _loses_nanos(stream, metadata):
            warnings.append(
                f"{file.location}: its INT96 timestamps have both nanoseconds and years outside 1677 to 2262, which no "
                "one type holds. They are compared and written to the microsecond."
            )
        schema = reader.schema_arrow
    if (spelled := schema.serialize().to_pybytes()) not in shapes:
        name_columns(schema.names, file.location)
        refuse_repeated_members(schema, file.location)
        shapes.setdefault(spelled, TableShape(schema))
    return shapes[spelled], unit, warnings


def for_arrow(stream: io.RawIOBase | io.BytesIO) -> Any:
    """The stream as Arrow reads it best. Bytes in memory then need no call into Python for each column."""
    return pa.BufferReader(stream.getvalue()) if isinstance(stream, io.BytesIO) else stream


def open_parquet(stream: Any, metadata: pq.FileMetaData | None, int96_unit: str, page_bytes: int = 0) -> pq.ParquetFile:
    settings = {"buffer_size": page_bytes, "pre_buffer": False, "page_checksum_verification": True}
    return pq.ParquetFile(stream, metadata=metadata, coerce_int96_timestamp_unit=int96_unit, **settings)


@contextmanager
def explained(file: StoredFile) -> Iterator[None]:
    """Turns Arrow's errors into BadInput that says what is wrong with the file."""
    try:
        yield
    except MemoryError:
        raise
    except pa.ArrowNotImplementedError as error:
        raise BadInput(f"{file.location}: this kind of Parquet is not supported: {error}.") from None
    except (OSError, pa.ArrowException) as error:
        for sign, reason in _UNSUPPORTED.items():
            if sign in str(error):
                raise BadInput(f"{file.location}: this kind of Parquet is not supported: {reason}.") from None
        raise corrupt(file) from None


def corrupt(file: StoredFile) -> BadInput:
    return BadInput(f"{file.location}: this is not Parquet, or it is cut short or corrupt. Get a whole copy.")


def _loses_nanos(stream: Any, metadata: pq.FileMetaData) -> bool:
    """Whether microseconds drop part of any value. Far years overflow alike on both sides of the test, so they pass."""
    pairs = zip(_int96_ticks(stream, metadata, "ns"), _int96_ticks(stream, metadata, "us"), strict=True)
    return any((nanos != micros * 1000).any() for nanos, micros in pairs)


def _int96_ticks(stream: Any, metadata: pq.FileMetaData, unit: str) -> Iterator[Indices]:
    """All the INT96 timestamps, at any depth, as counts of that unit. Most files have none, and nothing is read."""
    columns = map(metadata.schema.column, range(metadata.num_columns))
    if paths := [column.path for column in columns if column.physical_type == "INT96"]:
        for batch in open_parquet(stream, metadata, unit).iter_batches(columns=paths, use_threads=False):
            for timestamps in (leaf for column in batch.columns for leaf in _timestamps_in(column)):
                yield ticks_of(timestamps).fill_null(0).to_numpy()


def _timestamps_in(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(array.type):
        yield array
    elif pa.types.is_struct(array.type):
        yield from (leaf for member in array.flatten() for leaf in _timestamps_in(member))
    elif pa.types.is_map(array.type):
        yield from _timestamps_in(as_entries(array))
    elif is_list(array.type):
        yield from _timestamps_in(items_of(array))
