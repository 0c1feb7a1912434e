"""An Iceberg table that is named by one of its metadata files, with no catalog."""

import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tieout.connectors.abilities import StoredFile
from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.lakes.faults import readable
from tieout.connectors.lakes.iceberg.metadata import GZIP_MAGIC, Document, parse_document, plain_location
from tieout.connectors.lakes.snapshot import PinnedTable
from tieout.connectors.lakes.versions import whole
from tieout.connectors.locations import FileAccess, join
from tieout.errors import BadInput, SourceMisconfigured

if TYPE_CHECKING:
    from tieout.connectors.lakes.iceberg.pinning import TableStorage

ENDINGS = (".metadata.json", ".metadata.json.gz")

_NUMBERED = re.compile(r"(?<![^/])(?:v(\d+)\.|(\d{5,})-[^/]+\.)(?:gz\.)?metadata\.json(?:\.gz)?$")
_OWN_KEYS = re.compile(rb'\s*\{.*"(?:format-version|table-uuid|view-uuid|last-column-id)"', re.DOTALL)
_HEAD_BYTES = 8192


def is_table_metadata(access: FileAccess, file: StoredFile) -> bool:
    """Whether this is Iceberg's, and not other JSON with such a name."""
    if _NUMBERED.search(file.location) and f"/{file.location}".rpartition("/")[0].endswith("/metadata"):
        return True
    with access.open(file) as stream:
        head = stream.read(_HEAD_BYTES) or b""
    try:
        head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES) if head.startswith(GZIP_MAGIC) else head
    except zlib.error:
        return False
    return _OWN_KEYS.match(head) is not None


def pin_by_path(path: str, files: Sequence[StoredFile], access: FileAccess, version: int | None) -> PinnedTable:
    """The table that `files`, which `path` selected, describe."""
    if len(files) > 1:
        raise BadInput(
            f"{path}: this matches {len(files):,} Iceberg metadata files. Only the catalog knows which is current, "
            'since a commit that fails leaves one too. Name one, or use a source with type = "iceberg".'
        )
    try:
        from tieout.connectors.lakes.iceberg.pinning import pin_snapshot
    except ModuleNotFoundError as error:
        raise SourceMisconfigured(
            f'{path}: Iceberg tables need a client that is not installed (no module "{error.name}"). '
            'In a clone of tieout, run: pip install ".[iceberg]"'
        ) from None
    (file,) = files
    document = parse_document(file.location, whole(access, file))
    with readable(file.location):
        storage = _storage(file.location, document, access)
    table = pin_snapshot(file.location, document, version, storage)
    if version is None and (later := _next_version(file.location, access)):
        warning = (
            f"{file.location}: a later metadata file lies beside it, {later.rpartition('/')[2]}, so this may not be "
            "the table as it is now. To confirm this snapshot, give its id as `table_version`."
        )
        return replace(table, warnings=(warning,))
    return table


def _storage(location: str, document: Document, access: FileAccess) -> "TableStorage":
    """Metadata names files in full. So in a copy of a table, it names the original's, and the copy's are read."""
    from tieout.connectors.lakes.iceberg.pinning import TableStorage

    home = join(plain_location(document["location"]), "")
    settle = os.path.realpath if isinstance(access.connector, LocalConnector) and "://" not in home else str
    folder = location.rpartition("/")[0]
    own_folders = (f"{home}metadata", (document.get("properties") or {}).get("write.metadata.path", ""))
    if settle(folder) in {settle(plain_location(it).rstrip("/")) for it in own_folders if it}:
        return TableStorage(access, home, lambda logged: on_system_of(location, logged))

    if not folder or folder.rpartition("/")[2] in (".", ".."):
        folder = os.path.abspath(folder)
    copy, name = folder[: folder.rfind("/") + 1], folder.rpartition("/")[2]
    advice = f"This is a copy of the table at {home}. Copy that whole folder, or name the metadata file there."
    if name != "metadata":
        raise BadInput(f'{location}: it is not in a table\'s "metadata" folder. {advice}')

    def in_copy(logged: str) -> str:
        place = plain_location(logged)
        if not place.startswith(home) or "/../" in f"/{place.removeprefix(home)}":
            raise BadInput(f"{location}: it names {logged}, outside the table's folder, which a copy lacks. {advice}")
        return copy + place.removeprefix(home)

    return TableStorage(access, copy or "./", in_copy, advice)


def on_system_of(table: str, logged: str) -> str:
    """The place of a table's file. Raises BadInput unless it is on the same system as `table`, a location."""
    place = plain_location(logged)
    if _scheme(place) != _scheme(table):
        raise BadInput(f"{table}: it names {logged}, on another system. All of a table's files must be on one.")
    return place


def _scheme(location: str) -> str:
    return location.partition("://")[0] if "://" in location else ""


def _next_version(location: str, access: FileAccess) -> str | None:
    found = _NUMBERED.search(location)
    if not found:
        return None
    name = f"v{int(found[1]) + 1}." if found[1] else f"{int(found[2]) + 1:05}-"
    later = (file.location for file in access.starting_with(location[: found.start()] + name))
    return next((it for it in later if it.endswith(ENDINGS)), None)
