"""Decides the columns of each output, and how a pair of changed rows becomes the one row of Different."""

from collections.abc import Iterator
from typing import cast

import pyarrow as pa

from tieout.comparison.explain.column_checks import listed
from tieout.comparison.options import CompareOptions, OutputFormat
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.comparison.values.kinds import Kind, Row
from tieout.engine.read.loading import LoadedSide
from tieout.engine.write.mixing import Mixer
from tieout.errors import BadInput
from tieout.formats.columnar.shapes import PickledShape
from tieout.formats.columnar.surveying.survey import Survey
from tieout.formats.columnar.table_blocks import plain_schema
from tieout.formats.columnar.varied.shape import VariedShape
from tieout.formats.csv.encoder import CsvEncoder
from tieout.formats.encoders import OutputLayout, titled
from tieout.formats.json.encoder import JsonEncoder, json_pairs
from tieout.formats.limits import MAX_COLUMNS

_BOTH_NAMES = ("input1", "input2")


def side_layouts(a: LoadedSide, b: LoadedSide, options: CompareOptions) -> tuple[OutputLayout, OutputLayout]:
    """The layouts for A's rows and for B's. A side with no fields borrows the other's, so its outputs have columns."""
    ours, theirs = _own_layout(a), _own_layout(b)
    keys = OutputLayout(pa.schema([(name, pa.string()) for name in dict.fromkeys(pair.a for pair in options.key)]))
    spare = next((layout for layout in (ours, theirs) if len(layout.schema)), keys)
    if not len(ours.schema):
        ours = OutputLayout(spare.schema, {} if a.rows else spare.titles)
    if not len(theirs.schema):
        theirs = OutputLayout(spare.schema, {} if b.rows else spare.titles)
    return ours, theirs


def _own_layout(side: LoadedSide) -> OutputLayout:
    schema = side.shape.fixed_schema()
    if schema is None:
        schema = side.survey.schema()
        if len(schema) > MAX_COLUMNS:
            raise BadInput(
                f"The rows of one side have {len(schema):,} different field names, and the limit for a table is "
                f'{MAX_COLUMNS:,}. Set output_format = "jsonl".'
            )
        seen = set(schema.names)
        schema = pa.schema([*schema, *((it, pa.string()) for it in side.shape.declared_names() if it not in seen)])
        if isinstance(side.shape, PickledShape | VariedShape):
            schema = pa.schema([it.with_type(_declared_type(side.shape, side.survey, it)) for it in schema])
    # A spelling that is another column's name, as it can be among parts of several formats, would stand twice.
    names = set(schema.names)
    return OutputLayout(schema, {name: title for name, title in side.shape.spellings().items() if title not in names})


def _declared_type(shape: PickledShape | VariedShape, survey: Survey, surveyed: pa.Field) -> pa.DataType:
    kind = shape.types.get(surveyed.name)
    seen = survey.members.get(surveyed.name, Survey())
    return surveyed.type if kind is None or seen.is_mixed() else kind


