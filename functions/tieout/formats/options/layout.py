"""The read options that say where a file's rows and cells are."""

import codecs
import string
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from tieout.comparison.options import FieldName
from tieout.formats.limits import MAX_COLUMNS, MAX_ROW_BYTES
from tieout.settings import Settings

# A tab is hard to type in a shell.
_TAB_SPELLINGS = ("tab", "\\t")
_LONGEST_DELIMITER = 16


class LayoutOptions(Settings):
    encoding: str = "utf-8"
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    header_row: PositiveInt | None = None
    columns: Annotated[tuple[FieldName, ...], Field(min_length=1, max_length=MAX_COLUMNS)] | None = None
    widths: Annotated[dict[FieldName, PositiveInt], Field(min_length=1, max_length=MAX_COLUMNS)] | None = None
    ragged: bool = False
    skip_last: NonNegativeInt = 0
    sheet: str | None = None
    rename: dict[FieldName, FieldName] = {}

    @property
    def quote_character(self) -> str:
        """The character that encloses CSV cells, or an empty string if cells are never quoted."""
        return "" if self.quote == "none" or self.widths else self.quote or '"'

    @property
    def given_names(self) -> tuple[str, ...]:
        """The names of a headerless file's columns. Empty if they come from its header."""
        return tuple(self.columns or self.widths or ())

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
    def _be_a_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter in _TAB_SPELLINGS:
            return "\t"
        if delimiter is not None and not is_delimiter(delimiter):
            raise ValueError(
                f"{delimiter!r} cannot separate cells. Use 1 to {_LONGEST_DELIMITER} characters with no quote or line "
                'break among them, like ";" or "~|~", or the word "tab".'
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

    @field_validator("escape")
    @classmethod
    def _be_one_escape(cls, escape: str | None) -> str | None:
        if escape not in (None, *string.punctuation):
            raise ValueError(
                f"{escape!r} cannot be the escape. Use one ASCII punctuation mark. "
                "A backslash is written '\\' in a shell and in TOML."
            )
        return escape

    @field_validator("columns")
    @classmethod
    def _name_each_once(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if twice := _repeated(names or ()):
            raise ValueError(f'"{twice}" is there twice. Give each column its own name.')
        return names

    @field_validator("widths")
    @classmethod
    def _fit_a_row(cls, widths: dict[str, int] | None) -> dict[str, int] | None:
        if widths and sum(widths.values()) > MAX_ROW_BYTES:
            raise ValueError(f"they add up to more than the limit for a row, which is {MAX_ROW_BYTES:,}.")
        return widths

    @field_validator("rename")
    @classmethod
    def _give_each_name_once(cls, rename: dict[str, str]) -> dict[str, str]:
        if twice := _repeated(rename.values()):
            raise ValueError(f'two columns would be named "{twice}". Give each its own name.')
        return rename

    @model_validator(mode="after")
    def _describe_one_layout(self) -> Self:
        if self.ragged and not self.widths:
            raise ValueError("`ragged` is for a fixed-width file. Set `widths`, or leave it out.")
        for option in ("columns", "delimiter", "quote", "escape") if self.widths else ():
            if getattr(self, option) is not None:
                raise ValueError(
                    f"`widths` names the columns of a fixed-width file, which has no use for `{option}`. "
                    "Leave one out, or set it for just the other side."
                )
        for option, mark in (("quote", self.quote_character), ("escape", self.escape)):
            if mark and mark in (self.delimiter or ""):
                raise ValueError(f"{mark!r} cannot be both `{option}` and `delimiter`. Change one of them.")
        if self.escape == self.quote_character:
            raise ValueError(
                f"{self.escape!r} cannot be both `quote` and `escape`. "
                "Leave out `escape`: a quote that is doubled within a quoted cell is read without it."
            )
        return self


def is_delimiter(text: str) -> bool:
    is_text = text.encode(errors="replace").decode() == text
    return is_text and 0 < len(text) <= _LONGEST_DELIMITER and not any(it in text for it in '"\r\n\0')


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
