"""A `timezone` or `scale` reaches what it was meant for, or says that it does not."""

import pyarrow as pa
import pytest

import tieout


def compare(write, a, b, a_read=None, b_read=None, key="id", **options):
    sides = {"path": write("a.csv", a), **(a_read or {})}, {"path": write("b.csv", b), **(b_read or {})}
    return tieout.compare(*sides, key, **options).summary


TOKYO, PARIS = {"timezone": "Asia/Tokyo"}, {"timezone": "Europe/Paris"}


@pytest.mark.parametrize(
    "time",
    [
        *("02/03/2026 08:30", "2026/03/02 08:30:00", "2026-03-02-08.30.00.000000", "2.3.26 8:30", "20260302083000"),
        *("02-MAR-26 08.30.00.000 AM", "Mar 2 2026 8:30AM", "Mon Mar  2 08:30:00 2026", "02MAR2026:08:30:00"),
        " 2026-03-02 08:30",
    ],
)
@pytest.mark.parametrize("zones", [(TOKYO, PARIS), (TOKYO, None), (None, PARIS)])
def test_a_zone_that_reads_none_of_the_times_is_refused(time, zones, write):
    text = f"id,at\n1,{time}\n"
    with pytest.raises(tieout.BadInput, match=r'`timezone` reads no timestamp.*"at".*`date_format`') as caught:
        compare(write, text, text, *zones)
    assert time not in str(caught.value)


@pytest.mark.parametrize("key", ["at", "*"])
def test_times_in_a_key_count(key, write):
    text = "id,at\n1,02/03/2026 08:30\n"
    with pytest.raises(tieout.BadInput, match="reads no timestamp"):
        compare(write, text, text, TOKYO, key=key)


def test_with_the_format_the_zones_apply(write):
    text, read = "id,at\n1,02/03/2026 08:30\n", {"date_format": "%d/%m/%Y %H:%M"}
    assert compare(write, text, text, TOKYO | read, PARIS | read).counts["different"] == 1
    moved = compare(write, text, text.replace("08:", "00:"), TOKYO | read, PARIS | read)
    assert (moved.counts["same"], moved.warnings) == (1, [])


def test_unread_times_beside_read_ones_or_under_one_zone_get_a_warning(write):
    text = "id,at,seen\n1,2026-03-02T08:30Z,02/03/2026 08:30\n"
    (warning,) = compare(write, text, text, None, PARIS).warnings
    assert warning.startswith('B: `timezone` does not read the times in "seen"')
    assert compare(write, text, text, None, PARIS, skip="seen").warnings == []
    assert [it[:2] for it in compare(write, text, text, PARIS, PARIS, skip="at").warnings] == ["A:", "B:"]


def test_a_zone_with_no_timestamps_gets_a_warning(write):
    text = "id,at\n1,the 2nd at half past 8\n"
    (warning,) = compare(write, text, text, TOKYO).warnings
    assert warning.startswith("A: `timezone` finds no timestamp")


@pytest.mark.parametrize(("zones", "lacking"), [((None, PARIS), "A"), ((PARIS, None), "B")])
def test_the_hint_names_the_side_that_lacks_a_zone(zones, lacking, write):
    text = "id,at\n1,2026-03-02 08:30\n"
    (warning,) = compare(write, text, text, *zones).warnings
    assert f"set timezone on {lacking} " in warning


@pytest.mark.parametrize("name", ["AMOUNT", "amount", "Amount"])
@pytest.mark.parametrize("key", ["id", "amount", "*"])
@pytest.mark.parametrize("typed", [False, True])
def test_a_scale_names_a_header_in_any_case(name, key, typed, write):
    plain = pa.table({"id": [1], "amount": [5]}) if typed else write("a.csv", "id,amount\n1,5\n")
    scaled = {"path": write("b.csv", "id,AMOUNT\n1,-5\n"), "scale": {name: -1}, "header_row": 1}
    for sides in ((plain, scaled), (scaled, plain)):
        summary = tieout.compare(*sides, key).summary
        assert (summary.counts["same"], summary.warnings) == (1, [])


def test_a_scale_tells_apart_columns_that_differ_only_in_case(write):
    summary = compare(write, "id,v,V\n1,5,5\n", "id,v,V\n1,5,-5\n", None, {"scale": {"V": -1}})
    assert summary.counts["same"] == 1


def test_rename_and_a_sum_name_a_respelled_header(write):
    read = {"rename": {"qty": "N"}, "trailer": "T,{sum:AMOUNT},{sum:N}", "scale": {"N": 2}}
    summary = compare(write, "id,amount,n\n1,5,4\n", "id,AMOUNT,QTY\n1,5,2\nT,5,2\n", None, read)
    assert (summary.counts["same"], summary.warnings) == (1, [])


def test_a_trailing_plus_is_a_sign(write):
    read = {"widths": {"id": 1, "v": 7}, "thousands": ",", "scale": {"v": "0.01"}}
    summary = compare(write, "id,v\n1,10.50\n2,-20.25\n3,-1\n", "1001050+\n2002025-\n3000100+\n", None, read)
    assert (summary.counts["same"], summary.counts["different"]) == (2, 1)


@pytest.mark.parametrize(("a", "b"), [("5", "+5+"), ("-5", "-5+"), ("-5", "(5+"), ("1.750+", "1.750+")])
def test_a_trailing_plus_is_not_read_twice_or_in_two_ways(a, b, write):
    marks = {"thousands": ","}, {"thousands": ".", "decimal": ","}
    assert compare(write, f"id,v\n1,{a}\n", f"id,v\n1,{b}\n", *marks).counts["different"] == 1
