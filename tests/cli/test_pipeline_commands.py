"""`tieout run`, `check` and `validate`, and `start` and `status` against the emulated cloud."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.pipelines import NIGHTLY, Consumer, as_csv, deliver, deploy, four_counts, march, night

PRICES = dict.fromkeys("abcdefghij", 1)
GATE = '[[check]]\npath = "in/{date}.csv"\nevery = "10m"\nmax_checks = 3\n'
SNAPSHOT = '[compare]\na = "previous"\nb = "{date}.csv"\nkey = "sku"\n'


@pytest.fixture
def clock(monkeypatch):
    """Sleeping moves the time on, and does whatever has been planned for then."""

    class Clock:
        now, planned = march(2), {}

        def sleep(self, seconds):
            self.now += timedelta(seconds=seconds)
            self.planned.pop(self.now, lambda: None)()

    clock = Clock()
    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: clock.now)
    monkeypatch.setattr("tieout.pipeline.hosts.local.time", clock)
    return clock


def write(name, text=""):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text)


def test_check_waits_for_a_file(tieout, clock):
    clock.planned[march(2, 2, 1)] = lambda: write("2026-03-02.csv")
    done = tieout("check {date}.csv --every 30s --max-checks 10")
    assert (done.status, done.err.count("Next in 30s"), clock.now) == (0, 2, march(2, 2, 1))
    assert done.out.startswith("2026-03-02.csv is ready")


def test_check_gives_up_at_a_time_of_day(tieout, clock):
    done = tieout("check a.csv --every 25m --until 04:00 --timezone Europe/Paris")
    assert (done.status, done.out, clock.now) == (1, "", march(2, 3))
    assert "DataLate: a.csv had not arrived by 04:00 Europe/Paris (4 checks)" in done.err


def test_check_probes_each_of_a_pipelines_checks_once(tieout, clock, aws):
    write("p.toml", GATE + GATE.replace("in/", "other/"))
    write("in/2026-03-02.csv")
    done = tieout("check --pipeline p.toml")
    assert (done.status, [line[:7].strip() for line in done.out.splitlines()]) == (1, ["ready", "not yet"])
    write("p.toml", GATE.replace("in/", "s3://no-such-bucket/") + GATE)
    done = tieout("check --pipeline p.toml")
    assert (done.status, [line.split()[0] for line in done.out.splitlines()]) == (2, ["misconfigured", "ready"])
    assert clock.now == march(2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check", "Give a PATH"),
        ("check a --pipeline p.toml", "Give a PATH"),
        ("check a --every 5", "not a duration"),
        ("check a --until 6pm", "not a time of day"),
        ("check a --until 06:00 --max-checks 2", "not both"),
        ("check a --timezone Mars", "no time zone"),
        ("check ftp://host/a", "[source.NAME]"),
        ("run missing.toml", "missing.toml: No such file"),
        ("run p.toml --date 02/03/2026", 'like "2026-03-02"'),
        ("run p.toml --date 2026-02-30", 'like "2026-03-02"'),
        ("run p.toml --home nowhere", "no such folder"),
        ("run p.toml --home s3://", "s3://bucket"),
        ("run p.toml --at 2026-03-02T02:00", "2026-03-02T02:00: end the time with its zone"),
        ("validate .", "Is a directory"),
        ("start prices --to 2026-03-02", "--date"),
    ],
)
def test_mistakes_end_with_status_2(tieout, line, message):
    write("p.toml", GATE)
    done = tieout(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_run_waits_then_lists_the_steps(tieout, clock):
    write("p.toml", f'{GATE}[[then]]\nglue_job = "load"')
    late = tieout("run p.toml")
    assert (late.status, late.out) == (1, "")
    clock.planned[clock.now + timedelta(minutes=10)] = lambda: write("in/2026-03-02.csv")
    assert tieout("run p.toml").out.splitlines() == [
        "NO STEP RAN. p for 2026-03-02 passed and is recorded here, but a local run starts no AWS step.",
        "Deployed, it would now start: glue_job load",
    ]
    done = tieout("run p.toml --json")
    result = json.loads(done.out)
    assert (done.status, result["status"], result["steps_not_run"]) == (0, "released", ["glue_job load"])
    assert "NO STEP RAN" in done.err
    write("p.toml", GATE)
    assert tieout("run p.toml").out == "Released p for 2026-03-02.\n"


def test_a_run_that_fails_still_prints_json(tieout, clock):
    def failure(line, status):
        done = tieout(f"run {line} --json")
        result = json.loads(done.out)
        assert (done.status, result["status"]) == (status, "failed")
        assert f"{result['error']}: {result['cause']}" in done.err
        return result

    write("p.toml", GATE + SNAPSHOT + "fail_over = { in_a_only = 1 }")
    late = failure("p.toml", 1)
    assert (late["error"], late["pipeline"], late["date"], late["counts"]) == ("DataLate", "p", "2026-03-02", None)

    for day, prices in (("2026-03-02", PRICES), ("2026-03-03", {"a": 2})):
        write(f"in/{day}.csv")
        write(f"{day}.csv", as_csv(prices))
    released = json.loads(tieout("run p.toml --json").out)
    rejected = failure("p.toml --date 2026-03-03", 1)
    assert (rejected["error"], four_counts(rejected)) == ("OverLimit", (9, 0, 1, 0))
    assert Path(rejected["report"]).is_file()

    unread = failure("missing.toml", 2)
    assert (unread["error"], unread["pipeline"], unread["schema_version"]) == ("BadInput", None, 1)
    assert {*unread, "next_command"} == set(rejected) == {*released, "error", "cause", "next_command"}


def test_run_with_its_home_on_s3(tieout, cloud):
    deploy(cloud, **NIGHTLY)
    home = f"s3://{cloud.deployment.bucket}"
    write("other.toml", SNAPSHOT)
    cloud.put("2026-03-02.csv", as_csv(PRICES))
    assert tieout(f"run other.toml --home {home}/").status == 0
    assert cloud.keys("results/other/in_b_only/") == ["results/other/in_b_only/run_date=2026-03-02/in_b_only.csv"]

    night(cloud, 2, PRICES)
    write("prices.toml", SNAPSHOT)
    refused = tieout(f"run prices.toml --home {home}")
    assert refused.status == 2
    assert "tieout start" in refused.err


def test_validate_shows_the_next_run(tieout, clock):
    until = GATE.replace("max_checks = 3", 'until = "06:00"').replace("10m", "5s")
    write("p.toml", f'schedule = "cron(0 22 * * ? *)"\ntimezone = "Asia/Tokyo"\n{until}')
    done = tieout("validate p.toml --home s3://bucket")
    assert (done.status, list(Path().iterdir())) == (0, [Path("p.toml")])
    for part in ("Mon 2026-03-02 22:00 Asia/Tokyo", "s3://bucket/in/2026-03-02.csv", "until Tue 2026-03-03 06:00"):
        assert part in done.out
    assert "cannot be deployed" in done.err


def test_a_bracket_in_the_homes_name_is_no_pattern(tieout):
    write("p.toml", GATE.replace("{date}", "*") + SNAPSHOT.replace("{date}", "in/*"))
    write("home[old]/in/p.csv", as_csv(PRICES))
    assert four_counts(json.loads(tieout("run p.toml --home home[old] --json").out)) == (0, 0, 0, 10)


@pytest.mark.parametrize("command", ["validate", "run", "check --pipeline"])
def test_a_source_that_no_check_names_is_warned_of(tieout, command):
    write("p.toml", '[source.vendor]\ntype = "s3"\n[[check]]\npath = "p.toml"\nmax_checks = 1\n')
    assert "Warning: p.toml: nothing uses [source.vendor]" in tieout(f"{command} p.toml").err


class TestDeployed:
    @pytest.fixture
    def consumer(self, cloud, monkeypatch):
        monkeypatch.setattr("tieout.pipeline.hosts.deployed.time", cloud)
        deploy(cloud, **NIGHTLY)
        cloud.now = march(9)
        return Consumer(cloud)

    def test_start_prints_the_link_and_status_shows_the_counts(self, tieout, cloud, consumer):
        assert tieout("status prices").out == "prices has no runs yet.\n"
        deliver(cloud, 2, PRICES)
        started = tieout("start prices --date 2026-03-02")
        (run,) = cloud.runs.values()
        assert started.out.endswith(f"{run.arn}\n")
        run.wait()
        cloud.advance(timedelta(minutes=1))
        deliver(cloud, 3, {"a": 1})
        assert tieout("start prices --date 2026-03-03 --wait").status == 1
        assert [line.split()[2:] for line in tieout("status prices").out.splitlines()[1:]] == [
            ["2026-03-03", "OverLimit", "9", "1", "0", "0"],
            ["2026-03-02", "released", "0", "0", "0", "10"],
        ]
        assert tieout("start prices --at 2026-03-03T02:00:00Z --accept --wait").status == 0
        assert consumer.prices == {"a": 1}

    def test_a_range_runs_in_order_and_stops_at_a_failure(self, tieout, cloud, consumer):
        for day in (2, 3, 5):
            deliver(cloud, day, PRICES | {"a": day})
        done = tieout("start prices --date 2026-03-02 --to 2026-03-05")
        assert (done.status, len(done.out.split()), consumer.applied) == (1, 3, ["2026-03-02", "2026-03-03"])
        assert "1 of 4 runs were not started" in done.err

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ("start price", 'Did you mean "prices"?'),
            ("start prices --stack other", "in stack other"),
            ("start prices --date 2026-03-05 --to 2026-03-02", "no firing"),
            ("start prices --date 2026-03-02 --to 2026-03-05 --accept", "one run"),
        ],
    )
    def test_refusals_start_nothing(self, tieout, cloud, consumer, line, message):
        done = tieout(line)
        assert (done.status, cloud.runs) == (2, {})
        assert message in done.err

    def test_other_ranges_go_side_by_side_and_past_failures(self, tieout, cloud, monkeypatch):
        monkeypatch.setattr("tieout.pipeline.hosts.deployed.time", cloud)
        deploy(cloud, schedule="cron(0 2,14 * * ? *)", check=[{"path": "{date}/{time:%H}", "max_checks": 1}])
        cloud.put("2026-02-06/14", "x")
        done = tieout("start prices --date 2026-02-01 --to 2026-02-06")
        assert (done.status, [run.error for run in cloud.runs.values()]) == (1, ["DataLate"] * 11 + [None])
        assert [run.started for run in cloud.runs.values()].count(march(2)) == 10

    def test_a_range_needs_a_dated_b(self, tieout, cloud):
        deploy(cloud, compare={"a": "a.csv", "b": "b.csv", "key": "id"})
        assert "no date in its name" in tieout("start prices --date 2026-03-02 --to 2026-03-03").err
        assert cloud.runs == {}
