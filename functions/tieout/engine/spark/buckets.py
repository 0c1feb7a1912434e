"""The two ends of Spark's shuffle: dealing a slice's rows into buckets by key, and comparing one bucket."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import numpy as np
import pyarrow as pa

from tieout.comparison.keys import SideName
from tieout.comparison.notes import Notes
from tieout.comparison.options import MAX_SAMPLES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.engine.column_rules.key_hash import coarse_hashes, has_key
from tieout.engine.read.side_reader import SideReader
from tieout.engine.read.trailer_keys import key_columns, with_keys
from tieout.engine.runtime.shuffle import combined
from tieout.engine.spark.session import Parcel
from tieout.engine.split import split
from tieout.engine.task import Task
from tieout.formats.blocks import Block, Blocks, Reading
from tieout.formats.columnar.column import Column
from tieout.formats.columnar.hashes import mixed
from tieout.formats.columnar.shapes import Shape
from tieout.formats.columnar.vectors import Indices, take
from tieout.formats.failed_rows import FailedRows
from tieout.formats.parts import Part

_LEAST_PARCEL_BYTES = 16_000
_MOST_PARCEL_BYTES = 1_000_000
_MOST_DEALT_AT_ONCE = 64_000_000
_FEWEST_SAMPLES = 5


@dataclass(frozen=True)
class _Rows:
    """A block packed as one batch for the shuffle: its key columns, and then its data columns."""

    batch: pa.RecordBatch
    key_types: Sequence[type[Column]]

    @classmethod
    def of(cls, block: Block) -> "_Rows":
        keys = [pa.field("key", column.array.type) for column in block.keys]
        arrays = [*(column.array for column in block.keys), *block.data.columns]
        schema = pa.schema([*keys, *block.data.schema], block.data.schema.metadata)
        return cls(pa.RecordBatch.from_arrays(arrays, schema=schema), [type(column) for column in block.keys])

    def block(self) -> Block:
        keys = [kind(self.batch.column(index)) for index, kind in enumerate(self.key_types)]
        return Block(self.batch.select(range(len(keys), self.batch.num_columns)), keys)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles as an Arrow stream. Plain pickling would copy the whole batch that these rows were cut from."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.batch.schema) as writer:
            writer.write_batch(self.batch)
        return _unpacked, (sink.getvalue().to_pybytes(), self.key_types)


def _unpacked(stream: bytes, key_types: Sequence[type[Column]]) -> _Rows:
    return _Rows(pa.ipc.open_stream(stream).read_next_batch(), key_types)


_Content = _Rows | list[FailedRows] | Notes


def _contents(blocks: Iterable[Block]) -> Iterator[_Content]:
    for block in blocks:
        if block.failed:
            yield block.failed
        if block.notes:
            yield block.notes
        if len(block.data):
            yield _Rows.of(block)


def _joined(contents: Iterable[_Content], size: int) -> Iterator[_Content]:
    """The contents with their rows joined into batches of at least `size` bytes. Failed rows and notes pass at once."""
    held: list[_Rows] = []
    held_bytes = 0
    for content in contents:
        if not isinstance(content, _Rows):
            yield content
            continue
        held.append(content)
        held_bytes += content.batch.nbytes
        if held_bytes >= size:
            yield replace(content, batch=combined([rows.batch for rows in held]))
            held, held_bytes = [], 0
    if held:
        yield replace(held[0], batch=combined([rows.batch for rows in held]))


@dataclass(frozen=True)
class Scatter:
    """Reads the slice with a given number, counting through A and then B, and deals its rows into buckets."""

    rules: Rules
    a: SideReader
    b: SideReader
    buckets: int

    def __call__(self, origin: int) -> Iterator[Parcel]:
        side: SideName = "a" if origin < len(self.a.parts) else "b"
        reader, index = (self.a, origin) if side == "a" else (self.b, origin - len(self.a.parts))
        # Rows without a key match nothing, so any bucket will do for them.
        own_bucket, numbers = origin % self.buckets, count()
        contents = _contents(reader.share([reader.parts[index]]).checked_blocks(self.rules.options.on_error))
        for some in _joined(contents, min(self.buckets * _LEAST_PARCEL_BYTES, _MOST_DEALT_AT_ONCE)):
            dealt: Iterable[tuple[int, _Content]] = [(own_bucket, some)]
            if isinstance(some, _Rows):
                dealt = self._dealt(some, side, own_bucket)
            elif isinstance(some, Notes):
                dealt = self._dealt_notes(with_keys(some, self.rules, side), side, own_bucket)
            yield from (Parcel(bucket, origin, next(numbers), pickle.dumps(content)) for bucket, content in dealt)

    def _buckets_of(self, keys: Sequence[Column], side: SideName, own_bucket: int) -> Indices:
        # Mixed once more, since the engine partitions a bucket's keys by the same hashes.
        buckets = mixed(~coarse_hashes(keys, self.rules, side)) % np.uint64(self.buckets)
        return np.where(has_key(keys, self.rules), buckets.astype(np.int64), own_bucket)

    def _dealt_notes(self, notes: Notes, side: SideName, own_bucket: int) -> Iterator[tuple[int, _Content]]:
        """Sends each line that `skip_last` dropped to the bucket of its key, to be looked up among those rows."""
        yield own_bucket, replace(notes, last_lines=[])
        if lines := notes.last_lines:
            buckets = self._buckets_of(key_columns(lines), side, own_bucket).tolist()
            yield from ((bucket, Notes(last_lines=[line])) for bucket, line in zip(buckets, lines, strict=True))

    def _dealt(self, rows: _Rows, side: SideName, own_bucket: int) -> Iterable[tuple[int, _Content]]:
        buckets = self._buckets_of(rows.block().keys, side, own_bucket)
        ordered = take(rows.batch, np.argsort(buckets.astype(np.min_scalar_type(self.buckets)), kind="stable"))
        step = max(1, len(ordered) * _MOST_PARCEL_BYTES // max(ordered.nbytes, 1))
        start = 0
        for bucket, end in enumerate(np.cumsum(np.bincount(buckets)).tolist()):
            for first in range(start, end, step):
                yield bucket, replace(rows, batch=ordered.slice(first, min(step, end - first)))
            start = end


@dataclass(frozen=True)
class Gather:
    """Compares one bucket with the one-process engine, which writes the bucket's file of each output."""

    task: Task
    """Its concurrency must be one, so that the engine reads A and then B, in the order that the parcels come."""
    a: SideReader
    b: SideReader
    slices_of_a: int
    buckets: int

    def __call__(self, bucket: int, parcels: Iterator[Parcel]) -> Tally:
        first_of_b: list[Parcel] = []

        def of_a() -> Iterator[Parcel]:
            for parcel in parcels:
                if parcel.origin >= self.slices_of_a:
                    first_of_b.append(parcel)
                    return
                yield parcel

        def of_b() -> Iterator[Parcel]:
            for parcel in chain(first_of_b, parcels):
                assert parcel.origin >= self.slices_of_a, "A is read to its end before B"
                yield parcel

        a, b = (
            reader.share([Part(reader.side.name, reader.shape, partial(_blocks, some))])
            for reader, some in ((self.a, of_a()), (self.b, of_b()))
        )
        tally = split(replace(self.task, bucket=bucket), (a, b))
        # One driver holds the samples of all the buckets, so each sends only its share.
        kept = max(_FEWEST_SAMPLES, 2 * MAX_SAMPLES // self.buckets)
        samples = {name: rows[:kept] for name, rows in tally.samples.items()}
        return replace(tally, samples=samples)


def _blocks(parcels: Iterator[Parcel], _: Shape, reading: Reading) -> Blocks:
    for content in _joined((pickle.loads(parcel.content) for parcel in parcels), reading.block_bytes):
        if isinstance(content, Notes):
            yield partial(Block, pa.record_batch([]), [], notes=content)
        else:
            yield content.block if isinstance(content, _Rows) else partial(Block, pa.record_batch([]), [], content)
