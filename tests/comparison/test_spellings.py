"""The read options `null`, `thousands`, `timezone` and `scale`, as values and as keys."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

import tieout
from tests.support.command import tieout as command  # noqa: F401
from tests.support.files import encoded
from tieout.comparison.values.zones import offset_at
from tieout.engine.column_rules.time_check import TIMESTAMP, Times
from tieout.formats.options import ReadOptions

COMMAS, POINTS = {"thousands": ","}, {"thousands": ".", "decimal": ","}
PARIS, CENTS, NULLS = {"timezone": "Europe/Paris"}, {"scale": {"v": "0.01"}}, {"null": ["\\N", "NULL"]}
DAY_FIRST = {"date_format": "%d/%m/%Y %H:%M"}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def local(text):
    return datetime.fromisoformat(text)


@pytest.fixture
def verdicts(write):
    """Whether two values are equal, and whether they match as keys. Text is a CSV cell, and the rest is Parquet."""

    def side(name, value, read):
        format = "csv" if isinstance(value, str) else "parquet"
        return {"path": write(f"{name}.{format}", encoded(format, [{"k": 1, "v": value}])), **read}

    def compare(x, a_read, y, b_read, **options):
        a, b = side("a", x, a_read), side("b", y, b_read)
        keys = ("k",) if options else ("k", "v")
        return {bool(tieout.compare(a, b, key, **options).same) for key in keys}

    return compare


EQUAL = [
    (None, {}, "\\N", NULLS),
    ("", {}, "NULL", NULLS),
    ("\\N", NULLS, "NULL", NULLS),
    (4500.25, {}, "4,500.25", COMMAS),
    (12345678, {}, "1,23,45,678", COMMAS),
    (-12, {}, "(12.00)", COMMAS),
    (-1200, {}, "$ (1,200)", COMMAS),
    (-12, {}, "12,00-", POINTS),
    (1750, {}, "1.750", POINTS),
    (-4500.25, {}, "\u22124\u202f500,25\u00a0€", {"thousands": "space", "decimal": ","}),
    (4500.25, {}, "4\u2019500.25", {"thousands": "'"}),
    ("4500.250", {}, "R$4,500.25", COMMAS),
    ("$5", COMMAS, "$5.00", COMMAS),
    ("(5)", {}, "(5)", COMMAS),
    ("4,500.25", COMMAS, "4.500,25", POINTS),
    (utc("2026-07-01 06:30"), {}, "2026-07-01 08:30:00", PARIS),
    (utc("2026-07-01 06:30"), {}, local("2026-07-01 08:30"), PARIS),
    (utc("2026-07-01 08:30"), {}, "2026-07-01 08:30:00Z", PARIS),
    (utc("2026-07-01 08:30"), {}, "2026-07-01 08:30:00 UTC", PARIS),
    (utc("2026-07-01 08:30"), PARIS, utc("2026-07-01 08:30"), {}),
    (utc("2226-07-01 06:30"), {}, "2226-07-01 08:30:00", PARIS),
    (utc("2026-03-01 23:00"), {}, "02/03/2026 00:00", PARIS | DAY_FIRST),
    ("02/03/2026 00:00", DAY_FIRST, "2026-03-02 01:00", PARIS),
    (date(2026, 3, 2), {}, "2026-03-02", PARIS),
    ("2026-10-25 02:30:00", PARIS, local("2026-10-25 02:30"), PARIS),
    (0.07, {}, "7", {"scale": {"v": 0.01}}),
    (0.07, {}, 7, CENTS),
    ("1.10", {}, 110.0, CENTS),
    (0.3, {}, 0.1, {"scale": {"v": 3}}),
    (Decimal("-92233720368547758.07"), {}, 2**63 - 1, {"scale": {"v": "-0.01"}}),
    (-12.5, {}, "(1,250)", CENTS | COMMAS),
    ("100", CENTS, "100.0", CENTS),
    (None, {}, "\\N", CENTS | NULLS),
]
DIFFERENT = [
    ("NULL", {}, "NULL", NULLS),
    (None, {}, "null", NULLS),
    (0, {}, "\\N", NULLS),
    *((number, {}, text, COMMAS) for number, text in ((123, "1,23"), (125, "0,125"), (1234567, "1234,567"))),
    *((-5, {}, text, COMMAS) for text in ("(5", "-5-", "(-5)", "5¢-", "$5€-")),
    (5, {}, "(5)", COMMAS),
    (1.5, {}, "$1.5", POINTS),
    ("$5", COMMAS, "€5", COMMAS),
    ("$5", COMMAS, "R$5", COMMAS),
    ("$5", {}, "€5", COMMAS),
    ("1,750", COMMAS, "1,750", POINTS),
    ("$1.750", {}, "$1.750", POINTS),
    ("2026-07-01 08:30:00", {}, "2026-07-01 08:30:00", PARIS),
    (local("2026-07-01 08:30"), {}, local("2026-07-01 08:30"), PARIS),
    ("01/07/2026 08:30", {}, "01/07/2026 08:30", PARIS | DAY_FIRST),
    *((utc(f"2026-10-25 {hour:02}:30"), {}, "2026-10-25 02:30:00", PARIS) for hour in range(3)),
    *((utc(f"2026-03-29 {hour:02}:30"), {}, local("2026-03-29 02:30"), PARIS) for hour in range(3)),
    ("2026-03-29 03:30:00", PARIS, "2026-03-29 02:30:00", PARIS),
    ("2026-10-25 02:30:00", {"timezone": "Europe/Berlin"}, "2026-10-25 02:30:00", PARIS),
    ("2026-03-02", PARIS, "2026-03-02 01:00:00", PARIS),
    ("100", {}, "100", CENTS),
    (100, {}, 100, CENTS),
    ("$500", COMMAS | CENTS, "€5", COMMAS),
    (Decimal("0.0700000000000000001"), {}, 7, CENTS),
]


@pytest.mark.parametrize("case", EQUAL, ids=str)
def test_these_are_equal(case, verdicts):
    assert verdicts(*case) == {True}


@pytest.mark.parametrize("case", DIFFERENT, ids=str)
def test_these_differ(case, verdicts):
    assert verdicts(*case) == {False}


@pytest.mark.parametrize(
    ("case", "tolerance", "same"),
    [
        ((4500.25, {}, "$4,500.26", COMMAS), "0.01", True),
        (("$5", COMMAS, "€5", COMMAS), "1", False),
        ((1.0, {}, 101, CENTS), "0.01", True),
        (("100", CENTS, "102", CENTS), "0.01", False),
        ((utc("2026-07-01 06:30"), {}, "2026-07-01 08:30:00.001", PARIS), "1ms", True),
        ((utc("2026-10-25 00:30"), {}, "2026-10-25 02:30:00", PARIS), "1ms", False),
    ],
)
def test_a_tolerance_measures_what_was_read(case, tolerance, same, verdicts):
    assert verdicts(*case, tolerance={"v": tolerance}) == {same}


def test_whole_numbers_in_json_are_scaled_as_keys(write):
    b = {"path": write("b.jsonl", '{"v": 700}\n'), **CENTS}
    assert tieout.compare([{"v": 7}], b, "v").same == [{"v": 7}]


def test_outputs_keep_the_files_own_values(write, tmp_path):
    a = write("a.csv", "k,v,at,note\n1,12.5,2026-07-01T06:30Z,\n")
    rows = 'k,v,at,note\n1,"(1,250)",2026-07-01 08:30,\\N\n'
    b = {"path": write("b.csv", rows), **COMMAS, **PARIS, **NULLS, "scale": {"v": "-0.01"}}
    assert tieout.compare(b, a, "k", out=tmp_path / "out").summary.differences == 0
    assert (tmp_path / "out" / "same.csv").read_text() == rows


def test_the_command_takes_the_options(command, write):  # noqa: F811
    write("a.csv", "k;v;at;note\n1;12.5;2026-07-01T06:30Z;\n")
    write("b.csv", "k;v;at;note\n1;1 250-;2026-07-01 08:30;NULL\n")
    flags = "--thousands b=space --scale b=v:-0.01 --timezone b=Europe/Paris --null b=NULL"
    assert command(f"compare a.csv b.csv --key k {flags}").status == 0


def test_digits_that_cannot_be_scaled_do_not_pass_as_the_same_text(write):
    path = write("a.csv", 'k,v\n1,0\n2,"1,000.00"\n3,none\n')
    assert tieout.compare(path, {"path": path, "scale": {"v": -1}}, "k").different == [{"k": "2", "v": "1,000.00"}]


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [
        ("csv", "amout", 'no column "amout" to scale. Did you mean "amount"'),
        ("jsonl", "amout", 'no column "amout" to scale'),
        ("jsonl", "box.width", "Name a top-level column"),
        ("csv", "price", '"price" has a `scale`, but holds no numbers. .*`thousands`'),
        ("parquet", "on", "holds no numbers"),
    ],
)
def test_a_scale_with_nothing_to_act_on_is_refused(format, name, message, write, tmp_path):
    rows = [{"k": 1, "amount": 5, "price": "$5", "on": True} | ({} if format == "csv" else {"box": {"width": 1}})]
    path = write(f"a.{format}", encoded(format, rows))
    with pytest.raises(tieout.BadInput, match=message):
        tieout.compare(path, {"path": path, "scale": {name: -1}}, "k", out=tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_a_scaled_column_that_went_is_a_change_where_both_sides_scale_it(write):
    a, b = ({"path": write(name, text), **CENTS} for name, text in (("a.csv", "k,v\n1,5\n"), ("b.csv", "k\n1\n")))
    assert tieout.compare(a, b, "k").summary.fields == {"v": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thousands": "x"}, "cannot group digits"),
        ({"thousands": ""}, "cannot group digits"),
        ({"thousands": "."}, 'set decimal = ","'),
        ({"thousands": ",", "decimal": ","}, 'set decimal = "."'),
        ({"timezone": "Europe/Pariss"}, 'Did you mean "Europe/Paris"'),
        ({"timezone": ""}, "no time zone"),
        ({"null": [-999]}, "each in quotes"),
        ({"scale": 0.01}, "each field its own scale"),
        *(({"scale": {"v": it}}, "a scale of 0") for it in (0, "-0.0")),
        *(({"scale": {"v": it}}, "is not a scale") for it in ("1/100", "nan", float("inf"), True, None)),
        ({"scale": {"v": "1e999"}}, "up to 30 digits"),
    ],
)
def test_bad_options_say_what_to_write(options, message):
    with pytest.raises(tieout.BadInput, match=message):
        ReadOptions.parse(options)


def test_options_survive_being_stored_with_a_baseline():
    read = ReadOptions.parse({"thousands": "space", "null": "\\N", "scale": {"v": 1e-7}, **PARIS})
    assert ReadOptions.model_validate_json(read.model_dump_json()).notation == read.notation
    assert (read.null, read.scale) == (("\\N",), {"v": Decimal("0.0000001")})


@pytest.mark.parametrize("key", ["k", "v"])
def test_a_time_at_a_change_of_the_clocks_is_explained(key, write):
    b = {"path": write("b.csv", "k,v\n1,2026-10-25 02:30:00\n"), **PARIS}
    warnings = tieout.compare([{"k": 1, "v": utc("2026-10-25 00:30")}], b, key).summary.warnings
    assert warnings[0].startswith('B: "v" has local times that Europe/Paris skipped or showed twice')


def test_nested_timestamps_that_a_zone_does_not_reach_are_named(write):
    path = write("a.parquet", encoded("parquet", [{"k": 1, "box": {"at": local("2026-07-01 08:30")}}]))
    (warning,) = tieout.compare(path, {"path": path, **PARIS}, "k").summary.warnings
    assert warning.startswith('B: `timezone` applies to top-level fields, and not to "box.at".')


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca"])
def test_whole_columns_have_the_offsets_of_single_times(zone):
    start = datetime(2011, 1, 1, tzinfo=UTC)
    clocks = [(start + timedelta(minutes=30 * step)).replace(tzinfo=None) for step in range(2 * 24 * 366)]
    times = Times.of_typed(pa.array(clocks))
    before = times.seconds.copy()
    failed = times.move_to_utc(times.forms == TIMESTAMP, zone)
    offsets = np.where(failed, None, before - times.seconds).tolist()
    assert offsets == [offset_at(zone, it) for it in before.tolist()]
    assert None in offsets
    assert offsets[0] == ZoneInfo(zone).utcoffset(clocks[0]).total_seconds()
