"""Copies files from another system into a local or S3 folder, where the engines can read them."""

from collections.abc import Callable, Sequence
from functools import partial

from tieout.connectors.abilities import StoredFile, upload_from
from tieout.connectors.locations import FileAccess, store_for


def fetch_files(
    access: FileAccess, copies: Sequence[tuple[StoredFile, str]], seconds_left: Callable[[], float] | None = None
) -> None:
    """Copy just that version of each file to its destination, which appears whole or not at all."""
    for file, destination in copies:
        upload_from(partial(access.open, file), store_for(destination).create(destination))
