"""Finds which rows of a data file the table has deleted."""

from tieout.errors import BadInput
from tieout.formats.parts import Opening
from tieout.formats.snapshot.bitmaps import deleted_by_bitmap
from tieout.formats.snapshot.table_file import DeletedRows, TableFile


def deletes_of(table_file: TableFile, file_rows: int, opening: Opening) -> list[DeletedRows]:
    """A row is deleted if any of these says so. They are made where the file is read: on Spark, once for each slice."""
    found = []
    for deletes in table_file.logged.deletes:
        if deletes.kind != "bitmap":
            raise BadInput(f"{table_file.file.location}: deletes by {deletes.kind} are not supported.")
        found.append(deleted_by_bitmap(table_file, deletes, file_rows))
    return found
