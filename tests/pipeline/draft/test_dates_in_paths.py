"""The date in a sample's path, and the template that it gives."""

from datetime import UTC, date, datetime, time

import pytest

from tieout.connectors.paths import globs
from tieout.errors import BadInput
from tieout.pipeline.draft.dates import AmbiguousDate, dated
from tieout.pipeline.spec.templates import render

TODAY, DAY = date(2026, 6, 1), date(2026, 3, 14)


def found(path, given=None):
    return dated(path, given, TODAY, globs.escape)


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("p_2026-03-14.csv", "p_{date}.csv"),
        ("p20260314.csv.gz", "p{date:%Y%m%d}.csv.gz"),
        ("p_2026_03_14.csv", "p_{date:%Y_%m_%d}.csv"),
        ("p 14.03.2026.csv", "p {date:%d.%m.%Y}.csv"),
        ("p_03142026.csv", "p_{date:%m%d%Y}.csv"),
        ("p_3-14-2026.csv", "p_{date:%-m-%-d-%Y}.csv"),
        ("p_14Mar2026.csv", "p_{date:%d%b%Y}.csv"),
        ("p 14 March 2026.csv", "p {date:%d %B %Y}.csv"),
        ("in/2026/03/14/p.csv", "in/{date:%Y/%m/%d}/p.csv"),
        ("in/dt=2026-03-14/", "in/dt={date}/"),
        ("year=2026/month=3/day=14/", "{date:year=%Y/month=%-m/day=%-d}/"),
        ("2026/03/p_20260314.csv", "{date:%Y/%m}/p_{date:%Y%m%d}.csv"),
        ("2026/March/p_20260314.csv", "{date:%Y/%B}/p_{date:%Y%m%d}.csv"),
        ("2026/p_2026-03-14.csv", "{date:%Y}/p_{date}.csv"),
        ("20260314/p_2026-03-14.csv", "{date:%Y%m%d}/p_{date}.csv"),
        ("p_20260313_20260314.csv", "p_{date-1d:%Y%m%d}_{date:%Y%m%d}.csv"),
        ("since_2020-01-01/p_20260314.csv", "since_2020-01-01/p_{date:%Y%m%d}.csv"),
        ("shop_120304_20260314.csv", "shop_120304_{date:%Y%m%d}.csv"),
        ("p_20260314T013045Z.csv", "p_{date:%Y%m%d}T??????Z.csv"),
        ("p_20260314013045.csv", "p_{date:%Y%m%d}??????.csv"),
        ("{a}[1]*_20260314.csv", "{{a}}[[]1][*]_{date:%Y%m%d}.csv"),
    ],
)
def test_common_spellings(path, template):
    assert (found(path).template, found(path).day) == (template, DAY)
    assert globs.matcher(render(template, datetime.combine(DAY, time(), UTC)))(path)


@pytest.mark.parametrize("serial", ["1773453600", "3f9a7c1e", "3f9a7c1e-aaaa-bbbb-cccc-0123456789ab"])
def test_a_serial_number_after_the_date_is_pointed_out(serial):
    (note,) = found(f"p_20260314_{serial}.csv").notes
    assert note.startswith(f'"{serial}" is taken to be the same in every delivery.')
    assert found(f"{serial}/p_20260314_013045_v2.csv").notes == ()


def test_may_does_not_show_whether_months_are_shortened():
    assert found("p_14-May-2026.csv", "%d-%B-%Y").template == "p_{date:%d-%B-%Y}.csv"
    with pytest.raises(AmbiguousDate) as refusal:
        found("p_14-May-2026.csv")
    assert list(refusal.value.readings) == ["%d-%b-%Y", "%d-%B-%Y"]


@pytest.mark.parametrize("path", ["p.csv", "v2/p_99999999.csv", "order_1234567.csv", "p_991399.csv"])
def test_no_date(path):
    assert (found(path).template, found(path).day) == (path, None)


def test_a_month_alone():
    month = found("p_2026-03.csv")
    assert (month.template, month.day, month.is_monthly) == ("p_{date:%Y-%m}.csv", date(2026, 3, 1), True)


@pytest.mark.parametrize(
    "path",
    [
        "p_02-03-2026.csv",
        "p_03-03-2026.csv",
        "p_2.3.2026.csv",
        "p_260302.csv",
        "2026-03-02/p_02032026.csv",
        "p_2026-3-14/q_2026-4-1_1-2-2026.csv",
    ],
)
def test_a_date_with_two_readings_is_not_guessed(path):
    with pytest.raises(AmbiguousDate):
        found(path)


def test_a_given_format_settles_it():
    assert found("p_02-03-2026.csv", "%m-%d-%Y").day == date(2026, 2, 3)
    assert found("2026-03-02/p_02032026.csv", "%d%m%Y").template == "{date}/p_{date:%d%m%Y}.csv"
    assert found("p_2026073.csv", "%Y%j").day == DAY
    assert found("p_20260314.csv", "none").template == "p_20260314.csv"


@pytest.mark.parametrize(
    ("path", "given", "cause"),
    [
        ("p_14MAR2026.csv", None, 'would write "14MAR2026" as "14Mar2026"'),
        ("p_20260314.csv", "%d-%m-%Y", "no date in this path"),
        ("p_20260314.csv", "%Y%Y", "--dated-as takes"),
        ("p_20260314.csv", "YYYYMMDD", "--dated-as takes"),
    ],
)
def test_refusals(path, given, cause):
    with pytest.raises(BadInput, match=cause):
        found(path, given)
