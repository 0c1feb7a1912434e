"""From the alert to the fix, on the emulated stack: every command is pasted as the alert or the console gave it."""

import json
import shlex
from datetime import timedelta

import pytest

from tests.report.reading import Page
from tests.support.pipelines import LOADER, NIGHTLY, Consumer, deliver, deploy, edit_definition, events_of, march, night
from tests.support.slack import slack_server, texts_of

pytestmark = pytest.mark.long

GOOD = dict.fromkeys("abcdefghij", 1)
BAD = {"a": 77123}


@pytest.fixture
def consumer(cloud, monkeypatch):
    monkeypatch.setattr("tieout.pipeline.hosts.deployed.time", cloud)
    deploy(cloud, **NIGHTLY)
    return Consumer(cloud)


def pasted(text):
    return shlex.split(text.splitlines()[-1].removeprefix("Next: "))[1:]


def test_a_late_file_a_bad_one_that_is_accepted_and_its_rollback(cloud, consumer, tieout, monkeypatch):
    late = night(cloud, 2)
    deliver(cloud, 2, GOOD)
    assert pasted(late.message) == pasted(cloud.messages[-1]["Message"])
    monkeypatch.setenv("AWS_DEFAULT_REGION", "ap-south-1")
    assert (tieout(*pasted(late.message), "--wait").status, consumer.prices) == (0, GOOD)

    night(cloud, 3, BAD)
    cloud.advance(timedelta(minutes=1))
    accept = [*pasted(cloud.messages[-1]["Message"]), "--reason", "a clearance", "--wait"]
    assert (tieout(*accept).status, consumer.prices) == (0, BAD)

    cloud.advance(timedelta(minutes=1))
    consumer.broken = True
    failed = tieout("rollback prices --to 2026-03-02 --reason mistaken")
    assert (failed.status, cloud.messages[-1]["Subject"]) == (
        2,
        "tieout prices rollback to 2026-03-02: DownstreamFailed",
    )
    consumer.broken = False
    assert pasted(failed.err) == pasted(cloud.messages[-1]["Message"])
    assert (tieout(*pasted(failed.err)).status, consumer.prices) == (0, GOOD)

    runs = json.loads(tieout("history prices --json").out)
    assert [(run["error"], run["accepted"], run["rolled_back_to"], run["reason"]) for run in runs] == [
        (None, False, "2026-03-02", "mistaken"),
        ("DownstreamFailed", False, "2026-03-02", "mistaken"),
        (None, True, None, "a clearance"),
        ("OverLimit", False, None, None),
        (None, False, None, None),
        ("DataLate", False, None, None),
    ]
    assert runs[0]["by"] == runs[2]["by"] == cloud.client("sts").get_caller_identity()["Arn"]
    assert all(b"<html" in cloud.get(run["report"]) for run in runs[:5])


def test_a_deployed_runs_report_has_the_command_the_chart_the_changes_and_console_links(cloud, consumer, tmp_path):
    def report_of(location):
        (tmp_path / "report.html").write_bytes(cloud.get(location))
        return Page(tmp_path / "report.html")

    assert report_of(night(cloud, 2, GOOD).output["report"]).text("h1").startswith("First run")
    night(cloud, 3, GOOD | {"b": 2})
    night(cloud, 4, BAD)
    (alert,) = events_of(cloud, "RunFailed")
    page = report_of(alert["report"])
    assert (page.text("h1"), page.text("#command")) == ("Rejected: nothing was released", alert["next_command"])
    assert "2 releases since 2026-03-02" in page.source
    assert "+77,122" in page.text("#fields")
    assert [link.rpartition("prefix=")[2] for link in page.links("#outputs")[:4]] == [
        f"runs/prices/{alert['run_id']}/{output}.csv" for output in ("in_a_only", "same", "different", "in_b_only")
    ]

    accepted = report_of(cloud.run({"accept": True, "by": "Ops", "reason": "<b>real</b>"}).output["report"])
    assert (accepted.text("h1"), "&lt;b&gt;real" in accepted.source) == ("Accepted over its limits", True)
    undone = report_of(cloud.run({"rollback_to": "2026-03-03", "reason": "not real"}).output["report"])
    assert (undone.text("h1").startswith("Rollback"), "not real" in undone.source) == (True, True)


def test_a_rollback_waits_its_turn_and_undoes_the_run_that_it_waited_for(cloud, consumer):
    night(cloud, 2, GOOD)
    cloud.advance(march(3))
    deliver(cloud, 3, GOOD | BAD)
    apply = cloud.outside[LOADER].action
    cloud.downstream(LOADER, lambda result: (cloud.sleep(60), apply(result)))
    cloud.fire()
    cloud.advance(timedelta(seconds=30))
    undo = cloud.run({"rollback_to": "2026-03-02", "reason": "stop that"})
    assert "Wait for the other run" in undo.states
    assert (undo.output["date"], consumer.prices) == ("2026-03-03", GOOD)
    night(cloud, 4, GOOD | BAD)
    assert consumer.prices == GOOD | BAD


def test_a_stack_from_before_reasons_still_accepts_and_says_why_it_cannot_roll_back(cloud, consumer, tieout):
    edit_definition(cloud, lambda text: text.replace('"takes_reasons"', '"other"'))
    assert "Deploy it again" in tieout("rollback prices --to 2026-03-02 --reason why").err
    tieout("start prices --date 2026-03-02 --accept")
    assert [run.input for run in cloud.runs.values()] == [{"date": "2026-03-02", "accept": True}]


def test_slack_gets_the_alert_and_the_topic_hears_when_it_does_not(cloud):
    deploy(cloud, **NIGHTLY | {"notify": ["a@example.com", {"slack": "alerts/slack"}]})
    with slack_server() as slack:
        cloud.client("secretsmanager").create_secret(Name="alerts/slack", SecretString=json.dumps({"url": slack.url}))
        night(cloud, 2, GOOD)
        run = night(cloud, 3, BAD)
        (message,), (email,) = slack.messages, cloud.messages
        assert texts_of(message)[-1] == email["Message"].splitlines()[-1]
        assert f"{run.arn}|Execution>" in texts_of(message)[3]
        slack.replies.append((410, "channel_is_archived", {}))
        night(cloud, 4, BAD)
        cloud.client("secretsmanager").delete_secret(SecretId="alerts/slack", ForceDeleteWithoutRecovery=True)
    assert [it["Subject"] for it in cloud.messages[1:]] == [
        "tieout prices 2026-03-04: OverLimit",
        "tieout prices: Slack did not get an alert",
    ]
    assert "alerts/slack. Slack answered 410 channel_is_archived" in cloud.messages[-1]["Message"]
    assert "s3cretT0ken" not in str([cloud.messages, cloud.events, cloud.logs])
