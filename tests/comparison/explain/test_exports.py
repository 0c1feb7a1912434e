"""Ordinary exports against typed rows of the same values. Each equals them, or a warning names the option or cause."""

import re
import shlex
import unicodedata
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

import tieout
from tests.support.files import encoded
from tieout.cli.sides import sides_from

AMOUNTS = [Decimal("4500.25") + 1111 * n for n in range(12)]
SMALL = [Decimal(-12 - n).quantize(Decimal("0.01")) for n in range(12)]
MOMENTS = [datetime(2026, 1, 2, 8, 30, n, 123456, UTC) + timedelta(days=29 * n) for n in range(12)]
DAYS = [it.date() for it in MOMENTS]
NAMES = [f"Zoë {n}" for n in range(12)]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def grouped(template, thousands, decimal, amounts=AMOUNTS):
    return amounts, [template.format(f"{abs(it):,}".translate({44: thousands, 46: decimal})) for it in amounts]


NEED_NO_OPTION = {
    "PostgreSQL": ([True, False], ["t", "f"]),
    "BigQuery": ([it.replace(microsecond=0) for it in MOMENTS], [f"{it:%F %T} UTC" for it in MOMENTS]),
    "BigQuery with a fraction": (MOMENTS, [f"{it:%F %T.%f} UTC" for it in MOMENTS]),
}
NEED_AN_OPTION = {
    "backslash N": ([1, None], ["1", "\\N"], "null = ['\\N'] on B"),
    "NULL": ([1, None], ["1", "NULL"], "null = ['NULL'] on B"),
    "local time": (
        MOMENTS,
        [f"{it.astimezone(ZoneInfo('America/New_York')):%F %T.%f}" for it in MOMENTS],
        'timezone on B to its own zone, like "America/New_York"',
    ),
    "commas": (*grouped("{}", ",", "."), 'thousands = "," on B'),
    "points": (*grouped("{}", ".", ","), 'thousands = "." and decimal = "," on B'),
    "spaces": (*grouped("{}", " ", ","), 'thousands = " " and decimal = "," on B'),
    "apostrophes": (*grouped("{}", "'", "."), 'thousands = "\'" on B'),
    "dollars": (*grouped("${}", ",", "."), 'thousands = "," on B'),
    "brackets": (*grouped("({})", ",", ".", SMALL), 'thousands = "," on B'),
    "SAP": (*grouped("{}-", ".", ",", SMALL), 'thousands = "." and decimal = "," on B'),
    "cents": (AMOUNTS, [f"{it * 100:.0f}" for it in AMOUNTS], 'scale = {v = "0.01"} on B'),
    "flipped sign": (AMOUNTS, [str(-it) for it in AMOUNTS], 'scale = {v = "-1"} on B'),
    "no-break spaces in amounts": (*grouped("{}", "\u00a0", ","), "with no-break spaces"),
    "a no-break space at the end": (AMOUNTS, [f"{it}\u00a0" for it in AMOUNTS], "outer no-break spaces"),
    "Unicode minus": (*grouped("\u2212{}", ",", ".", SMALL), "the Unicode minus sign"),
}
MILLISECONDS = (MOMENTS, [it.isoformat(timespec="milliseconds") for it in MOMENTS])
HAVE_A_CAUSE = {
    "no-break space": (NAMES, [it.replace(" ", "\u00a0") for it in NAMES], "no-break spaces"),
    "full-width digits": (AMOUNTS, [str(it).translate(FULL_WIDTH) for it in AMOUNTS], "full-width characters"),
    "serial dates": (DAYS, [str((it - date(1899, 12, 30)).days) for it in DAYS], "serial numbers"),
    "units": (AMOUNTS, [f"{it} kg" for it in AMOUNTS], "a unit after the number on B"),
    "decomposed accents": (NAMES, [unicodedata.normalize("NFD", it) for it in NAMES], "decomposed accents"),
}

keys = pytest.mark.parametrize("key", ["k", "v", "*"])


@pytest.fixture
def sides(write):
    def save(typed, cells):
        a, b = (pa.table({"k": range(len(values)), "v": values}) for values in (typed, cells))
        return str(write("a.parquet", encoded("parquet", a))), str(write("b.csv", encoded("csv", b)))

    return save


