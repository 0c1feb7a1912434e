"""The only place where a run reads the time."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
