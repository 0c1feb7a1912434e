"""`tieout.compare()`, the types of its arguments, and the `Comparison` that it returns."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, Literal, Never, Protocol, Required, TypedDict, Unpack

import numpy as np
import pyarrow as pa

from tieout.comparison.options import OutputFormat
from tieout.comparison.summary import Summary
from tieout.comparison.values.kinds import Cell, Number, Row, same_number
from tieout.comparison.values.temporal import Temporal
from tieout.connectors.locations import manifest
from tieout.engine.arguments import Parameters, options_from, side_at
from tieout.engine.job import compare_in_memory, run_comparison
from tieout.engine.split import read_rows
from tieout.engine.task import Side
from tieout.engine.write.folder import require_still_standing
from tieout.errors import BadInput
from tieout.formats.columnar.numpy_values import from_numpy, to_numpy
from tieout.formats.options import InputFormat, ReadOptions


class ArrowStream(Protocol):
    """A table with the Arrow stream interface, such as a pyarrow table or a Polars or pandas frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class PathWithOptions(TypedDict, total=False):
    """A side given as a dict: its path, and how to read its files."""

    path: Required[str | os.PathLike[str]]
    """A file, folder or glob, local or s3://."""
    format: InputFormat | None
    """The files' format. Default: the one that their names show."""
    encoding: str
    """Any text encoding that Python knows, like "cp1252". Default: "utf-8"."""
    delimiter: str | None
    """The character between cells, or "tab". Default: found from the header."""
    quote: str | None
    """The character that encloses a cell, or "none". Default: the double quote."""
    header_row: int | None
    """The header's line or row, from 1. Default: the first that holds the key's names."""
    skip_last: int
    """How many trailer lines to drop from the end of each file. Default: 0."""
    sheet: str | None
    """The name of a workbook's sheet. Default: the first visible one."""
    decimal: Literal[".", ","]
    """The decimal mark of numbers in text. Default: "."."""
    date_format: str | None
    """A strptime pattern for dates in text, like "%d/%m/%Y". Default: ISO 8601."""
    partitions: bool
    """Whether `name=value` folders are read as columns. Default: True."""


# Mapping[str, Never] admits a dict[str, Any], but not a dict literal that fails to be a PathWithOptions.
GivenSide = str | os.PathLike[str] | PathWithOptions | Mapping[str, Never] | Iterable[Mapping[str, Any]] | ArrowStream
KeyField = str | Mapping[str, str]
Names = str | Sequence[str] | Set[str]
Tolerances = Mapping[str, "float | Decimal | str | timedelta | Tolerances"]


