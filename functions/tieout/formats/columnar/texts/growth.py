"""Foresees how much larger rows get when they are encoded. A short or sparse row can grow a thousandfold."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.arrow_values import is_list, is_text, items_of

OFFSET_BYTES = 8
"""What each text in an array takes beside its characters."""
_SCALAR_BYTES = 24
_ESCAPE_BYTES = 5


def within(most: int, growth: Callable[..., int], *batches: pa.RecordBatch) -> Iterator[list[pa.RecordBatch]]:
    """The batches in runs of rows that each grow by no more than `most` bytes, or are one row."""
    count = len(batches[0])
    if count < 2 or growth(*batches) <= most:
        yield list(batches)
        return
    yield from within(most, growth, *(batch.slice(0, count // 2) for batch in batches))
    yield from within(most, growth, *(batch.slice(count // 2) for batch in batches))


def name_bytes(names: Iterable[str]) -> int:
    """What these names add to each JSON object."""
    return sum(len(name.encode(errors="replace")) + len('"":,') + OFFSET_BYTES for name in names)


def text_growth(array: pa.Array) -> int:
    """About what the values add when they are spelled: escapes, digits, and the names of members."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return text_growth(array.storage)
    if pa.types.is_struct(kind):
        return len(array) * name_bytes(it.name for it in kind) + sum(map(text_growth, array.flatten()))
    if pa.types.is_map(kind):
        first, last = (array.offsets[index].as_py() for index in (0, -1)) if len(array) else (0, 0)
        return sum(text_growth(it.slice(first, last - first)) for it in (array.keys, array.items))
    if is_list(kind):
        return text_growth(items_of(array))
    if not is_text(kind) or not len(array):
        return len(array) * _SCALAR_BYTES
    _, offsets, data = array.buffers()
    edges = np.frombuffer(offsets, np.int32 if kind == pa.string() else np.int64, array.offset + len(array) + 1)
    used = np.frombuffer(data or b"", np.uint8)[edges[array.offset] : edges[-1]]
    return _ESCAPE_BYTES * int(np.count_nonzero(used < ord(" ")))


def null_bytes(kind: pa.DataType) -> int:
    """What a null of this type takes in an array."""
    if pa.types.is_struct(kind):
        return 1 + sum(null_bytes(it.type) for it in kind)
    is_fixed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_fixed_size_binary(kind)
    return max(1, kind.bit_width // 8) if is_fixed and kind != pa.null() else OFFSET_BYTES


def item_bytes(kind: pa.DataType) -> int:
    """The most that a null item takes in any list inside this type."""
    inner = [item_bytes(kind.field(index).type) for index in range(kind.num_fields)]
    return max([*inner, null_bytes(kind.value_type) if is_list(kind) else 0])
