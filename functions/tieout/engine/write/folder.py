"""A run's output folder. Whenever it has a summary.json, the files listed there are whole and come from one run."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import get_args

from tieout.comparison.options import SUFFIXES, CompareOptions, OutputFormat
from tieout.comparison.summary import OUTPUTS, Summary
from tieout.connectors.files.local.leftovers import remove_partial_files
from tieout.connectors.locations import join, store_for
from tieout.connectors.paths import globs
from tieout.connectors.storage.claims import Claim, claim_on, in_use
from tieout.engine.task import Side
from tieout.errors import BadInput, TieoutError

_ENDINGS = ("/", *(f".{name}{suffix}" for name in get_args(OutputFormat) for suffix in SUFFIXES.values()))
_TABLES = (*OUTPUTS, "error")
_FILE_NAMES = {"summary.json", "report.html", *(name + ending for name in _TABLES for ending in _ENDINGS)}


class OutputFolder:
    def __init__(
        self, location: str, output_format: OutputFormat, sides: Sequence[Side], options: CompareOptions, private: bool
    ) -> None:
        """Raises BadInput if it cannot be used. A `private` folder belongs to one run, so it needs no claim."""
        if not location:
            raise BadInput("The output folder's name is empty. Give a folder, like out or s3://bucket/out.")
        if "://" not in location and os.path.exists(location) and not os.path.isdir(location):
            raise BadInput(f"{location} is a file, and the outputs need a folder. Give another name.")
        self._location, self._sides = location, sides
        self._store = store_for(location)
        self._summary = join(location, "summary.json")
        self._report = join(location, "report.html")
        in_parts = options.engine == "spark"
        self.outputs = {
            name: join(location, f"{name}/" if in_parts else f"{name}.{extension}")
            for name, extension in options.extensions(output_format).items()
        }
        self._earlier_files = self._listed_by_earlier_run()
        self._claim = Claim() if private else claim_on(location)
        self._taken = False
        remove_partial_files(location, _FILE_NAMES)
        for name in _TABLES:
            remove_partial_files(join(location, name))
        for side in sides:
            self._require_apart(side)

    def _require_apart(self, side: Side) -> None:
        """Raises BadInput if the outputs would replace a side's file, or be read as part of that side next time."""
        ours = [self._summary, self._report, *self.outputs.values(), *self._earlier_files]
        files = {_real(location) for location in ours if not location.endswith("/")}
        folders = tuple(_real(location) + "/" for location in ours if location.endswith("/"))
        for file in side.delivered:
            if (real := _real(file.location)) in files or real.startswith(folders):
                raise BadInput(f"{file.location} is an input, and the outputs would replace it. Use another folder.")
        here, input_folder = _real(self._location) + "/", _real(side.name) + "/"
        if side.table_folder and here.startswith(_real(side.table_folder) + "/"):
            raise BadInput(
                f"{self._location} is within the folder of the table {side.name}, whose upkeep may delete the outputs "
                "or take them for its own. Use another folder."
            )
        is_within = here.startswith(input_folder) and not here[len(input_folder) :].startswith(("_", "."))
        matches = globs.matcher(_real(side.name) + "/**" * side.name.endswith("/"), hidden=False)
        if side.delivered and (is_within or any(map(matches, files))):
            raise BadInput(
                f"{self._location} is within the input {side.name}, so the next run would read the outputs as data. "
                "Use another folder."
            )

    def take_over(self) -> None:
        """Keep other runs out until `finish` or `abandon`, and remove an earlier run, its summary first."""
        if self._taken:
            return
        self._claim.take()
        if (listed := self._listed_by_earlier_run()) != self._earlier_files:  # Another run has finished meanwhile.
            self._earlier_files = listed
            for side in self._sides:
                self._require_apart(side)
        if self._earlier_files:
            self._store.delete([self._summary])
            self._store.delete(list(self._files_at(self._earlier_files)))
        self._taken = True

    def write_report(self, report: bytes) -> None:
        self._store.write(self._report, report)

    def finish(self, summary: Summary) -> None:
        self._claim.confirm()
        self._store.write(self._summary, summary.to_json())
        self._claim.confirm()
        self._taken = False  # Once the claim is released, the files may be another run's.
        self._claim.release()

    def abandon(self) -> None:
        """Remove what a failed run has written, as far as the store still answers."""
        try:
            if self._taken:
                self._claim.take_back()
                with suppress(TieoutError):
                    self._store.delete([self._summary])  # A write that seemed to fail may have landed.
                    self._store.delete([self._report, *self._files_at(self.outputs.values())])
        finally:
            self._claim.release()

    def _listed_by_earlier_run(self) -> list[str]:
        """The report and the outputs of the folder's summary. Only these go: a user's own same.json is not ours."""
        stored = self._store.read(self._summary)
        if stored is None:
            return []
        try:
            listed = json.loads(stored[0])["outputs"]
            return [self._report] + [
                join(self._location, name + ending)
                for name in _TABLES
                for ending in _ENDINGS
                if listed.get(name, "").endswith(name + ending)
            ]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(
                f"{self._summary} is not the summary of an earlier run, and would be replaced. "
                "Move it, or use another folder."
            ) from None

    def _files_at(self, locations: Iterable[str]) -> Iterator[str]:
        for location in locations:
            if location.endswith("/"):
                yield from (file.location for file in self._store.list(location))
            else:
                yield location


def require_still_standing(location: str, summary: Summary) -> None:
    """Raises BadInput if another run has begun to replace the outputs that `summary` lists."""
    stored = store_for(location).read(join(location, "summary.json"))
    if stored is None or stored[0] != summary.to_json():
        raise in_use(location)


def _real(location: str) -> str:
    return (location if "://" in location else os.path.realpath(location)).removesuffix("/")
