"""Finds, from a sample, the one option under which most differences would vanish.

The warnings name fields and options, and never a row's values.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from typing import Any

from tieout.comparison.explain.rounding import tolerance_for
from tieout.comparison.keys import SIDES
from tieout.comparison.rules import Rules
from tieout.comparison.summary import Tally
from tieout.comparison.values.display import count_of
from tieout.comparison.values.kinds import MISSING, Row
from tieout.comparison.values.spelling import Foreign, Notation, number_in, read_moment

_MOST_FIELDS = 20
_MOST_PAIRS = 300
_VALUES_TO_JUDGE_BY = 20
_LOOKS_LIKE_A_DATE = re.compile(r"\d{8}$|\w{1,9}[-/. ]\w{1,9}[-/., ] ?\d{2,4}\b")
_DATE_FORMATS = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)


@dataclass(frozen=True)
class _Remedy:
    """A change of options to try, with the words for the cause that it removes and for how to set it."""

    cause: str
    advice: str
    options: dict[str, Any] = field(default_factory=dict)
    notations: dict[str, dict[str, Any]] = field(default_factory=dict)

    def applied_to(self, rules: Rules) -> Rules:
        a, b = (replace(old, **self.notations.get(side, {})) for side, old in zip(SIDES, rules.notations, strict=True))
        return Rules(rules.options.model_copy(update=self.options | {"items": False}), a, b)


_AS_IT_IS = _Remedy("", "")
_TRIM = _Remedy("outer spaces", "trim = true (--trim)", {"trim": True})
_IGNORE_CASE = _Remedy("upper and lower case", "ignore_case = true (--ignore-case)", {"ignore_case": True})
_FUZZY = _Remedy("type or spelling", "fuzzy = true (--fuzzy)", {"fuzzy": True})
_TRIM_AND_IGNORE_CASE = _Remedy(
    "outer spaces and case", f"{_TRIM.advice} and {_IGNORE_CASE.advice}", _TRIM.options | _IGNORE_CASE.options
)


def explain_fields(changes: Mapping[str, list[tuple[Row, Row]]], rules: Rules) -> Iterator[str]:
    """Yield a warning for each field that one option would mostly mend. `changes` has sample pairs by field."""
    for name, pairs in islice(changes.items(), _MOST_FIELDS):
        narrowed = [(_just(name, rules.fields_of(a)), _just(name, rules.fields_of(b))) for a, b in pairs[:_MOST_PAIRS]]
        yield from _explain_field(name, narrowed, rules)


def _explain_field(name: str, pairs: list[tuple[Row, Row]], rules: Rules) -> Iterator[str]:
    def still_differing(remedy: _Remedy) -> int:
        trial = remedy.applied_to(rules)
        return sum(bool(trial.differences(a, b)) for a, b in pairs)

    a_values, b_values = ([pair[side].get(name) for pair in pairs] for side in (0, 1))
    remedies = [*_remedies(a_values, b_values, rules), *_tolerance_remedy(name, a_values, b_values, rules)]
    before = still_differing(_AS_IT_IS)
    mended, remedy = max(((before - still_differing(remedy), remedy) for remedy in remedies), key=lambda it: it[0])
    if mended * 2 > len(pairs):
        sample = f"{mended:,} of {count_of(len(pairs), 'sampled difference')}"
        yield f'"{name}" differs only in {remedy.cause} in {sample}. To ignore that, set {remedy.advice}.'


def explain_keys(tally: Tally, rules: Rules) -> Iterator[str]:
    """Yield a warning if no keys match, or if one option would match most of those that do not."""
    rows = {side: [rules.fields_of(row) for row in tally.samples.get(f"in_{side}_only", [])] for side in SIDES}
    if not rows["a"] or not rows["b"]:
        return
    a_values, b_values = (
        [value for row in rows[side] for path in rules.keys.paths[side] if (value := path.get(row)) is not MISSING]
        for side in SIDES
    )

    def matches(remedy: _Remedy) -> int:
        keys = replace(remedy, options=remedy.options | {"matches": "first"}).applied_to(rules).keys
        return len(keys.pair(*([keys.of(row, side) for row in rows[side]] for side in SIDES)))

    remedies = list(_remedies(a_values, b_values, rules, key_fields=len(rules.options.key)))
    found, remedy = max(((matches(remedy), remedy) for remedy in remedies), key=lambda it: it[0])
    names = ", ".join(f'"{name}"' for name in rules.options.key_names)
    if tally.counts["same"] + tally.counts["different"]:
        if found * 2 > min(map(len, rows.values())):
            yield f"Most unmatched keys ({names}) differ only in {remedy.cause}. To match them, set {remedy.advice}."
    elif found:
        yield f"No keys match: {names} differs in {remedy.cause}. To match them, set {remedy.advice}."
    elif likely := _remedy_by_looks(a_values, b_values, remedies, rules):
        yield f"No keys match: {names} seems to differ in {likely.cause}. Try {likely.advice}."
    else:
        yield f"No keys match. Check that {names} identifies the same records on both sides."


def _remedy_by_looks(a: list[Any], b: list[Any], remedies: list[_Remedy], rules: Rules) -> _Remedy | None:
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

    for remedy in (_TRIM, _IGNORE_CASE, _FUZZY):
        (option,) = remedy.options
        shares = sorted((share(a, option), share(b, option)))
        if not getattr(rules.options, option) and shares[0] == 0 and shares[1] * len(rules.options.key) > 0.5:
            return remedy
    dated = any(isinstance(value, str) and read_moment(value) for value in (*a[:10], *b[:10]))
    return next((remedy for remedy in remedies if dated and len(remedy.notations) == 1), None)


def _remedies(a_values: list[Any], b_values: list[Any], rules: Rules, key_fields: int = 1) -> Iterator[_Remedy]:
    """Yield the remedies worth trying, the narrowest first, since the first of equally good ones is named."""
    yield from (_TRIM, _IGNORE_CASE, _FUZZY, _TRIM_AND_IGNORE_CASE)
    formats: dict[str, list[str]] = {}
    for side, values, notation in zip(SIDES, (a_values, b_values), rules.notations, strict=True):
        texts = [value.strip() for value in values if isinstance(value, str)][: _VALUES_TO_JUDGE_BY * key_fields]
        if notation.decimal == "." and any("," in text for text in texts):
            advice = f'decimal = "," on {side.upper()} (--decimal {side}=,)'
            yield _Remedy("the decimal mark", advice, notations={side: {"decimal": ","}})
        if notation.decimal == "," and any(isinstance(notation.respell(text), Foreign) for text in texts):
            advice = f'decimal = "." on {side.upper()} (--decimal {side}=.)'
            yield _Remedy("the decimal mark", advice, notations={side: {"decimal": "."}})
        formats[side] = _date_formats(texts)
        yield from (_date_remedy({side: pattern}) for pattern in formats[side])
    yield from (_date_remedy({"a": a, "b": b}) for a in formats["a"] for b in formats["b"] if a != b)


def _date_formats(texts: Sequence[str]) -> list[str]:
    texts = [text for text in texts if _LOOKS_LIKE_A_DATE.match(text) and not read_moment(text)]
    clocks = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if any(":" in text for text in texts) else ("",)
    notations = (Notation(date_format=day + clock) for day in _DATE_FORMATS for clock in clocks)
    return [str(it.date_format) for it in notations if any(it.respell(text) != text for text in texts)]


def _date_remedy(formats: dict[str, str]) -> _Remedy:
    advice = (f'date_format = "{it}" on {side.upper()} (--date-format "{side}={it}")' for side, it in formats.items())
    notations = {side: {"date_format": pattern} for side, pattern in formats.items()}
    return _Remedy("how dates are written", " and ".join(advice), notations=notations)


def _tolerance_remedy(name: str, a_values: list[Any], b_values: list[Any], rules: Rules) -> Iterator[_Remedy]:
    def numbers(values: list[Any], notation: Notation) -> Iterator[Decimal | None]:
        return (number_in(notation.respell(value) if isinstance(value, str) else value) for value in values)

    pairs = zip(numbers(a_values, rules.notations[0]), numbers(b_values, rules.notations[1]), strict=True)
    amount = tolerance_for([(a, b) for a, b in pairs if a is not None and b is not None], len(a_values))
    if amount and name not in rules.options.tolerance:
        bare = re.fullmatch(r"[\w-]+", name, re.ASCII)
        setting = f"{name} = " if bare else f'"{name}" = '
        setting += f'"{amount}"' if amount.endswith("%") else amount
        flag = f"{name}={amount}" if bare else f'"{name}={amount}"'
        yield _Remedy("rounding", f"tolerance = {{{setting}}} (--tolerance {flag})", {"tolerance": {name: amount}})


def _just(name: str, row: Row) -> Row:
    return {name: row[name]} if name in row else {}
