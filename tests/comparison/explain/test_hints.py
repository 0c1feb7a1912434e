"""Warnings that name the option under which differences would vanish."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

import tieout

DAYS = [date(2026, 1, 1) + timedelta(days=7 * n) for n in range(40)]
NUMBERS = [random.Random(n).uniform(-90, 90) for n in range(40)]
WORDS = [f"Heron {n}" for n in range(40)]


@pytest.fixture
def csv(write):
    def save(name, keys, values):
        return write(name, "k;v\n" + "".join(f"{key};{value}\n" for key, value in zip(keys, values, strict=True)))

    return save


def spell(template, values):
    return [format(value, template) for value in values]


SPELLINGS = {
    "trim": (WORDS, spell("<12", WORDS), "set trim = true (--trim).", {"trim": True}, {}),
    "case": (WORDS, map(str.upper, WORDS), "set ignore_case = true (--ignore-case).", {"ignore_case": True}, {}),
    "trim and case": (
        WORDS,
        spell(">12", map(str.upper, WORDS)),
        "set trim = true (--trim) and ignore_case = true (--ignore-case).",
        {"trim": True, "ignore_case": True},
        {},
    ),
    "zeros": (range(40), spell("05", range(40)), "set fuzzy = true (--fuzzy).", {"fuzzy": True}, {}),
    "commas": (
        spell(".2f", NUMBERS),
        [text.replace(".", ",") for text in spell(".2f", NUMBERS)],
        'set decimal = "," on B (--decimal b=,).',
        {},
        {"decimal": ","},
    ),
    "dates": (
        DAYS,
        spell("%m/%d/%Y", DAYS),
        'set date_format = "%m/%d/%Y" on B (--date-format "b=%m/%d/%Y").',
        {},
        {"date_format": "%m/%d/%Y"},
    ),
}
SPELLINGS = {name: (list(a), list(b), *rest) for name, (a, b, *rest) in SPELLINGS.items()}
ROUNDED = (NUMBERS, spell(".5f", NUMBERS), "{v = 5e-6} (--tolerance v=5e-6).", {"tolerance": {"v": 5e-6}}, {})


def check_advice(a, b, start, advice, options, b_options):
    (warning,) = tieout.compare(a, b, "k").summary.warnings
    assert warning.startswith(start)
    assert warning.endswith(advice)
    advised = tieout.compare(a, {"path": b, **b_options}, "k", **options).summary
    assert (advised.differences, advised.warnings) == (0, [])


@pytest.mark.parametrize("case", [*SPELLINGS.values(), ROUNDED], ids=[*SPELLINGS, "rounded"])
def test_a_field_is_explained_and_the_advice_works(case, csv):
    check_advice(csv("a.csv", range(40), case[0]), csv("b.csv", range(40), case[1]), '"v" differs only in', *case[2:])


@pytest.mark.parametrize("case", SPELLINGS.values(), ids=SPELLINGS)
def test_keys_that_never_match_are_explained_and_the_advice_works(case, csv):
    check_advice(csv("a.csv", case[0], WORDS), csv("b.csv", case[1], WORDS), 'No keys match: "k"', *case[2:])


def test_keys_are_explained_when_the_samples_share_no_record(csv):
    keys = [f"sku{n}" for n in range(3000)]
    a, b = csv("a.csv", keys, keys), csv("b.csv", spell("<9", reversed(keys)), keys)
    assert tieout.compare(a, b, "k").summary.warnings == [
        'No keys match: "k" seems to differ in outer spaces. Try trim = true (--trim).'
    ]


def test_unrelated_keys_get_no_option(csv):
    summary = tieout.compare(csv("a.csv", range(40), WORDS), csv("b.csv", range(50, 90), WORDS), "k").summary
    assert summary.warnings == ['No keys match. Check that "k" identifies the same records on both sides.']


def test_float_noise_in_large_amounts_gets_a_percentage():
    a = pa.table({"k": range(40), "v": [1e12 + n for n in range(40)]})
    b = pa.table({"k": range(40), "v": [1e12 + n + 0.0002 for n in range(40)]})
    (warning,) = tieout.compare(a, b, "k").summary.warnings
    assert warning.endswith('{v = "1e-10%"} (--tolerance v=1e-10%).')
    assert tieout.compare(a, b, "k", tolerance={"v": "1e-10%"}).summary.differences == 0


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (spell(".2f", NUMBERS), spell(".2f", (number + 0.01 for number in NUMBERS))),
        (range(10**9, 10**9 + 40), range(10**9 + 1, 10**9 + 41)),
        (WORDS, [*map(str.upper, WORDS[:15]), *(word + "!" for word in WORDS[15:])]),
        (DAYS, spell("%d/%m/%Y", (day + timedelta(days=1) for day in DAYS))),
    ],
    ids=["a cent more", "a counter", "a minority in case", "other dates"],
)
def test_real_changes_are_not_explained_away(a, b, csv):
    summary = tieout.compare(csv("a.csv", range(40), a), csv("b.csv", range(40), b), "k").summary
    assert (summary.fields, summary.warnings) == ({"v": 40}, [])


def test_without_samples_the_advice_stays_and_no_value_shows(csv):
    a, b = csv("a.csv", ["secret"] * 2, ["secret"] * 2), csv("b.csv", ["secret"], ["SECRET"])
    summary = tieout.compare(a, b, "k", samples=0).summary
    assert [warning.split()[:3] for warning in summary.warnings] == [
        ["A", "has", "duplicate"],
        ['"v"', "differs", "only"],
    ]
    assert b"secret" not in summary.to_json().lower()


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"only": ["price", "prise"]}, 'only names "prise", which no row has. Did you mean "price"?'),
        ({"tolerance": {"box.w": 1}}, 'tolerance names "box.w", which no row has.'),
        ({"skip": "price,box"}, 'skip names "price,box", which no row has. Name each field on its own'),
    ],
)
def test_an_option_that_names_no_field_is_warned_of(options, warning):
    a, b = [{"k": 1, "price": 1, "box": {"h": 1}}], [{"k": 1, "price": 2, "box": {"h": 1}}]
    (found,) = tieout.compare(a, b, "k", **options).summary.warnings
    assert found.startswith(warning)


def test_skipping_a_field_that_only_b_has_gives_no_warning():
    assert tieout.compare([{"k": 1}], [{"k": 1, "seen": 1}], "k", skip="seen").summary.warnings == []


def test_examples_start_with_the_fields_that_changed_most():
    a = [{"k": n, "rare": 0, "common": 0} for n in range(30)]
    b = [{"k": n, "rare": int(n == 29), "common": n + 1} for n in range(30)]
    examples = tieout.compare(a, b, "k").summary.examples
    assert [(it.key, it.field, it.a, it.b) for it in examples[:3]] == [
        ("0", "common", "0", "1"),
        ("29", "rare", "0", "1"),
        ("1", "common", "0", "2"),
    ]
