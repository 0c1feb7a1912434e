"""What synth can tell about a pipeline's sides: which may be lake tables, and the libraries of each function."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from tieout.connectors.abilities import ReadsRows
from tieout.connectors.lakes.iceberg.by_path import ENDINGS
from tieout.engine.read.pinning import looks_like_folder
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.compare_table import SideSpec
from tieout.pipeline.spec.model import PipelineSpec

Engine = Literal["arrow", "spark"]


@dataclass(frozen=True)
class Libraries:
    """What a function's bundle holds besides tieout and its base."""

    arrow: bool = False
    """Whether it has pyarrow and the other libraries of the compare function."""
    extras: frozenset[str] = frozenset()
    """The names of further files of pins."""


def stored_sides(spec: PipelineSpec) -> list[SideSpec]:
    """The sides that are paths on S3, which the functions read in place under their own roles."""
    sides = (side for compare in spec.comparisons for side in compare.user_sides)
    return [side for side in sides if spec.source_of(side).is_own_storage]


def may_be_delta(side: SideSpec) -> bool:
    """Whether a side's path could name a Delta table's folder. Only a run can tell whether it does."""
    if not side.path or side.format or is_iceberg_metadata(side):
        return False
    path = templates.render(side.path, datetime.fromtimestamp(0, UTC))
    return side.table_version is not None or looks_like_folder(path)


def is_iceberg_metadata(side: SideSpec) -> bool:
    return side.format not in ("json", "jsonl") and (side.path or "").endswith(ENDINGS)


def libraries_to_pin(sides: Iterable[SideSpec]) -> Libraries:
    """What it takes to read the logs of those sides that are, or may be, lake tables."""
    sides = list(sides)
    return Libraries(any(map(may_be_delta, sides)), frozenset(["iceberg"] * any(map(is_iceberg_metadata, sides))))


def libraries_to_fetch(spec: PipelineSpec) -> Libraries:
    """The clients of the fetched sides' sources, and what writes a database's rows or reads a table's log."""
    sides = spec.fetched_sides.values()
    sources, for_logs = [spec.source_of(side) for side in sides], libraries_to_pin(sides)
    return Libraries(
        arrow=for_logs.arrow or any(isinstance(source, ReadsRows) for source in sources),
        extras=for_logs.extras | {source.extra for source in sources if source.extra} | _for_calendar(spec),
    )


def libraries_to_check(spec: PipelineSpec) -> Libraries:
    clients = {source.extra for source in map(spec.source_of, spec.check) if source.extra}
    return Libraries(extras=_for_calendar(spec) | clients)


def libraries_to_control(spec: PipelineSpec) -> Libraries:
    """What reads the logs of lake tables on S3, and what writes the overview of several comparisons."""
    for_logs = libraries_to_pin(stored_sides(spec))
    for_overview = {"report"} if spec.named_comparisons and not for_logs.arrow else set()
    return Libraries(for_logs.arrow, for_logs.extras | for_overview | _for_calendar(spec))


def libraries_to_compare(spec: PipelineSpec, engine: Engine = "arrow") -> Libraries:
    return Libraries(arrow=True, extras=frozenset(["pgp"] if pgp_secrets(spec, engine) else []))


def pgp_secrets(spec: PipelineSpec, engine: Engine) -> set[str]:
    """The secrets that comparisons on an engine open files with. A baseline is opened with that of its b.

    So the option decides and not the path's ending, which a folder lacks, and which a baseline need not share.
    """
    sides = (side for it in spec.comparisons if it.engine in (engine, "auto") for side in it.user_sides)
    return {side.pgp_secret for side in sides if side.pgp_secret}


def _for_calendar(spec: PipelineSpec) -> frozenset[str]:
    return frozenset(["calendar"] if spec.calendar else [])
