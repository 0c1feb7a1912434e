"""Copying files from a server that is limited, slow or unreliable, and listing no more of it than a side needs."""

import io
import os
import random
import shutil
from datetime import UTC, datetime
from types import SimpleNamespace

import paramiko
import pytest
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler

from tests.connectors.contract import HOUR, Run
from tests.connectors.files.ftp_server import PASSWORD, replying
from tests.connectors.read_contract import access_of, files_of, path_of
from tieout.checks.conditions import sight
from tieout.connectors.abilities import Entry
from tieout.connectors.paths.lake_tables import logs_above
from tieout.connectors.paths.tree import LOG_FOLDERS
from tieout.connectors.storage import pace
from tieout.connectors.storage.fetch import fetch_files
from tieout.engine.read.pinning import pin
from tieout.errors import BadInput, SourceUnreachable, TooLarge
from tieout.formats.options import ReadOptions

DATA = random.Random(3).randbytes(300_000)


@pytest.fixture
def fetch(tmp_path_factory):
    """Pins a path and fetches it, calling `meanwhile` in between. Returns each copy's bytes."""

    def run(harness, name, meanwhile=lambda: None, seconds_left=None):
        access = access_of(harness)
        files = pin(path_of(harness, name), ReadOptions(), access).files
        meanwhile()
        fetch_files(access, [(it, f"{run.folder}/{os.path.basename(it.location)}") for it in files], seconds_left)
        return {copy.name: copy.read_bytes() for copy in run.folder.iterdir()}

    run.folder = tmp_path_factory.mktemp("copies")
    return run


def sending(until, fails=False):
    """A file system whose files stop at `until(offset at which the transfer began)`, quietly or with an error."""

    class Short(io.FileIO):
        end = None

        def read(self, size):
            self.end = until(self.tell()) if self.end is None else self.end
            if self.tell() >= self.end and fails:
                raise OSError(5, "Input/output error")
            return super().read(max(min(size, self.end - self.tell()), 0))

    system = type("System", (AbstractedFS,), {"open": lambda _, name, mode: Short(name)})
    return {"abstracted_fs": system, "use_sendfile": False}


def counting_logins(logins, most=99):
    def log_in(handler, password):
        logins.append(password)
        if len(logins) > most:
            return handler.respond("530 Sorry, the maximum number of clients for this user are already connected.")
        return FTPHandler.ftp_PASS(handler, password)

    return log_in


@pytest.mark.parametrize(("allowed", "expected"), [(99, 3), (1, 2)])
def test_many_files_take_few_logins_and_do_with_one(serve, fetch, allowed, expected):
    logins = []
    harness = serve(ftp_PASS=counting_logins(logins, allowed))
    contents = {f"{number}.csv": b"id\n%d\n" % number for number in range(12)}
    for name, content in contents.items():
        harness.put(f"in/{name}", content)
    assert (fetch(harness, "in/"), len(logins)) == (contents, expected)


def test_a_reader_that_seeks_near_the_end_keeps_its_login(sftp):
    sftp.put("f", DATA)
    access = access_of(sftp)
    with access.open(access.stat(path_of(sftp, "f"))) as reader:
        for offset in (200_000, 100_000, 0):
            assert (reader.seek(offset), reader.read(9)) == (offset, DATA[offset : offset + 9])
    assert len(sftp.passwords_seen) == 1


def test_a_login_that_timed_out_while_idle_is_replaced(sftp):
    access = access_of(sftp)
    file = access.stat(path_of(sftp, "ready"))
    sftp.transport.close()
    assert access.stat(file.location) == file


@pytest.mark.parametrize("fails", [False, True], ids=["as if whole", "with an error"])
def test_a_broken_transfer_resumes_at_its_offset(serve, fetch, fails):
    starts = []
    harness = serve(**sending(lambda start: starts.append(start) or start + 65_536, fails))
    harness.put("f", DATA)
    assert fetch(harness, "f") == {"f": DATA}
    assert (starts[0], starts == sorted(set(starts)), len(starts) >= 5) == (0, True, True)


def test_a_server_that_cannot_resume_sends_it_again(serve, fetch):
    ends = iter([100_000, 50_000, len(DATA)])
    harness = serve(ftp_REST=replying("502 Not implemented."), **sending(lambda start: next(ends)))
    harness.put("f", DATA)
    assert fetch(harness, "f") == {"f": DATA}


