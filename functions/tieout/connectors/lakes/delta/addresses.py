"""Where the paths and deletion vectors in a Delta log point."""

import base64
import os
import re
import string
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from tieout.connectors.files.local.connector import LocalConnector
from tieout.connectors.locations import FileAccess
from tieout.errors import BadInput

_ABSOLUTE = re.compile(r"(?:(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):(?://(?P<host>[^/]*))?)?(?P<path>/.*)", re.S)
_SAME_AS = {"s3a": "s3", "s3n": "s3"}
_Z85 = string.digits + string.ascii_lowercase + string.ascii_uppercase + ".-:+=^!/*?&<>()[]{}@%$#"
_BASE85 = string.digits + string.ascii_uppercase + string.ascii_lowercase + "!#$%&()*+-;<=>?@^_`{|}~"
_FROM_Z85 = str.maketrans(_Z85, _BASE85)
_UUID_LETTERS = 20


class TablePaths:
    """Turns the log's paths into locations. One file has one location, however the log spells its path."""

    def __init__(self, access: FileAccess, folder: str) -> None:
        self.folder = folder
        self._is_local = isinstance(access.connector, LocalConnector)
        self._own_scheme = "file" if self._is_local else getattr(access.connector, "type", "")
        self._full_folder = os.path.join(os.path.realpath(folder), "") if self._is_local else folder
        self._bucket = found[0] if (found := re.match(r"[\w-]+://[^/]*", folder)) else ""
        self._foreign: set[str] = set()

    def location(self, logged: str) -> str:
        if not (found := _ABSOLUTE.fullmatch(logged)):
            return self.folder + unquote(logged).removeprefix("./")
        scheme, path = (found["scheme"] or "").lower(), unquote(found["path"])
        scheme = _SAME_AS.get(scheme, scheme)
        if not scheme or (not self._bucket and scheme == self._own_scheme):
            full = self._bucket + path
        elif self._bucket.startswith(f"{scheme}://"):
            full = f"{scheme}://{found['host']}{path}"
        else:  # It may yet be removed from the table, so this is no fault so far.
            self._foreign.add(full := f"{scheme}://{(found['host'] or '').rpartition('@')[2]}{path}")
            return full
        if self._is_local:
            full = os.path.join(os.path.realpath(os.path.dirname(full)), os.path.basename(full))
        return self.folder + full.removeprefix(self._full_folder) if full.startswith(self._full_folder) else full

    def require_at_hand(self, location: str) -> None:
        """Raises BadInput for a file on another system. A log in a bucket must not reach this machine's own files."""
        if location in self._foreign:
            raise BadInput(
                f"{self.folder}: the table's log names {location}, which is on another system than the table. "
                "Shallow clones across systems are not supported. Compare the source table, or a deep clone."
            )

    def of_vector(self, vector: Mapping[str, Any]) -> str | None:
        """The file that holds a deletion vector, or None if the log itself does."""
        storage, text = vector["storageType"], vector["pathOrInlineDv"]
        if storage == "u":
            prefix, name = text[:-_UUID_LETTERS], UUID(bytes=from_z85(text[-_UUID_LETTERS:]))
            return f"{self.folder}{prefix}{'/' * bool(prefix)}deletion_vector_{name}.bin"
        if storage not in ("p", "i"):
            raise BadInput(f'{self.folder}: deletion vectors of the storage type "{storage}" are not supported.')
        return self.location(text) if storage == "p" else None


def from_z85(text: str) -> bytes:
    """Z85 is Python's base 85 with another alphabet. Raises ValueError if the text is not that."""
    if len(text) % 5 or not set(text) <= set(_Z85):
        raise ValueError
    return base64.b85decode(text.translate(_FROM_Z85))
