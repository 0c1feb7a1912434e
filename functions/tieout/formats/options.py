"""The options that say how one side's files are read. Needs no pyarrow or numpy."""

import codecs
import re
import string
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, WithJsonSchema, field_validator, model_validator
from pydantic_core import PydanticKnownError

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.display import count_of
from tieout.errors import BadInput
from tieout.formats.registry import FORMATS, detect_format, format_choices, format_of_name
from tieout.settings import Settings

InputFormat = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
"""The built-in formats, for an editor to complete. `ReadOptions` goes by the registry."""

# A tab is hard to type in a shell.
_TAB_SPELLINGS = ("tab", "\\t")
_SAMPLE_MOMENT = datetime(2026, 3, 24, 13, 45, 56, tzinfo=UTC)


class ReadOptions(Settings):
    format: Annotated[str, WithJsonSchema({"enum": [*FORMATS], "type": "string"})] | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    quote: str | None = None
    header_row: PositiveInt | None = None
    skip_last: NonNegativeInt = 0
    sheet: str | None = None
    decimal: Literal[".", ","] = "."
    date_format: str | None = None
    partitions: bool = True

    @property
    def quote_character(self) -> str:
        """The character that encloses CSV cells, or an empty string if cells are never quoted."""
        return "" if self.quote == "none" else self.quote or '"'

    @field_validator("format", mode="before")
    @classmethod
    def _be_registered(cls, name: object) -> object:
        if name not in (None, *FORMATS):
            raise PydanticKnownError("literal_error", {"expected": format_choices("'")})
        return name

    @field_validator("encoding")
    @classmethod
    def _name_a_text_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)  # Unlike a lookup, this refuses codecs such as base64.
        except (LookupError, ValueError):
            raise ValueError(
                f'"{encoding}" is not a text encoding. Use a name like "utf-8", "cp1252", "utf-16" or "gb18030".'
            ) from None
        name = codecs.lookup(encoding).name
        return "utf-8" if name == "utf-8-sig" else name

    @field_validator("delimiter")
    @classmethod
    def _be_one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in _TAB_SPELLINGS:
            return "\t"
        if delimiter is not None and not is_delimiter(delimiter):
            raise ValueError(
                f"{delimiter!r} cannot separate cells. Use one ASCII character that is not a quote or a line break, "
                'like ";" or "|", or the word "tab".'
            )
        return delimiter

    @field_validator("quote")
    @classmethod
    def _be_one_mark(cls, quote: str | None) -> str | None:
        if quote not in (None, "none", *string.punctuation):
            raise ValueError(
                f"""{quote!r} cannot enclose cells. Use one ASCII punctuation mark, like "'", or the word "none"."""
            )
        return quote

    @field_validator("date_format")
    @classmethod
    def _spell_a_whole_date(cls, pattern: str | None) -> str | None:
        if pattern is not None and not _keeps_the_date(pattern):
            raise ValueError(
                f'"{pattern}" does not describe a date. Give the year, month and day as strptime codes, '
                'like "%d/%m/%Y" or "%m/%d/%y %H:%M".'
            )
        return pattern

    @model_validator(mode="after")
    def _keep_quote_and_delimiter_apart(self) -> Self:
        if self.quote and self.quote == self.delimiter:
            raise ValueError(f"{self.quote!r} cannot be both `quote` and `delimiter`. Change one of them.")
        return self


def idle_option_warnings(side_name: str, locations: Iterable[str], read: ReadOptions) -> Iterator[str]:
    """Warnings of read options that suit none of a side's files. They are no error, since one flag sets both sides'."""
    names = sorted({detect_format(location, read) for location in locations})
    taken = {option for name in names for option in FORMATS[name].options}
    idle = {option for it in FORMATS.values() for option in it.options} - taken
    fix = "Leave it out, or set it for just the other side."
    for option, field in ReadOptions.model_fields.items():
        if names and option in idle and getattr(read, option) != field.default:
            yield f"{side_name}: `{option}` does nothing for {' or '.join(names)} files. {fix}"
    for name in names:
        if read.skip_last and not FORMATS[name].has_trailers:
            yield (
                f"{side_name}: {name.capitalize()} has no trailer, so `skip_last` drops "
                f"{count_of(read.skip_last, 'row')} of data from the end of each file. {fix}"
            )


def is_delimiter(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n\0'


def _keeps_the_date(pattern: str) -> bool:
    try:
        return datetime.strptime(_SAMPLE_MOMENT.strftime(pattern), pattern).date() == _SAMPLE_MOMENT.date()  # noqa: DTZ007
    except (ValueError, re.error):  # A repeated code fails as a regular expression.
        return False


def refuse_on_spark(options: CompareOptions, location: str, read: ReadOptions) -> None:
    """Raise BadInput if `options` may send this side to Spark, and Spark cannot read it.

    `location` may be a template, pattern or folder. Where its name does not tell, the run asks again for each file.
    """
    name = read.format or format_of_name(location)
    if options.engine != "arrow" and name and (refusal := FORMATS[name].spark_refusal):
        raise BadInput(f"{location}: {refusal.format(engine=options.engine)}")
