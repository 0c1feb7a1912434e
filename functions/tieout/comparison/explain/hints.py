"""Finds, from a sample, the one option under which most differences would vanish, or else their cause.

The warnings name fields and options, and never a row's values.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from tieout.comparison.explain.conversions import Field, conversions, precisions, tolerances
from tieout.comparison.explain.remedies import FUZZY, IGNORE_CASE, TRIM, Remedy, remedies_for
from tieout.comparison.keys import SIDES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import count_of
from tieout.comparison.values.kinds import MISSING, Row
from tieout.comparison.values.spelling import Foreign, number_in, read_moment

_MOST_FIELDS = 20
_MOST_PAIRS = 300
_MOST_AGREEING = 50
_MOST_VALUES_OF_WHOLE_ROWS = 3_000
_AS_IT_IS = Remedy("")

Pairs = list[tuple[Row, Row]]


def explain_fields(changes: Mapping[str, Pairs], same: Sequence[Row], rules: Rules) -> Iterator[str]:
    """Yield a warning for each field that one remedy would mostly mend. `changes` has sample pairs by field."""
    for name, pairs in islice(changes.items(), _MOST_FIELDS):
        narrowed = [(_just(name, rules.fields_of(a)), _just(name, rules.fields_of(b))) for a, b in pairs[:_MOST_PAIRS]]
        agreeing = [rules.fields_of(row).get(name) for row in same[:_MOST_AGREEING]]
        yield from _explain_field(name, narrowed, agreeing, rules)


def _explain_field(name: str, pairs: Pairs, agreeing: list[Any], rules: Rules) -> Iterator[str]:
    def still_differing(remedy: Remedy) -> int:
        trial = remedy.applied_to(rules)
        return sum(bool(trial.differences(remedy.mended(x, "a"), remedy.mended(y, "b"))) for x, y in pairs)

    a, b = (
        Field(side, name, [pair[index].get(name) for pair in pairs], rules.notations[index])
        for index, side in enumerate(SIDES)
    )
    yield from _clock_changes(a, b)
    remedies = [*remedies_for(a.values, b.values, rules), *tolerances(a, b, rules), *conversions(a, b, agreeing)]
    before = still_differing(_AS_IT_IS)
    mended, remedy = max(((before - still_differing(remedy), remedy) for remedy in remedies), key=lambda it: it[0])
    if mended * 2 > len(pairs):
        sample = f"{mended:,} of {count_of(len(pairs), 'sampled difference')}"
        yield f'"{name}" differs only in {remedy.cause} in {sample}. {remedy.way_to("ignore that")}'


def _clock_changes(*fields: Field) -> Iterator[str]:
    for field in fields:
        zone = field.notation.timezone
        if zone and any(isinstance(it, Foreign) and it.endswith(zone) for it in field.read()):
            yield (
                f'{field.side.upper()}: "{field.name}" has local times that {zone} skipped or showed twice when its '
                "clocks changed. Those equal no instant. Export the times with their offset, or in UTC."
            )


def explain_whole_rows(tally: Tally, rules: Rules) -> Iterator[str]:
    """Under `key = "*"`, pair the unmatched rows that are most alike, and explain the fields in which they differ."""
    count = max(_MOST_AGREEING, _MOST_VALUES_OF_WHOLE_ROWS // len(rules.keys.paths["a"]))
    samples = {name: rows[:count] for name, rows in tally.samples.items()}
    unkeyed, changes = Rules(rules.options, *rules.notations), defaultdict[str, Pairs](list)
    for pair in _near_pairs(samples.get("in_a_only", []), samples.get("in_b_only", []), rules):
        for name in unkeyed.differences(*pair):
            changes[name].append(pair)
    warnings = list(explain_fields(changes, samples.get("same", []), unkeyed))
    if warnings or tally.counts["same"] + tally.counts["different"]:
        yield from warnings
    else:
        yield from explain_keys(replace(tally, samples=samples), rules)


def _near_pairs(a: Sequence[Row], b: Sequence[Row], rules: Rules) -> Iterator[tuple[Row, Row]]:
    """Pair each B row with the A row that alone has the most of its values, if they share half of their fields."""
    ours, theirs = (
        [set(enumerate(map(rules.keys.coarse, rules.keys.of(row, side) or ()))) for row in rows]
        for side, rows in zip(SIDES, (a, b), strict=True)
    )
    holders = defaultdict(list)
    for index, cells in enumerate(ours):
        for cell in cells:
            holders[cell].append(index)
    for row, cells in zip(b, theirs, strict=True):
        votes = Counter(holders[cell][0] for cell in sorted(cells) if len(holders[cell]) == 1)
        for index, _ in votes.most_common(1):
            if 2 * len(cells & ours[index]) >= len(cells):
                yield a[index], row


def explain_keys(tally: Tally, rules: Rules) -> Iterator[str]:
    """Yield a warning if no keys match, or if one remedy would match most of those that do not."""
    rows = {side: [rules.fields_of(row) for row in tally.samples.get(f"in_{side}_only", [])] for side in SIDES}
    if not rows["a"] or not rows["b"]:
        return
    ours, theirs = (
        [
            Field(side, path.name, [it for row in rows[side] if (it := path.get(row)) is not MISSING], notation)
            for path in rules.keys.paths[side]
        ]
        for side, notation in zip(SIDES, rules.notations, strict=True)
    )
    a_values, b_values = (
        [value for values in zip(*(it.values for it in fields), strict=False) for value in values]
        for fields in (ours, theirs)
    )

    def matches(remedy: Remedy) -> int:
        keys = replace(remedy, options=remedy.options | {"matches": "first"}).applied_to(rules).keys
        return len(keys.pair(*([keys.of(remedy.mended(row, side), side) for row in rows[side]] for side in SIDES)))

    paired = tally.counts["same"] + tally.counts["different"]
    remedies = list(remedies_for(a_values, b_values, rules, key_fields=len(ours)))
    for a, b in islice(zip(ours, theirs, strict=True), _MOST_FIELDS):
        yield from _clock_changes(a, b)
        if paired < min(tally.counts["in_a_only"], tally.counts["in_b_only"]):
            remedies += [*precisions(a, b), *conversions(a, b, agreeing=[])]
    found, remedy = max(((matches(remedy), remedy) for remedy in remedies), key=lambda it: it[0])
    names = ", ".join(f'"{name}"' for name in rules.options.key_names)
    if paired:
        if found * 2 > min(map(len, rows.values())):
            yield f"Most unmatched keys ({names}) differ only in {remedy.cause}. {remedy.way_to('match them')}"
    elif found:
        yield f"No keys match: {names} differs in {remedy.cause}. {remedy.way_to('match them')}"
    elif likely := _remedy_by_looks(a_values, b_values, remedies, rules):
        way = f"Try {likely.advice}." if likely.advice else likely.way_to("match them")
        yield f"No keys match: {names} seems to differ in {likely.cause}. {way}"
    elif rules.keys.is_whole_row:
        yield "No rows match. Check that each column holds the same values on both sides, and `skip` any that does not."
    else:
        yield f"No keys match. Check that {names} identifies the same records on both sides."


def _remedy_by_looks(a: list[Any], b: list[Any], remedies: list[Remedy], rules: Rules) -> Remedy | None:
    """Guess a remedy from how the keys look. Samples of large files in different orders share no rows to try."""

    def looks(value: Any) -> dict[str, bool]:
        text = value if isinstance(value, str) else ""
        return {
            "trim": text != text.strip(),
            "ignore_case": text != text.lower(),
            "fuzzy": number_in(value) is not None and (type(value) is str or text.startswith("0")),
        }

    def share(values: list[Any], option: str) -> float:
        return sum(looks(value)[option] for value in values) / max(len(values), 1)

    for remedy in (TRIM, IGNORE_CASE, FUZZY):
        (option,) = remedy.options
        shares = sorted((share(a, option), share(b, option)))
        if not getattr(rules.options, option) and shares[0] == 0 and shares[1] * len(rules.keys.paths["a"]) > 0.5:
            return remedy
    likely = [remedy for remedy in remedies if remedy.is_likely]
    if likely and len({side for remedy in likely for side in remedy.notations}) < len(SIDES):
        return likely[0]
    dated = any(isinstance(value, str) and read_moment(value) for value in (*a[:10], *b[:10]))
    formats = (it for it in remedies if [[*change] for change in it.notations.values()] == [["date_format"]])
    return next(formats, None) if dated else None


def _just(name: str, row: Row) -> Row:
    return {name: row[name]} if name in row else {}
