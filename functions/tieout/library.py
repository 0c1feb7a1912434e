"""`tieout.compare()`, the types of its arguments, and the `Comparison` that it returns."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, Literal, Protocol, Unpack

import numpy as np
import pyarrow as pa

from tieout.comparison.keywords import CompareKeywords, KeyField
from tieout.comparison.summary import OUTPUTS, Summary
from tieout.comparison.values.kinds import Cell, DatedText, Document, Number, Row, content_of, same_number
from tieout.comparison.values.temporal import Temporal
from tieout.connectors.locations import files_at
from tieout.engine.arguments import Parameters, options_from
from tieout.engine.job import compare_in_memory, run_comparison
from tieout.engine.read.given import pinned_sides
from tieout.engine.read.wanted import FOR_FILES_ONLY, PathWithOptions
from tieout.engine.split import read_rows
from tieout.engine.task import Side
from tieout.engine.write.arrow_tables import ArrowTables, TablesFromFiles, TablesFromRows
from tieout.engine.write.folder import require_still_standing
from tieout.errors import BadInput, did_you_mean
from tieout.formats.columnar.numpy_values import from_numpy, to_numpy
from tieout.formats.columnar.varied.python_values import is_ordinary
from tieout.formats.options import ReadOptions
from tieout.formats.registry import format_of_name


class ArrowStream(Protocol):
    """A table with the Arrow stream interface, such as a pyarrow table or a Polars or pandas frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


GivenSide = str | os.PathLike[str] | PathWithOptions | Mapping[str, Any] | Iterable[Mapping[str, Any]] | ArrowStream


class Comparison:
    """What `compare()` returns: the outputs, each a list of dicts or an Arrow table, and the summary.

    Asking for an output that `write` left out raises BadInput, since an empty list would be a wrong answer.
    """

    def __init__(
        self, summary: Summary, loaders: Mapping[str, Callable[[], Iterable[Row]]], tables: ArrowTables
    ) -> None:
        self.summary = summary
        """What summary.json holds, as attributes: `summary.counts["different"]`."""
        self._loaders, self._tables = loaders, tables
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

    def to_arrow(self, output: Literal["in_a_only", "same", "different", "in_b_only", "error"]) -> pa.Table:
        """An output as a pyarrow table, which pandas, Polars and DuckDB all take.

        Columns keep their Parquet or Arrow types, and CSV cells stay text. A field whose values have several types
        holds each one's JSON, and a field that a row lacks is null. With `out`, the types are those of the files there.
        """
        if output not in (known := (*OUTPUTS, "error")):
            hint = did_you_mean(str(output), known) or f" The outputs are: {', '.join(known)}."
            raise BadInput(f'There is no output "{output}".{hint}')
        if output == "error" and self.summary.options["on_error"] != "port":
            raise BadInput('Unreadable rows were not kept. To have them, set on_error="port".')
        self._require_written(output)
        return self._tables.table(output)

    def __repr__(self) -> str:
        return f"Comparison({', '.join(f'{name}={count}' for name, count in self.summary.counts.items())})"

    def _repr_html_(self) -> str:
        """What a notebook shows. It comes from the summary, so no output is read."""
        from tieout.report.notebook import render_notebook_view

        return render_notebook_view(self.summary)

    def _require_written(self, output: str) -> None:
        if output in OUTPUTS and output not in self.summary.options.get("write", OUTPUTS):
            raise BadInput(f'{output} was only counted. To have its rows, add "{output}" to `write`.')

    def _rows(self, output: str) -> list[Row]:
        self._require_written(output)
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
        a: What you had. A file, folder, glob or lake table, local or on a server; a dict, like
            `{"path": "a.csv", "encoding": "cp1252"}` or `{"path": "postgresql://host/shop", "table": "orders"}`; a list
            of dicts; or anything with the Arrow stream interface. Those two take `rename` and the options of a
            notation in a dict, like `{"rows": frame, "rename": {"amt": "amount"}}`.
        b: What you have now, in any of those forms.
        key: The fields that identify a row, like `"id"` or `["sku", {"a": "dept", "b": "department"}]`.
            With `"*"`, whole rows are matched.
        out: A folder for the four outputs, report.html and summary.json. With it, memory stays bounded, and an
            output is read back only if you ask for its rows. Without it, nothing is written.
        parameters: A Compare Datasets node's JSON, as a path or a dict. Other arguments win over it.
        **options: Any of `CompareKeywords`, like `skip=["updated_at"]` or `tolerance={"price": 0.01}`.

    Raises:
        TieoutError: It could not run. Differences never raise, and nor does a passed `fail_over` limit, which sets
            `summary.status` to "rejected".
    """
    if key is None and parameters is None:
        from tieout.engine.key_search.missing_key import missing_key

        sides = _side(a, "A", streamed=True), _side(b, "B", streamed=True)
        raise missing_key(sides, options_from({"key": "*", **options}, None))
    settings = options_from({"key": key, **options}, parameters)
    given = _side(a, "A", streamed=out is not None), _side(b, "B", streamed=True)
    with pinned_sides(given, os.fspath(out) if out and settings.engine == "spark" else None) as (side_a, side_b):
        if out is None:
            summary, rows = compare_in_memory(side_a, side_b, settings)
            loaders = {output: found.copy for output, found in rows.items()}
            return Comparison(summary, loaders, TablesFromRows(settings, rows))
        summary = run_comparison(side_a, side_b, settings, os.fspath(out))
    written = {output: _written(location) for output, location in summary.outputs.items()}
    require_still_standing(os.fspath(out), summary)
    readers = {output: partial(read_rows, side) for output, side in written.items() if summary.counts[output]}
    return Comparison(summary, readers, TablesFromFiles(settings, written))


def _written(location: str) -> Side:
    """An output's files as a side. They are pinned now, so that a later run's are never taken for this one's."""
    files = files_at(location)
    delimiter = {"csv": ",", "tsv": "\t"}.get(format_of_name(files[0].location) or "")
    return Side(location, files, ReadOptions(delimiter=delimiter, header_row=1) if delimiter else ReadOptions())


