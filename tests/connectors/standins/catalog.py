"""Partitioned tables in memory, for the stand-ins that serve them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.connectors.standins.server import StandIn


@dataclass
class Partition:
    size: int
    modified: datetime


@dataclass
class Table:
    columns: tuple[str, ...]
    partitions: dict[tuple[str, ...], Partition] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    """Of the columns that are not strings."""

    def write(self, values, modified=None):
        before = self.partitions[values].size if values in self.partitions else 0
        self.partitions[values] = Partition(before + 3, modified or datetime.now(UTC))

    def listing(self):
        return [(dict(zip(self.columns, values, strict=True)), found) for values, found in self.partitions.items()]


class Catalog(StandIn):
    PAGE = 100

    def __init__(self):
        super().__init__()
        self.tables: dict[str, Table] = {}
        self.denied = False
