"""When to check again and when to stop. The time is passed in, so these functions read no clock."""

from datetime import UTC, datetime, timedelta, tzinfo
from math import ceil

from tieout.checks.spec import LONGEST_WAIT, CheckSpec


def deadline_for(spec: CheckSpec, scheduled_time: datetime, zone: tzinfo) -> datetime | None:
    """The first time, at or after the scheduled one, that clocks in `zone` show `until`. In UTC."""
    if spec.until is None:
        return None
    local = scheduled_time.astimezone(zone)
    for days in (0, 1):
        wall = datetime.combine(local.date() + timedelta(days=days), spec.until, zone)
        first, second = wall.astimezone(UTC), wall.replace(fold=1).astimezone(UTC)
        if first > second:
            # Clocks skip this time today. It is read as if they had not yet changed, unless they are already past it.
            if wall > local:
                return first
        elif second >= scheduled_time:
            return first if first >= scheduled_time else second
    raise AssertionError("every time of day comes round by tomorrow")


def seconds_to_wait(
    spec: CheckSpec, *, count: int, first_try: datetime, deadline: datetime | None, now: datetime
) -> int | None:
    """How long to wait after check number `count`, made at `now`. None if that was the last."""
    now, first_try = now.astimezone(UTC), first_try.astimezone(UTC)
    end = min(filter(None, (deadline, first_try + LONGEST_WAIT)))
    if now >= end or (spec.max_checks is not None and count >= spec.max_checks):
        return None
    # Shorten the wait by the time that checks have taken, so that the whole stays within `every` times the count.
    behind = now - (first_try + (count - 1) * spec.every)
    interval = spec.every - behind if timedelta(0) < behind < spec.every else spec.every
    return ceil(min(interval, end - now).total_seconds())