def _rows_with_options(given: Mapping[str, Any], name: str, streamed: bool) -> Side:
    """A side that is given as `{"rows": data}`, with `rename` or the options of its notation."""
    read = ReadOptions.parse({key: value for key, value in given.items() if key != "rows"}, name)
    if idle := sorted(FOR_FILES_ONLY & read.model_fields_set):
        raise BadInput(f'{name}: "{idle[0]}" is for files, and this side is in memory. Leave it out.')
    side = None if isinstance(given["rows"], Mapping) else _side(given["rows"], name, streamed)
    if not isinstance(side, Side):
        raise BadInput(f'{name}: "rows" takes a list of dicts, or a table. Give a file as "path".')
    return replace(side, read=read)


def _side(given: Any, name: str, streamed: bool) -> Side | Mapping[str, Any]:
    """An argument of `compare()` as a Side, or as the keys of one that has yet to be pinned.

    Unless `streamed`, an Arrow stream is read to its end at once.
    """
    if isinstance(given, str | os.PathLike):
        return {"path": os.fspath(given)}
    if isinstance(given, Mapping) and "rows" in given:
        return _rows_with_options(given, name, streamed)
    if hasattr(given, "__arrow_c_stream__"):
        # A DuckDB connection serves one stream at a time, so without `out` A is read whole before B is opened.
        return Side(name, table=_batches(given, name) if streamed else _batches(given, name).read_all())
    if isinstance(given, Mapping) and isinstance(given.get("path"), str | os.PathLike):
        return {**given, "path": os.fspath(given["path"])}
    if isinstance(given, Mapping) and given.get("path") is None and isinstance(given.get("source"), Mapping):
        return given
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
    if is_ordinary(row):
        return dict(row)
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
        return dict(value) if is_ordinary(value) else {name: _plain(item) for name, item in value.items()}
    if type(value) is list:
        return [_plain(item) for item in value]
    if isinstance(value, Cell | DatedText):
        return str(value)
    if isinstance(value, Document):
        return _plain(content_of(value))
    if isinstance(value, Number):
        return float(value) if same_number(float(value), value) else Decimal(value)
    return to_numpy(value) if isinstance(value, Temporal) else value
