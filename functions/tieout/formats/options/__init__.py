"""The options that say how one side's files are read. Needs no pyarrow or numpy."""

from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema, field_validator
from pydantic_core import PydanticKnownError

from tieout.comparison.options import CompareOptions
from tieout.comparison.values.display import count_of
from tieout.errors import BadInput
from tieout.formats.header_names import align_names
from tieout.formats.options.layout import LayoutOptions
from tieout.formats.options.notation import NotationOptions
from tieout.formats.options.promises import PromiseOptions
from tieout.formats.registry import FORMATS, detect_format, format_choices, format_of_name

InputFormat = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
"""The built-in formats, for an editor to complete. `ReadOptions` goes by the registry."""


class ReadOptions(PromiseOptions, NotationOptions, LayoutOptions):
    format: Annotated[str, WithJsonSchema({"enum": [*FORMATS], "type": "string"})] | None = None
    partitions: bool = True
    member: Annotated[str, Field(min_length=1)] | None = None
    pgp_secret: Annotated[str, Field(min_length=1)] | None = None

    @property
    def last_lines(self) -> int:
        """How many lines at the end of each file are no rows."""
        return 1 if self.trailer else self.skip_last

    @field_validator("format", mode="before")
    @classmethod
    def _be_registered(cls, name: object) -> object:
        if name not in (None, *FORMATS):
            raise PydanticKnownError("literal_error", {"expected": format_choices("'")})
        return name

    @field_validator("pgp_secret")
    @classmethod
    def _be_a_name(cls, name: str | None) -> str | None:
        if name and ("PGP " in name or "\n" in name or name.lstrip().startswith('{"')):  # Messages quote the name.
            raise ValueError('this takes the name of a secret, or "env:VARIABLE", and not the key itself.')
        return name


def idle_option_warnings(side_name: str, locations: Iterable[str], read: ReadOptions) -> Iterator[str]:
    """Warnings of read options that suit none of a side's files. They are no error, since one flag sets both sides'."""
    names = sorted({detect_format(location, read) for location in locations})
    taken = {option for name in names for option in FORMATS[name].options}
    idle = {option for it in FORMATS.values() for option in it.options} - taken
    fix = "Leave it out, or set it for just the other side."
    for option, field in ReadOptions.model_fields.items():
        if names and option in idle and getattr(read, option) != field.get_default():
            yield f"{side_name}: `{option}` does nothing for {' or '.join(names)} files. {fix}"
    for name in names:
        if read.skip_last and not FORMATS[name].has_trailers:
            yield (
                f"{side_name}: {name.capitalize()} has no trailer, so `skip_last` drops "
                f"{count_of(read.skip_last, 'row')} of data from the end of each file. {fix}"
            )


def idle_rename_warnings(
    side_name: str, read: ReadOptions, in_rows: Iterable[str], folders: Iterable[Collection[str]]
) -> Iterator[str]:
    """A warning for each old name in `rename` that is neither `in_rows` nor among some file's `name=value` folders."""
    if read.rename:
        found = {*in_rows, *(name for names in folders for name in align_names(list(names), read.rename))}
        for name in (name for name in read.rename if name not in found):
            yield (
                f'{side_name}: `rename` does nothing for "{name}", since there is no such column. '
                "Check the name, or set it for just the other side."
            )


def refuse_on_spark(options: CompareOptions, location: str, read: ReadOptions) -> None:
    """Raise BadInput if `options` may send this side to Spark, and Spark cannot read it.

    `location` may be a template, pattern or folder. Where its name does not tell, the run asks again for each file.
    """
    name = read.format or format_of_name(location)
    if options.engine != "arrow" and name and (refusal := FORMATS[name].spark_refusal):
        raise BadInput(f"{location}: {refusal.format(engine=options.engine)}")
