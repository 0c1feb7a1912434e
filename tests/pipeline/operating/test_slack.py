"""Alerts in Slack, against a stand-in."""

import html
import json
import sys
from pathlib import Path

import pytest

from tests.pipeline.operating.conftest import COMPARE
from tests.support.slack import slack_server, texts_of
from tieout.pipeline.hosts.alerts import Alert
from tieout.pipeline.hosts.slack import post_to_slack

NOTIFY = 'notify = ["a@example.com", { slack = "env:HOOK" }, { slack = "alerts/slack" }]\n'
ALERT = Alert(
    pipeline="p", status="FAILED", error="BadInput", cause="c", execution="e", next_command="tieout history p"
)


@pytest.fixture
def slack(monkeypatch):
    with slack_server() as server:
        server.pauses = []
        monkeypatch.setenv("HOOK", json.dumps({"url": server.url}))
        monkeypatch.setattr("tieout.pipeline.hosts.slack.time.sleep", server.pauses.append)
        yield server


def test_a_rejection_is_posted_without_row_values_and_ends_with_a_command_that_works(shop, slack):
    shop.write(NOTIFY + COMPARE)
    shop.night(2, {"private-a": 1, "private-b": 1})
    assert slack.messages == []
    assert "A local run sends no alert to a@example.com, alerts/slack." in shop.night(3, {"private-a": 2}).err
    (message,) = slack.messages
    assert message["text"] == "tieout prices 2026-03-03: OverLimit"
    assert "in_a_only 1, same 0, different 1" in texts_of(message)[2]
    assert "private" not in str(message)
    assert (shop.paste(html.unescape(texts_of(message)[-1])).status, shop.held) == (0, {"private-a": 2})


def test_a_run_that_is_stopped_is_posted(shop, slack, monkeypatch):
    monkeypatch.setattr("tieout.pipeline.hosts.local.publish", lambda *_: sys.exit(143))
    shop.write(NOTIFY + COMPARE)
    shop.night(2, {"a": 1})
    assert [message["text"] for message in slack.messages] == ["tieout prices 2026-03-02: Aborted"]


def test_a_files_name_cannot_mention_anyone(shop, slack):
    name = "<!channel> @here <@U1> & #general.csv"
    shop.write(NOTIFY + COMPARE.replace("{date}", "*"))
    Path("in", name).write_text("no,key\n1,2\n")
    shop.night(2)
    (message,) = slack.messages
    (naming,) = (block["text"] for block in message["blocks"] if "@here" in block["text"]["text"])
    assert (naming["type"], name in html.unescape(naming["text"])) == ("plain_text", True)
    assert "<" not in str(message)


def test_a_long_cause_is_cut_to_fit_and_a_steps_error_name_is_only_text(slack):
    alert = ALERT.model_copy(update={"cause": "<&" * 5000, "error": "<!here> @channel"})
    assert post_to_slack(alert, ["env:HOOK"]) == []
    assert texts_of(slack.messages[0])[1].endswith(";…")
    assert not set("<@") & set(slack.messages[0]["text"])


@pytest.mark.parametrize(
    ("replies", "pauses", "fault"),
    [
        ([(429, "rate_limited", {"Retry-After": "7"})], [7], None),
        ([(500, "rollup_error", {})] * 2, [1, 1], None),
        ([(500, "rollup_error", {})] * 3, [1, 1], "Slack answered 500 rollup_error."),
        ([(429, "rate_limited", {"Retry-After": "600"})], [], "Slack answered 429 rate_limited."),
        ([(403, "action_prohibited", {})], [], "Slack answered 403 action_prohibited. Check the webhook"),
        ([(404, "channel_not_found", {})], [], "Slack answered 404 channel_not_found. Check the webhook"),
        ([(410, "channel_is_archived", {})], [], "Slack answered 410 channel_is_archived. Check the webhook"),
        ([(200, "<html>/s3cretT0ken</html>", {})], [], "Slack answered 200. Check the webhook"),
    ],
)
def test_only_ok_counts_as_sent_and_only_passing_faults_are_retried(slack, replies, pauses, fault):
    slack.replies += replies
    faults = post_to_slack(ALERT, ["env:HOOK"])
    assert (slack.pauses, slack.tries, len(slack.messages)) == (pauses, len(pauses) + 1, 0 if fault else 1)
    assert [fault in it for it in faults] == [True] * bool(fault)
    assert "s3cretT0ken" not in str(faults)


@pytest.mark.parametrize(
    ("secret", "fault"),
    [
        ('{"url": "http://127.0.0.1:9/s3cretT0ken"}', "could not be reached"),
        ('{"url": "file:///s3cretT0ken"}', "must be the https:// address"),
        ('{"webhook": "s3cretT0ken"}', 'has no "url"'),
    ],
)
def test_a_broken_webhook_is_named_and_the_others_still_get_the_alert(slack, monkeypatch, secret, fault):
    monkeypatch.setenv("BROKEN", secret)
    (said,) = post_to_slack(ALERT, ["env:BROKEN", "env:HOOK"])
    assert ("env:BROKEN" in said, fault in said, "s3cretT0ken" in said, len(slack.messages)) == (True, True, False, 1)


@pytest.mark.parametrize(
    "entry", ['"https://hooks.example/s3cretT0ken"', '{ slack = "https://hooks.example/s3cretT0ken" }']
)
def test_a_webhooks_address_in_the_file_is_refused_and_not_repeated(shop, entry):
    shop.write(f"notify = [{entry}]\n{COMPARE}")
    refused = shop.tieout("validate prices.toml").err
    assert ("is a credential" in refused, "s3cretT0ken" in refused) == (True, False)
