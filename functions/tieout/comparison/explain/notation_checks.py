"""Refuses a `scale` that has nothing to act on, and warns of timestamps that a `timezone` does not reach."""

from collections.abc import Iterator, Mapping

from tieout.comparison.columns import name_of
from tieout.comparison.explain.column_checks import listed
from tieout.comparison.keys import SIDES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.kinds import Kind
from tieout.errors import BadInput, did_you_mean


def refuse_idle_scales(tally: Tally, rules: Rules, names: Mapping[str, str]) -> None:
    """Raise BadInput for a scale whose column is absent or holds no number, since it would be compared unscaled.

    Where both sides have the scale and one has numbers, the column has only changed, which the comparison shows.
    """
    scales = dict(zip(SIDES, (notation.scales for notation in rules.notations), strict=True))
    for side in (side for side in SIDES if tally.rows.get(side)):
        columns = [path[0] for path in tally.columns[side].kinds if len(path) == 1]
        for name, factor in sorted(scales[side]):
            found = {it: tally.measures[it].get(name, set()) for it in SIDES if (name, factor) in scales[it]}
            if any("numbers" in measures for measures in found.values()) and _is_top_level(name, tally, rules):
                continue
            if name not in columns and not (found[side] and _is_top_level(name, tally, rules)):
                hint = did_you_mean(name, columns) or " Name a top-level column, as it is called after any `rename`."
                raise BadInput(f'{names[side]}: no column "{name}" to scale.{hint}')
            if found[side]:
                raise BadInput(
                    f'{names[side]}: "{name}" has a `scale`, but holds no numbers. '
                    "Check the name, and that side's `decimal` and `thousands`."
                )


def nested_timestamps(tally: Tally, rules: Rules) -> Iterator[str]:
    """A warning for each side that has a `timezone`, and checked timestamps inside structs, lists or maps."""
    for side, notation in zip(SIDES, rules.notations, strict=True):
        columns = tally.columns[side].kinds if notation.timezone not in (None, "UTC") else {}
        nested = [path for path, kinds in columns.items() if path[1:] and Kind.TIMESTAMP in kinds]
        if checked := [f'"{name_of(path)}"' for path in nested if rules.is_checked_at(path)]:
            yield (
                f"{side.upper()}: `timezone` applies to top-level fields, and not to {listed(checked)}. "
                "A timestamp with no zone counts as UTC there."
            )


def _is_top_level(name: str, tally: Tally, rules: Rules) -> bool:
    return len(tally.steps_of(*rules.options.paths(name))) == 1
