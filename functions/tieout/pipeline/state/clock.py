"""The current time. Runs read it only here, so that the emulator and the tests can replace it."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
