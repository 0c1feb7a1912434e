"""Recognising the folder of a Delta, Iceberg, Hudi or similar table.

Such a folder keeps the files of deleted, replaced and uncommitted rows, and only the table's log says which count.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.locations import FileAccess
from tieout.connectors.paths.selection import folders_of
from tieout.errors import SourceMisconfigured

_COLUMNAR = r"[^_.].*\.(?:parquet|orc|avro)"
_ACID_FOLDER = r"(?:(?:delete_)?delta_\d{7,}_\d{7,}|base_\d{7,})[^/]*/"
NAMES_THAT_SHOW_A_LOG = 20


@dataclass(frozen=True)
class _TableKind:
    """How to recognise one kind of table. The patterns are regular expressions for paths inside its folder."""

    kind: str
    log: str | None
    """The prefix to list in order to find a `sign`."""
    sign: str
    """A path that only this kind of table has."""
    data: str
    bookkeeping: str = "(?!)"
    """The table's own files that are neither data nor hidden."""
    advice: str = "tieout does not read its log. Export the table to plain files"


_KINDS = (
    _TableKind(
        "a Delta Lake table",
        "_delta_log/",
        r"_delta_log/",
        _COLUMNAR,
        r"deletion_vector_.*|\w+/deletion_vector_.*",
        "Name the table's own folder, so that its log is read",
    ),
    _TableKind(
        "an Iceberg table",
        "metadata/",
        r"metadata/(?:v?\d[^/]*\.metadata\.json|snap-[^/]*\.avro|[^/]*-m\d+\.avro|version-hint\.text)",
        _COLUMNAR,
        r"metadata/.*",
        "Name its current metadata/*.metadata.json file, or the table in its catalog",
    ),
    _TableKind("a Hudi table", ".hoodie/", r"\.hoodie/|\.hoodie_partition_metadata", _COLUMNAR),
    _TableKind(
        "a Paimon table",
        "schema/schema-",
        r"schema/schema-\d+$|snapshot/(?:snapshot-\d+|LATEST)$",
        r"(?:.*/)?bucket-.*",
        r"(?:schema|snapshot|manifest|index|statistics|tag|branch|consumer|changelog)/.*",
    ),
    _TableKind("the output of a Spark stream", "_spark_metadata/", r"_spark_metadata/", r"[^_.].*"),
    _TableKind("a transactional Hive table", None, _ACID_FOLDER, f"{_ACID_FOLDER}.*"),
)


@dataclass(frozen=True)
class LakeTable:
    kind: str
    """For messages, like "a Delta Lake table"."""
    folder: str
    bookkeeping: list[str]
    """Those of the given files that describe the table, and hold none of its rows."""
    advice: str
    """How to compare it, as the start of a sentence."""


def tables_among(files: Sequence[str], listed: Iterable[str]) -> Iterator[LakeTable]:
    """The tables that hold any of `files`, going by the logs that `listed` shows."""
    names = list(listed)
    for layout in _KINDS:
        sign = re.compile(f"(?<![^/])(?:{layout.sign})")
        for folder in sorted({name[: found.start()] for name in names if (found := sign.search(name))}):
            inside = [file.removeprefix(folder) for file in files if file.startswith(folder)]
            own = [folder + path for path in inside if re.fullmatch(layout.bookkeeping, path)]
            if own or any(re.fullmatch(layout.data, path) for path in inside):
                yield LakeTable(layout.kind, folder, own, layout.advice)


def table_above(access: FileAccess, files: Sequence[str], root: str) -> LakeTable | None:
    """The table whose folder is `root` or holds it, if any. A listing of one partition does not show its log."""
    start = os.path.join(os.path.realpath(root), "") if isinstance(access.connector, LocalConnector) else root
    logs, denial = [], None
    for log in logs_above(start):
        try:
            logs += [file.location for file in islice(access.starting_with(log), NAMES_THAT_SHOW_A_LOG)]
        except SourceMisconfigured as error:  # A folder further down may still show a log.
            denial = error
    table = next(tables_among([start + file.removeprefix(root) for file in files], logs), None)
    if denial and not table:
        raise denial
    return table


def logs_above(location: str) -> list[str]:
    """The prefixes under which the log of a table that holds this location would be."""
    folders = sorted(folder for folder in folders_of([location]) if not re.fullmatch(r"[\w-]+://?", folder))
    return [folder + layout.log for folder in folders for layout in _KINDS if layout.log]
