"""Keeps rows of a great many values out of the samples, which the report and the hints read as Python's values."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.arrow_values import as_entries, is_list, is_text, items_of
from tieout.formats.columnar.marks import mark_of
from tieout.formats.columnar.vectors import Mask, offsets_of

_MOST_SAMPLE_VALUES = 500_000


def fit_for_samples(*batches: pa.RecordBatch) -> Mask:
    """False for the rows, or pairs, of so many values that showing them would take minutes and gigabytes."""
    fit = np.ones(len(batches[0]), np.bool_)
    for batch in batches:
        if batch.nbytes > _MOST_SAMPLE_VALUES:
            fit &= sum(map(_value_counts, batch.columns)) <= _MOST_SAMPLE_VALUES
    return fit


def _value_counts(array: pa.Array) -> Any:
    """Roughly how many values each row holds. Text, which may be JSON, holds one for each comma."""
    kind = array.type
    if mark_of(kind):
        return _value_counts(array.storage)
    if is_text(kind):
        return pc.count_substring(array, ",").fill_null(0).to_numpy()
    if pa.types.is_struct(kind):
        return sum(map(_value_counts, array.flatten()))
    if is_list(kind) or pa.types.is_map(kind):
        lists = as_entries(array) if pa.types.is_map(kind) else array
        counts = pc.list_value_length(lists).fill_null(0).to_numpy()
        inner = _value_counts(items_of(lists))
        return counts + (np.diff(offsets_of(inner)[offsets_of(counts)]) if np.ndim(inner) else 0)
    return 0
