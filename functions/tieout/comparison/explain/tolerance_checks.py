"""Refuses, or warns of, a tolerance that cannot apply to any value in its field."""

from collections.abc import Iterator, Mapping

from tieout.comparison.paths import FieldPath
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.errors import BadInput


def refuse_misfit_tolerances(tally: Tally, rules: Rules, names: Mapping[str, str]) -> None:
    """Raise BadInput for a number on a field of times, or a duration on a field of numbers."""
    for name, tolerance in rules.tolerances.items():
        found = {side: measures.get(name, set()) for side, measures in tally.measures.items()}
        wrong = [side for side, measures in found.items() if measures - {"other"}]
        if not wrong or not _is_checked(name, tally, rules) or any(tolerance.measure in it for it in found.values()):
            continue
        if tolerance.is_duration:
            raise BadInput(
                f'{names[wrong[0]]}: the tolerance for "{name}" is a duration, but that field holds numbers. '
                'Write a number in the field\'s own unit, like 0.01, or a share, like "0.1%".'
            )
        given = "a percentage" if tolerance.unit == "percent" else "a bare number"
        raise BadInput(
            f'{names[wrong[0]]}: the tolerance for "{name}" is {given}, but that field holds dates or times. '
            'Write a duration with its unit, like "5s", "1ms" or "2d".'
        )


def idle_tolerances(tally: Tally, rules: Rules) -> Iterator[str]:
    """A warning for each tolerance whose field is not checked, or on some side holds nothing that it measures."""
    for name, tolerance in rules.tolerances.items():
        found = {side.upper(): measures.get(name) for side, measures in tally.measures.items()}
        if name in tally.found_names and not _is_checked(name, tally, rules):
            yield f'The tolerance for "{name}" has no effect: `skip`, `only` or the key leaves that field out.'
        elif sides := [side for side, measures in found.items() if measures and tolerance.measure not in measures]:
            kind, option = ("dates or times", "date_format") if tolerance.is_duration else ("numbers", "decimal")
            yield (
                f'The tolerance for "{name}" has no effect, since that field holds no {kind} in {" or ".join(sides)}. '
                f"Check the field's name, and that side's `{option}`."
            )


def _is_checked(name: str, tally: Tally, rules: Rules) -> bool:
    return rules.is_checked_at(tally.steps_of(FieldPath.parse(name, rules.options.dot_notation)))
