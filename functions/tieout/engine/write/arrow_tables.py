"""Gives a finished comparison's outputs as Arrow tables, from its files or from the rows that it kept.

A declared type is kept, and text stays text. Other values get the type that a Parquet output would give them, except
that a field with values of several types holds each one's JSON, so that 7 and "7" stay apart.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.json_text import dump_json
from tieout.comparison.values.kinds import Kind, Row
from tieout.connectors.locations import open_file
from tieout.engine.read.side_reader import SideReader
from tieout.engine.runtime.budget import Budget
from tieout.engine.runtime.workers import Workers
from tieout.engine.task import Side, Task
from tieout.engine.write.kept_rows import DeclaredTypes, KeptRows
from tieout.errors import BadInput
from tieout.formats.columnar.arrow_values import array_of
from tieout.formats.columnar.marks import with_marked_fields
from tieout.formats.columnar.shapes import JsonShape, Shape, in_small_batches
from tieout.formats.columnar.surveying.survey import Survey
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.encoders import OutputLayout
from tieout.formats.limits import MAX_COLUMNS
from tieout.formats.registry import format_of_name

_TEXT = pa.string()
_ERROR_SCHEMA = pa.schema({"side": _TEXT, "file": _TEXT, "line": pa.int64(), "cause": _TEXT, "raw": _TEXT})
_BOTH = {"input1": "in_a_only", "input2": "in_b_only"}
_LIKE_A, _LIKE_B = ("in_a_only", "same", "different", "in_b_only"), ("in_b_only", "different", "same", "in_a_only")
_ROWS_AT_ONCE, _ROWS_TO_TELL_TYPES = 10_000, 1_000


class ArrowTables(ABC):
    def __init__(self, options: CompareOptions, written: Collection[str]) -> None:
        self._options, self._written = options, set(written)
        self._has_both = options.resolve == "both" and not options.items

    def table(self, output: str) -> pa.Table:
        table = self._read(output)
        return table if len(table) or table.num_columns else self._borrowed_schema(output).empty_table()

    def _borrowed_schema(self, output: str) -> pa.Schema:
        """The columns of an empty output that declares none, as JSON does: those of the outputs most like it."""
        if output == "error":
            return _ERROR_SCHEMA
        resolve = self._options.resolve
        if output != "different":
            return self._first_schema("b" if output == "in_b_only" else "a")
        if resolve in ("a", "b") or self._options.items:
            return self._first_schema(resolve)
        a, b = self._first_schema("a"), self._first_schema("b")
        if resolve == "both":
            return pa.schema(zip(_BOTH, map(pa.struct, (a, b)), strict=True))
        return pa.schema({it.name: it.type for it in (*a, *b, *(a if self._options.prefer == "a" else ()))})

    def _first_schema(self, side: str) -> pa.Schema:
        for output in _LIKE_A if side == "a" else _LIKE_B:
            if output in self._written and len(schema := self._schema(output)):
                is_paired = output == "different" and self._has_both
                return pa.schema(schema.types[side != "a"]) if is_paired else schema
        return pa.schema({pair.a if side == "a" else pair.b: _TEXT for pair in self._options.key})

    def _schema(self, output: str) -> pa.Schema:
        return self._read(output).schema

    @abstractmethod
    def _read(self, output: str) -> pa.Table: ...


class TablesFromRows(ArrowTables):
    def __init__(self, options: CompareOptions, kept: KeptRows) -> None:
        super().__init__(options, kept)
        self._kept = kept

    def _read(self, output: str) -> pa.Table:
        rows, declared = self._kept[output], self._kept.declared
        if output == "different" and self._has_both:
            sides = [_table_of([row[name] for row in rows], declared[like]) for name, like in _BOTH.items()]
            return pa.table([side.to_struct_array() for side in sides], list(_BOTH)) if rows else pa.table({})
        types = declared.get(output, {})
        if rows:
            return _table_of(rows, types)
        # A workbook names its columns and gives them no types, so the rows of another output show those.
        others = (self._kept.get(it) for it in (_LIKE_A if output in ("in_a_only", "same") else _LIKE_B))
        lent: list[Row] = next(filter(None, others), [])[:_ROWS_TO_TELL_TYPES] if types else []
        blank, untyped = dict.fromkeys(types), [name for name, kind in types.items() if kind is None]
        return _table_of([blank | {name: row.get(name) for name in untyped} for row in lent], types).slice(0, 0)


class TablesFromFiles(ArrowTables):
    def __init__(self, options: CompareOptions, files: Mapping[str, Side]) -> None:
        super().__init__(options, files)
        self._files = files

    def _read(self, output: str) -> pa.Table:
        side = self._files[output]
        if format_of_name(side.files[0].location) == "parquet":
            return pa.concat_tables(_parquet_tables(side))
        reader = self._reader(output)
        shape, batches = reader.shape, [block.data for block in reader.checked_blocks("stop") if len(block.data)]
        survey = Survey()
        for batch in batches if isinstance(shape, JsonShape) else ():
            survey.add_batch(shape, batch, with_types=True)
        schema = shape.fixed_schema() or _schema_of(survey, {})
        return pa.Table.from_batches(_typed_batches(shape, batches, survey, schema), schema)

    def _schema(self, output: str) -> pa.Schema:
        """Holds one block at a time, since this may be a large output that nobody asked for."""
        reader, survey = self._reader(output), Survey()
        for block in reader.checked_blocks("stop"):
            survey.add_batch(reader.shape, block.data, with_types=True)
        return _schema_of(survey, {})

    def _reader(self, output: str) -> SideReader:
        side = self._files[output]
        with closing(Workers(1)) as workers:
            return SideReader(side, (), None, Budget.of(Task(side, side, self._options, "", "jsonl")), workers)


def _parquet_tables(side: Side) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq  # Imported late, since it takes a while to load.

    for file in side.files:
        with open_file(file) as stream:
            yield pq.ParquetFile(stream).read()


def _typed_batches(
    shape: Shape, batches: list[pa.RecordBatch], survey: Survey, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """Converts text records a column at a time, and lets go of each batch. Only mixed fields pass through Python."""
    encoder, mixed = OutputLayout(schema).encoder("parquet", escape_formulas=False), survey.mixed_fields()
    while batches:
        batch = batches.pop(0)
        for (some,) in in_small_batches(batch) if mixed else [[batch]]:
            typed = encoder.of_batch(shape, some)
            rows = shape.rows(some) if mixed else []
            for name in mixed:
                place = schema.get_field_index(name)
                typed = typed.set_column(place, name, _column_of(rows, schema.field(place), survey))
            yield typed


def _table_of(rows: Sequence[Row], declared: DeclaredTypes) -> pa.Table:
    typed = dict.fromkeys(name for name, kind in declared.items() if kind is not None)
    survey = Survey().add(row | typed for row in rows)
    schema = _schema_of(survey, declared)
    in_memory = plain_schema(schema)
    chunks = [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
    columns = [pa.chunked_array([_column_of(some, it, survey) for some in chunks], it.type) for it in in_memory]
    return pa.table(columns, in_memory).cast(with_marked_fields(in_memory))


def _schema_of(survey: Survey, declared: DeclaredTypes) -> pa.Schema:
    if len(survey.members) > MAX_COLUMNS or (survey.kinds and not survey.members):
        raise BadInput(
            f"These rows have {len(survey.members):,} different field names, and a table has from 1 to "
            f"{MAX_COLUMNS:,} columns. Take them as dicts, like `result.different`."
        )
    found = {it.name: it.type for it in survey.schema()}
    known = {name: kind for name, kind in declared.items() if kind is not None}
    return pa.schema(dict.fromkeys((*found, *declared), _TEXT) | found | known)


def _column_of(rows: Sequence[Row], field: pa.Field, survey: Survey) -> pa.Array:
    name, kind = field.name, field.type
    values, seen = [row.get(name) for row in rows], survey.members.get(name, Survey())
    return array_of([_told_apart(it, seen, kind) for it in values] if seen.is_mixed() else values, kind)


def _told_apart(value: Any, seen: Survey, kind: pa.DataType) -> Any:
    """The value with JSON text at each place in it that has values of several types."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {it.name: _told_apart(value.get(it.name), seen.members[it.name], it.type) for it in kind}
    if pa.types.is_list(kind):
        return [_told_apart(item, seen.members[""], kind.value_type) for item in value]
    return dump_json(value) if len(seen.kinds - {Kind.NULL}) > 1 else value