def test_a_server_that_only_pretends_to_resume_is_caught(serve, fetch):
    ends = iter([100_000, len(DATA)])
    harness = serve(ftp_REST=replying("350 Restarting."), **sending(lambda start: next(ends)))
    harness.put("f", DATA)
    with pytest.raises(BadInput, match="sent more than"):
        fetch(harness, "f")
    assert list(fetch.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("server", "error", "message"),
    [
        (sending(lambda start: 1000), BadInput, "cut short. In 4 tries the server sent only 1,000 of its 300,000"),
        (sending(lambda start: start + 10), BadInput, "In 31 tries"),
        ({"ftp_RETR": replying(f"451 Ask {PASSWORD} later.")}, SourceUnreachable, "after 4 tries.*Ask … later"),
    ],
)
def test_tries_are_limited_and_leave_nothing(serve, fetch, server, error, message):
    harness = serve(**server)
    harness.put("f", DATA)
    with pytest.raises(error, match=message):
        fetch(harness, "f")
    assert list(fetch.folder.iterdir()) == []


def rewrite(path):
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, (0, path.stat().st_mtime + 5))


CHANGES = {
    "grows": lambda path: path.write_bytes(path.read_bytes() + b"more"),
    "shrinks": lambda path: os.truncate(path, 100),
    "keeps its size": rewrite,
    "is deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("command", ["RETR", "after the last byte"])
def test_a_file_that_changes_is_bad_input(serve, fetch, change, command):
    def before(handler, path):
        change(harness.folder / "f")
        FTPHandler.ftp_RETR(handler, path)

    def after(handler, reply, **options):
        if reply.startswith("226"):
            change(harness.folder / "f")
        FTPHandler.respond(handler, reply, **options)

    # The listing that gives a changed file a second hearing also ends in 226, and must not change it again.
    change = once(change)
    harness = serve(ftp_RETR=before) if command == "RETR" else serve(respond=after)
    harness.put("f", DATA)
    with pytest.raises(BadInput, match="Run again once it has settled"):
        fetch(harness, "f")
    assert list(fetch.folder.iterdir()) == []


def once(action):
    pending = [action]
    return lambda *arguments: pending and pending.pop()(*arguments)


def test_an_empty_file_that_has_since_been_filled_is_bad_input(sftp, fetch):
    sftp.put("f", b"")
    with pytest.raises(BadInput, match="replaced"):
        fetch(sftp, "f", meanwhile=lambda: sftp.change("f"))


def test_a_listing_whose_times_are_rounded_still_pins_a_version(serve, fetch):
    class Rounding(AbstractedFS):
        def format_mlsx(self, *arguments, ignore_err=True):
            lines = super().format_mlsx(*arguments, ignore_err=ignore_err)
            return (line.replace(b"060042;", b"060000;") if ignore_err else line for line in lines)

    harness = serve(abstracted_fs=Rounding)
    harness.put("in/f", DATA)
    os.utime(harness.folder / "in/f", (0, datetime(2026, 3, 2, 6, 0, 42, tzinfo=UTC).timestamp()))
    assert [files_of(harness, name)[0].modified.second for name in ("in/", "in/f")] == [0, 42]
    assert fetch(harness, "in/") == {"f": DATA}


def test_a_server_that_gives_no_times_cannot_be_read(serve, fetch):
    commands = {name: entry for name, entry in FTPHandler.proto_cmds.items() if name not in ("MLST", "MLSD", "MDTM")}
    harness = serve(proto_cmds=commands)
    harness.deliver("in/f")
    for name in ("in/f", "in/", "in/*"):
        with pytest.raises(BadInput, match="no size, time or version"):
            fetch(harness, name)


@pytest.mark.parametrize("most", [32_767, 5000])
def test_an_sftp_server_may_send_less_than_is_asked_for(sftp, fetch, most):
    class Stingy(paramiko.SFTPHandle):
        def read(self, offset, length):
            return DATA[offset : offset + min(length, most)]

    sftp.open_handle = lambda path: Stingy()
    sftp.put("f", DATA)
    assert fetch(sftp, "f") == {"f": DATA}


def test_an_sftp_server_may_answer_out_of_order(sftp, fetch, monkeypatch):
    held, send = [], paramiko.SFTPServer._send_packet

    def backwards(server, kind, packet):
        held.append((kind, packet))
        while kind != paramiko.sftp.CMD_DATA and held:
            send(server, *held.pop())

    monkeypatch.setattr(paramiko.SFTPServer, "_send_packet", backwards)
    sftp.put("f", DATA)
    assert fetch(sftp, "f") == {"f": DATA}


def test_a_second_call_carries_on_and_can_write_to_s3(sftp, s3, bucket):
    for name in ("done", "short", "new"):
        sftp.put(f"in/{name}", name.encode())
    for name, content in (("done", b"kept"), ("short", b"sh")):
        s3.put_object(Bucket=bucket, Key=f"run/{name}", Body=content)
    copies = [(file, f"s3://{bucket}/run/{os.path.basename(file.location)}") for file in files_of(sftp, "in/")]
    fetch_files(access_of(sftp), copies)
    found = [s3.get_object(Bucket=bucket, Key=f"run/{name}")["Body"].read() for name in ("done", "short", "new")]
    assert found == [b"kept", b"short", b"new"]


def test_work_that_cannot_fit_says_so_early(sftp, fetch, monkeypatch):
    """Each look at the clock takes 30 of the 900 seconds, and there is one for each megabyte."""
    clock = SimpleNamespace(now=0)

    def seconds_left():
        clock.now += 30
        return 900 - clock.now

    monkeypatch.setattr(pace, "monotonic", lambda: clock.now)
    sftp.put("f", b"")
    os.truncate(sftp.folder / "f", 100 << 20)
    with pytest.raises(TooLarge, match=r"would take about [\d,]+ more seconds, and 790 are left. Have the files"):
        fetch(sftp, "f", seconds_left=seconds_left)
    assert list(fetch.folder.iterdir()) == []


def test_no_file_is_begun_once_time_has_run_out(sftp, fetch):
    with pytest.raises(TooLarge, match="time ran out"):
        fetch(sftp, "ready", seconds_left=lambda: 1)


def test_a_file_that_the_disk_cannot_hold_is_not_begun(sftp, fetch, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    sftp.put("f", DATA)
    with pytest.raises(TooLarge, match=r"has 1\.?0? ?KB free.*TMPDIR"):
        fetch(sftp, "f")


@pytest.mark.parametrize(
    ("name", "listed"), [("d[1]/in/p.parquet", []), ("d[[]1]/in/*.parquet", ["", "d[1]", "d[1]/in"])]
)
def test_a_side_opens_only_the_folders_that_it_needs(sftp, name, listed):
    for other in ("d[1]/in/p.parquet", "d[1]/in/old/q.parquet", "d[1]/big/r", "big/s"):
        sftp.deliver(other)
    side = pin(path_of(sftp, name), ReadOptions(), access_of(sftp)) if listed else None
    files = side.files if side else [access_of(sftp).stat(path_of(sftp, name))]
    opened = [os.path.relpath(path, sftp.folder).strip(".") for path in sftp.listed if os.path.isdir(path)]
    assert ([file.location for file in files], opened) == ([path_of(sftp, "d[1]/in/p.parquet")], listed)


def test_a_prefix_opens_only_what_starts_with_it(sftp):
    for name in ("t[1]/log-1", "t[1]/log-2/deep/3", "t[1]/data/4"):
        sftp.deliver(name)
    found = [file.location for file in access_of(sftp).starting_with(path_of(sftp, "t[1]/log-"))]
    assert sorted(found) == [path_of(sftp, name) for name in ("t[1]/log-1", "t[1]/log-2/deep/3")]
    assert sftp.listed == [path_of(sftp, name) for name in ("t[1]/", "t[1]/log-2/", "t[1]/log-2/deep/")]


def test_a_closed_folder_further_up_does_not_hide_a_table_s_log(sftp):
    for name in ("metadata/x", "t/.hoodie/commit", "t/day=1/p.parquet", "plain/p.parquet"):
        sftp.deliver(name)
    sftp.restrict("metadata", 0)
    with pytest.raises(BadInput, match="is a Hudi table"):
        pin(path_of(sftp, "t/day=1/"), ReadOptions(), access_of(sftp))
    assert "cannot be listed" in pin(path_of(sftp, "plain/"), ReadOptions(), access_of(sftp)).warnings[0]


def test_a_folder_that_a_pattern_matches_is_warned_of(sftp):
    for name in ("in/a.csv", "in/more/b.csv"):
        sftp.deliver(name)
    assert "also matches 1 folder" in pin(path_of(sftp, "in/*"), ReadOptions(), access_of(sftp)).warnings[0]


def test_every_kind_of_log_is_looked_for_beside_a_pattern():
    assert {log.split("/")[1] for log in logs_above("/")} == set(LOG_FOLDERS)


def test_a_wait_that_began_before_entries_had_versions_goes_on(sftp):
    run = Run(sftp.source, sftp.target("ready") | {"unchanged_for": "30m"})
    (file,) = files_of(sftp, "ready")
    as_before = sight([Entry(file.location, file.size, file.modified)], None, run.start, watched=False)
    assert run.answer(after=HOUR).seen.digest == as_before.digest


def test_two_files_of_one_size_and_time_have_different_versions():
    now = datetime.now(UTC)
    assert Entry.without_etag("/monday.csv", 3, now).etag != Entry.without_etag("/tuesday.csv", 3, now).etag
