"""Bounds the bytes that a row group takes once decoded. Its stated size is the encoded one, which can be tiny.

The footer gives each column's count of values, which settles all but text. Text that is stored plainly takes its
stated size. Text from a dictionary takes at most the longest entry for each value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieout.formats.columnar.sizes import LEAST_ROW_BYTES, row_sizes

_VALUE_BYTES = 8
_LEVEL_BYTES = 4
_DICTIONARY = frozenset({"PLAIN_DICTIONARY", "RLE_DICTIONARY"})
_PEEK_BYTES, _PEEK_ROWS = 1 << 16, 1024
_NEGLIGIBLE_BYTES = 1 << 16


@dataclass
class Expansion:
    """What is known of a row group's decoded bytes."""

    rows: int
    stored: int = 0
    """Its bytes in the file."""
    least: int = 0
    """About what it takes if all its dictionaries' entries are empty."""
    even: int = 0
    """The most that it takes in columns where no row can have more than its share."""
    uneven: int = 0
    """The most that it takes in lists and plain text, all of which may lie in a few rows."""
    prefixed: int = 0
    """The most that it takes in text that repeats the start of the value before. This is seldom near the truth."""

    @property
    def most(self) -> int:
        return self.even + self.uneven + self.prefixed


class GroupGauge:
    """Measures the row groups of one file."""

    def __init__(self, metadata: pq.FileMetaData) -> None:
        self._metadata = metadata
        schema = metadata.schema
        leaves = map(schema.column, range(metadata.num_columns))
        self._leaves = [(it.physical_type == "BYTE_ARRAY", it.max_repetition_level > 0, it.length) for it in leaves]

    def from_footer(self, index: int, longest: Mapping[int, int] | None = None) -> Expansion:
        """`longest` has the longest entry of some columns' dictionaries. Any other may be as long as its column."""
        group = self._metadata.row_group(index)
        found = Expansion(group.num_rows)
        for number, (is_text, is_repeated, width) in enumerate(self._leaves):
            chunk = group.column(number)
            found.stored += chunk.total_compressed_size
            values = chunk.num_values if is_repeated else found.rows
            size = values * (max(width, _VALUE_BYTES) + _LEVEL_BYTES * is_repeated)
            found.least += size
            if is_text:
                stated, encodings = chunk.total_uncompressed_size, chunk.encodings
                found.least += stated
                found.uneven += stated
                if not _DICTIONARY.isdisjoint(encodings):
                    size += values * (longest or {}).get(number, stated)
                if "DELTA_BYTE_ARRAY" in encodings:
                    found.prefixed += values * stated
            if is_repeated:
                found.uneven += size
            else:
                found.even += size
        found.least = max(found.least, found.rows * LEAST_ROW_BYTES)
        return found

    def from_dictionaries(self, index: int, stream: Any) -> Expansion:
        """A far closer bound, for which the first row of each column of text with a dictionary is read."""
        group = self._metadata.row_group(index)
        numbers = [
            number
            for number, (is_text, _, _) in enumerate(self._leaves)
            if is_text and not _DICTIONARY.isdisjoint(group.column(number).encodings)
        ]
        if not numbers:
            return self.from_footer(index)
        reader = pq.ParquetReader()
        reader.open(stream, metadata=self._metadata, read_dictionary=numbers, buffer_size=_PEEK_BYTES)
        longest = {number: _longest_entry(reader, index, number) for number in numbers}
        return self.from_footer(index, {number: size for number, size in longest.items() if size is not None})

    def likely_bytes(self, index: int, stream: Any) -> int:
        """A size to plan by. It errs on the large side where a dictionary has long entries."""
        found = self.from_footer(index)
        if found.even + found.uneven > _NEGLIGIBLE_BYTES:
            found = self.from_dictionaries(index, stream)
        return max(found.least, found.even + found.uneven)


def _longest_entry(reader: pq.ParquetReader, index: int, number: int) -> int | None:
    """Arrow gives the whole dictionary with the first value. None if it will not give this column as a dictionary."""
    for batch in reader.iter_batches(1, [index], [number], use_threads=False):
        if (dictionary := _dictionary_in(batch.column(0))) is None:
            return None
        if len(dictionary):
            return int(row_sizes(pa.record_batch([dictionary], ["entry"])).max())
        reader.set_batch_size(_PEEK_ROWS)
    return 0


def _dictionary_in(array: pa.Array) -> pa.Array | None:
    """The dictionary at the end of an array that has one leaf."""
    if isinstance(array, pa.DictionaryArray):
        return array.dictionary
    if isinstance(array, pa.ExtensionArray):
        return _dictionary_in(array.storage)
    if isinstance(array, pa.StructArray):
        return _dictionary_in(array.field(0))
    return _dictionary_in(array.values) if array.type.num_fields else None
