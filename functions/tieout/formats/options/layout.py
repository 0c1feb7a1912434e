"""The read options that say where a file's rows and cells are."""

import codecs
import string
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from tieout.comparison.options import FieldName
from tieout.settings import Settings

# A tab is hard to type in a shell.
_TAB_SPELLINGS = ("tab", "\\t")


class LayoutOptions(Settings):
    encoding: str = "utf-8"
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    header_row: PositiveInt | None = None
    columns: Annotated[tuple[FieldName, ...], Field(min_length=1)] | None = None
    widths: Annotated[dict[FieldName, PositiveInt], Field(min_length=1)] | None = None
    skip_last: NonNegativeInt = 0
    sheet: str | None = None
    rename: dict[FieldName, FieldName] = {}

    @property
    def quote_character(self) -> str:
        """The character that encloses CSV cells, or an empty string if cells are never quoted."""
        return "" if self.quote == "none" else self.quote or '"'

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

    @model_validator(mode="after")
    def _keep_quote_and_delimiter_apart(self) -> Self:
        if self.quote and self.quote == self.delimiter:
            raise ValueError(f"{self.quote!r} cannot be both `quote` and `delimiter`. Change one of them.")
        return self


def is_delimiter(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n\0'
