from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.scripted import Loop, utc
from tieout.checks.policy import deadline_for
from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import Entry
from tieout.errors import DataLate, SourceMisconfigured, SourceUnreachable

LONDON = ZoneInfo("Europe/London")
TWO = utc("2026-03-02 02:00")
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
FILE = Entry("/in/prices.csv", 10, TWO)


def arrives_at(time):
    return lambda now: [FILE] if now >= time else []


def fails(error, when=lambda now: True, otherwise=lambda now: []):
    def show(now):
        if when(now):
            raise error("the reason")
        return otherwise(now)

    return show


def late(loop):
    with pytest.raises(DataLate) as failure:
        loop.run()
    return str(failure.value)


@pytest.mark.parametrize("policy", [{"max_checks": 5}, {"until": "06:00"}])
class TestEitherPolicy:
    def test_the_first_check_is_immediate(self, policy):
        loop = Loop(arrives_at(TWO), scheduled=TWO, **policy)
        assert (loop.run().outcome, loop.checks) == ("ready", [TWO])

    def test_ready_on_a_later_check(self, policy):
        loop = Loop(arrives_at(TWO + 7 * MINUTE), scheduled=TWO, **policy)
        assert (loop.run().newest_modified, loop.checks) == (TWO, [TWO, TWO + 5 * MINUTE, TWO + 10 * MINUTE])

    @pytest.mark.parametrize("later", [timedelta(seconds=1), HOUR, 10 * DAY])
    def test_a_redrive_checks_once_more(self, policy, later):
        there = []
        loop = Loop(lambda now: there, scheduled=TWO, **policy)
        late(loop)
        made = len(loop.checks)
        loop.now += later
        late(loop)
        there.append(FILE)
        assert (loop.run().outcome, len(loop.checks)) == ("ready", made + 2)

    def test_skip_ends_without_failing(self, policy):
        decision = Loop(scheduled=TWO, on_late="skip", **policy).run()
        assert (decision.outcome, decision.newest_modified, decision.fingerprint) == ("skip", None, None)
        assert "had not arrived" in decision.note

    @pytest.mark.parametrize("error", [SourceUnreachable, SourceMisconfigured])
    def test_skip_hides_no_other_failure(self, policy, error):
        with pytest.raises(error, match="the reason"):
            Loop(fails(error), scheduled=TWO, on_late="skip", **policy).run()

    def test_misconfigured_fails_at_once(self, policy):
        loop = Loop(fails(SourceMisconfigured), scheduled=TWO, **policy)
        with pytest.raises(SourceMisconfigured):
            loop.run()
        assert loop.checks == [TWO]

    def test_a_short_outage_costs_only_its_checks(self, policy):
        show = fails(SourceUnreachable, lambda now: now < TWO + 12 * MINUTE, arrives_at(TWO))
        decision = Loop(show, scheduled=TWO, **policy).run()
        assert (decision.outcome, decision.state.count) == ("ready", 4)

    def test_only_the_last_check_decides_the_failure_s_name(self, policy):
        late(Loop(fails(SourceUnreachable, lambda now: now == TWO), scheduled=TWO, **policy))
        with pytest.raises(SourceUnreachable):
            Loop(fails(SourceUnreachable, lambda now: now > TWO), scheduled=TWO, **policy).run()


@pytest.mark.parametrize("count", [1, 2, 48])
@pytest.mark.parametrize("start", [TWO, TWO + 400 * DAY])
def test_max_checks_makes_exactly_that_many_whatever_the_run_s_date(count, start):
    loop = Loop(scheduled=TWO, start=start, every="30m", max_checks=count)
    late(loop)
    assert loop.checks == [start + number * 30 * MINUTE for number in range(count)]


@given(every=st.integers(2, 3000), count=st.integers(1, 28), share=st.floats(0, 0.5))
def test_slow_probes_do_not_stretch_the_wait_past_interval_times_count(every, count, share):
    loop = Loop(scheduled=TWO, every=f"{every}s", max_checks=count, lag=timedelta(seconds=(every - 1) * share))
    late(loop)
    assert len(loop.checks) == count
    assert loop.checks[-1] - TWO <= timedelta(seconds=every * count)


def test_the_last_wait_is_shortened_so_that_a_check_falls_on_the_deadline():
    loop = Loop(arrives_at(utc("2026-03-02 03:00")), scheduled=TWO, every="25m", until="03:00")
    assert loop.run().outcome == "ready"
    assert [f"{check:%H:%M}" for check in loop.checks] == ["02:00", "02:25", "02:50", "03:00"]


def test_a_check_just_short_of_the_deadline_is_not_the_last():
    loop = Loop(scheduled=TWO, start=utc("2026-03-02 05:59:59.900"), until="06:00")
    late(loop)
    assert loop.checks[1:] == [utc("2026-03-02 06:00:00.900")]


@pytest.mark.parametrize("start", [utc("2026-03-02 06:00"), utc("2026-03-02 06:01"), TWO + 30 * DAY])
def test_started_past_until_it_checks_exactly_once(start):
    failing = Loop(scheduled=TWO, start=start, until="06:00")
    assert late(failing).endswith("by 06:00 UTC (1 check).")
    passing = Loop(arrives_at(start), scheduled=TWO, start=start, until="06:00")
    assert passing.run().outcome == "ready"
    assert failing.checks == passing.checks == [start]


