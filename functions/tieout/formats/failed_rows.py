"""The rows of a block that could not be read. They are held as columns, since every row of a file may be one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tieout.comparison.notes import Place, UnreadableRow
from tieout.comparison.values.json_text import dump_json
from tieout.errors import BadInput
from tieout.formats.columnar.texts.escapes import json_strings
from tieout.formats.columnar.vectors import Indices, joined, take, text_array

_WRITTEN_AT_ONCE = 8192


def _no_advice(_: str) -> str:
    return ""


@dataclass(frozen=True)
class FailedRows:
    """Some rows of one file, in its order. Spark sends them between tasks, so the functions must pickle."""

    file: str
    lines: Indices
    raws: pa.Array
    causes: pa.Array | Callable[[pa.Array], pa.Array]
    """A text for each row. Or a function from some of `raws` to those, where they take long to work out."""
    unit: str = "line"
    advice: Callable[[str], str] = _no_advice
    """From a row's text to another fix that suits it, as a sentence."""

    @classmethod
    def listed(cls, file: str, rows: Sequence[tuple[int, str, str]], unit: str) -> list[Self]:
        """A block's `failed`, from each row's number, text and cause."""
        if not rows:
            return []
        lines, raws, causes = zip(*rows, strict=True)
        return [cls(file, np.array(lines, np.int64), text_array(raws), text_array(causes), unit)]

    def __len__(self) -> int:
        return len(self.lines)

    def error(self) -> BadInput:
        """The error for the first of them."""
        first = self._between(0, 1)
        trailer = ", or `skip_last` if it is a trailer" if self.unit == "line" else ""
        advice = self.advice(first.raws[0].as_py())
        return BadInput(
            f"{self.file}, {self.unit} {self.lines[0]}: {first._causes()[0].as_py()}. "
            f'Fix the row, or set `on_error` to "continue" or "port"{trailer}. {advice}'.rstrip()
        )

    def first(self, count: int) -> Iterator[UnreadableRow]:
        some = self._between(0, count)
        for line, cause, raw in zip(some.lines.tolist(), some._causes().to_pylist(), some.raws, strict=True):
            yield UnreadableRow.of(Place(self.file, line, self.unit), cause, raw.as_py())

    def records(self, side: str) -> Iterator[pa.Array]:
        """Their lines of error.jsonl, a few thousand at a time, since a line can be a hundred times its row's size."""
        head = f'{{"side":{dump_json(side)},"file":{dump_json(self.file)},"line":'
        for start in range(0, len(self), _WRITTEN_AT_ONCE):
            some = self._between(start, start + _WRITTEN_AT_ONCE)
            lines, causes = pa.array(some.lines).cast(some.raws.type), json_strings(some._causes())
            yield joined(head, lines, ',"cause":', causes, ',"raw":', json_strings(some.raws), "}\n")

    def _between(self, start: int, stop: int) -> Self:
        causes = self.causes if callable(self.causes) else self.causes[start:stop]
        return replace(self, lines=self.lines[start:stop], raws=self.raws[start:stop], causes=causes)

    def _causes(self) -> pa.Array:
        if not callable(self.causes):
            return self.causes
        encoded = self.raws.dictionary_encode()
        return take(self.causes(encoded.dictionary), encoded.indices)
