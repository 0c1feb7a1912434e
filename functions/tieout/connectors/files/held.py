"""A small file that is read in one go, so that looking at it several times need not fetch it several times."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tieout.connectors.abilities import StoredFile


@dataclass(frozen=True)
class HeldFile(StoredFile):
    content: Callable[[], bytes] = field(kw_only=True, compare=False, repr=False)
    """Gives all the bytes of this version, from memory if they are there."""
