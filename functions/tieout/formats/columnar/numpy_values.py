"""Converts to and from numpy's dates and durations, which the library uses for values that Python's cannot hold."""

from typing import Any

import numpy as np

from tieout.comparison.values import temporal
from tieout.comparison.values.temporal import DAY, SECOND, FarDate, Span, Temporal, TimeOfDay
from tieout.formats.columnar.arrow_values import NANOS_PER

_TICKS = NANOS_PER | {"m": 60 * SECOND, "h": 3600 * SECOND, "D": DAY}


def to_numpy(value: Temporal) -> Any:
    """The value in the finest numpy unit that holds it. What numpy cannot hold, like a time of day, becomes text."""
    if isinstance(value, FarDate):
        return np.datetime64(value.nanos // DAY, "D")
    for unit in () if isinstance(value, TimeOfDay) else reversed(NANOS_PER):
        count, rest = divmod(value.nanos, _TICKS[unit])
        if not rest and abs(count) < 2**63:  # The least integer is numpy's NaT.
            return (np.timedelta64 if isinstance(value, Span) else np.datetime64)(count, unit)
    return str(value)


def from_numpy(value: np.datetime64 | np.timedelta64) -> Any:
    if np.isnat(value):
        return None
    unit, multiple = np.datetime_data(value.dtype)
    if unit not in _TICKS:  # Months and years have no one length.
        return value
    nanos = int(value.view(np.int64)) * multiple * _TICKS[unit]
    if isinstance(value, np.timedelta64):
        return temporal.duration_of(nanos)
    return temporal.date_at(nanos) if unit == "D" else temporal.timestamp_at(nanos, utc=False)
