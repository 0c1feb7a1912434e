"""Warnings about fields that a Parquet output can hold only as text."""

from collections.abc import Iterator, Sequence

from tieout.comparison.explain.column_checks import listed
from tieout.engine.read.loading import LoadedSide
from tieout.engine.runtime.workspace import Workspace


def field_warnings(workspace: Workspace, a: LoadedSide, b: LoadedSide, mixed_as_text: Sequence[str]) -> Iterator[str]:
    if workspace.task.output_format == "parquet":
        for side, loaded in (("A", a), ("B", b)):
            if mixed := loaded.survey.mixed_fields():
                yield f"{side} has values of several types in {_listed(mixed)}. The Parquet outputs hold them as text."
        if mixed_as_text:
            yield f"A and B have different types in {_listed(mixed_as_text)}. The Different output holds them as text."


def _listed(names: Sequence[str]) -> str:
    return listed([f'"{name}"' for name in names])
