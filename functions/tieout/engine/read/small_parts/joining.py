"""Joins the blocks of small parts, so that every later step pays its fixed costs once for many of them."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial

import pyarrow as pa

from tieout.comparison.notes import Notes
from tieout.formats.blocks import Block, Blocks

_MOST_JOINED = 500
"""Progress is shown, and time checked, only between blocks."""
_FAILED_ROW_BYTES = 100


def joined_blocks(parts: Iterable[tuple[Blocks, bool]], block_bytes: int) -> Blocks:
    """The blocks of each part, which comes with whether it is small.

    A small part is read on this thread. That shows its real size, and is quicker than handing it to another.
    """
    run = _BlockRun()
    try:
        for blocks, is_small in parts:
            with closing(blocks):
                if not is_small:
                    yield from run.finish()
                    yield from blocks
                    continue
                for block in (read() for read in blocks):
                    size = _size_of(block)
                    if not run.takes(block, block_bytes - size):
                        yield from run.finish()
                    run.add(block, size)
    except Exception:  # An unreadable row in an earlier part is the fault to report.
        yield from run.finish()
        raise
    yield from run.finish()


class _BlockRun:
    """Consecutive blocks that will become one."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._size = 0
        self._form: object = None

    def takes(self, block: Block, most_bytes: int) -> bool:
        fits = self._size <= most_bytes and len(self._blocks) < _MOST_JOINED
        return fits and (self._form is None or not len(block.data) or self._form == _form_of(block))

    def add(self, block: Block, size: int) -> None:
        self._blocks.append(block)
        self._size += size
        if self._form is None and len(block.data):
            self._form = _form_of(block)

    def finish(self) -> Blocks:
        blocks, self._blocks, self._size, self._form = self._blocks, [], 0, None
        if blocks:
            yield partial(_joined, blocks)


def _size_of(block: Block) -> int:
    unreadable = int(block.stored_bytes) + _FAILED_ROW_BYTES * sum(map(len, block.failed)) if block.failed else 0
    return int(block.data.get_total_buffer_size()) + unreadable


def _form_of(block: Block) -> object:
    return block.data.schema, [(type(key), key.array.type) for key in block.keys]


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    filled = [block for block in blocks if len(block.data)] or blocks[:1]
    keys = zip(*(block.keys for block in filled), strict=True)
    return Block(
        pa.concat_batches([block.data for block in filled]),
        [type(columns[0])(pa.concat_arrays([it.array for it in columns])) for columns in keys],
        [rows for block in blocks for rows in block.failed],
        sum(block.stored_bytes for block in blocks),
        notes=Notes.total(block.notes for block in blocks),
    )
