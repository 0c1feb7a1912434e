"""Finds how far a zone's clocks are ahead of UTC. Local times are counted in seconds from 1970, as if they were UTC."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

MOST_SECONDS = 2**42
"""Beyond this lie the timestamps that stand for infinity, which are in no zone."""

_START = datetime(1970, 1, 1)  # noqa: DTZ001
_SECOND = timedelta(seconds=1)
_DAY = 86_400
_FIRST, _LAST = ((it - _START) // _SECOND for it in (datetime.min, datetime.max))  # noqa: DTZ901


def offset_at(zone: str, local: int) -> int | None:
    """The offset in seconds. None if the clocks changed, and so showed that time twice or never."""
    clock, rules = _START + min(max(local, _FIRST), _LAST) * _SECOND, ZoneInfo(zone)
    before, after = rules.utcoffset(clock), rules.utcoffset(clock.replace(fold=1))
    return before // _SECOND if before is not None and before == after else None


@lru_cache(maxsize=4096)
def offsets_between(zone: str, start: int, end: int) -> list[tuple[int, int | None]]:
    """`start` and each later time up to `end` at which `offset_at` changes, with what it gives from then on."""

    def changes(early: int, late: int) -> Iterator[tuple[int, int | None]]:
        if offset_at(zone, early) == offset_at(zone, late):
            return
        if late - early == 1:
            yield late, offset_at(zone, late)
            return
        yield from changes(early, (early + late) // 2)
        yield from changes((early + late) // 2, late)

    # No zone has changed its clocks and changed them back within two days.
    steps = (changes(it, min(it + 2 * _DAY, end)) for it in range(start, end, 2 * _DAY))
    return [(start, offset_at(zone, start)), *(change for step in steps for change in step)]
