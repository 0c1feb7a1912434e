"""Old dates and times in files that Spark wrote in its legacy calendar, which is the Julian one before October 1582.

Spark 2 always did, and later ones do with `datetimeRebaseModeInWrite=LEGACY`. Read as it is stored, 0001-01-01 would be
0000-12-30. Times before 1900 are also moved by Java's older idea of the writer's zone.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from tieout.errors import BadInput

_FIRST_GREGORIAN_DAY = -141_427  # 1582-10-15, in days since 1970.
_FIRST_DAY_OF_1900 = -25_567
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_JULIAN_CENTURY = 36_525
_UTC = re.compile(rb"(?:Etc/)?(?:UTC|GMT)|Z|\+00:00")
_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class LegacyCalendar:
    """What one file's footer says of its calendar."""

    def __init__(self, stored: pa.Schema, location: str, kind: str) -> None:
        """`kind` is the table's. Delta's own reader converts such values. Other tables' readers do not all agree."""
        footer = stored.metadata or {}
        found = re.match(rb"(\d+)\.(\d+)", footer.get(b"org.apache.spark.version", b""))
        spark = (int(found[1]), int(found[2])) if found else None
        self._in_dates = spark is not None and (spark < (3, 0) or b"org.apache.spark.legacyDateTime" in footer)
        self._in_int96 = spark is not None and (spark < (3, 1) or b"org.apache.spark.legacyINT96" in footer)
        self._is_utc = _UTC.fullmatch(footer.get(b"org.apache.spark.timeZone", b"")) is not None
        self._location, self._kind = location, kind

    def correction(self, stored: pa.DataType, wanted: pa.DataType, name: str) -> Callable[[pa.Array], pa.Array] | None:
        """What the values of that column must go through first, if anything."""
        if pa.types.is_date32(stored):
            return partial(self._corrected, name, 1, True) if self._in_dates else None
        if not (pa.types.is_timestamp(stored) and pa.types.is_timestamp(wanted)):
            return None
        # Only instants are moved. INT96 holds one and has no zone, and Hive's only type of timestamp has none either.
        is_legacy = self._in_dates if stored.tz else self._in_int96 and (wanted.tz or self._kind == "glue")
        return partial(self._corrected, name, 86_400 * _IN_A_SECOND[stored.unit], self._is_utc) if is_legacy else None

    def _corrected(self, name: str, in_a_day: int, is_sure: bool, array: pa.Array) -> pa.Array:
        """The values that have the same year, month and day in today's calendar."""
        counts = array.view(pa.int32() if in_a_day == 1 else pa.int64())
        ticks = counts.fill_null(0).to_numpy().astype(np.int64)
        days = ticks // in_a_day
        is_old = days < (_FIRST_GREGORIAN_DAY if is_sure else _FIRST_DAY_OF_1900)
        if not is_old.any():
            return array
        if not is_sure or self._kind != "delta":
            raise BadInput(
                f'{self._location}: its column "{name}" has values from before {1582 if is_sure else 1900} in Spark\'s '
                "legacy calendar, which readers take differently. Rewrite the table's files with Spark's "
                "datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED."
            )
        # The calendars agree in the third century, and part by a day in each other one that is not a fourth.
        century = (days - _JULIAN_MARCH_OF_YEAR_0) // _JULIAN_CENTURY
        ticks -= np.where(is_old, century - century // 4 - 2, 0) * in_a_day
        return pa.array(ticks, mask=array.is_null().to_numpy(False)).cast(counts.type).view(array.type)