@pytest.mark.parametrize(
    ("zone", "scheduled", "until", "last_check"),
    [
        pytest.param("UTC", "2026-03-02 22:00", "06:00", "2026-03-03 06:00", id="midnight"),
        pytest.param("UTC", "2026-12-31 23:59", "00:00", "2027-01-01 00:00", id="new year"),
        pytest.param("UTC", "2026-03-02 06:00", "06:00", "2026-03-02 06:00", id="at the scheduled time"),
        pytest.param("Asia/Shanghai", "2026-03-01 18:00", "06:00", "2026-03-01 22:00", id="tomorrow in the zone"),
        pytest.param("America/New_York", "2026-03-03 02:00", "23:00", "2026-03-03 04:00", id="yesterday in the zone"),
        pytest.param("Europe/London", "2026-03-28 22:00", "06:00", "2026-03-29 05:00", id="a short night"),
        pytest.param("Europe/London", "2026-10-24 21:00", "06:00", "2026-10-25 06:00", id="a long night"),
        pytest.param("Europe/London", "2026-03-29 00:00", "01:30", "2026-03-29 01:30", id="a skipped time"),
        pytest.param("Europe/London", "2026-03-29 01:10", "01:30", "2026-03-30 00:30", id="after a skipped time"),
        pytest.param("Europe/London", "2026-10-24 23:00", "01:30", "2026-10-25 00:30", id="a repeated time"),
        pytest.param("Europe/London", "2026-10-25 00:45", "01:30", "2026-10-25 01:30", id="between its two showings"),
        pytest.param("Europe/London", "2026-10-24 05:30", "06:00", "2026-10-25 05:30", id="capped on a 25-hour day"),
    ],
)
def test_until(zone, scheduled, until, last_check):
    loop = Loop(scheduled=utc(scheduled), zone=ZoneInfo(zone), every="50m", until=until)
    late(loop)
    assert loop.checks[-1] == utc(last_check)


CHANGES = {
    "Europe/London": ["2026-03-29 01:00", "2026-10-25 01:00"],
    "America/Santiago": ["2026-04-05 03:00", "2026-09-06 04:00"],  # At midnight.
    "Australia/Lord_Howe": ["2026-04-04 15:00", "2026-10-03 15:30"],  # By half an hour.
}


@pytest.mark.parametrize(("name", "change"), [(name, day) for name, days in CHANGES.items() for day in days])
def test_the_deadline_is_what_a_person_watching_the_clock_would_see(name, change):
    zone = ZoneInfo(name)
    ticks = [utc(change) + step * 30 * MINUTE for step in range(-50, 60)]
    faces = [f"{tick.astimezone(zone):%H:%M}" for tick in ticks]
    for until in set(faces):
        spec = CheckSpec.parse({"path": "a", "until": until})
        for index, scheduled in enumerate(ticks[:56]):
            shown = ticks[faces.index(until, index)]
            deadline = deadline_for(spec, scheduled.astimezone(zone), zone)
            if deadline != shown:  # Only a skipped time, which must not put the deadline off for a day.
                assert utc(change) <= deadline < min(shown, utc(change) + HOUR)
                assert scheduled < utc(change) and shown - deadline > 22 * HOUR


def test_the_clock_may_be_given_in_a_zone_that_changes():
    start = datetime(2026, 10, 25, 0, 30, tzinfo=LONDON)
    loop = Loop(scheduled=start, zone=LONDON, every="12h", until="02:00")
    assert loop.step().wait_seconds == 2.5 * 3600


def test_a_run_started_days_early_stops_at_the_cap():
    loop = Loop(scheduled=TWO + 3 * DAY, start=TWO, every="7h", until="06:00")
    assert late(loop).endswith("within the 24 hours that a check may wait (5 checks).")
    assert loop.checks[-1] == TWO + DAY


def test_the_cap_holds_when_checks_run_late():
    loop = Loop(scheduled=TWO, every="1h", max_checks=24, lag=HOUR)
    assert "within the 24 hours" in late(loop)
    assert loop.checks[-1] == TWO + DAY


def test_the_cause_says_what_was_wanted_what_was_seen_and_how_often():
    temporary = [Entry("/in/prices.csv.tmp", 5, TWO)]
    assert late(Loop(lambda now: temporary, scheduled=TWO, zone=LONDON, until="06:00")) == (
        "/in/prices.csv had not arrived by 06:00 Europe/London (49 checks). Nearest: prices.csv.tmp"
    )
    assert late(Loop(arrives_at(TWO), scheduled=TWO, zone=UTC, source="vendor", max_checks=3, min_size=11)) == (
        "/in/prices.csv on vendor was not ready after 3 checks, 5m apart: it has 10 bytes, and min_size is 11."
    )


def test_the_state_stays_small_however_much_is_listed():
    many = [Entry(f"/in/part-{number}", 1, TWO) for number in range(5000)]
    loop = Loop(lambda now: many, scheduled=TWO, path="/in/*", min_count=5001, max_checks=2)
    assert len(loop.step().state.model_dump_json()) < 300
