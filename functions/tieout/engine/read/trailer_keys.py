"""Works out the keys of the lines that `skip_last` dropped."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.keys import SideName
from tieout.comparison.notes import KeyForm, LastLine, Likeness, Notes
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import to_text
from tieout.comparison.values.kinds import MISSING
from tieout.formats.columnar.column import Column, PickledColumn
from tieout.formats.columnar.vectors import flags, lengths, matching, text_array


def with_keys(notes: Notes, rules: Rules, side: SideName) -> Notes:
    """The notes with each last line's key in place of its fields."""
    return replace(notes, last_lines=[_with_key(line, rules, side) for line in notes.last_lines])


def _with_key(line: LastLine, rules: Rules, side: SideName) -> LastLine:
    if line.fields is None:
        return line
    fields = {} if rules.item_fault(line.fields) else rules.fields_of(line.fields)
    key = tuple(path.get(fields) for path in rules.keys.paths[side])
    has_no_key = line.likeness == Likeness.FULL and all(value is MISSING for value in key)
    forms = tuple(form_of(text_array([to_text(value)])) for value in key)
    return replace(line, fields=None, key=key, key_forms=forms, likeness=Likeness.NONE if has_no_key else line.likeness)


def key_columns(lines: Sequence[LastLine]) -> list[Column]:
    """The lines' keys as one column for each key field, ready for hashing."""
    return [PickledColumn.of(values) for values in zip(*(line.key for line in lines), strict=True)]


def form_of(texts: pa.Array) -> KeyForm:
    """The strictest form that all the texts have."""
    if flags(pc.ascii_is_decimal(texts)).all():
        return KeyForm.DIGITS
    if matching(texts, r"^\S*\d\S*$").all():
        return KeyForm.IDENTIFIER
    return KeyForm.FILLED if lengths(texts).all() else KeyForm.ANY
