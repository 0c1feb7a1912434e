"""Pins a Glue table: lists the files in the folders of its partitions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import DataFile, PinnedTable, Snapshot, TableField, TextLayout
from tieout.connectors.lakes.versions import side_by_side
from tieout.connectors.locations import FileAccess
from tieout.connectors.paths.lake_tables import NAMES_THAT_SHOW_A_LOG, logs_above, tables_among
from tieout.connectors.paths.selection import select
from tieout.connectors.tables.glue_catalog import bucket_and_folder, is_on_s3
from tieout.connectors.tables.glue_formats import layout_of
from tieout.connectors.tables.glue_types import hive_column
from tieout.connectors.tables.partitions import partition_name
from tieout.errors import BadInput, SourceMisconfigured

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "\\N")
_OTHER_CODECS = (".bz2", ".deflate", ".lz4", ".lzo", ".lzo_deflate", ".snappy")


def pin_folders(
    what: str, definition: Any, partitions: Sequence[Any], access: FileAccess, is_allowed: Callable[[str], bool]
) -> PinnedTable:
    """The files of these partitions, or of the table's own folder if it is not partitioned."""
    storage, parameters = definition.get("StorageDescriptor", {}), definition.get("Parameters", {})
    layout = layout_of(what, storage, parameters)
    columns, keys = (_columns(what, it) for it in (storage.get("Columns"), definition.get("PartitionKeys")))
    if not columns:
        raise BadInput(f"{what} has no columns in the catalog. Add them, or name its files by their path.")
    for column in columns:
        if layout and not _suits(layout, column):
            raise BadInput(
                f'{what}: with this SerDe, the {column.type} column "{column.name}" is not supported. '
                "Declare it as a string, or unload the table to Parquet."
            )

    places: dict[str, dict[str, str | None]] = {}
    for partition in sorted(partitions, key=lambda it: it["Values"]) if keys else [definition]:
        own, values = partition.get("StorageDescriptor", {}), partition.get("Values", [])
        name = partition_name(dict(zip((key.name for key in keys), values, strict=False)))
        place = f"{what}, in its partition {name}," if keys else what
        if len(values) != len(keys):
            raise BadInput(f"{place} has not one value for each partition column. Register that partition again.")
        # A partition that was registered with just a location has the table's format.
        if own.get("SerdeInfo") and layout_of(place, storage | own, parameters) != layout:
            raise BadInput(f"{place} has another format than the table, which is not supported. Rewrite it.")
        if layout and layout.serde != "json" and _are_moved(own.get("Columns") or (), columns):
            raise BadInput(f"{place} has other columns than the table, which is not supported for text. Rewrite it.")
        folder = _folder(place, own.get("Location", ""), is_allowed)
        if folder in places:
            raise _read_twice(what, folder)
        places[folder] = {key.name: _constant(value, key) for key, value in zip(keys, values, strict=True)}

    listings = [
        *side_by_side(access, lambda folder: {it.location: it for it in access.starting_with(folder)}, [*places])
    ]
    found = [_data_files(folder, listing) for folder, listing in zip(places, listings, strict=True)]
    files: dict[str, tuple[StoredFile, DataFile]] = {}
    for constants, inside in zip(places.values(), found, strict=True):
        for file in (file for file in inside if file.size):
            if file.location in files:
                raise _read_twice(what, file.location)
            if layout and file.location.endswith(_OTHER_CODECS):
                raise BadInput(f"{file.location}: of compressed text, only gzip and zstd are supported. Rewrite it.")
            files[file.location] = file, DataFile(constants=constants)
    home = _as_folder(storage["Location"]) if is_on_s3(storage.get("Location", "")) else None
    logs = _logs_in(home, access) if keys and home and is_allowed(home) else []
    if table := next(tables_among([*files], [*logs, *(name for listing in listings for name in listing)]), None):
        raise BadInput(
            f"{what}: {table.folder} is {table.kind}, though the catalog calls it plain files. Those can hold rows "
            f"that were deleted or never committed. {table.advice}."
        )
    described = tuple(logged for _, logged in files.values())
    return PinnedTable(
        tuple(file for file, _ in files.values()),
        Snapshot(kind="glue", fields=(*columns, *keys), data_files=described, text=layout),
        warnings=tuple(_warnings(what, [*places], found)),
        folder=home,
    )


def _columns(what: str, declared: Sequence[Mapping[str, str]] | None) -> list[TableField]:
    return [hive_column(what, column["Name"], column.get("Type", "")) for column in declared or ()]


def _suits(layout: TextLayout, field: TableField, is_member: bool = False) -> bool:
    if field.members:
        return layout.serde == "json" and field.type != "map" and all(_suits(layout, it, True) for it in field.members)
    # OpenCSVSerde takes dates and times only as numbers of days or milliseconds.
    takes_dates = layout.serde != "opencsv" and not is_member
    return field.type != "binary" and (takes_dates or field.type not in ("date", "timestamp"))


def _are_moved(own: Sequence[Mapping[str, str]], columns: Sequence[TableField]) -> bool:
    return bool(own) and [it["Name"].lower() for it in own] != [it.name.lower() for it in columns]


def _as_folder(location: str) -> str:
    return f"s3://{'/'.join(bucket_and_folder(location))}"


def _folder(place: str, location: str, is_allowed: Callable[[str], bool]) -> str:
    if not is_on_s3(location):
        raise BadInput(f'{place} is at "{location}". Only tables on S3 can be read.')
    if not is_allowed(location):
        raise SourceMisconfigured(f"{place} is at {location}, outside the source's `location`.")
    return _as_folder(location)


def _constant(value: str, key: TableField) -> str | None:
    if value in _NULLS or (not value and key.type != "string"):
        return None
    return value.encode().hex() if key.type == "binary" else value


def _data_files(folder: str, listing: Mapping[str, StoredFile]) -> list[StoredFile]:
    """At any depth, apart from files and folders whose names start with "_" or ".", as in Athena."""
    sizes = {name: file.size for name, file in listing.items()}
    return [listing[name] for name in select(folder, sizes).files] if listing else []


def _logs_in(home: str, access: FileAccess) -> list[str]:
    """Any sign of a lake table's log in the table's own folder, which the listing of a partition does not show."""
    prefixes = [prefix for prefix in logs_above(home) if prefix.startswith(home)]
    listings = side_by_side(access, lambda it: [*islice(access.starting_with(it), NAMES_THAT_SHOW_A_LOG)], prefixes)
    return [file.location for listing in listings for file in listing]


def _read_twice(what: str, location: str) -> BadInput:
    return BadInput(f"{what}: {location} belongs to two partitions, so its rows would count twice. Move or drop one.")


def _warnings(what: str, folders: Sequence[str], found: Sequence[Sequence[StoredFile]]) -> Iterator[str]:
    def some(names: Sequence[str]) -> str:
        return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)

    if not folders:
        yield f"{what}: no partitions are registered, so it has no rows. MSCK REPAIR TABLE or a crawler adds them."
    if bare := [folder for folder, files in zip(folders, found, strict=True) if not files]:
        yield f"{what}: there are no data files in {some(bare)}. If some were lost, their rows look added or deleted."
    if empty := [file.location for files in found for file in files if not file.size]:
        yield f"{what}: as in Athena, files of zero bytes are not read: {some(empty)}."
