"""What a comparison found. `Summary` is the content of summary.json, a stored format: fields are only ever added."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from tieout.comparison.changes.found import FieldChanges
from tieout.comparison.columns import Columns, SchemaChange
from tieout.comparison.notes import Notes
from tieout.comparison.paths import FieldPath, Steps
from tieout.comparison.tolerance import Measure
from tieout.comparison.values.kinds import Row

OUTPUTS = ("in_a_only", "same", "different", "in_b_only")
TITLES = {"in_a_only": "In A only", "same": "Same", "different": "Different", "in_b_only": "In B only"}


def titles_to_show(unreadable_rows: int) -> dict[str, str]:
    """The title of each count. Unreadable rows have one only if there are some."""
    return TITLES | ({"error": "Unreadable"} if unreadable_rows else {})


@dataclass
class Tally:
    """What an engine reports once it has written its outputs."""

    rows: dict[str, int]
    """Readable rows, under "a" and "b"."""
    counts: dict[str, int]
    """Rows of each output, and "error"."""
    fields: dict[str, int]
    """Pairs that differ in each top-level field."""
    duplicate_keys: dict[str, int]
    columns: dict[str, Columns] = field(default_factory=dict)
    found_names: set[str] = field(default_factory=set)
    """Of the fields that the options name, those that either side has."""
    measures: dict[str, dict[str, set[Measure]]] = field(default_factory=dict)
    """By side, what was found in each field that has a tolerance."""
    duplicate_examples: dict[str, list[tuple[Any, ...]]] = field(default_factory=dict)
    samples: dict[str, list[Row]] = field(default_factory=dict)
    """The first rows of in_a_only, same and in_b_only."""
    changed_pairs: list[tuple[Row, Row]] = field(default_factory=list)
    """A sample of the pairs that differ, from all over the sides and with every changed field, as (A row, B row)."""
    pairs_by_field: dict[str, list[int]] = field(default_factory=dict)
    """For each field, the indices in `changed_pairs` of an even sample of its own changes."""
    changes: list[FieldChanges] = field(default_factory=list)
    """Each changed leaf, starting with the one that changed most."""
    warnings: list[str] = field(default_factory=list)
    """What reading the files showed. These hold no row values."""
    notes: dict[str, Notes] = field(default_factory=dict)
    """What reading showed besides the rows, under "a" and "b"."""
    digest: Any = None
    """For one of Spark's buckets, a `Digest` in place of its changes, which can be added to the other buckets'."""

    def steps_of(self, path: FieldPath) -> Steps:
        """The path's steps, or its whole name as one step if either side has a column of just that name."""
        return (path.name,) if any((path.name,) in side.kinds for side in self.columns.values()) else path.steps


class FileVersion(BaseModel, frozen=True, defer_build=True):
    """The version of one of a side's files that was compared."""

    location: str
    size: int
    etag: str


class TableVersion(BaseModel, frozen=True, defer_build=True):
    """The snapshot of a lake table that was compared. Its data files are the side's inputs."""

    kind: str
    version: int | None
    """Delta's version, or Iceberg's snapshot id."""
    delete_files: list[FileVersion]


class Change(BaseModel, frozen=True, defer_build=True):
    """One field of one pair, as text for people to read."""

    key: str
    field: str
    a: str
    b: str


class ControlTotal(BaseModel, frozen=True, defer_build=True):
    """One thing that a sender promised, beside what was found. It can hold sums, so it must stay out of messages."""

    side: str
    file: str
    """The file that it is about, or the side if it is about all of that side's files."""
    source: str
    """Where it was promised: "first line", "trailer" or "control file"."""
    what: str
    """Like "rows", "sum of amount" or "sha256". "text" is the whole line, whose template is then what is promised."""
    promised: str
    found: str
    kept: bool


class Summary(BaseModel, frozen=True, defer_build=True):
    """The content of summary.json, as attributes."""

    schema_version: int = 1
    status: Literal["accepted", "rejected"]
    rows: dict[str, int]
    counts: dict[str, int]
    fields: dict[str, int]
    duplicate_keys: dict[str, int]
    outputs: dict[str, str]
    """The location of each output that was written."""
    warnings: list[str]
    over_limit: list[str] = []
    """One sentence for each reason to reject the run, such as a passed limit, whether or not it was let through."""
    schema_changes: list[SchemaChange] = []
    examples: list[Change] = []
    dropped_lines: dict[str, int] = {}
    """Titles above a header and lines that `skip_last` dropped, under "a" and "b"."""
    control_totals: list[ControlTotal] = []
    run_id: str | None = None
    pipeline: str | None = None
    date: str | None = None
    engine: str = "arrow"
    inputs: dict[str, list[FileVersion]] = {}
    tables: dict[str, TableVersion] = {}
    """Under "a" or "b", for a side that is a lake table."""
    options: dict[str, Any] = {}
    timings: dict[str, float] = {}

    @property
    def differences(self) -> int:
        """The rows that were removed, changed or added."""
        return self.counts["in_a_only"] + self.counts["different"] + self.counts["in_b_only"]

    def to_json(self) -> bytes:
        """On one line, as Athena needs it."""
        return json.dumps(self.model_dump()).encode() + b"\n"
