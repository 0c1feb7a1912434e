"""Trims, folds and recognises text as the rules do, for a whole array at once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.spelling import GROUPED
from tieout.formats.columnar.vectors import Mask, byte_set, flags, gather, joined, matching, patched, spans, take

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_DECIMAL_MARKS = byte_set(b".,")
POINT_NUMBER = r"[+-]?(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?"


def trimmed(texts: pa.Array, options: CompareOptions) -> pa.Array:
    return pc.utf8_trim(texts, _SPACES) if options.trim else texts


def case_folded(texts: pa.Array, options: CompareOptions) -> pa.Array:
    if not options.ignore_case:
        return texts
    rows = np.flatnonzero(~flags(pc.string_is_ascii(texts)))
    return patched(pc.ascii_lower(texts), rows, _folded_together(take(texts, rows)) if len(rows) else texts)


def _folded_together(texts: pa.Array) -> pa.Array:
    """Arrow lacks `casefold`, so Python folds the texts as one. Lengths can change, so line feeds mark the ends."""
    data, offsets = spans(joined(texts, "\n"))
    folded = np.frombuffer(str(data.data, "utf-8").casefold().encode(), np.uint8)
    old_feeds, new_feeds = (np.flatnonzero(it == ord("\n")) for it in (data, folded))
    ends = new_feeds[np.searchsorted(old_feeds, offsets[1:] - 1)]
    return gather(folded, np.append(0, ends[:-1] + 1), ends)


def may_group_thousands(texts: pa.Array) -> Mask:
    """True for text like 1.750 and 1,750."""
    data, offsets = spans(texts)
    sizes = np.diff(offsets)
    grouped: Mask = (sizes >= len("1.750")) & (sizes <= len("-100.750"))
    rows = np.flatnonzero(grouped)
    grouped[rows] = _DECIMAL_MARKS[data[offsets[rows + 1] - len(".750")]]
    rows = np.flatnonzero(grouped)
    grouped[rows] = matching(take(texts, rows), f"^{GROUPED}$")
    return grouped
