from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.checks.scripted import Loop, ScriptedFiles, ScriptedTask, utc
from tieout.checks.poll import probe_once
from tieout.checks.spec import CheckSpec
from tieout.connectors.abilities import Entry, SyncProgress
from tieout.errors import DataLate, SourceUnreachable

SCHEDULED = utc("2026-03-02 02:00")
SECOND, MINUTE, HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)
NOW = SCHEDULED + HOUR


def file(modified=SCHEDULED, size=10, name="/in/prices.csv"):
    return Entry(name, size, modified)


def answer(source, last_released=None, **keys):
    spec = CheckSpec.parse({"max_checks": 1} | keys)
    return probe_once(spec, source, scheduled_time=SCHEDULED, now=NOW, last_released=last_released)


def kind(*items, path="/in/*", **keys):
    return answer(ScriptedFiles(show=lambda: items), path=path, **keys).kind


@pytest.mark.parametrize(
    ("good", "bad", "keys"),
    [
        (file(size=1000), file(size=999), {"min_size": "1KB"}),
        (file(SCHEDULED - 6 * HOUR), file(SCHEDULED - 6 * HOUR - SECOND), {"max_age": "6h"}),
        (file(SCHEDULED + MINUTE), file(SCHEDULED - SECOND), {"max_age": "0s"}),
        (file(NOW + 14 * HOUR), file(NOW + 16 * HOUR), {"max_age": "6h"}),
        (file(SCHEDULED + SECOND), file(SCHEDULED), {"fresh": True, "last_released": SCHEDULED}),
        (file(SCHEDULED - 999 * HOUR), file(NOW + 16 * HOUR), {"fresh": True}),
        (file(NOW - 10 * MINUTE), file(NOW - 10 * MINUTE + SECOND), {"unchanged_for": "10m"}),
        (file(NOW - 10 * MINUTE), file(None), {"unchanged_for": "10m"}),
        (file(NOW - 10 * MINUTE), file(NOW + HOUR), {"unchanged_for": "10m"}),
    ],
)
def test_each_condition_at_its_edge_and_on_every_match(good, bad, keys):
    assert kind(good, **keys) == "ready"
    assert kind(bad, **keys) == "not yet"
    for name in ("/in/a", "/in/z"):
        assert kind(good, replace(bad, name=name), **keys) == "not yet"


def test_an_empty_file_exists():
    assert kind(file(size=0)) == "ready"


def test_min_count_counts_matching_files_only():
    items = file(name="/in/a"), file(name="/in/b"), Entry("/in/folder/"), file(name="/other/c")
    assert (kind(*items, min_count=2), kind(*items, min_count=3)) == ("ready", "not yet")


@pytest.mark.parametrize(
    ("item", "keys"),
    [(file(size=None), {"min_size": 1}), (file(None), {"max_age": "1h"}), (file(None), {"fresh": True})],
)
def test_a_condition_that_the_server_cannot_answer_is_not_waited_for(item, keys):
    assert kind(item, **keys) == "misconfigured"


def test_times_are_instants_whatever_their_zone():
    five_minutes_ago = (NOW - 5 * MINUTE).astimezone(ZoneInfo("America/Los_Angeles"))
    assert kind(file(five_minutes_ago), unchanged_for="10m") == "not yet"
    assert kind(file(five_minutes_ago), unchanged_for="5m") == "ready"


def minutes_until_settled(show):
    loop = Loop(
        lambda now: show((now - SCHEDULED) // MINUTE),
        scheduled=SCHEDULED,
        path="/in/*",
        unchanged_for="10m",
        every="1m",
        max_checks=60,
    )
    loop.run()
    return (loop.checks[-1] - SCHEDULED) // MINUTE


class TestUnchangedFor:
    @pytest.mark.parametrize(
        "after",
        [
            pytest.param([file(size=11)], id="grows under the same time"),
            pytest.param([file(SCHEDULED - HOUR)], id="is replaced by an older file"),
            pytest.param([replace(file(), etag="new")], id="changes only its content"),
            pytest.param([file(), file(SCHEDULED - HOUR, name="/in/old")], id="gains an old file"),
            pytest.param([file(name="/in/renamed")], id="is renamed"),
        ],
    )
    def test_any_change_between_checks_restarts_the_timer(self, after):
        assert minutes_until_settled(lambda minute: [file()] if minute < 4 else after) == 14

    def test_so_does_a_file_that_goes_away_and_comes_back(self):
        assert minutes_until_settled(lambda minute: [] if minute == 3 else [file()]) == 14

    def test_an_upload_that_keeps_its_old_time_is_timed_from_its_arrival(self):
        assert minutes_until_settled(lambda minute: [file(SCHEDULED - HOUR)] if minute >= 4 else []) == 14

    def test_the_order_of_a_listing_is_no_change(self):
        both = [file(), file(name="/in/other")]
        assert minutes_until_settled(lambda minute: both[:: 1 if minute % 2 else -1]) == 10

    @pytest.mark.parametrize("modified", [None, SCHEDULED + 8 * HOUR])
    def test_a_missing_or_future_time_is_replaced_by_watching(self, modified):
        assert minutes_until_settled(lambda minute: [file(modified)]) == 10

    @pytest.mark.parametrize(("size_afterwards", "minutes"), [(10, 10), (11, 16)])
    def test_an_outage_neither_restarts_the_timer_nor_hides_a_change(self, size_afterwards, minutes):
        def show(minute):
            if 3 <= minute < 6:
                raise SourceUnreachable("down")
            return [file(size=10 if minute < 3 else size_afterwards)]

        assert minutes_until_settled(show) == minutes

    def test_a_file_that_never_settles_is_late(self):
        with pytest.raises(DataLate, match="unchanged for 0s of the 10m needed"):
            minutes_until_settled(lambda minute: [file(size=minute)])

    def test_a_redrive_trusts_the_time_of_a_file_that_settled_meanwhile(self):
        there = [file()]
        loop = Loop(lambda now: there, scheduled=SCHEDULED, unchanged_for="10m", every="1m", max_checks=2)
        with pytest.raises(DataLate):
            loop.run()
        there[0], loop.now = file(SCHEDULED + HOUR, size=99), SCHEDULED + 2 * HOUR
        assert loop.run().outcome == "ready"


@pytest.mark.parametrize(
    ("progress", "max_delay", "expected"),
    [
        (SyncProgress(SCHEDULED, "running"), None, "ready"),
        (SyncProgress(SCHEDULED - SECOND, "running"), None, "not yet"),
        (SyncProgress(None, "stopped"), None, "not yet"),
        (SyncProgress(None, "stopped", timedelta(0)), "5m", "not yet"),
        (SyncProgress(NOW - 5 * MINUTE + SECOND, "running"), "5m", "ready"),
        (SyncProgress(NOW - 5 * MINUTE, "running"), "5m", "not yet"),
        (SyncProgress(NOW - 6 * MINUTE, "running", delay=4 * MINUTE), "5m", "ready"),
        (SyncProgress(SCHEDULED - HOUR, "running"), "3h", "ready"),
    ],
)
def test_sync_tasks(progress, max_delay, expected):
    found = answer(ScriptedTask(show=lambda: progress), task="orders", max_delay=max_delay)
    assert found.kind == expected
    assert progress.note in found.note
