"""The ways in which any kind of table can be unfit to read."""

from collections.abc import Iterator
from contextlib import contextmanager

from tieout.errors import BadInput, TieoutError


@contextmanager
def readable(what: str) -> Iterator[None]:
    """Turns any failure to make sense of a table's log or other metadata into BadInput."""
    try:
        yield
    except (TieoutError, ImportError, MemoryError):
        raise
    except Exception as error:
        # A damaged file fails in the decoders in many ways, and their messages can quote column statistics.
        raise BadInput(
            f"{what}: the table's metadata cannot be read ({type(error).__name__}). It is cut short or corrupt, or in "
            "a newer format. Get a whole copy of the table."
        ) from None


def not_as_committed(location: str, found: int, logged: int, unit: str) -> BadInput:
    return BadInput(
        f"{location}: it has {found:,} {unit}, and the table's log says {logged:,}. "
        "It is not the file that was committed. Restore it, or repair the table."
    )


def unsupported_type(what: str, column: str, type_name: str) -> BadInput:
    return BadInput(
        f'{what}: the column "{column}" has the type {type_name}, which is not supported. '
        "Export the table with that column as text."
    )
