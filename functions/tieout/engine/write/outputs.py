"""Collects the four outputs, as uploads or as lists, with the counts and samples that the summary needs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from tieout.comparison.options import MAX_SAMPLES
from tieout.comparison.summary import OUTPUTS
from tieout.comparison.values.json_text import parse_json
from tieout.comparison.values.kinds import Row
from tieout.connectors.abilities import Upload
from tieout.connectors.locations import join, store_for
from tieout.engine.read.loading import LoadedSide
from tieout.engine.runtime.workspace import Workspace
from tieout.engine.write.compression import CompressedUpload
from tieout.engine.write.kept_rows import KeptRows
from tieout.engine.write.layouts import Resolution, side_layouts
from tieout.engine.write.samples import fit_for_samples
from tieout.formats.columnar.texts.growth import within
from tieout.formats.columnar.vectors import kept
from tieout.formats.encoders import Packing, Writer, titled
from tieout.stopping import Threads

_SIDE_OF = {"in_a_only": 0, "same": 0, "in_b_only": 1}
_USUAL_SAMPLE_BYTES, _MOST_SAMPLE_BYTES = 1 << 20, 1 << 23
_SMALLEST_PIECE, _MOST_GROWTH = 1 << 20, 2


@dataclass(frozen=True)
class OutputRows:
    """Some rows of one output, encoded and ready to write."""

    output: str
    count: int
    encoded: Iterable[Any] = ()
    """The rows in pieces, or none if the output is only counted. Rows that grow much are encoded as this is read."""
    first_rows: pa.RecordBatch | None = None
    """One side's rows before encoding, while samples are still wanted."""
    fields: Counter[str] = field(default_factory=Counter)


