"""Checks the two sides' columns against the options: finds schema changes, and names that match no field."""

from collections.abc import Collection, Iterator, Sequence

from tieout.comparison.columns import ITEMS, Columns, SchemaChange, change_of_kind, changes_between, name_of
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath, leads_to
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.kinds import Kind
from tieout.errors import BadInput, did_you_mean

_MOST_NAMED = 10
_NAMING_OPTIONS = ("only", "skip", "tolerance", "mix_except")


def schema_changes(a: Columns, b: Columns, options: CompareOptions) -> list[SchemaChange]:
    """Checked columns that came, went or changed kind, and key columns that changed kind."""
    of_keys = (change_of_kind(a, b, (pair.a,), (pair.b,)) for pair in options.key)
    rules = Rules(options)
    checked = (change for path, change in changes_between(a, b) if rules.is_checked_at(path, any_index=ITEMS))
    return list(dict.fromkeys([*filter(None, of_keys), *checked]))


def schema_warnings(changes: Sequence[SchemaChange]) -> Iterator[str]:
    for side in "ab":
        if alone := [f'"{it.column}"' for it in changes if it.change == f"in_{side}_only"]:
            columns = "the column" if len(alone) == 1 else "the columns"
            yield f"Only {side.upper()} has {columns} {listed(alone)}. That is a difference unless you `skip` it."
    if others := [str(it) for it in changes if it.a]:
        yield f"The columns changed: {listed(others)}."


def listed(texts: Sequence[str]) -> str:
    """The first few texts, joined by commas, and a count of the rest."""
    more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more


def named_paths(options: CompareOptions) -> list[FieldPath]:
    """Every field that an option other than the key names."""
    return options.paths(*(name for option in _NAMING_OPTIONS for name in getattr(options, option)))


def refuse_undeclared_only(a: Columns, b: Columns, options: CompareOptions) -> None:
    """Raise BadInput if `only` names what no header or schema has. That needs no rows, so it can come first."""
    if not (a.kinds or b.kinds):
        return
    for path in options.paths(*options.only):
        if a.has(path) is False and b.has(path) is False and not _may_be_json_text(path, a, b):
            raise BadInput(
                f'only names "{path.name}", and neither side has that column, so it would not be checked.'
                + (_hint(path, (a, b)) or " Check the name.")
            )


def refuse_empty_only(tally: Tally, options: CompareOptions) -> None:
    """Raise BadInput if `only` left nothing to check, which makes every pair Same."""
    if not options.only or not any(tally.rows.values()) or tally.fields:
        return
    rules = Rules(options)
    # Unlike `is_checked_at`, this knows which dotted names are whole column names.
    left_out = list(map(tally.steps_of, rules.left_out))
    checked = [path for path in rules.only if not any(leads_to(out, tally.steps_of(path)) for out in left_out)]
    if not checked:
        raise BadInput("only names nothing but keys and skipped fields, so no value would be checked.")
    if not any(path.name in tally.found_names for path in checked):
        names = listed([f'"{path.name}"' for path in checked])
        hint = _hint(checked[0], tally.columns.values()) or " Check the name."
        raise BadInput(f"only names {names}, which no row has, so no value would be checked.{hint}")


def unknown_names(tally: Tally, options: CompareOptions) -> Iterator[str]:
    """A warning for each name in an option that no row of either side has."""
    for option in _NAMING_OPTIONS if any(tally.rows.values()) else ():
        for path in options.paths(*getattr(options, option)):
            if path.name not in tally.found_names:
                yield f'{option} names "{path.name}", which no row has.{_hint(path, tally.columns.values())}'


def _may_be_json_text(path: FieldPath, a: Columns, b: Columns) -> bool:
    """Whether the path may reach into JSON text: its column is text on one side, and typed on the other."""
    kinds = [side.kinds[path.steps[:1]] for side in (a, b) if path.steps[:1] in side.kinds]
    return path.is_nested and any(it <= {Kind.TEXT} for it in kinds) and any(it - {Kind.TEXT} for it in kinds)


def _hint(path: FieldPath, sides: Collection[Columns]) -> str:
    if "," in path.name:
        return " Name each field on its own, not with commas."
    return did_you_mean(path.name, sorted({name_of(column) for side in sides for column in side.kinds}))
