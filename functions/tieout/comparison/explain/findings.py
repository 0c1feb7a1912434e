"""Turns an engine's tally into the summary's warnings and examples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from tieout.comparison.explain.column_checks import schema_changes, schema_warnings, unknown_names
from tieout.comparison.explain.hints import explain_fields, explain_keys, explain_whole_rows
from tieout.comparison.explain.notation_checks import nested_timestamps, unread_timestamps
from tieout.comparison.explain.stray_rows import stray_rows
from tieout.comparison.explain.tolerance_checks import idle_tolerances
from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Change, Tally
from tieout.comparison.values.display import count_of, printable, show_key, show_pair
from tieout.comparison.values.kinds import MISSING, Row
from tieout.comparison.whole_rows import whole_row_key
from tieout.errors import BadInput

_MOST_EXAMPLES = 5
_EXAMPLE_WIDTH = 60
_CELLS_OF_A_WHOLE_ROW = 3


def refuse_duplicates(tally: Tally, options: CompareOptions, names: Mapping[str, str]) -> None:
    """Raise BadInput if a side repeats a key and `on_duplicate` is "fail"."""
    faults = [
        f"{names[side]}: {_repeats(count)} the key of an earlier row."
        for side, count in tally.duplicate_keys.items()
        if count
    ]
    if faults and options.on_duplicate == "fail":
        raise BadInput(f'{" ".join(faults)} Add a field to the key, or set on_duplicate = "warn" to see examples.')


def findings(tally: Tally, rules: Rules, names: Mapping[str, str]) -> tuple[list[str], list[Change]]:
    """The warnings, and an example of each field that changed most. `names` has the sides that should have rows."""
    if rules.keys.is_whole_row:
        rules = rules.matching_on(
            whole_row_key(list(tally.columns.values()), rules) or rules.options.paths(EVERY_COLUMN)
        )
    changes = _changes_by_field(tally)
    empty = {side.upper(): name for side, name in names.items() if not tally.rows[side]}
    warnings = (
        *(f"{side} has no rows." if name == side else f"{side} ({name}) has no rows." for side, name in empty.items()),
        *_failed_rows(tally, rules.options),
        *_duplicates(tally, rules),
        *tally.warnings,
        *(warning for notes in tally.notes.values() for warning in notes.warnings()),
        *schema_warnings(schema_changes(tally.columns["a"], tally.columns["b"], rules.options)),
        *unknown_names(tally, rules.options),
        *idle_tolerances(tally, rules),
        *nested_timestamps(tally, rules),
        *unread_timestamps(tally, rules),
        *stray_rows(tally, rules),
        *(explain_whole_rows if rules.keys.is_whole_row else explain_keys)(tally, rules),
        *explain_fields(changes, tally.samples.get("same", []), rules),
    )
    examples = islice(_examples(changes, tally, rules), min(_MOST_EXAMPLES, rules.options.samples))
    return list(dict.fromkeys(warnings)), list(examples)


def _changes_by_field(tally: Tally) -> dict[str, list[tuple[Row, Row]]]:
    """The sampled pairs that differ in each field, starting with the field that changed most."""
    names = sorted(tally.pairs_by_field, key=lambda name: (-tally.fields[name], name))
    return {name: [tally.changed_pairs[index] for index in tally.pairs_by_field[name]] for name in names}


def _examples(changes: Mapping[str, list[tuple[Row, Row]]], tally: Tally, rules: Rules) -> Iterator[Change]:
    """The fields take turns. A field with more changes than its sample holds has its examples spread over them."""
    turns = -(-_MOST_EXAMPLES // max(1, len(changes)))
    at_leaves = _examples_at_leaves(tally, rules)
    for turn in range(_MOST_EXAMPLES):
        for name, pairs in changes.items():
            if name in at_leaves:
                yield from at_leaves[name][turn : turn + 1]
                continue
            step = max(1, len(pairs) // turns) if len(pairs) < tally.fields[name] else 1
            for pair in pairs[::step][turn : turn + 1]:
                old, new = (rules.fields_of(row).get(name, MISSING) for row in pair)
                a, b = show_pair(old, new, _EXAMPLE_WIDTH)
                yield Change(key=_shown(rules.keys.values(pair[0], "a"), rules), field=name, a=a, b=b)


def _examples_at_leaves(tally: Tally, rules: Rules) -> dict[str, list[Change]]:
    """For the fields that an option reaches into. Their whole values could show a difference that does not count."""
    by_field = defaultdict[str, list[Change]](list)
    for found in tally.changes:
        if found.field in rules.nested_fields:
            inside = found.path.removeprefix(found.field).removeprefix(".")
            label = f"{printable(inside)}: " if inside else ""
            for it in found.examples[: _MOST_EXAMPLES - len(by_field[found.field])]:
                a, b = (label + text for text in show_pair(it.a, it.b, _EXAMPLE_WIDTH))
                by_field[found.field].append(Change(key=_shown(it.key, rules), field=found.field, a=a, b=b))
    return by_field


def _shown(key: Sequence[Any], rules: Rules) -> str:
    is_long = rules.keys.is_whole_row and len(key) > _CELLS_OF_A_WHOLE_ROW
    return show_key([*key[:_CELLS_OF_A_WHOLE_ROW], "…"] if is_long else [*key])


def _failed_rows(tally: Tally, options: CompareOptions) -> Iterator[str]:
    if count := tally.counts.get("error"):
        where = "See the error output." if options.on_error == "port" else 'Set on_error = "port" to keep them.'
        yield f"{count_of(count, 'row')} could not be read, so any partners look added or deleted. {where}"


def _duplicates(tally: Tally, rules: Rules) -> Iterator[str]:
    options = rules.options
    if rules.keys.is_whole_row and options.matches == "first" and not tally.counts["different"]:
        return  # A table with no key may well repeat a row, and the copies have paired off.
    outcome = "Every match is compared." if options.matches == "all" else "They are paired in file order."
    for side, count in tally.duplicate_keys.items():
        if count:
            keys = dict.fromkeys(_shown(it, rules) for it in tally.duplicate_examples.get(side, [])[: options.samples])
            examples = f" (such as {'; '.join(keys)})" if keys else ""
            yield f"{side.upper()} has duplicate keys: {_repeats(count)} an earlier row's key{examples}. {outcome}"


def _repeats(count: int) -> str:
    return "1 row repeats" if count == 1 else f"{count:,} rows repeat"