class Outputs(ABC):
    """Any thread may call `unchanged` and `changed` to encode rows, and one thread passes them to `write` in order."""

    _append: Mapping[str, Callable[[Any], None]]
    """For each output that is written. The others are counted and sampled, and never encoded."""

    def __init__(self, workspace: Workspace, a: LoadedSide, b: LoadedSide) -> None:
        self._shapes = (a.shape, b.shape)
        self._layouts = side_layouts(a, b, workspace.rules.options)
        self.resolution = Resolution(workspace.rules, a, b, self._layouts, workspace.task.output_format)
        self.counts = dict.fromkeys(OUTPUTS, 0)
        self.fields = Counter[str]()
        self.samples: dict[str, list[Row]] = {name: [] for name in _SIDE_OF}
        row_bytes = 1 << max(side.size // max(side.rows, 1) for side in (a, b)).bit_length()
        wanted = max(workspace.rules.options.samples, min(MAX_SAMPLES, _USUAL_SAMPLE_BYTES // row_bytes))
        self.most_samples = max(1, min(wanted, _MOST_SAMPLE_BYTES // row_bytes))

    def unchanged(self, output: str, rows: pa.RecordBatch) -> OutputRows:
        if not len(rows):
            return OutputRows(output, 0)
        encoded = self._encode(_SIDE_OF[output], rows) if output in self._append else ()
        return OutputRows(output, len(rows), encoded, rows if self.counts[output] < self.most_samples else None)

    def changed(self, a: pa.RecordBatch, b: pa.RecordBatch, fields: Counter[str]) -> OutputRows:
        encoded = self._resolve(a, b) if "different" in self._append else ()
        return OutputRows("different", len(a), encoded, fields=fields)

    def write(self, rows: OutputRows) -> None:
        if not rows.count:
            return
        wanted = self.most_samples - self.counts[rows.output]
        if wanted > 0 and rows.first_rows is not None:
            first = rows.first_rows.slice(0, wanted)
            self.samples[rows.output] += self._shapes[_SIDE_OF[rows.output]].rows(kept(first, fit_for_samples(first)))
        self.counts[rows.output] += rows.count
        self.fields.update(rows.fields)
        for piece in rows.encoded:
            self._append[rows.output](piece)

    @abstractmethod
    def write_failures(self, lines: pa.Array) -> None: ...

    @abstractmethod
    def _encode(self, side: int, rows: pa.RecordBatch) -> Iterable[Any]: ...

    @abstractmethod
    def _resolve(self, a: pa.RecordBatch, b: pa.RecordBatch) -> Iterable[Any]: ...


class ListOutputs(Outputs):
    def __init__(self, workspace: Workspace, a: LoadedSide, b: LoadedSide) -> None:
        super().__init__(workspace, a, b)
        self.rows = KeptRows(workspace.rules.options, self._shapes, (*self._layouts, self.resolution.layout))
        self._append = {name: rows.extend for name, rows in self.rows.items()}

    def write_failures(self, lines: pa.Array) -> None:
        self.rows["error"] += map(parse_json, lines.to_pylist())

    def _encode(self, side: int, rows: pa.RecordBatch) -> list[list[Row]]:
        return [titled(self._shapes[side].rows(rows), self._layouts[side].titles)]

    def _resolve(self, a: pa.RecordBatch, b: pa.RecordBatch) -> list[list[Row]]:
        return [self.resolution.titled_rows(a, b)]


class FileOutputs(Outputs):
    def __init__(self, workspace: Workspace, a: LoadedSide, b: LoadedSide, cleanup: ExitStack) -> None:
        """`cleanup` removes whatever has not been committed."""
        super().__init__(workspace, a, b)
        self._workspace, self._cleanup = workspace, cleanup
        task, most_held = workspace.task, max(workspace.budget.stretch, 1 << 20)
        self._encoders = self.resolution.side_encoders
        self._packers = cleanup.enter_context(Threads(workspace.budget.workers))
        self._uploads = {
            name: self._upload(name, it) for name, it in task.options.extensions(task.output_format).items()
        }
        encoders = {name: self._encoders[it] for name, it in _SIDE_OF.items()} | {"different": self.resolution.encoder}
        self._writers = {
            name: encoders[name].writer(upload, most_held, self._packing()) if name in encoders else Writer(upload)
            for name, upload in self._uploads.items()
        }
        self._append = {name: writer.write for name, writer in self._writers.items()}

    def write_failures(self, lines: pa.Array) -> None:
        self._writers["error"].write(lines)

    def finish(self) -> None:
        for writer in self._writers.values():
            writer.finish()

    def commit(self, counts: Mapping[str, int]) -> None:
        for name, upload in self._uploads.items():
            if counts[name] or not self._workspace.task.bucket:  # The first part is enough to show an empty output.
                upload.commit()

    def _upload(self, name: str, extension: str) -> Upload:
        out, bucket = self._workspace.task.out, self._workspace.task.bucket
        file = f"{name}.{extension}" if bucket is None else f"{name}/part-{bucket:05}.{extension}"
        upload = store_for(out).create(join(out, file), concurrency=self._workspace.budget.requests)
        self._cleanup.callback(upload.abort)
        if compression := self._workspace.task.options.compression:
            return CompressedUpload(upload, compression, self._packing(pieces_per_thread=2))
        return upload

    def _packing(self, pieces_per_thread: int = 1) -> Packing:
        return Packing(self._packers, pieces_per_thread * self._workspace.budget.workers)

    def _encode(self, side: int, rows: pa.RecordBatch) -> Iterable[Any]:
        encoder, shape = self._encoders[side], self._shapes[side]
        return self._in_pieces(partial(encoder.of_batch, shape), partial(encoder.growth, shape), rows)

    def _resolve(self, a: pa.RecordBatch, b: pa.RecordBatch) -> Iterable[Any]:
        return self._in_pieces(self.resolution.encode, self.resolution.growth, a, b)

    def _in_pieces(
        self, encode: Callable[..., Any], growth: Callable[..., int], *rows: pa.RecordBatch
    ) -> Iterable[Any]:
        """A job holds all that it has encoded. So rows that grow much wait, to be encoded a few pieces at a time."""
        workspace, grown = self._workspace, growth(*rows)
        pieces = within(max(workspace.budget.stretch // 2, _SMALLEST_PIECE), growth, *rows)
        if not grown or grown <= _MOST_GROWTH * sum(batch.nbytes for batch in rows):
            return [encode(*piece) for piece in pieces]
        return self._lazily(partial(encode, *piece) for piece in pieces)

    def _lazily(self, jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        for piece in self._workspace.workers.run(jobs):
            yield piece
            self._workspace.clock.advance()
