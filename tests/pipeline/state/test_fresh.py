"""`fresh` across changes to the pipeline file."""

import json
import os
from datetime import timedelta

import pytest

from tests.support.pipelines import LOADER, deploy, march
from tieout.pipeline.hosts.local import LocalHost
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.freshness import last_released
from tieout.pipeline.state.ledger import read_ledger
from tieout.pipeline.state.run import CheckProgress, RunInput
from tieout.pipeline.steps.record import record
from tieout.pipeline.steps.start import start
from tieout.pipeline.steps.take_turn import take_turn

EARLY, LATE = march(2, 0), march(2, 1)


def pipeline(*checks, **settings):
    """Each check is written like "name@host/path"."""
    places = [(name, *rest.partition("/")[::2]) for name, _, rest in (check.partition("@") for check in checks)]
    return PipelineSpec.parse(
        {
            "name": "p",
            "source": {name: {"type": "ftp", "host": host} | settings for name, host, _ in places},
            "check": [{"source": name, "path": f"/{path}", "fresh": True, "max_checks": 1} for name, _, path in places],
        }
    )


def release(home, spec, day, *modified):
    context = Context(spec, str(home), LocalHost(home / "prices.toml", str(home)))
    run = start(context, RunInput(scheduled_time=march(day), rerun=True), execution="here 1 a", now=march(day))
    run = take_turn(context, run.but(checks=[CheckProgress(newest_modified=time) for time in modified]))
    return record(context, run) if run.result.status == "released" else run


def marks(home, spec, day=9):
    return last_released(
        spec, read_ledger(Context(spec, str(home), LocalHost(home / "prices.toml", str(home)))), march(day)
    )


CHANGES = {
    "nothing": (["a@one/f", "b@two/g"], [EARLY, LATE]),
    "sources renamed": (["x@one/f", "y@two/g"], [EARLY, LATE]),
    "checks reordered and renamed": (["y@two/g", "x@one/f"], [LATE, EARLY]),
    "names swapped": (["b@one/f", "a@two/g"], [EARLY, LATE]),
    "hosts edited": (["a@uno/f", "b@dos/g"], [EARLY, LATE]),
    "one path edited": (["a@one/f*", "b@two/g"], [EARLY, LATE]),
    "all edited": (["x@uno/f*", "y@dos/g*"], [LATE, LATE]),
    "a check added": (["a@one/f", "b@two/g", "c@three/f"], [EARLY, LATE, None]),
}


@pytest.mark.parametrize("stored", ["now", "by name"])
@pytest.mark.parametrize(("checks", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_was_released_is_remembered_across_a_change(tmp_path, checks, expected, stored):
    release(tmp_path, pipeline("a@one/f", "b@two/g"), 2, EARLY, LATE)
    if stored == "by name":
        seen = {"/f on a": str(EARLY), "/g on b": str(LATE)}
        old = {"revision": 1, "releases": [{"scheduled_time": str(march(2)), "run_id": "1", "newest_seen": seen}]}
        (tmp_path / "state/p/ledger.json").write_text(json.dumps(old))
    assert marks(tmp_path, pipeline(*checks)) == expected


def test_two_sources_with_one_path_keep_their_own_times(tmp_path):
    release(tmp_path, pipeline("a@one/f", "b@two/f"), 2, EARLY, LATE)
    assert marks(tmp_path, pipeline("a@two/f", "b@one/f", timeout="20s")) == [LATE, EARLY]


def test_a_path_that_is_changed_back_counts_what_was_released_in_between(tmp_path):
    release(tmp_path, pipeline("a@one/f"), 2, EARLY)
    release(tmp_path, pipeline("a@one/f*"), 3, LATE)
    assert marks(tmp_path, pipeline("a@one/f")) == [LATE]


def test_a_person_may_repeat_a_time_but_not_release_an_earlier_times_file(tmp_path):
    spec = pipeline("a@one/f")
    assert [release(tmp_path, spec, day, EARLY).result.status for day in (2, 2, 3)] == ["released"] * 2 + ["duplicate"]
    dated = pipeline("a@one/{date}")
    assert [release(tmp_path, dated, day, LATE).result.status for day in (4, 5)] == ["released"] * 2


@pytest.mark.parametrize(
    "before", ['[[check]]\npath = "b.csv"\nmax_checks = 1', '[compare]\na = "b.csv"\nb = "b.csv"\nkey = "k"']
)
def test_fresh_that_is_switched_on_later_knows_the_released_file(tieout, tmp_path, monkeypatch, before):
    def deliver(time):
        (tmp_path / "b.csv").write_text("k\n1\n")
        os.utime("b.csv", (time.timestamp(),) * 2)

    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: march(2, 5))
    deliver(march(2, 4))
    (tmp_path / "p.toml").write_text(before)
    assert tieout("run p.toml").status == 0
    (tmp_path / "p.toml").write_text('[[check]]\npath = "b.csv"\nmax_checks = 1\nfresh = true')
    assert "no later than what the last run released" in tieout("run p.toml --date 2026-03-03").err
    deliver(march(2, 6))
    assert tieout("run p.toml --date 2026-03-03").status == 0


def test_so_does_one_on_a_folder_that_was_only_seen_to_exist(tmp_path, monkeypatch):
    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: march(2, 5))
    spec = pipeline("a@one/in/", "a@one/f")
    release(tmp_path, spec, 2, None, EARLY)
    assert marks(tmp_path, spec) == [march(2, 5), EARLY]


def test_a_run_that_a_later_version_records_keeps_each_checks_own_time(cloud):
    checks = [{"path": name, "fresh": True, "max_checks": 1} for name in ("early.csv", "late.csv")]
    deploy(cloud, check=checks, then=[{"lambda": LOADER}])
    for name in ("early.csv", "late.csv"):
        cloud.put(name, "x")
        cloud.advance(timedelta(hours=1))
    cloud.state_hooks.append(lambda run, name, _: name == "Record the release" and run.abort())
    cloud.run({"scheduled_time": "2026-03-02T02:00:00Z"})
    cloud.state_hooks.clear()
    loader = deploy(cloud, check=checks[::-1], then=[{"lambda": LOADER}])
    next_day = cloud.run({"scheduled_time": "2026-03-03T02:00:00Z"})
    assert (next_day.output["status"], len(loader.inputs)) == ("duplicate", 1)
    (recorded,) = json.loads(cloud.get("state/prices/ledger.json"))["releases"]
    assert recorded["newest_seen"] == {"early.csv": "2026-03-02T02:00:00Z", "late.csv": "2026-03-02T03:00:00Z"}
