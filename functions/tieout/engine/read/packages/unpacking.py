"""Replaces a side's packages with the files inside them, for as long as a comparison needs those."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tieout.comparison.options import CompareOptions
from tieout.engine.task import Side


@contextmanager
def unpacked(
    sides: Sequence[Side], options: CompareOptions, out: str | None, seconds_left: Callable[[], float] | None = None
) -> Iterator[Sequence[Side]]:
    yield sides
