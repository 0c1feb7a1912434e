"""Drafts the pipeline for a sample, and proves the draft by making its first run's comparison."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import Any

from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.options import CompareOptions
from tieout.comparison.summary import Summary
from tieout.comparison.values.display import count_of
from tieout.connectors.files.local.leftovers import temporary_folder
from tieout.engine.job import run_comparison
from tieout.engine.key_search.candidates import MOST_FIELDS_IN_A_KEY
from tieout.engine.key_search.missing_key import caution_about
from tieout.engine.key_search.search import KeySearch, empty_key_fields, search_keys
from tieout.engine.read.pinning import pin
from tieout.engine.read.wanted import Wanted
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.pipeline.draft.delivery import SamplePlace
from tieout.pipeline.draft.text import FIRES_AT_HOUR, Draft, toml_of
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.compare_table import PREVIOUS
from tieout.pipeline.spec.model import PipelineSpec

_OTHER_KEYS_SHOWN = 2


@dataclass(frozen=True)
class ProvenDraft:
    text: str
    key: Sequence[str]
    rows: int
    notes: Sequence[str]
    """What was assumed, which the file says too, and then the readers' warnings."""


def draft_pipeline(
    name: str, place: SamplePlace, given: Mapping[str, Any], key: Sequence[str], skip: Sequence[str], now: datetime
) -> ProvenDraft:
    """`given` has the sample's path and read options. With no `key`, one is chosen."""
    wanted, day = Wanted.parse(given, given["path"]), place.path.day
    run_time = datetime.combine(day, time(FIRES_AT_HOUR), UTC) if day else now
    if run_time > now + timedelta(days=1):
        raise BadInput(f"{wanted.path}: its date, {day}, is still to come, so it cannot be run. Give an older sample.")
    side = _pinned(wanted, run_time)
    read = wanted.read.model_dump(mode="json", exclude_unset=True)
    if place.control:
        read["control"]["path"] = place.control
    draft = Draft(place, read, key, skip, notes=_notes_on_path(place))
    doubts: list[str] = []
    if not key:
        search = search_keys(Side(PREVIOUS), side, CompareOptions.parse({"key": EVERY_COLUMN, "skip": skip}))
        draft, doubts = _with_best_key(draft, search, side), search.warnings
    settings = tomllib.loads(toml_of(draft)) | {"name": name}
    options = PipelineSpec.parse(settings, side.name).comparisons[0].options("arrow")
    summary = _first_comparison(side, options)
    if not summary.rows["b"]:
        raise _no_rows(side)
    if summary.duplicate_keys["b"] and options.key_names != [EVERY_COLUMN]:
        raise BadInput(
            f"{side.name}: the key is not unique: it is repeated in {count_of(summary.duplicate_keys['b'], 'row')}. "
            "Add a field with another --key, or leave --key out to have one chosen."
        )
    if key and options.key_names != [EVERY_COLUMN] and (empty := empty_key_fields(side, options)):
        raise BadInput(
            f'{side.name}: "{empty[0]}" is empty in some rows, so it cannot identify them. '
            "Give another --key, or leave it out to have one chosen."
        )
    text = toml_of(replace(draft, has_repeats=summary.duplicate_keys["b"] > 0))
    return ProvenDraft(text, draft.key, summary.rows["b"], [*draft.notes, *doubts, *summary.warnings])


def _pinned(wanted: Wanted, run_time: datetime) -> Side:
    lines = {name: templates.render_dates_only(line, run_time) for name, line in wanted.promised_lines.items()}
    read = wanted.read.model_copy(update=lines)
    if control := read.control:
        holds = templates.render_dates_only(control.holds, run_time)
        read = read.model_copy(update={"control": control.model_copy(update={"holds": holds})})
    side = pin(wanted.target, read)
    if side.snapshot:
        raise BadInput(
            f"{side.name}: this is a lake table, and not a delivery of files. Write its pipeline as "
            "docs/lake-tables.md shows. `tieout compare` with no key lists the keys that would work."
        )
    return side


def _notes_on_path(place: SamplePlace) -> list[str]:
    notes = list(place.path.notes)
    if place.path.day is None:
        notes.append(
            "No date was found in the path, so each delivery is taken to replace the last under the same name. "
            "If there is one, give its format with --dated-as."
        )
    if place.path.has_time:
        notes.append("The digits after the date are taken for a time. All of a day's files that match are read as one.")
    if place.path.is_monthly:
        notes.append("The path names a month but no day, so the schedule is monthly.")
    return notes


def _with_best_key(draft: Draft, search: KeySearch, side: Side) -> Draft:
    if not search.rows["b"]:
        raise _no_rows(side)
    faults = [f'"{name}" is no key, since it {fault}.' for name, (fault, _) in search.passed_over().items()]
    header_row = search.header_rows.get("b")
    if not search.keys:
        flags = "--key '*'" + f" --header-row {header_row}" * bool(header_row)
        raise BadInput(
            f"{side.name}: no key of up to {MOST_FIELDS_IN_A_KEY} fields was found that is unique and never empty. "
            f"{' '.join([*faults, 'Name'])} the fields with --key, or match whole rows with {flags}."
        )
    best, *others = search.keys
    notes = [*draft.notes, *faults]
    if best.is_poor:
        notes.append(f"No better key was found, but this one {caution_about(best)}. Check it.")
    if (header_row or 1) > 1:
        notes.append(f"The header is on line {header_row}. A run finds it by the key, and drops what is above it.")
    key = [pair.b for pair in best.fields]
    stamps = [name for name in search.stamps if name not in key]
    notes += (
        f'"{name}" looks like the time of the export. Unless you `skip` it, every row of the next delivery may differ.'
        for name in stamps
    )
    return replace(
        draft,
        key=key,
        other_keys=[[pair.b for pair in it.fields] for it in others if not it.is_poor][:_OTHER_KEYS_SHOWN],
        stamps=stamps,
        notes=notes,
    )


def _first_comparison(side: Side, options: CompareOptions) -> Summary:
    """Compares the sample with nothing, as the first run will. That also verifies its control totals."""
    counting = options.model_copy(update={"write": (), "on_duplicate": "warn", "samples": 0})
    with temporary_folder() as folder:
        return run_comparison(Side(PREVIOUS), side, counting, folder, enforce_limits=False, with_report=False)


def _no_rows(side: Side) -> BadInput:
    return BadInput(f"{side.name}: this has no rows, so it shows no key. Give a usual delivery.")