def only_warning(a, b, key, cells):
    (warning,) = tieout.compare(a, b, key).summary.warnings
    assert not any(cell in warning for cell in cells if len(cell) > len("NULL"))
    return warning


@keys
@pytest.mark.parametrize("case", NEED_NO_OPTION.values(), ids=NEED_NO_OPTION)
def test_these_read_as_the_clean_file(case, key, sides):
    summary = tieout.compare(*sides(*case), key).summary
    assert (summary.differences, summary.warnings) == (0, [])


@keys
@pytest.mark.parametrize("case", NEED_AN_OPTION.values(), ids=NEED_AN_OPTION)
def test_the_warning_names_the_option_and_its_flags_work(case, key, sides):
    typed, cells, named = case
    a, b = sides(typed, cells)
    warning = only_warning(a, b, key, cells)
    assert named in warning
    words = shlex.split(re.search(r"\((--.*)\)", warning)[1])
    flags = {flag[2:]: [value] for flag, value in zip(words[::2], words[1::2], strict=False)}
    summary = tieout.compare(*sides_from(a, b, flags), key, trim=words == ["--trim"]).summary
    assert (summary.differences, summary.warnings) == (0, [])


@keys
@pytest.mark.parametrize("case", HAVE_A_CAUSE.values(), ids=HAVE_A_CAUSE)
def test_the_warning_names_the_cause(case, key, sides):
    typed, cells, named = case
    assert named in only_warning(*sides(typed, cells), key, cells)


@pytest.mark.parametrize("key", ["k", "*"])
@pytest.mark.parametrize("case", [MILLISECONDS, ([it.time() for it in MOMENTS], [it[11:23] for it in MILLISECONDS[1]])])
def test_milliseconds_get_a_tolerance(case, key, sides):
    a, b = sides(*case)
    assert only_warning(a, b, key, case[1]).endswith('set tolerance = {v = "1ms"} (--tolerance v=1ms).')
    assert tieout.compare(a, b, key, tolerance={"v": "1ms"}).summary.differences == 0


def test_milliseconds_in_a_key_are_named(sides):
    assert "the precision of its times" in only_warning(*sides(*MILLISECONDS), "v", MILLISECONDS[1])


@pytest.mark.parametrize("key", ["k", "*"])
@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("1,5\n2,7\nTotal,12\n", "a totals row"),
        ("1,5\n2,7\n,12\n", "a totals row"),
        (",kg\n1,5\n2,7\n", "a row of units under the header"),
        ("no.,kg\n1,5\n2,7\n", "a row of units under the header"),
    ],
)
def test_a_row_that_is_no_record_is_named(lines, named, key, write):
    a, b = [{"k": 1, "v": 5}, {"k": 2, "v": 7}], write("b.csv", f"k,v\n{lines}")
    assert only_warning(a, b, key, []).startswith(f"B has a row that looks like {named}")


@pytest.mark.parametrize("line", ["3,12", "3,pending", ",6", "Total SA,12", "x,N/A"])
def test_an_ordinary_new_row_is_not(line, write):
    a, b = [{"k": 1, "v": 5}, {"k": 2, "v": 7}], write("b.csv", f"k,v\n1,5\n2,7\n{line}\n")
    assert tieout.compare(a, b, "k").summary.warnings == []


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([5, 7, 9], ["5", "7", "900"]),
        (MOMENTS[:2], [str(MOMENTS[0]), f"{MOMENTS[1] + timedelta(hours=1):%F %T.%f}"]),
        (["12 kg"], ["12 lb"]),
        (["$1,200.00"], ["€1,200.00"]),
    ],
    ids=["one price", "one time", "another unit", "another currency"],
)
def test_real_changes_are_not_explained_away(a, b, sides):
    summary = tieout.compare(*sides(a, b), "k").summary
    assert (summary.fields, summary.warnings) == ({"v": 1}, [])


def test_keys_are_explained_when_the_samples_share_no_record(sides):
    numbers = range(10_000, 13_000)
    a, b = sides(numbers, [f"{it:,}" for it in reversed(numbers)])
    assert only_warning(a, b, "v", []).endswith('Try thousands = "," on B (--thousands b=,).')