class Resolution:
    """Makes each changed pair into a row of Different, as `resolve` says. It works by whole columns where it can."""

    def __init__(
        self, rules: Rules, a: LoadedSide, b: LoadedSide, layouts: tuple[OutputLayout, OutputLayout], form: OutputFormat
    ) -> None:
        options = rules.options
        self._rules, self._shapes, self._layouts = rules, (a.shape, b.shape), layouts
        self._winner = 0 if (options.prefer if options.resolve == "mix" else options.resolve) == "a" else 1
        self._excepted = [FieldPath.parse(name, options.dot_notation) for name in options.mix_except]
        self.side_encoders = [layout.encoder(form, options.escape_formulas) for layout in layouts]
        self._declared = [side.shape.fixed_schema() is not None for side in (a, b)]
        self.turned_to_text: list[str] = []
        """The fields of a mix that take values of different types from the two sides."""
        if options.items:
            self.layout = self._item_layout(a.survey, b.survey)
        elif options.resolve == "mix":
            self.layout = self._mixed_layout(a.survey, b.survey)
        else:
            self.layout = self._both_layout() if options.resolve == "both" else layouts[self._winner]
        self.encoder = self.layout.encoder(form, options.escape_formulas)
        if options.resolve == "mix" and not options.items:
            names = {name for layout in layouts for name in layout.schema.names}
            self._mixer = Mixer(self._shapes, self._winner, self._excepted, names, self.encoder)

    def growth(self, a: pa.RecordBatch, b: pa.RecordBatch) -> int:
        """About how many bytes more than the pairs their rows of Different take."""
        resolve, batches = self._rules.options.resolve, (a, b)
        encoders = self.side_encoders if resolve == "both" else [self.encoder] * 2
        sides = (0, 1) if resolve in ("both", "mix") else (self._winner,)
        return sum(encoders[side].growth(self._shapes[side], batches[side]) for side in sides)

    def encode(self, a: pa.RecordBatch, b: pa.RecordBatch) -> pa.Array | pa.RecordBatch:
        options, batches = self._rules.options, (a, b)
        if options.items:
            return self.encoder.by_rows(self.rows, a, b)
        if options.resolve == "both":
            return self._both(batches)
        if options.resolve != "mix":
            return self.encoder.of_batch(self._shapes[self._winner], batches[self._winner])
        mixed = self._mixer.encode(batches)
        return self.encoder.by_rows(self.rows, a, b) if mixed is None else mixed

    def rows(self, a: pa.RecordBatch, b: pa.RecordBatch) -> list[Row]:
        return list(map(self._rules.resolve, self._shapes[0].rows(a), self._shapes[1].rows(b)))

    def titled_rows(self, a: pa.RecordBatch, b: pa.RecordBatch) -> list[Row]:
        if self._rules.options.resolve != "both":
            return titled(self.rows(a, b), self.layout.titles)
        sides = zip(self._shapes, (a, b), self._layouts, strict=True)
        return list(map(self._rules.resolve, *(titled(shape.rows(it), layout.titles) for shape, it, layout in sides)))

    def _both(self, batches: tuple[pa.RecordBatch, pa.RecordBatch]) -> pa.Array | pa.RecordBatch:
        sides = list(zip(self.side_encoders, self._shapes, batches, strict=True))
        if isinstance(self.encoder, CsvEncoder):
            return self.encoder.lines(*(cast(CsvEncoder, it).records(shape, batch) for it, shape, batch in sides))
        first, second = (encoder.of_batch(shape, batch) for encoder, shape, batch in sides)
        if isinstance(self.encoder, JsonEncoder):
            return json_pairs(first, second)
        return pa.RecordBatch.from_arrays([first.to_struct_array(), second.to_struct_array()], list(_BOTH_NAMES))

    def _both_layout(self) -> OutputLayout:
        sides = [(name, layout.titled_schema()) for name, layout in zip(_BOTH_NAMES, self._layouts, strict=True)]
        if isinstance(self.side_encoders[0], CsvEncoder):
            return OutputLayout(
                pa.schema([it.with_name(f"{name}.{it.name}") for name, schema in sides for it in schema])
            )
        return OutputLayout(pa.schema([(name, pa.struct(plain_schema(schema))) for name, schema in sides]))

    def _mixed_layout(self, a: Survey, b: Survey) -> OutputLayout:
        fields = [{it.name: it for it in layout.schema} for layout in self._layouts]
        names = fields[0] | fields[1]
        whole = {path.name for path in self._excepted if path.name in names}
        partly = {path.steps[0] for path in self._excepted if path.name not in names} & names.keys()
        merged = Survey().merge(a).merge(b).schema()
        schema = []
        for name in names:
            order = [1 - self._winner] if name in whole else [self._winner, 1 - self._winner]
            givers = [side for side in order if name in fields[side]]
            if not givers:
                continue
            if self._declared[givers[0]] and name not in partly:
                givers = givers[:1]
            types = {fields[side][name].type for side in givers}
            if len(types) > 1:
                declared = any(self._declared) or name not in merged.names
                types = {pa.string() if declared else merged.field(name).type}
                self.turned_to_text += [name] * (types == {pa.string()})
            schema.append(
                pa.field(name, types.pop(), name in partly or any(fields[it][name].nullable for it in givers))
            )
        titles = {name: it for name, it in self._layouts[1].titles.items() if name not in fields[0]}
        titles |= self._layouts[0].titles
        return OutputLayout(
            pa.schema(schema or self._layouts[0].schema), {n: it for n, it in titles.items() if it not in names}
        )

    def _item_layout(self, a: Survey, b: Survey) -> OutputLayout:
        """The layout for items, which has room for either side's fields and for both sides' attachments."""
        merged = Survey().merge(a).merge(b)
        if "json" in a.members and "json" in b.members and self._rules.options.resolve == "both":
            both = dict(zip(_BOTH_NAMES, (a.members["json"], b.members["json"]), strict=True))
            merged.members["json"] = Survey({Kind.OBJECT}, members=both)
        if "binary" in merged.members:
            suffix = "_input2" if self._winner == 0 else "_input1"
            attachments = merged.members["binary"].members
            for name, attachment in list(attachments.items()):
                while (name := name + suffix) in attachments:
                    attachments[name].merge(attachment)
                attachments[name] = Survey().merge(attachment)
        return OutputLayout(merged.schema()) if merged.members else self._layouts[self._winner]


def text_warnings(output_format: OutputFormat, a: LoadedSide, b: LoadedSide, unlike: list[str]) -> Iterator[str]:
    """Warnings about fields that a Parquet output can hold only as text."""
    if output_format == "parquet":
        for side, loaded in (("A", a), ("B", b)):
            if mixed := loaded.survey.mixed_fields():
                yield f"{side} has values of several types in {_listed(mixed)}. The Parquet outputs hold them as text."
        if unlike:
            yield f"A and B have different types in {_listed(unlike)}. The Different output holds them as text."


def _listed(names: list[str]) -> str:
    return listed([f'"{name}"' for name in names])
