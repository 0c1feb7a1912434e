"""Works out which of a snapshot's delete files apply to each data file, as the specification's scan planning does."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from tieout.connectors.lakes.iceberg.columns import IcebergColumns
from tieout.connectors.lakes.iceberg.manifests import EQUALITY_DELETES, POSITION_DELETES, LoggedFile
from tieout.connectors.lakes.iceberg.metadata import Document
from tieout.connectors.lakes.snapshot import Deletes, TableField
from tieout.errors import BadInput, TooLarge

_FILE_PATH_ID = 2147483546
_EVERYWHERE = "everywhere"
_MOST_PAIRS = 2_000_000
_COMPACT = "Compact the table, with rewrite_data_files or Athena's OPTIMIZE."


class DeleteScopes:
    def __init__(
        self,
        what: str,
        data_files: Sequence[LoggedFile],
        delete_files: Iterable[LoggedFile],
        specs: Mapping[int, Sequence[Document]],
        columns: IcebergColumns,
    ) -> None:
        self._what, self._pairs = what, 0
        self.used: dict[str, tuple[int, LoggedFile]] = {}
        """By location, the delete files that `deletes_of` has referred to, with their positions."""
        self._vectors: dict[str, list[LoggedFile]] = defaultdict(list)
        self._positions: dict[Hashable, list[LoggedFile]] = defaultdict(list)
        self._equalities: dict[Hashable, dict[tuple[TableField, ...], list[LoggedFile]]] = defaultdict(dict)

        newest_first = sorted(delete_files, key=self._sequence, reverse=True)
        locations = {file.location for file in data_files}
        oldest: dict[Hashable, int] = {}
        for file in data_files if newest_first else ():
            for scope in (_partition_of(file), _EVERYWHERE):
                oldest[scope] = min(self._sequence(file), oldest.get(scope, self._sequence(file)))
        for file in newest_first:
            if file.content == EQUALITY_DELETES:
                is_global = all(field["transform"] == "void" for field in specs[file.spec_id])
                scope = _EVERYWHERE if is_global else _partition_of(file)
                if scope in oldest and self._sequence(file) > oldest[scope]:
                    fields = tuple(map(columns.for_equality, sorted(file.details["equality_ids"])))
                    if not fields:
                        raise BadInput(f"{file.location}: these equality deletes name no column. Repair the table.")
                    self._equalities[scope].setdefault(fields, []).append(file)
            elif file.content != POSITION_DELETES:
                raise BadInput(f"{file.location}: Iceberg files of content type {file.content} are not supported.")
            elif file.file_format == "puffin":
                self._vectors[file.details["referenced_data_file"]].append(file)
            else:
                self._positions[_only_target(file, locations) or _partition_of(file)].append(file)

    def deletes_of(self, data: LoggedFile) -> tuple[Deletes, ...]:
        if not (self._vectors or self._positions or self._equalities):
            return ()
        deletes = (*self._by_position(data), *self._by_equality(data))
        self._pairs += sum(len(it.files) for it in deletes)
        if self._pairs > _MOST_PAIRS:
            raise TooLarge(f"{self._what}: its data and delete files make over {_MOST_PAIRS:,} pairs. {_COMPACT}")
        return deletes

    def _by_position(self, data: LoggedFile) -> Iterator[Deletes]:
        """Positions can delete rows of their own commit. A deletion vector holds all the earlier ones."""

        def not_older(files: Iterable[LoggedFile]) -> list[LoggedFile]:
            return [file for file in files if self._sequence(file) >= self._sequence(data)]

        vectors = not_older(self._vectors.get(data.location, ()))
        if len(vectors) > 1:
            raise BadInput(f"{data.location}: it has {len(vectors)} deletion vectors, where one is allowed. Repair it.")
        for vector in vectors:
            offset = vector.details["content_offset"]
            yield Deletes(kind="bitmap", file=self._use(vector), offset=offset, count=vector.rows)
        near = [*self._positions.get(data.location, ()), *self._positions.get(_partition_of(data), ())]
        if not vectors and (files := [file for file in not_older(near) if _may_name(file, data.location)]):
            yield Deletes(kind="positions", files=tuple(map(self._use, files)))

    def _by_equality(self, data: LoggedFile) -> Iterator[Deletes]:
        """Equality deletes apply only to the rows of earlier commits."""
        for scope in (_partition_of(data), _EVERYWHERE):
            for fields, files in self._equalities.get(scope, {}).items():
                if newer := sum(self._sequence(file) > self._sequence(data) for file in files):
                    yield Deletes(kind="equality", files=tuple(map(self._use, files)), count=newer, fields=fields)

    def _use(self, file: LoggedFile) -> int:
        return self.used.setdefault(file.location, (len(self.used), file))[0]

    def _sequence(self, file: LoggedFile) -> int:
        if file.sequence is None:
            raise BadInput(f"{self._what}: {file.location} has no sequence number to order deletes by. Repair it.")
        return file.sequence


def _partition_of(file: LoggedFile) -> Hashable:
    return file.spec_id, repr(file.partition)  # As text, NaN is equal to itself.


def _only_target(file: LoggedFile, data_files: set[str]) -> str | None:
    """The data file that all of these positions are in, if that is known."""
    lower, upper = file.bounds(_FILE_PATH_ID)
    bounded = lower.decode(errors="replace") if lower and lower == upper else None
    return file.details.get("referenced_data_file") or (bounded if bounded in data_files else None)


def _may_name(file: LoggedFile, location: str) -> bool:
    """False if the bounds of its names, which may have been cut short, rule this one out."""
    (lower, upper), name = file.bounds(_FILE_PATH_ID), location.encode()
    return not lower or not upper or (lower <= name and name[: len(upper)] <= upper)
