"""A week of the bank's feed: locally, on moto, and on ministack from the uploaded bundles."""

import json
import runpy
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta

import boto3
import pytest

from emulator.template import new_stack
from tests.deploy.plays import hide_missing_keys, refused
from tests.support.accesses import needed_for
from tests.support.examples import bank_feed
from tests.support.ministack import deployed, ending_of, result_of, start
from tests.support.pipelines import LOADER, events_of

WEEK = [date(2026, 4, 30) + timedelta(days=count) for count in range(8)]
ENDINGS = ["released", "released", "skipped", "skipped", "skipped", "BadInput", "BadInput", "released"]


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    with bank_feed(tmp_path_factory.mktemp("bank-feed")) as example:
        yield example


@pytest.fixture
def books(feed, tmp_path):
    class Books:
        """The example's consumer, beside what the bank's tables were when it was last released a run."""

        _load = staticmethod(runpy.run_path(feed.file.with_name("load.py"))["load"])
        banks = staticmethod(runpy.run_path(feed.file.with_name("bank.py"))["books"])

        def load(self, result, *read):
            self._load(result, tmp_path / "books.db", *read)

        def assert_as_on(self, day):
            with closing(sqlite3.connect(tmp_path / "books.db")) as database:
                for name, table in self.banks(day).items():
                    assert sorted(database.execute(f"select * from {name}")) == table[1:]

    return Books()


def assert_causes(bad_trailer, cut_short):
    assert bad_trailer.startswith("1 of 2 comparisons did not pass.\n- holdings: ")
    assert "24" in bad_trailer
    assert "23" in bad_trailer
    assert cut_short.startswith("1 of 2 comparisons did not pass.\n- accounts: ")
    assert "accounts_20260506.zip.pgp" in cut_short


def test_locally(feed, books, tieout, monkeypatch):
    for variable, value in feed.secrets.items():
        monkeypatch.setenv(variable, value)
    results = []
    for day, ending in zip(WEEK, ENDINGS, strict=True):
        results.append(json.loads(tieout(f"run {feed.file} --date {day} --json").out))
        assert results[-1].get("error", results[-1]["status"]) == ending
        if ending == "released":
            books.load(results[-1])
            books.assert_as_on(day)
    assert "May Day" in results[4]["skipped_because"]
    assert_causes(results[5]["cause"], results[6]["cause"])


@pytest.mark.long
def test_on_the_emulator(feed, books, cloud, tmp_path):
    from tieout_cdk import Pipeline

    stack, file = new_stack(), feed.deployable(tmp_path)
    file.write_text(file.read_text() + f'[[then]]\nlambda = "{LOADER}"\n')
    Pipeline.from_file(stack, "Feed", file)
    cloud.deploy(stack)
    cloud.downstream(LOADER, lambda result: books.load(result, cloud.get))
    cloud.hooks.append(lambda call: hide_missing_keys(cloud, call))
    with feed.in_secrets_manager(cloud.client("secretsmanager")):
        for day, ending in zip(WEEK, ENDINGS, strict=True):
            cloud.advance(datetime.combine(day, time(1), UTC))
            run = cloud.fire().wait()
            assert (run.error or run.output["status"]) == ending
            if ending == "released":
                released = day
            books.assert_as_on(released)

    assert len(cloud.messages) == 2
    assert_causes(*(alert["cause"] for alert in events_of(cloud, "RunFailed")))
    assert [access for call in cloud.calls for access in refused(cloud.deployment, needed_for(call))] == []
    kept = {key.rpartition("/")[2]: cloud.get(key) for key in cloud.keys("state/feed/deliveries/") if "/files/" in key}
    assert len(kept) == 6
    assert kept == {name: (feed.file.with_name("out") / name).read_bytes() for name in kept}
    assert not any("2026-05-0" + day in key and key.endswith(".csv") for key in cloud.keys("results/") for day in "56")

    promised_sum = str(sum(int(row[2].replace(",", "")) for row in books.banks(WEEK[5])["holdings"][1:]))
    key_line = json.loads(feed.secrets["BANK_KEYS"])["private_key"].splitlines()[6]
    public = str([[run.history for run in cloud.runs.values()], cloud.logs, cloud.messages, cloud.events])
    assert [
        secret for secret in (f" {promised_sum}", f"|{promised_sum}", key_line, "Client 1") if secret in public
    ] == []


@pytest.mark.servers
def test_from_the_uploaded_bundles(feed, tmp_path):
    (tmp_path / "infra" / "pipelines").mkdir(parents=True)
    feed.deployable(tmp_path / "infra" / "pipelines")
    with deployed(tmp_path) as outputs, feed.in_secrets_manager(boto3.client("secretsmanager")):

        def night(day):
            return start(outputs["FeedRunsAt"], day)

        assert result_of(night("2026-04-30"))["counts"]["in_b_only"] == 36
        assert result_of(night("2026-05-04"))["status"] == "skipped"
        assert result_of(night("2026-05-01"))["comparisons"]["accounts"]["counts"]["different"] == 3
        assert ending_of(night("2026-05-05"))["status"] == "FAILED"