class CompareKeywords(TypedDict, total=False):
    """The options of `compare()`. Passing None is the same as leaving one out."""

    matches: Literal["first", "all"] | None
    """Pair the rows of a repeated key one to one ("first", the default), or give every pair ("all")."""
    on_duplicate: Literal["warn", "fail"] | None
    """What to do about a side that repeats a key. Default: "warn"."""
    skip: Names | None
    """Fields that are not checked."""
    only: Names | None
    """The only fields that are checked."""
    tolerance: Tolerances | None
    """The gap allowed in each field, like `{"lat": 1e-5, "price": "0.1%", "at": "5s"}`."""
    trim: bool | None
    """Ignore outer white space in text. Default: False."""
    ignore_case: bool | None
    """Ignore upper and lower case in text. Default: False."""
    fuzzy: bool | None
    """Let values of different types be equal, like 4.5 and "4.50". Default: False."""
    dot_notation: bool | None
    """Read a name like "a.b" as a path into a nested value. Default: True."""
    resolve: Literal["a", "b", "mix", "both"] | None
    """What a Different row holds: A's row, B's row (the default), a mix of their fields, or both rows."""
    prefer: Literal["a", "b"] | None
    """The side that wins in a mix. Default: "b"."""
    mix_except: Names | None
    """The fields in which the other side wins in a mix."""
    items: bool | None
    """Read each row as `{"json": …, "binary": …}`, and compare only its "json". Default: False."""
    on_error: Literal["stop", "continue", "port"] | None
    """At an unreadable row: raise ("stop", the default), skip it ("continue"), or put it in `error` ("port")."""
    fail_over: Mapping[str, int | str] | None
    """The most rows in each output before the result is rejected, like `{"in_a_only": "2%", "different": 5000}`."""
    on_schema_change: Literal["warn", "fail"] | None
    """With "fail", a result whose columns changed is rejected. Default: "warn"."""
    on_unchanged: Literal["allow", "fail"] | None
    """With "fail", a result in which nothing changed is rejected. Default: "allow"."""
    output_format: OutputFormat | None
    """The format of the files in `out`. Default: A's."""
    escape_formulas: bool | None
    """Make CSV and TSV outputs safe to open in a spreadsheet. Default: False."""
    samples: int | None
    """How many rows of each output the report shows, up to 1,000. Default: 20."""
    memory: float | str | None
    """Spill to disk to stay under this size, in bytes or like "1GB". Default: 2 GB, or the Lambda function's."""
    concurrency: int | None
    """The most threads and transfers at once. Default: 10."""
    engine: Literal["arrow", "spark", "auto"] | None
    """What does the work. "spark" needs `out`, and "auto" chooses only in a pipeline. Default: "arrow"."""


class Comparison:
    """What `compare()` returns: the four outputs, each a list of dicts, and the summary."""

    def __init__(self, summary: Summary, loaders: Mapping[str, Callable[[], Iterable[Row]]]) -> None:
        self.summary = summary
        """What summary.json holds, as attributes: `summary.counts["different"]`."""
        self._loaders = loaders
        self._loaded: dict[str, list[Row]] = {}

    @property
    def in_a_only(self) -> list[Row]:
        return self._rows("in_a_only")

    @property
    def same(self) -> list[Row]:
        return self._rows("same")

    @property
    def different(self) -> list[Row]:
        return self._rows("different")

    @property
    def in_b_only(self) -> list[Row]:
        return self._rows("in_b_only")

    @property
    def error(self) -> list[Row]:
        """The rows that could not be read. Empty unless `on_error` is "port"."""
        return self._rows("error")

    def __repr__(self) -> str:
        return f"Comparison({', '.join(f'{name}={count}' for name, count in self.summary.counts.items())})"

    def _rows(self, output: str) -> list[Row]:
        if output not in self._loaded:
            load = self._loaders.get(output)
            self._loaded[output] = [_plain(row) for row in load()] if load else []
        return self._loaded[output]


def compare(
    a: GivenSide,
    b: GivenSide,
    key: KeyField | Sequence[KeyField] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    parameters: Parameters | None = None,
    **options: Unpack[CompareKeywords],
) -> Comparison:
    """Pair the rows of A and B by a key, and split them into in A only, same, different and in B only.

    Args:
        a: What you had. A file, folder or glob, local or s3://; that with its read options, like
            `{"path": "a.csv", "encoding": "cp1252"}`; a list of dicts; or anything with the Arrow stream interface.
        b: What you have now, in any of those forms.
        key: The fields that identify a row, like `"id"` or `["sku", {"a": "dept", "b": "department"}]`.
        out: A folder for the four outputs, report.html and summary.json. With it, memory stays bounded, and an
            output is read back only if you ask for its rows. Without it, nothing is written.
        parameters: A Compare Datasets node's JSON, as a path or a dict. Other arguments win over it.
        **options: Any of `CompareKeywords`, like `skip=["updated_at"]` or `tolerance={"price": 0.01}`.

    Raises:
        TieoutError: It could not run. Differences never raise, and nor does a passed `fail_over` limit, which sets
            `summary.status` to "rejected".
    """
    settings = options_from({"key": key, **options}, parameters)
    sides = _side(a, "A", streamed=out is not None), _side(b, "B", streamed=True)
    if out is None:
        summary, rows = compare_in_memory(*sides, settings)
        return Comparison(summary, {output: found.copy for output, found in rows.items()})
    summary = run_comparison(*sides, settings, os.fspath(out))
    written = {output: _written(location) for output, location in summary.outputs.items() if summary.counts[output]}
    require_still_standing(os.fspath(out), summary)
    return Comparison(summary, {output: partial(read_rows, side) for output, side in written.items()})


