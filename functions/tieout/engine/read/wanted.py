"""What a side asks for, before it is pinned: a path, a table or a query, and how to read it. Needs no pyarrow."""

import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from tieout.connectors.abilities import ListsPartitions, PinsTables, ReadsFiles, ReadsRows
from tieout.connectors.base import Connector
from tieout.connectors.tables.partitions import parse_partition, partition_name
from tieout.formats.options import InputFormat, ReadOptions
from tieout.formats.options.notation import NotationOptions
from tieout.formats.options.promises import no_lines_in
from tieout.formats.registry import FORMATS, format_of_name

Text = Annotated[str, Field(min_length=1)]

FOR_FILES_ONLY = ReadOptions.model_fields.keys() - {*NotationOptions.model_fields, "rename"}
"""The read options that mean nothing for a table or query, whose layout the system itself knows."""

_KEYS: dict[type, tuple[str, ...]] = {
    ReadsFiles: ("path", "table_version"),
    ReadsRows: ("table", "query"),
    PinsTables: ("table", "partition", "table_version"),
}


class Wanted(ReadOptions):
    path: str | None = None
    table: Text | None = None
    query: Text | None = None
    partition: Annotated[dict[str, str], BeforeValidator(parse_partition)] | None = None
    table_version: NonNegativeInt | None = None

    @property
    def read(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True))

    @property
    def target(self) -> str:
        """The path, table or query."""
        return self.path or self.table or self.query or ""

    def name_on(self, label: str) -> str:
        """What messages call this side. `label` is the source's name, or its URL with no password."""
        if self.path is not None:
            return prefix_for(label, self.path) + self.path
        levels = partition_name(self.partition or {})
        return f"{f'partition {levels} of ' * bool(levels)}{self.table or 'the query'} on {label}"

    def check_fits(self, source: Connector, subject: str) -> None:
        """Raise ValueError unless the source can read this. `subject` names the source, like 'source "erp"'."""
        taken = next((keys for ability, keys in _KEYS.items() if isinstance(source, ability)), None)
        if taken is None:
            way = " Export the table to files, and compare those." * isinstance(source, ListsPartitions)
            raise ValueError(
                f"{subject} is of type {source.type}, which a check can wait for, but tieout cannot read.{way}"
            )
        for key in {key: None for keys in _KEYS.values() for key in keys}:
            if getattr(self, key) is not None and key not in taken:
                takes = " and ".join(f'"{it}"' for it in taken)
                raise ValueError(f'{subject} is of type {source.type}, which takes {takes}, not "{key}".')
        source.check_target(self.target)

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(target is not None for target in (self.path, self.table, self.query)) != 1:
            raise ValueError('a side takes exactly one of "path", "table" and "query".')
        if self.partition is not None and not (self.table and self.partition):
            raise ValueError('"partition" goes with "table", like partition = "ds={date:%Y%m%d}".')
        if self.path is None and (idle := sorted(FOR_FILES_ONLY & self.model_dump(exclude_defaults=True).keys())):
            raise ValueError(f'"{idle[0]}" is for files, and this side is a table or query. Leave it out.')
        return self

    @model_validator(mode="after")
    def _can_have_its_lines(self) -> Self:
        if self.trailer and self.skip_last:
            raise ValueError("`trailer` drops the last line by itself. Leave out `skip_last`.")
        if self.first_line and self.header_row == 1:
            raise ValueError("line 1 is the `first_line`, so it is not the header. Leave out `header_row`.")
        name = self.format or format_of_name(self.path or "")
        if name and FORMATS[name].is_binary and self.promised_lines:
            raise ValueError(no_lines_in(name, next(iter(self.promised_lines))))
        return self


class PathWithOptions(TypedDict, total=False):
    """A side given as a dict: where it is, and how to read it."""

    path: str | os.PathLike[str]
    """A file, folder, glob or lake table, local or on a server; or a database, by its URL or SQLite file."""
    source: Mapping[str, Any]
    """The keys of a [source.NAME] table. With it, `path` is a path on that system, or is left out for a table."""
    table: str | None
    """A table of the database or catalog, like "public.orders"."""
    query: str | None
    """In place of `table`, the SQL whose rows are the side."""
    partition: str | Mapping[str, str] | None
    """Of a Glue or Iceberg table, the partitions to read, like "ds=20260302". Default: all."""
    table_version: int | None
    """A Delta table's version, or an Iceberg snapshot's id. Default: the current one."""
    format: InputFormat | None
    """The files' format. Default: the one that their names show."""
    encoding: str
    """Any text encoding that Python knows, like "cp1252". Default: "utf-8"."""
    delimiter: str | None
    """The characters between cells, or "tab". Default: found from the header."""
    quote: str | None
    """The character that encloses a cell, or "none". Default: the double quote."""
    escape: str | None
    """A character that makes the next one literal, as the backslash does in a database's dump. Default: none."""
    columns: Sequence[str] | None
    """The names of the columns, for a file with no header."""
    widths: Mapping[str, int] | None
    ragged: bool
    """For a fixed-width file with no header, each column's name and its width in characters."""
    rename: Mapping[str, str]
    """New names for columns, like `{"amt": "amount"}`. Other options and the outputs use the new ones."""
    header_row: int | None
    """The header's line or row, from 1. Default: the first that holds the key's names."""
    skip_last: int
    """How many trailer lines to drop from the end of each file. Default: 0."""
    sheet: str | None
    """The name of a workbook's sheet. Default: the first visible one."""
    decimal: Literal[".", ","]
    """The decimal mark of numbers in text. Default: "."."""
    date_format: str | None
    """A strptime pattern for dates in text, like "%d/%m/%Y". Default: ISO 8601."""
    thousands: str | None
    """The mark that groups digits. With it, a currency sign, "(5.00)" and "5.00-" are read too. Default: none."""
    timezone: str | None
    """The zone of timestamps that have none, like "Europe/Paris". Default: UTC."""
    null: str | Sequence[str]
    """Cells that compare as empty, like "NULL"."""
    scale: Mapping[str, str | float | Decimal]
    """What to multiply a field by before it is compared, like `{"cents": "0.01"}`."""
    partitions: bool
    """Whether `name=value` folders are read as columns. Default: True."""
    member: str | None
    """A pattern for the members of a ZIP archive that are read. Default: all that are not hidden."""
    pgp_secret: str | None
    """The secret that holds `private_key`, and any `passphrase` and `signer_key`: its name, or "env:VARIABLE"."""
    first_line: str | None
    """What each file's first line must be, like "HDR,{rows},*". It is not data."""
    trailer: str | None
    """What each file's last line must be, like "TRL,{rows},{sum:amount}". It is not data."""
    control: Mapping[str, str] | None
    """A file that vouches for the side, like `{"path": "f.sha256", "holds": "{sha256} *"}`."""


def prefix_for(label: str, path: str) -> str:
    """What goes before a path on a server, in messages: "sftp://host" or "vendor:", or nothing before a URL."""
    return "" if "://" in path else label if "://" in label else f"{label}:"
