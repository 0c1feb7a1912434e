"""What `skip`, the key and `tolerance` say about the values inside a field."""

from dataclasses import dataclass, field
from typing import Self

from tieout.comparison.paths import Steps
from tieout.comparison.rules import Rules
from tieout.comparison.tolerance import Tolerance


@dataclass
class InnerRules:
    """The options for one place in a row, and for the places below it that some option names."""

    left_out: bool = False
    tolerances: list[Tolerance] = field(default_factory=list)
    """More than one only where a path is spelled in two ways, like `a.0` and `a[0]`."""
    below: dict[str, "InnerRules"] = field(default_factory=dict)

    @classmethod
    def of(cls, rules: Rules) -> Self:
        """The options for a whole row."""
        root = cls()
        for path in rules.left_out_inside:
            root._made(path.steps).left_out = True
        for path in rules.tolerant_inside:
            root._made(path.steps).tolerances.append(rules.tolerances[path.name])
        return root

    def at(self, steps: Steps) -> "InnerRules":
        place = self
        for step in steps:
            if not place.left_out:
                place = place.below.get(step) or InnerRules()
        return place

    def _made(self, steps: Steps) -> "InnerRules":
        place = self
        for step in steps:
            place = place.below.setdefault(step, InnerRules())
        return place
