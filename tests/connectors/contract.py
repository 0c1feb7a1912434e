"""What every connector must do. Its tests subclass the contract of each of its abilities, and give a `harness`."""

import socket
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from tieout.checks.poll import CheckState, poll, probe_once
from tieout.checks.spec import CheckSpec
from tieout.errors import DataLate, SourceMisconfigured, SourceUnreachable

HOUR = timedelta(hours=1)


class Harness:
    """One test's empty corner of a server. A delivery's `name` is a file's path, a partition's value or a task."""

    source = None
    """Settings that reach the server."""

    def target(self, name):
        """The [[check]] keys that look for a delivery: {"path": …}, {"table": …, "partition": …} or {"task": …}."""
        raise NotImplementedError

    def deliver(self, name):
        """Make it exist, modified now. A file holds 3 bytes, and its folders are made. A task has caught up."""
        raise NotImplementedError

    def put(self, name, content):
        """Files that can be read: write these bytes, in place of any that are there."""
        raise NotImplementedError

    def change(self, name):
        """Files and tables: write more to a delivery. A file grows to 6 bytes."""
        raise NotImplementedError

    def hold_back(self, name):
        """Tasks: make one that exists, and is two hours behind."""
        raise NotImplementedError

    def deliver_many(self):
        """Files and tables: more deliveries than fit one page. Returns the keys that match them all, and how many."""
        raise NotImplementedError

    def denied(self, name):
        """The source to use, once access to this delivery has been taken away."""
        raise NotImplementedError

    def at_port(self, port):
        """The source, aimed at this port of 127.0.0.1, with timeout = "1s"."""
        raise NotImplementedError


@dataclass
class Run:
    """A check that is polled by hand, on a clock that starts at the present."""

    source: object
    keys: dict

    def __post_init__(self):
        self.spec = CheckSpec.parse({"source": "it", "max_checks": 10} | self.keys)
        self.spec.check_fits(self.source)
        self.state = CheckState()
        self.start = datetime.now(UTC)

    def poll(self, after=timedelta(seconds=2), last_released=None):
        decision = poll(
            self.spec,
            self.source,
            self.state,
            scheduled_time=self.start - HOUR,
            deadline=None,
            zone=UTC,
            now=self.start + after,
            last_released=last_released,
        )
        self.state = CheckState.model_validate_json(decision.state.model_dump_json())
        return decision

    def answer(self, after=timedelta(seconds=2), last_released=None):
        return probe_once(
            self.spec,
            self.source,
            scheduled_time=self.start - HOUR,
            now=self.start + after,
            last_released=last_released,
        )


def expect(kind, source, keys, **more_keys):
    """Probe once, assert which of the four answers came, and return its note."""
    answer = Run(source, keys | more_keys).answer()
    assert answer.kind == kind, answer.note
    return answer.note


class Contract:
    def test_present(self, harness):
        harness.deliver("one")
        expect("ready", harness.source, harness.target("one"))

    def test_denied_fails_at_once_and_is_never_skipped(self, harness):
        harness.deliver("one")
        expect("ready", harness.source, harness.target("one"))
        source = harness.denied("one")
        with pytest.raises(SourceMisconfigured):
            Run(source, harness.target("one") | {"on_late": "skip"}).poll()

    def test_server_down_waits_and_then_fails_as_unreachable(self, harness):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            keys = harness.target("one") | {"max_checks": 2, "on_late": "skip"}
            run = Run(harness.at_port(closed.getsockname()[1]), keys)
            assert run.poll().outcome == "wait"
            with pytest.raises(SourceUnreachable):
                run.poll()

    def test_server_hanging_is_ended_by_the_source_s_own_timeout(self, harness):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            note = expect("unreachable", harness.at_port(silent.getsockname()[1]), harness.target("one"))
        assert "No complete answer" not in note

    def test_settings_survive_the_trip_to_the_function(self, harness):
        assert type(harness.source).parse(harness.source.model_dump(mode="json")) == harness.source


class SyncContract(Contract):
    def test_behind_then_caught_up(self, harness):
        harness.hold_back("one")
        expect("not yet", harness.source, harness.target("one"))
        harness.deliver("one")
        expect("ready", harness.source, harness.target("one"))

    def test_max_delay(self, harness):
        harness.hold_back("one")
        expect("not yet", harness.source, harness.target("one"), max_delay="90m")
        expect("ready", harness.source, harness.target("one"), max_delay="3h")


class TableContract(Contract):
    def test_absent_is_late_and_a_longer_name_does_not_do(self, harness):
        harness.deliver("one2")
        with pytest.raises(DataLate, match="had not arrived"):
            Run(harness.source, harness.target("one") | {"max_checks": 1}).poll()

    def test_arrives_between_checks(self, harness):
        harness.deliver("other")
        run = Run(harness.source, harness.target("one"))
        assert run.poll().outcome == "wait"
        harness.deliver("one")
        assert run.poll().outcome == "ready"

    def test_still_changing_then_settled(self, harness):
        harness.deliver("one")
        run = Run(harness.source, harness.target("one") | {"unchanged_for": "30m", "every": "1h"})
        assert run.poll().outcome == "wait"
        harness.change("one")
        assert run.poll(after=HOUR).outcome == "wait"
        assert run.poll(after=2 * HOUR).outcome == "ready"

    def test_long_settled_passes_the_first_check(self, harness):
        """With the test above, this shows that the source's times are instants, whatever its zone."""
        harness.deliver("one")
        answer = Run(harness.source, harness.target("one") | {"unchanged_for": "30m"}).answer(after=HOUR)
        assert answer.kind == "ready", answer.note

    def test_several_pages(self, harness):
        keys, count = harness.deliver_many()
        assert f" {count:,} " in expect("ready", harness.source, keys)


