"""Cuts a side's files into slices, one for each task to read: ranges of bytes, runs of row groups, or whole files."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise

from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.options import CompareOptions
from tieout.connectors.abilities import StoredFile
from tieout.engine.read.side_reader import openers_of
from tieout.engine.spark.cuts import ByteRange, Cut, cuts_from, scan
from tieout.engine.spark.session import Cluster
from tieout.engine.task import Side
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import JsonShape, Shape
from tieout.formats.options import refuse_on_spark
from tieout.formats.parts import GroupSizes, Opening, Part
from tieout.formats.registry import detect_compression
from tieout.formats.streams import text_start

_OPENED_ON_THE_DRIVER = 4
_TRIAL_BLOCK_BYTES = 100_000


@dataclass(frozen=True)
class _Slice:
    part: Part
    size: int
    """Roughly, once unpacked."""
    skip_last: int
    """Zero, except in a file's last slice."""
    span: range | None = None
    first_line: int = 1

    def blocks(self, shape: Shape, reading: Reading) -> Blocks:
        reading = replace(reading, span=self.span, first_line=self.first_line, skip_last=self.skip_last)
        return self.part.blocks(shape, reading)

    def narrowed(self, span: range, size: int, end: int, first_line: int = 1) -> "_Slice":
        """The slice of this whole file that `span` covers. It is the last one if it stops at `end`."""
        return _Slice(self.part, size, self.skip_last if span.stop == end else 0, span, first_line)


def slices_of(side: Side, keys: Sequence[str], options: CompareOptions, cluster: Cluster) -> list[Part]:
    """A side's slices in order, each as a part of its own. Where a file can be cut, they have about the set size."""
    for file in side.files:
        refuse_on_spark(options, file.location, side.read)
    is_keyless = options.key_names == [EVERY_COLUMN] and not side.is_released
    opening = Opening(side.read, keys, requests=2, most_held=1_000_000_000, is_keyless=is_keyless)
    open_file = partial(_open, opening, cluster.slice_bytes, options.items)
    few = len(side.files) <= _OPENED_ON_THE_DRIVER
    openers = list(zip(side.files, openers_of(side, opening), strict=True))
    opened = list(map(open_file, openers)) if few else cluster.map(open_file, openers)

    scans = iter(cluster.map(scan, [it for _, ranges in opened for it in ranges]))
    files = [
        _at_cuts(slices[0], list(cuts_from(islice(scans, len(ranges)), slices[0].first_line))) if ranges else slices
        for slices, ranges in opened
    ]
    if side.read.last_lines:
        files = cluster.map(_with_whole_trailer, files)
    return [replace(it.part, blocks=it.blocks, expected_bytes=it.size) for slices in files for it in slices]


def _open(
    opening: Opening, size: int, items: bool, opener: tuple[StoredFile, Callable[[], Part | None]]
) -> tuple[list[_Slice], list[ByteRange]]:
    """A file's slices. Text that is worth cutting comes back as one slice, with the ranges to scan for cuts."""
    file, open_part = opener
    if not (part := open_part()):
        return [], []
    whole, seams = _Slice(part, part.expected_bytes, opening.read.last_lines), part.seams() if part.seams else None
    # Rows other than JSON's are numbered as they are made into items, so that has to start at the first.
    may_cut = not detect_compression(file.location) and (not items or isinstance(part.shape, JsonShape))
    if isinstance(seams, list):
        return _at_groups(whole, seams, size if may_cut else None), []
    start = text_start(file, opening.read) if seams and may_cut and file.size - seams.header_bytes > size else None
    if not seams or start is None:
        return [whole], []
    rows = range(start + seams.header_bytes, file.size)
    count = -(-len(rows) // size)
    edges = [rows.start + len(rows) * index // count for index in range(count + 1)]
    ranges = [ByteRange(file, *span, seams, rows.start) for span in pairwise(edges)]
    return [replace(whole, span=rows, first_line=seams.first_line)], ranges


def _at_groups(whole: _Slice, sizes: GroupSizes, size: int | None) -> list[_Slice]:
    starts, held = [0], 0
    for index, group_size in enumerate(sizes):
        if size and held and held + group_size > size:
            starts.append(index)
            held = 0
        held += group_size
    edges = pairwise([*starts, len(sizes)])
    return [whole.narrowed(range(start, stop), sum(sizes[start:stop]), len(sizes)) for start, stop in edges]


def _at_cuts(whole: _Slice, cuts: list[Cut]) -> list[_Slice]:
    assert whole.span
    end = whole.span.stop
    edges = [Cut(whole.span.start, whole.first_line), *(cut for cut in cuts[1:] if cut.offset < end), Cut(end, 0)]
    return [whole.narrowed(range(start, stop), stop - start, end, line) for (start, line), (stop, _) in pairwise(edges)]


def _with_whole_trailer(slices: list[_Slice]) -> list[_Slice]:
    """Joins a file's last slices until the last one holds every row that `skip_last` drops."""
    while len(slices) > 1 and not _keeps_a_row(slices[-1]):
        *rest, before, last = slices
        assert before.span is not None and last.span is not None
        span = range(before.span.start, last.span.stop)
        slices = [*rest, replace(before, size=before.size + last.size, span=span, skip_last=last.skip_last)]
    return slices


def _keeps_a_row(last: _Slice) -> bool:
    with closing(last.blocks(last.part.shape, Reading(last.part.location, (), _TRIAL_BLOCK_BYTES))) as blocks:
        return any(len(block.data) or block.failed for block in (read() for read in blocks))
