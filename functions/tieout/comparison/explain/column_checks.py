"""What the options make of the two sides' columns: schema changes, and names that lead nowhere."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tieout.comparison.columns import ITEMS, Columns, SchemaChange, change_of_kind, changes_between, name_of
from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath, Steps, list_index
from tieout.comparison.summary import Tally
from tieout.comparison.values.kinds import Kind
from tieout.errors import BadInput, did_you_mean

_MOST_NAMED = 10


def schema_changes(a: Columns, b: Columns, options: CompareOptions) -> list[SchemaChange]:
    """Checked columns that came, went or changed kind, and key columns that changed kind."""
    of_keys = (change_of_kind(a, b, (pair.a,), (pair.b,)) for pair in options.key)
    left_out, only = _left_out(options), _paths(options.only, options)
    return [
        *filter(None, of_keys),
        *(change for path, change in changes_between(a, b) if _is_checked(path, left_out, only)),
    ]


def schema_warnings(changes: Sequence[SchemaChange]) -> Iterator[str]:
    for side in "ab":
        if alone := [f'"{it.column}"' for it in changes if it.change == f"in_{side}_only"]:
            columns = "the column" if len(alone) == 1 else "the columns"
            yield f"Only {side.upper()} has {columns} {listed(alone)}. That is a difference unless you `skip` it."
    if others := [str(it) for it in changes if it.a]:
        yield f"The columns changed: {listed(others)}."


def listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more


def named_paths(options: CompareOptions) -> list[FieldPath]:
    """Every field that an option other than the key names."""
    return _paths([name for names in _named(options).values() for name in names], options)


def refuse_undeclared_only(a: Columns, b: Columns, options: CompareOptions) -> None:
    """Raise BadInput if `only` names what no header or schema has. That needs no rows, so it can come first."""
    if not (a.kinds or b.kinds):
        return
    for path in _paths(options.only, options):
        if a.has(path) is False and b.has(path) is False and not _may_be_json_text(path, a, b):
            raise BadInput(
                f'only names "{path.name}", and neither side has that column, so it would not be checked.'
                + (_hint(path, (a, b)) or " Check the name.")
            )


def refuse_empty_only(tally: Tally, options: CompareOptions) -> None:
    """Raise BadInput if `only` left nothing to check, which makes every pair Same."""
    if not options.only or not any(tally.rows.values()) or tally.fields:
        return
    sides = tally.columns.values()

    def steps_of(path: FieldPath) -> Steps:
        return (path.name,) if any((path.name,) in side.kinds for side in sides) else path.steps

    left_out = list(map(steps_of, _left_out(options)))
    checked = [it for it in _paths(options.only, options) if not any(_leads_to(out, steps_of(it)) for out in left_out)]
    if not checked:
        raise BadInput("only names nothing but keys and skipped fields, so no value would be checked.")
    if not any(path.name in tally.found_names for path in checked):
        names = listed([f'"{path.name}"' for path in checked])
        hint = _hint(checked[0], sides) or " Check the name."
        raise BadInput(f"only names {names}, which no row has, so no value would be checked.{hint}")


def unknown_names(tally: Tally, options: CompareOptions) -> Iterator[str]:
    """A warning for each name in an option that no row of either side has."""
    for option, names in _named(options).items() if any(tally.rows.values()) else ():
        for path in _paths(names, options):
            if path.name not in tally.found_names:
                yield f'{option} names "{path.name}", which no row has.{_hint(path, tally.columns.values())}'


def _named(options: CompareOptions) -> Mapping[str, Collection[str]]:
    return {name: getattr(options, name) for name in ("only", "skip", "tolerance", "mix_except")}


def _paths(names: Collection[str], options: CompareOptions) -> list[FieldPath]:
    return [FieldPath.parse(name, options.dot_notation) for name in dict.fromkeys(names)]


def _left_out(options: CompareOptions) -> list[FieldPath]:
    return _paths([*options.skip, *(name for pair in options.key for name in (pair.a, pair.b))], options)


def _is_checked(column: Steps, left_out: Sequence[FieldPath], only: Sequence[FieldPath]) -> bool:
    def overlaps(path: FieldPath) -> bool:
        pairs = zip(path.steps, column, strict=False)
        return all(step == other or (other == ITEMS and list_index(step) is not None) for step, other in pairs)

    if any(column[0] == path.name or _leads_to(path.steps, column) for path in left_out):
        return False
    return not only or any(column[0] == path.name or overlaps(path) for path in only)


def _leads_to(start: Steps, path: Steps) -> bool:
    return path[: len(start)] == start


def _may_be_json_text(path: FieldPath, a: Columns, b: Columns) -> bool:
    """A path reaches into JSON in a cell, where the other side has a structure in that column."""
    kinds = [side.kinds[path.steps[:1]] for side in (a, b) if path.steps[:1] in side.kinds]
    return path.is_nested and any(it <= {Kind.TEXT} for it in kinds) and any(it - {Kind.TEXT} for it in kinds)


def _hint(path: FieldPath, sides: Collection[Columns]) -> str:
    if "," in path.name:
        return " Name each field on its own, not with commas."
    return did_you_mean(path.name, sorted({name_of(column) for side in sides for column in side.kinds}))
