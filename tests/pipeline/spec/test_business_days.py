"""`calendar`, `holidays` and `{date-1bd}`: in the file, in the commands and in a deployed pipeline."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from aws_cdk import aws_stepfunctions as sfn

from emulator.template import new_stack
from tests.support.pipelines import NIGHTLY, Consumer, deliver, deploy, events_of, march, night
from tieout.pipeline.spec import templates
from tieout.pipeline.spec.business_days import BusinessDays

GATE = 'schedule = "cron(0 2 * * ? *)"\n[[check]]\npath = "in/{date-1bd}.csv"\nmax_checks = 1\n'
GOOD_FRIDAY = datetime(2026, 4, 3, 1, tzinfo=UTC)


@pytest.fixture
def command(tieout, monkeypatch):
    """Runs a command on the gate, with these keys added, early on Good Friday."""
    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: GOOD_FRIDAY)

    def run(line, keys):
        Path("p.toml").write_text(f"{keys}\n{GATE}")
        return tieout(line)

    return run


@pytest.mark.parametrize(
    ("calendar", "day", "reason"),
    [
        ("XNYS", "2026-04-03", "is Good Friday in the calendar XNYS"),
        ("XNYS", "2026-04-06", None),
        ("XNYS", "2026-07-03", "is Independence Day (observed) in the calendar XNYS"),
        ("XNYS", "2026-11-27", None),  # It closes early.
        ("GB-ENG", "2026-04-06", "is Easter Monday in the calendar GB-ENG"),
        ("GB-SCT", "2026-04-06", None),
        ("GB-ENG", "2026-03-07", "is a Saturday"),
        ("SA", "2026-03-06", "is a Friday"),
        ("SA", "2026-03-08", None),
        ("CN", "2025-01-26", None),  # A Sunday that was worked, to lengthen the New Year.
        (None, "2026-04-03", None),
        (None, "2026-03-08", "is a Sunday"),
        ("XNYS", "2026-12-24", "is one of the pipeline's holidays"),
    ],
)
def test_why_a_day_is_off(calendar, day, reason):
    days = BusinessDays(calendar, (date(2026, 12, 24),))
    assert days.why_not(date.fromisoformat(day)) == (reason and f"{day} {reason}")


@pytest.mark.parametrize(
    ("template", "day", "text"),
    [
        ("{date-1bd}", 7, "2026-04-02"),
        ("{date-1bd}", 5, "2026-04-02"),
        ("{date-1bd}", 8, "2026-04-07"),
        ("{date-3bd:%d%m}", 8, "0104"),
        ("{date+1bd}", 2, "2026-04-07"),
        ("{time-1bd:%d %H}", 7, "02 09"),
        ("{date-1d}", 7, "2026-04-06"),
    ],
)
def test_a_date_moves_by_business_days(template, day, text):
    assert templates.render(template, datetime(2026, 4, day, 9, tzinfo=UTC), BusinessDays("GB-ENG")) == text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('calendar = "xnys"', 'there is no calendar "xnys". Give the ISO code, in capitals'),
        ('calendar = "England"', 'like "US", "GB-ENG" or "XNYS"'),
        ('calendar = "GB-LON"', "Its regions are: ENG"),
        ('calendar = "XNYS-NY"', 'Write just "XNYS"'),
        ('holidays = ["24/12/2026"]', "write a date, like 2026-12-24"),
        ("holidays = [20261224]", "write a date, like 2026-12-24"),
        ("holidays = [2026-12-24T10:00:00]", "write a date, like 2026-12-24"),
    ],
)
def test_mistakes(command, keys, message):
    done = command("validate p.toml", keys)
    assert done.status == 2
    assert message in done.err


def test_a_local_run_on_a_holiday_is_skipped_and_leaves_only_its_history(command):
    done = command("run p.toml --date 2026-04-03", 'calendar = "GB-ENG"')
    assert (done.status, done.err) == (0, "")
    assert "Skipped p for 2026-04-03: 2026-04-03 is Good Friday in the calendar GB-ENG" in done.out
    result = json.loads(command("run p.toml --date 2026-04-04 --json", "holidays = 2026-12-24").out)
    assert (result["status"], result["skipped_because"]) == ("skipped", "2026-04-04 is a Saturday")
    assert {path.parent for path in Path().rglob("*") if path.is_file()} == {Path(), Path("state/p/history")}


def test_accept_on_a_day_off_is_not_taken_for_a_success(command):
    done = command("run p.toml --date 2026-04-03 --accept", 'calendar = "GB-ENG"')
    assert (done.status, "There is nothing to accept" in done.err) == (2, True)


def test_the_day_is_that_of_the_pipelines_zone(command):
    keys = 'calendar = "JP"\ntimezone = "Asia/Tokyo"'
    assert "2026-03-07 is a Saturday" in command("run p.toml --at 2026-03-06T17:00:00Z", keys).out


def test_without_a_calendar_no_day_is_skipped_and_business_days_are_weekdays(command):
    done = command("run p.toml --date 2026-03-29", "")
    assert done.status == 1
    assert "in/2026-03-27.csv had not arrived" in done.err


def test_validate_shows_the_next_business_day_and_those_that_it_skips(command):
    lines = [" ".join(line.split()) for line in command("validate p.toml", 'calendar = "GB-ENG"').out.splitlines()]
    assert [line[:16] for line in lines[1:5]] == [f"Skips 2026-04-0{day}" for day in (3, 4, 5, 6)]
    assert lines[5:7] == ["Next run Tue 2026-04-07 02:00 UTC", "Runs on the business days of GB-ENG"]
    assert lines[7].endswith("in/2026-04-02.csv")
    assert "Is skipped 2026-04-06 is Easter" in command("validate p.toml --date 2026-04-06", 'calendar = "GB-ENG"').out


@pytest.mark.long
def test_a_day_off_sends_no_alert_and_the_next_run_follows_the_last(cloud):
    deploy(cloud, **NIGHTLY, calendar="GB-ENG", holidays=["2026-03-09"])
    consumer, prices = Consumer(cloud), dict.fromkeys("abcdefghij", 1)
    night(cloud, 6, prices)
    skipped = [night(cloud, day) for day in (7, 8, 9)]
    assert [(run.output["status"], run.states[-1]) for run in skipped] == [("skipped", "Day off: nothing to do")] * 3
    assert skipped[2].output["skipped_because"] == "2026-03-09 is one of the pipeline's holidays"
    assert "skipped_because" not in night(cloud, 10, prices | {"a": 2}).output
    assert (consumer.applied, consumer.prices) == (["2026-03-06", "2026-03-10"], prices | {"a": 2})
    assert (cloud.messages, events_of(cloud, "RunFailed")) == ([], [])


@pytest.mark.long
def test_a_backfill_starts_only_business_days(cloud, tieout, monkeypatch):
    monkeypatch.setattr("tieout.pipeline.hosts.deployed.time", cloud)
    deploy(cloud, **NIGHTLY, calendar="XNYS")
    consumer = Consumer(cloud)
    cloud.advance(march(11))
    for day in (6, 9):
        deliver(cloud, day, {"a": day})
    done = tieout("start prices --date 2026-03-06 --to 2026-03-09")
    assert (done.status, len(cloud.runs), consumer.applied) == (0, 2, ["2026-03-06", "2026-03-09"])
    assert "Not started: 2026-03-07 is a Saturday.\nNot started: 2026-03-08 is a Sunday." in done.err
    assert "2026-03-07: skipped: 2026-03-07 is a Saturday" in tieout("start prices --date 2026-03-07 --wait").err


@pytest.mark.long
def test_the_constructs_take_their_skip_branch_on_a_day_off(cloud):
    from tieout_cdk import Compare

    stack = new_stack()
    compare = Compare(stack, "Agree", a="a.csv", b="a.csv", key="id", calendar="XNYS").on_skip(sfn.Pass(stack, "Rest"))
    body = sfn.DefinitionBody.from_chainable(compare.next(sfn.Pass(stack, "Load")))
    sfn.StateMachine(stack, "Machine", definition_body=body)
    cloud.deploy(stack)
    cloud.put("a.csv", "id\n1\n")
    assert [cloud.run({"date": f"2026-03-0{day}"}).states[-1] for day in (1, 2)] == ["Rest", "Load"]
