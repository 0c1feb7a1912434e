"""Finds which rows of a data file the table has deleted."""

from tieout.connectors.lakes.snapshot import Deletes
from tieout.formats.parquet.blocks import StoredRows
from tieout.formats.parts import Opening
from tieout.formats.snapshot.bitmaps import deleted_by_bitmap
from tieout.formats.snapshot.equality_deletes import deleted_by_equality
from tieout.formats.snapshot.position_deletes import deleted_by_position
from tieout.formats.snapshot.table_file import DeletedRows, TableFile

# Of what has been read from delete files. It follows the memory that the comparison has, between these.
_LEAST_HELD, _MOST_HELD = 20_000_000, 400_000_000


def deletes_of(table_file: TableFile, first: StoredRows, opening: Opening) -> list[DeletedRows]:
    """A row is deleted if any of these says so. They are made where the file is read: on Spark, once for each slice."""
    most_bytes = min(max(opening.most_held, _LEAST_HELD), _MOST_HELD)

    def applied(deletes: Deletes) -> DeletedRows:
        if deletes.kind == "positions":
            return deleted_by_position(table_file, deletes, first.file_rows, most_bytes)
        if deletes.kind == "equality":
            return deleted_by_equality(table_file, deletes, first.batch.schema, most_bytes)
        return deleted_by_bitmap(table_file, deletes, first.file_rows)

    return [applied(deletes) for deletes in table_file.logged.deletes]
