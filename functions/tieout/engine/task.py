"""One comparison to run, whichever engine runs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from tieout.comparison.columns import Columns
from tieout.comparison.notes import FileTotals
from tieout.comparison.options import CompareOptions, OutputFormat
from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.spelling import Notation
from tieout.connectors.abilities import StoredFile
from tieout.connectors.lakes.snapshot import Snapshot
from tieout.connectors.paths.partition_folders import Partition
from tieout.formats.header_names import align_names, distinct_names, fold, new_names
from tieout.formats.options import ReadOptions


@dataclass(frozen=True)
class Side:
    """One of the two sides, A or B, with its parts pinned to their versions. It may be empty: see `is_given`."""

    name: str
    """What messages call it."""
    files: tuple[StoredFile, ...] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    table: Any = None
    """In place of files: a list of dicts, or an object with the Arrow stream interface."""
    survey: Any = None
    """On Spark, a `Survey` of the whole side, of which one task sees only a bucket."""
    is_released: bool = False
    """Whether this is a pipeline's own copy of a delivery that it released earlier."""
    partitions: Mapping[str, Partition] = field(default_factory=dict)
    """By a file's location, what its `name=value` folders say. Files with no such folder are left out."""
    warnings: tuple[str, ...] = ()
    """Warnings from listing the files."""
    snapshot: Snapshot | None = None
    """For a lake table, what turns the rows in its files into the table's rows."""
    table_folder: str | None = None
    """For a lake table, the folder that it takes for its own."""
    before_unpacking: tuple[StoredFile, ...] = ()
    """The files as they were pinned, once any packages among them have been replaced with their contents."""
    control: StoredFile | None = None
    """The file that the `control` option names."""

    @property
    def delivered(self) -> tuple[StoredFile, ...]:
        """The parts as they came, still packed."""
        return self.before_unpacking or self.files

    @property
    def is_given(self) -> bool:
        """False for the side that a pipeline's first run lacks. A table with no rows is still given."""
        return bool(self.delivered) or self.table is not None or self.snapshot is not None

    @property
    def all_files(self) -> tuple[StoredFile, ...]:
        """The parts, and then a lake table's files of deleted rows."""
        return (*self.files, *(self.snapshot.delete_files if self.snapshot else ()))

    def with_all_files(self, files: Sequence[StoredFile]) -> "Side":
        """The side with other files, such as copies, in the places of `all_files`."""
        parts, deletes = tuple(files[: len(self.files)]), tuple(files[len(self.files) :])
        snapshot = self.snapshot and self.snapshot.model_copy(update={"delete_files": deletes})
        return replace(self, files=parts, snapshot=snapshot)

    def renamed_partitions(self) -> Mapping[str, Partition]:
        """`partitions`, under the names that `rename` gives."""
        if not (rename := self.read.rename):
            return self.partitions
        return {
            file: dict(zip(distinct_names(it, new_names(list(it), rename), file), it.values(), strict=True))
            for file, it in self.partitions.items()
        }

    def partition_names(self) -> list[str]:
        return list({name: None for partition in self.renamed_partitions().values() for name in partition})

    def keys_in_files(self, keys: Iterable[FieldPath]) -> list[FieldPath]:
        """The key fields that a header must hold: those that no folder's name gives."""
        in_folders = set(map(fold, self.partition_names()))
        return [path for path in keys if fold(path.name) not in in_folders]


AnyMapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`: runs a function on each of some items, on threads or on a cluster."""


class Auditor(Protocol):
    """Verifies control totals. An engine calls each check once, in this order, before it writes anything."""

    def check_files(self, mapper: AnyMapper) -> None: ...

    def adder_for(self, side: str) -> Any:
        """What `SideReader.blocks` needs to total a side's rows, or None if nothing is promised of them."""

    def check_totals(self, totals: Mapping[str, Mapping[str, FileTotals]]) -> None: ...


@dataclass(frozen=True)
class Task:
    a: Side
    b: Side
    options: CompareOptions
    out: str
    """The folder, local or on S3, that receives the outputs."""
    output_format: OutputFormat
    progress: Callable[[float], None] | None = None
    """Called with the share of the work that is done, from 0 to 1."""
    seconds_left: Callable[[], float] | None = None
    """Set where the process has a time limit, so that running out ends in TooLarge."""
    before_commit: Callable[[Tally], None] | None = None
    """Called before the first output becomes visible. If it raises, none does."""
    bucket: int | None = None
    """On Spark, the bucket that this task compares. Each output is then one file in a folder of the output's name."""
    audit: Auditor | None = None

    def rules(self, columns: Iterable[Columns] = ()) -> Rules:
        """Given both sides' `columns`, each `scale` follows its header's name, which may have been respelled."""
        a, b = list(columns) or (Columns(), Columns())
        return Rules(self.options, _notation(self.a.read, a), _notation(self.b.read, b))


def _notation(read: ReadOptions, columns: Columns) -> Notation:
    names = align_names(list(read.scale), columns.in_headers)
    return replace(read.notation, scales=frozenset(zip(names, read.scale.values(), strict=True)))
