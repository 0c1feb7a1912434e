"""Works out from a sample where its pipeline's home is, and the paths that name every other delivery."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import PurePosixPath

from tieout.connectors.locations import access_to, files_at, join
from tieout.connectors.paths import globs
from tieout.connectors.registry import is_database
from tieout.engine.read.pipes import pipe_at
from tieout.errors import BadInput
from tieout.pipeline.draft.dates import DatedPath, dated, has_date
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.paths import absolute

_MARKER = "_SUCCESS"


@dataclass(frozen=True)
class SamplePlace:
    home: str
    path: DatedPath
    """Relative to the home, or on S3. A folder's ends in "/"."""
    waits_for: tuple[str, ...]
    control: str | None

    @property
    def name(self) -> str:
        """A name for the pipeline, from the last part of the path that has words besides its date and extension."""
        for part in reversed(re.sub(r"\{date[^{}]*\}|^s3://", "", self.path.template).split("/")):
            words = re.findall(r"[A-Za-z0-9]+", "" if "=" in part else part.partition(".")[0])
            if words and words[0] != "part":
                return "-".join(words)[:40].rstrip("-")
        return "pipeline"


def refuse_other_than_files(sample: str) -> None:
    """The message does not quote the sample, which may hold a password."""
    if not sample:
        raise BadInput("The sample's path is empty. Give a file, a folder or a glob.")
    if ("://" in sample and not sample.startswith("s3://")) or is_database(sample):
        raise BadInput(
            "The sample must be files, here or on s3://. For a server or a database, start from a copy of one "
            "delivery, and then add a [source.NAME] table as docs/sources.md shows."
        )
    if pipe_at(sample):
        raise BadInput("A pipe has no path for a pipeline to wait on. Save the delivery under its usual name first.")


def place_of(sample: str, control: str | None, home: str | None, dated_as: str | None, today: date) -> SamplePlace:
    """With no `home`, it is the current folder if that holds the sample, or else the sample's own undated folder."""
    locations = [file.location for file in files_at(sample)]
    is_inside = locations[0].startswith(join(sample, ""))
    is_folder, is_literal = is_inside or sample.endswith("/"), is_inside or locations == [sample]
    home = home or _home_of(sample, is_literal)
    path = _inside(sample, home).removesuffix("/") + "/" * is_folder
    literal: Callable[[str], str] = globs.escape if is_literal else str
    found = dated(path, dated_as, today, literal)
    if found.has_time and len(_files_of(found, home)) != len(locations):  # Then those digits tell deliveries apart.
        found = dated(path, dated_as, today, literal, any_time=False)
    has_marker = is_folder and is_literal and access_to(sample).stat(join(sample, _MARKER))
    waits_for = [found.template + _MARKER * bool(has_marker)]
    if control:
        beside = dated(_inside(control, home), None if found.day is None else dated_as, today, globs.escape)
        if beside.has_time or beside.day not in (None, found.day) or globs.has_wildcards(beside.template):
            raise BadInput(
                f"{control}: no pattern was found that names this file on other days. Leave out --control, and add "
                "`control` to the pipeline file."
            )
        waits_for.append(control := beside.template)
    return SamplePlace(home, found, tuple(waits_for), control)


def _files_of(path: DatedPath, home: str) -> tuple[object, ...]:
    pattern = templates.render(path.template, datetime.combine(path.day or date.min, time(), UTC))
    return files_at(absolute(pattern, globs.escape(os.path.abspath(home))))


def _home_of(sample: str, is_literal: bool) -> str:
    path = PurePosixPath(os.path.abspath(sample))
    if sample.startswith("s3://") or PurePosixPath(os.getcwd()) in path.parents:
        return "."
    folder = path.parent
    while has_date(folder.name) or (not is_literal and globs.has_wildcards(str(folder))):
        folder = folder.parent
    # A path that starts with a wildcard could match what tieout keeps in the home.
    return str(folder.parent if not is_literal and len(path.relative_to(folder).parts) > 1 else folder)


def _inside(path: str, home: str) -> str:
    if path.startswith("s3://"):
        return path
    relative = os.path.relpath(path, home)
    if "://" in home or relative.partition("/")[0] in (".", ".."):
        raise BadInput(f"{path} is not inside {home}, and a pipeline's paths are. Give --home a folder above it.")
    return relative
