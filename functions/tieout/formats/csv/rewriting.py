"""A chunk of a layout that is not ordinary CSV, once it has been rewritten as that.

Everything after the reader, the outputs included, then needs to know only one layout.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tieout.formats.columnar.vectors import Bytes, Indices, text_array


@dataclass(frozen=True)
class Rewritten:
    data: Bytes
    """A CSV record for each of the chunk's own, in the same order."""
    misfits: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    """The records that are no rows, whatever their cells are. They ascend."""
    causes: pa.Array = field(default_factory=lambda: text_array([]))
    """Why, for each of those."""
    doubts: dict[str, Indices] = field(default_factory=dict)
    """By the sentence that explains it, the places in the chunk that may have been misread."""
