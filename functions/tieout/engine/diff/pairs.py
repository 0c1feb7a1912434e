"""Walks through A, checks each row against its partners, and writes In A only, Same and Different in A's order."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.engine.diff.changes.digest import Digest
from tieout.engine.diff.changes.digester import Digester
from tieout.engine.diff.pair_check import PairCheck
from tieout.engine.match.alignment import Alignment, LoadPartners, Partners
from tieout.engine.runtime.shuffle import combined
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.write.outputs import OutputRows, Outputs
from tieout.formats.columnar.vectors import Indices, Mask, take

_Result = OutputRows | Digest
_LEAST_CELL_BYTES = 4
"""A flag or a small integer counts as this large, since each one that changed is noted by its row's number."""


def diff_pairs(
    workspace: Workspace, alignment: Alignment, check: PairCheck, outputs: Outputs, digester: Digester
) -> Digest:
    """Returns what the changed pairs showed."""
    stretches = alignment.stretches

    def compared(a: pa.RecordBatch, start: int, partners: Partners, unused: Mask) -> Iterator[_Result]:
        """Yield Same and Different rows for a batch of A at position `start`, and clear its paired rows in `unused`."""
        low, high = np.searchsorted(partners.a_positions, [start, start + len(a)])
        row_bytes = max(alignment.a_row_bytes, _LEAST_CELL_BYTES * _leaves_of(pa.struct(a.schema)))
        step = max(1, min(len(a), workspace.budget.stretch // row_bytes))
        for first in range(low, high, step):
            chosen = slice(first, min(first + step, high))
            rows = partners.a_positions[chosen] - start
            unused[rows] = False
            ours, theirs = _picked(a, rows), take(partners.rows, partners.order[chosen])
            differs, fields = check(ours, theirs)
            changed = np.flatnonzero(differs)
            yield outputs.unchanged("same", ours.filter(~differs) if len(changed) else ours)
            if len(changed):
                if len(changed) < len(differs):
                    ours, theirs = take(ours, changed), take(theirs, changed)
                yield digester(ours, theirs, partners.pairs.take(partners.order[chosen].take(changed)), fields)
                counts = Counter({name: it.count for name, it in fields.items()})
                del fields  # Its cells need no room while the rows are encoded.
                yield outputs.changed(ours, theirs, counts)

    def whole_stretch(index: int, loads: list[LoadPartners]) -> list[_Result]:
        partners = [load() for load in loads]
        results, leftovers, start = [], [], int(stretches.bounds[index])
        for kept in stretches.release(index):
            a, unused = kept.get(), np.ones(kept.rows, np.bool_)
            results += [rows for some in partners for rows in compared(a, start, some, unused)]
            leftovers.append(take(a, np.flatnonzero(unused)))
            start += kept.rows
            workspace.clock.advance(kept.rows)
        return [*results, outputs.unchanged("in_a_only", combined(leftovers))]

    def crowded_stretch(index: int, loads: Iterator[LoadPartners]) -> Iterator[Callable[[], list[_Result]]]:
        """Jobs for a stretch whose partners do not fit in memory together."""
        a, start = stretches.release_combined(index), int(stretches.bounds[index])
        unused = np.ones(len(a), np.bool_)
        for partners in (load() for load in loads):
            unused[partners.a_positions - start] = False
            yield partial(list, compared(a, start, partners, unused))
        workspace.clock.advance(len(a))
        yield lambda: [outputs.unchanged("in_a_only", take(a, np.flatnonzero(unused)))]

    def jobs() -> Iterator[Callable[[], list[_Result]]]:
        for index, loads in enumerate(alignment.partners()):
            if isinstance(loads, list):
                yield partial(whole_stretch, index, loads)
            else:
                yield from crowded_stretch(index, loads)

    workspace.clock.begin("comparing", int(stretches.bounds[-1]))
    digest = Digest()
    for results in workspace.workers.run(jobs()):
        for result in results:
            if isinstance(result, Digest):
                digest.add(result)
            else:
                outputs.write(result)
        workspace.clock.advance()
    return digest


def _leaves_of(kind: pa.DataType) -> int:
    return sum(_leaves_of(it.type) for it in kind) if pa.types.is_struct(kind) else 1


def _picked(batch: pa.RecordBatch, rows: Indices) -> pa.RecordBatch:
    """The batch's `rows`, which ascend. Unless one repeats this filters, which is faster as it copies whole runs."""
    wanted = np.zeros(len(batch), np.bool_)
    wanted[rows] = True
    if np.count_nonzero(wanted) < len(rows):
        return take(batch, rows)
    return batch if len(rows) == len(batch) else batch.filter(wanted)
