"""Builds the row that stands for a pair in the Different output, as `resolve` says."""

from typing import Any

from tieout.comparison.options import CompareOptions
from tieout.comparison.paths import FieldPath, Steps, child, list_index
from tieout.comparison.values.kinds import MISSING, Row, content_of


class Resolver:
    def __init__(self, options: CompareOptions) -> None:
        self._options = options
        self._excepted = [FieldPath.parse(name, options.dot_notation) for name in options.mix_except]
        self._a_wins = (options.prefer if options.resolve == "mix" else options.resolve) == "a"

    def __call__(self, a: Row, b: Row) -> Row:
        return self._item(a, b) if self._options.items else self._row(a, b)

    def _row(self, a: Row, b: Row) -> Row:
        if self._options.resolve == "both":
            return {"input1": a, "input2": b}
        preferred, other = (a, b) if self._a_wins else (b, a)
        if self._options.resolve != "mix":
            return preferred
        mixed = a | b | preferred  # A's fields come first, whichever side wins.
        for path in self._excepted:
            mixed = graft(mixed, other, path.steps_in(a | b))
        return mixed

    def _item(self, a: Row, b: Row) -> Row:
        winner, loser, suffix = (a, b, "_input2") if self._a_wins else (b, a, "_input1")
        item = winner | {"json": self._row(a["json"], b["json"])}
        if extra := loser.get("binary"):
            kept = winner.get("binary") or {}
            attachments = item["binary"] = dict(kept)
            for name, attachment in extra.items():
                free_name = name
                while free_name in attachments or (free_name != name and free_name in extra):
                    free_name += suffix
                attachments[free_name] = attachment
        return item


def graft(target: Any, donor: Any, steps: Steps) -> Any:
    """A copy of `target` that has what `donor` has at the path: its value, or nothing."""
    if not steps:
        return donor
    step, donor = steps[0], content_of(donor)
    if isinstance(content := content_of(target), dict | list):
        target = content
    grafted = graft(child(target, step), child(donor, step), steps[1:])
    if grafted is not MISSING and (target is MISSING or target is None):
        target = {} if isinstance(donor, dict) else []
    if isinstance(target, dict):
        if grafted is MISSING:
            return {name: value for name, value in target.items() if name != step}
        return target | {step: grafted}
    if isinstance(target, list | tuple) and (index := list_index(step)) is not None:
        if grafted is MISSING:
            return [*target[:index], *target[index + 1 :]]
        return [*target[:index], *[None] * (index - len(target)), grafted, *target[index + 1 :]]
    return target
