"""Firings and templates."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from tieout.pipeline.spec import templates
from tieout.pipeline.spec.schedule import Schedule

LONDON = ZoneInfo("Europe/London")
at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("cron", "now", "latest", "upcoming"),
    [
        ("0 2 * * ? *", "2026-03-02T02:00Z", "2026-03-02T02:00Z", "2026-03-03T02:00Z"),
        ("0 2 * * ? *", "2026-03-02T01:59Z", "2026-03-01T02:00Z", "2026-03-02T02:00Z"),
        ("30 0 * * ? *", "2026-07-01T23:45Z", "2026-07-01T23:30Z", "2026-07-02T23:30Z"),
        ("0 6 ? * MON-FRI *", "2026-03-08T12:00Z", "2026-03-06T06:00Z", "2026-03-09T06:00Z"),
        ("0 6 ? * 1 *", "2026-03-09T12:00Z", "2026-03-08T06:00Z", "2026-03-15T06:00Z"),
        ("0 6 L * ? *", "2026-03-02T12:00Z", "2026-02-28T06:00Z", "2026-03-31T05:00Z"),
        # Clocks skip 01:30 on 29 March, and show it twice on 25 October.
        ("30 1 * * ? *", "2026-03-29T12:00Z", "2026-03-28T01:30Z", "2026-03-30T00:30Z"),
        ("30 1 * * ? *", "2026-10-25T01:15Z", "2026-10-25T00:30Z", "2026-10-26T01:30Z"),
    ],
)
def test_firings_around_an_instant(cron, now, latest, upcoming):
    schedule = Schedule(f"cron({cron})", LONDON)
    assert (schedule.latest(at(now)), schedule.next(at(now))) == (at(latest), at(upcoming))


def test_a_day_runs_its_first_firing_or_else_midnight():
    weekdays = Schedule("cron(0 6,18 ? * MON-FRI *)", LONDON)
    assert weekdays.on(date(2026, 7, 3)) == [at("2026-07-03T05:00Z"), at("2026-07-03T17:00Z")]
    assert weekdays.first_on(date(2026, 7, 4)) == at("2026-07-03T23:00Z")
    assert Schedule(None, LONDON).latest(at("2026-07-03T23:30Z")) == at("2026-07-03T23:00Z")


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{date}", "2026-03-29"),
        ("{date-1d:%Y/%m/%d}", "2026/03/28"),
        ("{date+3d:%Y%m%d}", "20260401"),
        ("{time:%H%M}", "0230"),
        ("{time-1h:%H}", "00"),
        ("{time-2h:%d %H}", "28 23"),
        ("{{date}}_100%", "{date}_100%"),
    ],
)
def test_templates_on_the_night_that_clocks_go_forward(template, text):
    assert templates.render(template, at("2026-03-29T01:30Z").astimezone(LONDON)) == text