class FileContract(TableContract):
    """A file does all that a partition does, and more."""

    @pytest.mark.parametrize(
        ("pattern", "count"),
        [
            ("*.csv", 2),
            ("a[0-1].csv", 1),
            ("a?.csv", 2),
            ("*/b.csv", 1),
            ("**/b.csv", 2),
            ("**.csv", 4),
            ("d/", 2),
            ("[de]/", 2),
            ("d/*/", 1),
        ],
    )
    def test_patterns(self, harness, pattern, count):
        for name in ("a1.csv", "a2.csv", "a2.csv.tmp", "d/b.csv", "d/e/b.csv", "d2/c.txt"):
            harness.deliver(name)
        assert f": {count} file" in expect("ready", harness.source, harness.target(pattern), min_count=count)
        expect("not yet", harness.source, harness.target(pattern), min_count=count + 1)

    def test_hidden_names_count_only_where_the_pattern_spells_them(self, harness):
        for name in ("in/part-0.csv", "in/.part-0.csv.crc", "in/_SUCCESS", "in/_temporary/0/part-1.csv"):
            harness.deliver(name)
        for pattern in ("in/", "in/*", "in/**.csv", "in/_*", "in/.*.crc", "in/_temporary/", "*/_SUCCESS"):
            assert ": 1 file," in expect("ready", harness.source, harness.target(pattern), min_count=1), pattern
        expect("not yet", harness.source, harness.target("in/"), min_count=2)
        expect("not yet", harness.source, harness.target("in/*/"))

    def test_a_name_that_is_there_as_written_wins_over_the_pattern(self, harness):
        for name in ("d[1]/e/a[1].csv", "d[1]/b.csv", "d1/b.csv"):
            harness.deliver(name)
        assert ": 2 files," in expect("ready", harness.source, harness.target("d[1]/"), min_count=2)
        expect("ready", harness.source, harness.target("d[1]/e/a[1].csv"))

    def test_a_change_among_hidden_files_restarts_unchanged_for(self, harness):
        for name in ("in/part-0.csv", "in/_temporary/part-1.csv"):
            harness.deliver(name)
        run = Run(harness.source, harness.target("in/") | {"unchanged_for": "30m", "every": "1h"})
        assert run.poll().outcome == "wait"
        harness.change("in/_temporary/part-1.csv")
        assert run.poll(after=HOUR).outcome == "wait"
        assert run.poll(after=2 * HOUR).outcome == "ready"

    def test_files_and_folders_are_not_mistaken_for_each_other(self, harness):
        harness.deliver("folder/one")
        harness.deliver("file")
        expect("ready", harness.source, harness.target("folder/"))
        assert 'end the path with "/"' in expect("not yet", harness.source, harness.target("folder"))
        for name in ("file/", "file/one", "file/*", "fol/", "fol*"):
            expect("not yet", harness.source, harness.target(name))

    def test_a_missing_folder_is_not_yet(self, harness):
        harness.deliver("other")
        for name in ("no/such/one", "no/such/*.csv", "no/such/"):
            expect("not yet", harness.source, harness.target(name))

    def test_denied_never_reads_as_absent(self, harness):
        harness.deliver("d/e/one")
        source = harness.denied("d/e/one")
        for name in ("d/e/other", "d/e/*.csv", "d/e/deeper/one"):
            expect("misconfigured", source, harness.target(name))

    def test_min_size_holds_for_every_match(self, harness):
        for name in ("a", "b"):
            harness.deliver(name)
        harness.change("a")
        expect("ready", harness.source, harness.target("a"), min_size=6)
        assert "b has 3 bytes" in expect("not yet", harness.source, harness.target("*"), min_size=6)

    def test_fresh_refuses_what_the_last_run_released(self, harness):
        harness.deliver("one")
        run = Run(harness.source, harness.target("one") | {"fresh": True})
        released = run.answer().newest_modified
        assert run.answer(last_released=released).kind == "not yet"
        assert run.answer(last_released=released - timedelta(seconds=1)).kind == "ready"

    def test_a_temporary_name_is_offered_as_nearest(self, harness):
        harness.deliver("prices.csv.tmp")
        assert expect("not yet", harness.source, harness.target("prices.csv")).endswith("Nearest: prices.csv.tmp")

    def test_awkward_names_stay_text(self, harness):
        name = "ds=1 & 2/prix é+%20#;.csv"
        harness.deliver(name)
        expect("ready", harness.source, harness.target(name))
        expect("ready", harness.source, harness.target("ds=1 & 2/prix é+%20#*"))


class PermissionBitsContract(FileContract):
    """For servers that obey Unix modes, under which a folder can be half closed. The harness has `restrict`."""

    def test_a_drop_box_answers_for_an_exact_name_but_not_for_a_pattern(self, harness):
        harness.deliver("box/one")
        harness.restrict("box", 0o111)
        expect("ready", harness.source, harness.target("box/one"))
        expect("not yet", harness.source, harness.target("box/two"))
        expect("misconfigured", harness.source, harness.target("box/*"))

    def test_a_folder_that_can_be_listed_but_not_entered_is_denied(self, harness):
        harness.deliver("box/one")
        harness.restrict("box", 0o444)
        for name in ("box/one", "box/two", "box/*", "*/one"):
            expect("misconfigured", harness.source, harness.target(name))

    def test_a_closed_folder_matters_only_if_it_could_hold_a_match(self, harness):
        for name in ("open/one", "closed/one"):
            harness.deliver(name)
        harness.restrict("closed", 0)
        expect("ready", harness.source, harness.target("op*/one"))
        expect("misconfigured", harness.source, harness.target("**/one"))
