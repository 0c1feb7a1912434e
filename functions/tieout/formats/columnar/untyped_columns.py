"""Columns of typed rows whose text comes from a folder's name, and so compares like a CSV cell."""

from typing import Any

import numpy as np

from tieout.comparison.values.kinds import FolderCell
from tieout.formats.columnar.column import Tag
from tieout.formats.columnar.typed_column import TypedColumn
from tieout.formats.columnar.vectors import Bytes
from tieout.formats.json.column import JsonColumn


def untyped(value: Any) -> Any:
    return FolderCell(value) if isinstance(value, str) else value


def _as_cells(tags: Bytes) -> Bytes:
    return np.where(tags == Tag.TEXT, np.uint8(Tag.CELL), tags)


class UntypedTextColumn(TypedColumn):
    def values(self) -> list[Any]:
        return list(map(untyped, super().values()))

    def tags(self) -> Bytes:
        return _as_cells(super().tags())


class UntypedJsonColumn(JsonColumn):
    def values(self) -> list[Any]:
        return list(map(untyped, super().values()))

    def tags(self) -> Bytes:
        return _as_cells(super().tags())
