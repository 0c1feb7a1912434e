"""One snapshot of a lake table, in a form that is the same for Delta Lake, Iceberg and Glue. Needs no pyarrow.

It is stored in a run's request and in delivery.json, so fields may be added, with defaults, and none may change.
Files are named only by their position, so that the description still holds for copies of them.

Values are text, as in Iceberg's JSON: ISO 8601 for dates and times, in UTC if an instant has no offset; "true" and
"false"; hexadecimal for bytes; and JSON for a nested value.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from tieout.connectors.abilities import StoredFile
from tieout.connectors.locations import FileAccess

ZONE_OF_A_TIME = re.compile(r"[ T].*(?:Z|[+-]\d\d(?::?\d\d)?)$")


class TableField(BaseModel, frozen=True, defer_build=True):
    """A column of the table, or a member of one."""

    name: str
    type: str
    """As Iceberg spells it: "long", "decimal(9,2)", "timestamptz", "struct", "list", "map". Also "byte" and "short"."""
    members: tuple["TableField", ...] = ()
    """A struct's members, a list's element, or a map's key and value."""
    field_id: int | None = None
    """Its id in Parquet files that have ids. If it or the file has none, it is found by name."""
    stored_names: tuple[str, ...] = ()
    """The names that it may have in files, if not its own."""
    default: str | None = None
    """Its value, as text, in files that were written before it was added."""


class Deletes(BaseModel, frozen=True, defer_build=True):
    """Says which rows of a data file have been deleted."""

    kind: Literal["bitmap", "positions", "equality"]
    file: int | None = None
    """Which of the snapshot's `delete_files` holds a bitmap. None for one that is `inline`."""
    offset: int = 0
    """Where a bitmap starts in that file: at its length, which its magic number, bits and checksum follow."""
    inline: str | None = None
    """A small bitmap, from its magic number on, in base 64."""
    count: int | None = None
    """How many rows the log says that a bitmap holds. For "equality", how many of `files` apply, from the first."""
    files: tuple[int, ...] = ()
    """For "positions" and "equality": which of the snapshot's `delete_files` hold them.

    For "equality" these are all that its partition has, newest first, so that its data files share one index of them.
    """
    fields: tuple[TableField, ...] = ()
    """For "equality": the columns on which a row must agree with a row of those files."""


class DataFile(BaseModel, frozen=True, defer_build=True):
    """What the table's log says about one data file."""

    constants: dict[str, str | None] = {}
    """By column name, the values that its partition gives to all its rows, as text."""
    deletes: tuple[Deletes, ...] = ()
    logged_path: str | None = None
    """The name by which files of deleted "positions" refer to it."""
    rows: int | None = None
    """How many rows it holds, deleted ones included, if the log says."""


class TextLayout(BaseModel, frozen=True, defer_build=True):
    """How a Hive SerDe reads a table's text files, in which each line is a row."""

    serde: Literal["lazy", "opencsv", "json"]
    header_lines: int = 0
    delimiter: str = ""
    quote: str = ""
    escape: str = ""
    null: str | None = None


class Snapshot(BaseModel, frozen=True, defer_build=True):
    kind: Literal["delta", "iceberg", "glue"]
    version: int | None = None
    """Delta's version, or Iceberg's snapshot id."""
    fields: tuple[TableField, ...]
    data_files: tuple[DataFile, ...] = ()
    """One for each of the side's files, in their order."""
    delete_files: tuple[StoredFile, ...] = ()
    text: TextLayout | None = None
    """Set if the data files are text, and not Parquet."""

    @property
    def description(self) -> str:
        """All that decides the table's rows, apart from its files' bytes."""
        return self.model_dump_json(exclude={"version", "delete_files"}, exclude_defaults=True)


@dataclass(frozen=True)
class PinnedTable:
    files: tuple[StoredFile, ...]
    """The data files."""
    snapshot: Snapshot
    read: Mapping[str, Any] = field(default_factory=lambda: {"format": "parquet"})
    """The read options that the table's definition stands for."""
    access: FileAccess | None = None
    """Set if the files cannot be read with this process's own credentials, and so must be fetched."""
    warnings: tuple[str, ...] = ()
    folder: str | None = None
    """The table's own folder, which outputs may not be written into."""