def _written(location: str) -> Side:
    """An output's files as a side. They are pinned now, so that a later run's are never taken for this one's."""
    files = manifest(location)
    delimiter = {"csv": ",", "tsv": "\t"}.get(files[0].location.rpartition(".")[2])
    return Side(location, files, ReadOptions(delimiter=delimiter, header_row=1) if delimiter else ReadOptions())


def _side(given: Any, name: str, streamed: bool) -> Side:
    """An argument of `compare()` as a Side. Unless `streamed`, an Arrow stream is read to its end at once."""
    if isinstance(given, str | os.PathLike):
        return side_at(os.fspath(given), {})
    if hasattr(given, "__arrow_c_stream__"):
        # A DuckDB connection serves one stream at a time, so without `out` A is read whole before B is opened.
        return Side(name, table=_batches(given, name) if streamed else _batches(given, name).read_all())
    if isinstance(given, Mapping) and isinstance(given.get("path"), str | os.PathLike):
        return side_at(os.fspath(given["path"]), {option: it for option, it in given.items() if option != "path"})
    # Open files and older data frames are iterable too, but not by rows.
    has_rows = isinstance(given, Iterable) and not isinstance(given, Mapping | bytes)
    if has_rows and not hasattr(given, "read") and not hasattr(given, "columns"):
        return Side(name, table=[_native_row(row, name, number) for number, row in enumerate(given, 1)])
    raise BadInput(
        f'{name}: this {type(given).__name__} is not a dataset. Give a path, a dict with "path" and read options, '
        "a list of dicts, or a table with the Arrow stream interface, such as pyarrow.table(columns)."
    )


def _batches(given: ArrowStream, name: str) -> pa.RecordBatchReader:
    try:
        stream = pa.RecordBatchReader.from_stream(given)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise BadInput(
            f"{name}: this {type(given).__name__} is not a dataset that Arrow can read. Give a table whose columns "
            "each hold one type, or a list of dicts."
        ) from error
    # pandas exports an unnamed index as a column once a frame has been sorted or filtered.
    kept = [place for place, column in enumerate(stream.schema.names) if not column.startswith("__index_level_")]
    schema = pa.schema([stream.schema.field(place) for place in kept])
    return pa.RecordBatchReader.from_batches(schema, (batch.select(kept) for batch in stream))


def _native_row(row: Any, side: str, number: int) -> Any:
    if not isinstance(row, Mapping):
        return row  # The comparison reports it as a failed row.
    if not all(isinstance(name, str) for name in row):
        raise BadInput(f"{side}, row {number}: a field's name is not text. Turn the names into text with str().")
    return {name: _native(value) for name, value in row.items()}


def _native(value: Any) -> Any:
    """A value from a data frame as a Python value. Frames hold numpy's numbers and arrays, and NaT for no time."""
    if isinstance(value, np.ndarray) and value.ndim:
        return [_native(item) for item in value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return from_numpy(value)
    return None if isinstance(value, datetime) and value != value else value


def _plain(value: Any) -> Any:
    """A value as the caller gets it: in ordinary types, without those that remember how it was written."""
    if type(value) is dict:
        return {name: _plain(item) for name, item in value.items()}
    if type(value) is list:
        return [_plain(item) for item in value]
    if isinstance(value, Cell):
        return str(value)
    if isinstance(value, Number):
        return float(value) if same_number(float(value), value) else Decimal(value)
    return to_numpy(value) if isinstance(value, Temporal) else value
