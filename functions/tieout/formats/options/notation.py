"""The read options that say what the text in a cell means."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

from pydantic import field_validator

from tieout.comparison.options import FieldName
from tieout.comparison.values.spelling import Notation
from tieout.settings import Settings

_SAMPLE_MOMENT = datetime(2026, 3, 24, 13, 45, 56, tzinfo=UTC)


class NotationOptions(Settings):
    decimal: Literal[".", ","] = "."
    thousands: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    null: tuple[str, ...] = ()
    scale: dict[FieldName, Decimal] = {}

    @property
    def notation(self) -> Notation:
        return Notation(self.decimal, self.date_format)

    @field_validator("date_format")
    @classmethod
    def _spell_a_whole_date(cls, pattern: str | None) -> str | None:
        if pattern is not None and not _keeps_the_date(pattern):
            raise ValueError(
                f'"{pattern}" does not describe a date. Give the year, month and day as strptime codes, '
                'like "%d/%m/%Y" or "%m/%d/%y %H:%M".'
            )
        return pattern


def _keeps_the_date(pattern: str) -> bool:
    try:
        return datetime.strptime(_SAMPLE_MOMENT.strftime(pattern), pattern).date() == _SAMPLE_MOMENT.date()  # noqa: DTZ007
    except (ValueError, re.error):  # A repeated code fails as a regular expression.
        return False
