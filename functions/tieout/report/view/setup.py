"""What was compared and how, and where the outputs are."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import FileVersion, TableVersion
from tieout.comparison.values.json_text import dump_json
from tieout.report.finished import FinishedComparison

_MOST_FILES = 5
_AWS_HOSTS = (".amazonaws.com", ".api.aws")


@dataclass(frozen=True)
class ShownSide:
    letter: str
    name: str
    rows: int
    files: tuple[FileVersion, ...]
    files_left_out: int
    size: int
    table: TableVersion | None
    read_options: tuple[str, ...]


@dataclass(frozen=True)
class FileLink:
    location: str
    name: str
    address: str | None


@dataclass(frozen=True)
class OutputFiles:
    title: str
    written: FileLink | None
    """None if it was only counted."""
    published: FileLink | None


@dataclass(frozen=True)
class RunSetup:
    sides: tuple[ShownSide, ...]
    key: tuple[str, ...]
    options: tuple[str, ...]
    outputs: Mapping[str, OutputFiles]
    summary_file: FileLink
    started_at: str


def setup_of(finished: FinishedComparison) -> RunSetup:
    summary = finished.summary
    defaults = {name: dump_json(field.default) for name, field in CompareOptions.model_fields.items() if name != "key"}
    options = {name: it for name, it in summary.options.items() if dump_json(it) != defaults.get(name, dump_json(it))}
    results = finished.occasion.results if summary.status == "accepted" else {}
    return RunSetup(
        sides=(_side(finished, "a"), _side(finished, "b")),
        key=tuple(pair.a if pair.a == pair.b else f"{pair.a} = {pair.b}" for pair in finished.rules.options.key),
        options=_settings(options),
        outputs={
            output: OutputFiles(
                title,
                _link(summary.outputs[output], finished) if output in summary.outputs else None,
                _link(results[output], finished) if output in summary.outputs and output in results else None,
            )
            for output, title in finished.titles.items()
            if output != "error" or output in summary.outputs
        },
        summary_file=_link(f"{finished.out.removesuffix('/')}/summary.json", finished),
        started_at=f"{finished.started_at:%Y-%m-%d %H:%M:%S} UTC",
    )


def _side(finished: FinishedComparison, side: str) -> ShownSide:
    summary, facts, date = finished.summary, finished.sides[side], finished.occasion.previous_date
    name, files = facts.name, summary.inputs[side]
    if facts.is_previous:
        name = f"the delivery of {date}" if date else "the previous delivery" if facts.is_given else "no delivery yet"
    return ShownSide(
        letter=side.upper(),
        name=name,
        rows=summary.rows[side],
        files=tuple(file for file in files[:_MOST_FILES] if file.location != name),
        files_left_out=max(len(files) - _MOST_FILES, 0),
        size=sum(file.size for file in files),
        table=summary.tables.get(side),
        read_options=_settings(facts.read),
    )


def _settings(values: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(f"{name} = {_as_toml(value)}" for name, value in values.items())


def _as_toml(value: Any) -> str:
    if not isinstance(value, dict):
        return dump_json(value)
    named = {name if name.isidentifier() else dump_json(name): it for name, it in value.items()}
    return f"{{ {', '.join(_settings(named))} }}"


def _link(location: str, finished: FinishedComparison) -> FileLink:
    name = posixpath.basename(location.removesuffix("/")) + "/" * location.endswith("/")
    address: str | None
    if location.startswith("s3://"):  # A report that was downloaded from S3 has no neighbours.
        address = _in_the_console(location, is_surely_aws=bool(finished.summary.pipeline))
    elif finished.summary.pipeline:  # Its report is copied to results/, where the outputs are in other folders.
        address = Path(location).absolute().as_uri()
    else:  # The folder may be moved as a whole, as CI does.
        address = quote(name)
    return FileLink(location, name, address)


def _in_the_console(location: str, is_surely_aws: bool) -> str | None:
    """None on another maker's S3, which has no page in the AWS console."""
    from tieout.connectors.files.s3.client import client  # Imported late, since boto takes a while to load.
    from tieout.connectors.files.s3.console import s3_page

    s3 = client().meta
    if not (is_surely_aws or any(host in s3.endpoint_url for host in _AWS_HOSTS)):
        return None
    return s3_page(location, s3.partition, "us-east-1" if s3.region_name == "aws-global" else s3.region_name)
