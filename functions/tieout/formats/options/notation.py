"""The read options that say what the text in a cell means."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from tieout.comparison.options import FieldName
from tieout.comparison.values.amounts import MARKS
from tieout.comparison.values.spelling import Notation, read_number
from tieout.settings import Settings, parse_zone

_SAMPLE_MOMENT = datetime(2026, 3, 24, 13, 45, 56, tzinfo=UTC)
_MOST_DIGITS = 30


def _factor(given: object) -> Decimal:
    """A float counts as its shortest spelling, so that TOML's 0.01 is exactly a hundredth."""
    factor = read_number(str(given).strip()) if isinstance(given, str | int | float | Decimal) else None
    if factor is None or not factor.is_finite():
        raise ValueError(f'{given!r} is not a scale. Write a number, like "0.01" for cents or -1 to flip the sign.')
    if not factor:
        raise ValueError("a scale of 0 would make all numbers equal. To leave a field out, `skip` it.")
    if max(len(factor.as_tuple().digits), abs(factor.adjusted())) > _MOST_DIGITS:
        raise ValueError(f"a scale may have up to {_MOST_DIGITS} digits, and lie between 1e-30 and 1e30.")
    return factor


class NotationOptions(Settings):
    decimal: Literal[".", ","] = "."
    thousands: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    null: tuple[str, ...] = ()
    scale: dict[FieldName, Annotated[Decimal, BeforeValidator(_factor)]] = {}

    @property
    def notation(self) -> Notation:
        nulls, scales = frozenset(self.null), frozenset(self.scale.items())
        return Notation(self.decimal, self.date_format, self.thousands, self.timezone, nulls, scales)

    @field_validator("thousands")
    @classmethod
    def _be_a_grouping_mark(cls, given: str | None) -> str | None:
        if given is None:
            return None
        for mark, spellings in MARKS.items():
            if given in [*spellings] or (given, mark) == ("space", " "):
                return mark
        raise ValueError(f"""{given!r} cannot group digits. Use ",", ".", "'" or the word "space".""")

    @field_validator("timezone")
    @classmethod
    def _name_a_zone(cls, name: str | None) -> str | None:
        return None if name is None else parse_zone(name).key

    @field_validator("null", mode="before")
    @classmethod
    def _list_texts(cls, given: object) -> object:
        texts = [given] if isinstance(given, str) else given
        if not isinstance(texts, list | tuple | set | frozenset) or not all(isinstance(it, str) for it in texts):
            raise ValueError("""list the texts that stand for null, each in quotes, like ['\\N', "NULL", "-999"].""")
        return texts

    @field_validator("scale", mode="before")
    @classmethod
    def _be_a_table(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            raise ValueError('give each field its own scale, like {amount = "0.01"}.')
        return given

    @model_validator(mode="after")
    def _keep_the_marks_apart(self) -> Self:
        if self.thousands == self.decimal:
            other = "." if self.decimal == "," else ","
            raise ValueError(
                f'"{self.decimal}" cannot be both `thousands` and `decimal`. '
                f'If it groups digits, set decimal = "{other}".'
            )
        return self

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
