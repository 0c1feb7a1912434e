"""Decodes row groups into batches of about a block, in steps that are small enough for what their rows may hold."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.formats.columnar.table_blocks import in_blocks, plain_schema
from tieout.formats.parquet.expansion import Expansion, GroupGauge
from tieout.formats.parts import Opening

_UNEVEN_STEP_ROWS = 1024
_PREFIXED_STEP_ROWS = 128
_UNEVEN_STEPS_IN_A_BLOCK = 16


class GroupDecoder:
    """Reads the row groups of one open file. `stream` is the one under `reader`."""

    def __init__(
        self, reader: pq.ParquetFile, stream: Any, gauge: GroupGauge, opening: Opening, block_bytes: int
    ) -> None:
        self._reader, self._stream, self._gauge, self._use_threads = reader, stream, gauge, opening.use_threads
        self._block_bytes = block_bytes
        self._limit = max(opening.most_held, block_bytes)
        """The most that one step should take if the worst comes true."""
        self._row_bytes = 0.0
        """The mean in the last step."""

    def batches(self, groups: Mapping[int, Expansion]) -> Iterator[pa.RecordBatch]:
        schema = self._reader.schema_arrow
        # Arrow cannot read a nested dictionary across row groups.
        runs = self._runs(groups, may_join=len(groups) > 1 and plain_schema(schema) == schema)
        return in_blocks((step for run in runs for step in self._steps(run)), schema, self._block_bytes)

    def _runs(self, groups: Mapping[int, Expansion], may_join: bool) -> Iterator[dict[int, Expansion]]:
        """The groups in runs that are safe to read in one go. A larger group is a run by itself."""
        run: dict[int, Expansion] = {}
        least = most = 0
        for index, group in groups.items():
            least, most = least + group.least, most + group.most
            if run and not (may_join and least <= self._block_bytes and most <= self._limit):
                yield run
                run, least, most = {}, group.least, group.most
            run[index] = group
        if run:
            yield run

    def _steps(self, run: Mapping[int, Expansion]) -> Iterator[pa.RecordBatch]:
        (index, first), *_ = run.items()
        left = sum(group.rows for group in run.values())
        if not left:
            return
        least_row_bytes = max(1, sum(group.least for group in run.values()) / left)
        most_rows = left if first.most <= self._limit else self._safe_rows(index)

        def next_rows() -> int:
            steps = max(1, round(left * (self._row_bytes or least_row_bytes) / self._block_bytes))
            return max(1, min(most_rows, -(-left // steps)))

        for batch in self._reader.iter_batches(next_rows(), list(run), use_threads=self._use_threads):
            left -= len(batch)
            self._row_bytes = batch.get_total_buffer_size() / max(len(batch), 1)
            self._reader.reader.set_batch_size(next_rows())
            yield batch

    def _safe_rows(self, index: int) -> int:
        """How many rows of a large group to decode at a time.

        Nothing short of decoding tells which rows hold the long lists and texts, so such steps are far smaller than
        the mean calls for.
        """
        group = self._gauge.from_dictionaries(index, self._stream)
        rows = group.rows * self._limit // max(group.even, 1)
        if group.uneven > self._limit:
            by_mean = group.rows * self._block_bytes // (_UNEVEN_STEPS_IN_A_BLOCK * group.uneven)
            rows = min(rows, _UNEVEN_STEP_ROWS, by_mean)
        if group.prefixed > self._limit:
            rows = min(rows, max(_PREFIXED_STEP_ROWS, group.rows * self._limit // group.prefixed))
        return rows
