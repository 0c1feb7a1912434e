"""The request: a comparison with its sides pinned, stored in the run's folder for whichever engine runs it."""

from datetime import date
from typing import Any, Self

from pydantic import BaseModel

from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Summary
from tieout.connectors.abilities import StoredFile, fingerprint
from tieout.connectors.lakes.snapshot import Snapshot
from tieout.connectors.locations import join, store_for
from tieout.connectors.paths.partition_folders import Partition
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.pipeline.state.run import Run
from tieout.report.occasion import Occasion

REQUEST_FILE = "_request.json"


def require_storable_names(side: Side) -> None:
    """Raise BadInput for a file's name that is not text, which neither JSON nor an S3 key can hold."""
    for file in side.all_files:
        if (shown := file.location.encode(errors="replace").decode()) != file.location:
            raise BadInput(
                f"{shown}: this name is not UTF-8, so a pipeline cannot record it. "
                'Have the file renamed, or on FTP, set the source\'s "encoding".'
            )


class StoredSide(BaseModel):
    """A pinned side as it is stored in a request. `side()` gives the engine's form of it."""

    name: str
    files: tuple[StoredFile, ...] = ()
    read: ReadOptions = ReadOptions()
    partitions: dict[str, Partition] | None = None
    """Partition values by file location. None in a request of version 0.1, which did not read them."""
    warnings: tuple[str, ...] = ()
    snapshot: Snapshot | None = None
    control: StoredFile | None = None
    asked: str | None = None
    """A digest of the side's and its source's settings, which shows whether another run asked for the same."""

    @classmethod
    def of(cls, side: Side) -> Self:
        require_storable_names(side)
        return cls(**{name: getattr(side, name) for name in cls.model_fields.keys() - {"asked"}})

    def side(self) -> Side:
        fields: dict[str, Any] = dict(self) | {"partitions": self.partitions or {}}
        del fields["asked"]
        return Side(**fields)

    def partition_of(self, file: StoredFile) -> Partition | None:
        return None if self.partitions is None else self.partitions.get(file.location, {})


class Request(BaseModel):
    pipeline: str
    run_id: str
    date: date
    out: str
    a: StoredSide
    b: StoredSide
    options: CompareOptions
    a_is_previous: bool = False
    unreadable_in_a: int = 0
    resent_from: str | None = None
    """The date of another kept delivery that has the same bytes as b."""
    enforce_limits: bool
    allow_empty: bool
    occasion: Occasion = Occasion()

    @property
    def location(self) -> str:
        return join(self.out, REQUEST_FILE)

    @property
    def fingerprint(self) -> str:
        """A digest of the versions of both sides' files, and of what a table's log says about them."""
        sides = self.a.side(), self.b.side()
        controls = [(side.control.location, side.control.etag) for side in sides if side.control]
        logs = [(side.name, side.snapshot.description) for side in sides if side.snapshot]
        files = [(file.location, file.etag) for side in sides for file in side.all_files]
        return fingerprint([*files, *logs, *controls])

    @property
    def summary_location(self) -> str:
        return join(self.out, "summary.json")

    def save(self) -> None:
        store_for(self.out).write(self.location, self.model_dump_json().encode())

    def summary(self) -> Summary | None:
        """The comparison's summary, or None if it has not finished."""
        stored = store_for(self.out).read(self.summary_location)
        return Summary.model_validate_json(stored[0]) if stored else None

    def result(self, summary: Summary) -> dict[str, Any]:
        """The counts and locations that a run's result gives for this comparison."""
        report = join(self.out, "report.html")
        return {
            "counts": summary.counts,
            "outputs": summary.outputs,
            "summary": self.summary_location,
            "report": report,
        }

    def finished(self, run: Run, summary: Summary) -> Run:
        return run.with_result(**self.result(summary))


def load_request(location: str) -> Request:
    stored = store_for(location).read(location)
    if stored is None:
        raise BadInput(f"{location}: the run's folder has expired or been deleted. Start a new run.")
    return Request.model_validate_json(stored[0])


def request_of(run: Run) -> Request:
    assert run.plan, "the sides are pinned before anything reads them"
    return load_request(run.plan.request)
