"""`tieout.compare()`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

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
from tieout.formats.options import ReadOptions


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Dataset = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]] | ArrowStream
KeyField = str | Mapping[str, str]


class Comparison:
    """The four outputs, each a list of dicts, and the summary."""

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
    a: Dataset,
    b: Dataset,
    key: KeyField | Sequence[KeyField] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Comparison:
    """Split two datasets into in A only, same, different and in B only.

    Args:
        a: What you had. A file, folder or glob, local or s3://; that with its read options, like
            `{"path": "a.csv", "encoding": "cp1252"}`; a list of dicts; or anything with the Arrow stream interface.
        b: What you have now, in any of those forms.
        key: The fields that identify a row, like `"id"` or `["sku", {"a": "dept", "b": "department"}]`.
        out: A folder for the four outputs, report.html and summary.json. With it, memory stays bounded, and an
            output is read back only if you ask for its rows. Without it, nothing is written.
        parameters: A Compare Datasets node's JSON, as a path or a dict. Other arguments win over it.
        **options: Any option of a comparison, like `skip=["updated_at"]` or `tolerance={"price": 0.01}`.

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
    """Pinned now, so that a later run's files are never taken for this one's."""
    files = manifest(location)
    delimiter = {"csv": ",", "tsv": "\t"}.get(files[0].location.rpartition(".")[2])
    return Side(location, files, ReadOptions(delimiter=delimiter, header_row=1) if delimiter else ReadOptions())


def _side(dataset: Any, name: str, streamed: bool) -> Side:
    if isinstance(dataset, str | os.PathLike):
        return side_at(os.fspath(dataset), {})
    if hasattr(dataset, "__arrow_c_stream__"):
        # One DuckDB connection serves one stream at a time, so A is read to its end where memory is no concern.
        return Side(name, table=_batches(dataset, name) if streamed else _batches(dataset, name).read_all())
    if isinstance(dataset, Mapping) and isinstance(dataset.get("path"), str | os.PathLike):
        return side_at(os.fspath(dataset["path"]), {option: it for option, it in dataset.items() if option != "path"})
    # Open files and older data frames are iterable too, but not by rows.
    has_rows = isinstance(dataset, Iterable) and not isinstance(dataset, Mapping | bytes)
    if has_rows and not hasattr(dataset, "read") and not hasattr(dataset, "columns"):
        return Side(name, table=[_native_row(row, name, number) for number, row in enumerate(dataset, 1)])
    raise BadInput(
        f'{name}: this {type(dataset).__name__} is not a dataset. Give a path, a dict with "path" and read options, '
        "a list of dicts, or a table with the Arrow stream interface, such as pyarrow.table(columns)."
    )


def _batches(dataset: ArrowStream, name: str) -> pa.RecordBatchReader:
    try:
        reader = pa.RecordBatchReader.from_stream(dataset)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise BadInput(
            f"{name}: this {type(dataset).__name__} is not a dataset that Arrow can read. Give a table whose columns "
            "each hold one type, or a list of dicts."
        ) from error
    # pandas exports an unnamed index as a column once a frame has been sorted or filtered.
    kept = [place for place, column in enumerate(reader.schema.names) if not column.startswith("__index_level_")]
    schema = pa.schema([reader.schema.field(place) for place in kept])
    return pa.RecordBatchReader.from_batches(schema, (batch.select(kept) for batch in reader))


def _native_row(row: Any, side: str, number: int) -> Any:
    if not isinstance(row, Mapping):
        return row  # The comparison reports it as a failed row.
    if not all(isinstance(name, str) for name in row):
        raise BadInput(f"{side}, row {number}: a field's name is not text. Turn the names into text with str().")
    return {name: _native(value) for name, value in row.items()}


def _native(value: Any) -> Any:
    """Rows taken from a data frame hold numpy's numbers and arrays, and NaT for a missing time."""
    if isinstance(value, np.ndarray) and value.ndim:
        return [_native(item) for item in value]
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return from_numpy(value)
    return None if isinstance(value, datetime) and value != value else value


def _plain(value: Any) -> Any:
    """Without the types by which the comparison remembers how a value was written."""
    if type(value) is dict:
        return {name: _plain(item) for name, item in value.items()}
    if type(value) is list:
        return [_plain(item) for item in value]
    if isinstance(value, Cell):
        return str(value)
    if isinstance(value, Number):
        return float(value) if same_number(float(value), value) else Decimal(value)
    return to_numpy(value) if isinstance(value, Temporal) else value
