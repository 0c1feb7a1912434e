"""What every connector that reads files must do. Its harness has `put`."""

import gzip
import random
import socket
from contextlib import suppress
from pathlib import Path

import pytest

import tieout
from tieout.checks.probe import list_candidates, match
from tieout.connectors.locations import FileAccess, access_to
from tieout.connectors.secrets import load_secret
from tieout.connectors.storage.fetch import fetch_files
from tieout.engine.read.pinning import pin
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions

DATA = random.Random(1).randbytes(20_000)


def path_of(harness, name):
    return harness.target(name)["path"]


def is_named_by_a_source(harness):
    return harness.source.secret or harness.source.endpoint


def access_of(harness):
    if is_named_by_a_source(harness):
        return FileAccess(harness.source, load_secret(harness.source.secret))
    return access_to(path_of(harness, ""))


def files_of(harness, name):
    selection, listing = access_of(harness).select(path_of(harness, name))
    return [listing[name] for name in selection.files]


def side_of(harness, name):
    """As the library takes it."""
    if is_named_by_a_source(harness):
        return {"source": harness.source.model_dump(mode="json", exclude_unset=True), "path": path_of(harness, name)}
    return path_of(harness, name)


class ReadContract:
    def test_a_check_sees_just_the_files_and_versions_that_a_comparison_reads(self, harness):
        for name in ("p2.csv", "p1.csv", "sub/p3.csv", "_SUCCESS", ".p1.csv.crc", "_tmp/p4.csv"):
            harness.deliver(f"d/{name}")
        harness.deliver("d2/[x].csv")
        access, secret = access_of(harness), load_secret(harness.source.secret)
        for pattern, expected in {
            "d/": ["d/p1.csv", "d/p2.csv", "d/sub/p3.csv"],
            "d/*": ["d/p1.csv", "d/p2.csv"],
            "d/**/p[2-4].csv": ["d/p2.csv", "d/sub/p3.csv"],
            "d/_SUCCESS": ["d/_SUCCESS"],
            "d/_tmp/": ["d/_tmp/p4.csv"],
            "d2/[x].csv": ["d2/[x].csv"],
        }.items():
            path = path_of(harness, pattern)
            selection, listing = access.select(path)
            assert selection.files == [path_of(harness, name) for name in expected], pattern
            checked = match(path, list_candidates(harness.source, path, secret)).entries
            assert [listing[name].as_entry() for name in selection.files] == checked, pattern

    def test_a_side_may_name_a_folder_without_its_slash_but_not_by_its_first_letters(self, harness):
        for name in ("in/one", "in2/two"):
            harness.deliver(name)
        assert [file.location for file in files_of(harness, "in")] == [path_of(harness, "in/one")]
        with pytest.raises(BadInput, match="no such file"):
            files_of(harness, "in/o")

    @pytest.mark.parametrize("concurrency", [1, 4])
    def test_a_reader_seeks(self, harness, concurrency):
        harness.put("f.bin", DATA)
        with access_of(harness).open(*files_of(harness, "f.bin"), concurrency) as reader:
            assert reader.readall() == DATA
            assert (reader.seek(-10, 2), reader.read(50), reader.read(1)) == (len(DATA) - 10, DATA[-10:], b"")
            assert (reader.seek(4000), reader.read(9000), reader.tell()) == (4000, DATA[4000:13_000], 13_000)

    def test_a_file_that_was_replaced_after_it_was_listed_is_refused(self, harness):
        harness.deliver("f.bin")
        (file,) = files_of(harness, "f.bin")
        harness.change("f.bin")
        with pytest.raises(BadInput, match="replaced or deleted"), access_of(harness).open(file) as reader:
            reader.readall()

    def test_its_files_are_fetched_as_they_are(self, harness, tmp_path):
        contents = {"empty": b"", "lines é.txt": b"a\r\nb\nc\r", "long": DATA * 60, "sub/x[1]": DATA}
        for name, content in contents.items():
            harness.put(f"in/{name}", content)
        copies = [(file, f"{tmp_path}/copies/{number}") for number, file in enumerate(files_of(harness, "in/"))]
        fetch_files(access_of(harness), copies)
        assert [copy.read_bytes() for copy in sorted(tmp_path.glob("copies/*"))] == list(contents.values())

    def test_its_files_are_the_sides_of_a_comparison(self, harness, tmp_path):
        harness.put("a.csv", b"shop,id,v\n1,1,x\n1,2,x\n2,3,x\n")
        harness.put("b/shop=1/p.csv.gz", gzip.compress(b"id,v\n2,y\n"))
        harness.put("b/shop=2/p.csv", b"id,v\n3,x\n4,x\n")
        result = tieout.compare(side_of(harness, "a.csv"), side_of(harness, "b/"), key="id", out=tmp_path / "out")
        outputs = result.in_a_only, result.different, result.same, result.in_b_only
        assert [[row["id"] for row in rows] for rows in outputs] == [["1"], ["2"], ["3"], ["4"]]

    def test_one_partition_of_a_lake_table_is_refused(self, harness):
        for name in ("t[1]/_delta_log/0.json", "t[1]/day=1/p.parquet"):
            harness.deliver(name)
        with pytest.raises(BadInput, match="is a Delta Lake table"):
            pin(path_of(harness, "t[1]/day=1/"), ReadOptions(), access_of(harness))

    def test_a_pattern_that_reaches_into_lake_tables_is_refused(self, harness):
        for name in ("t/metadata/v1.metadata.json", "t/data/p.parquet"):
            harness.deliver(name)
        with pytest.raises(BadInput, match="is an Iceberg table"):
            pin(path_of(harness, "*/data/*.parquet"), ReadOptions(), access_of(harness))


class Lines:
    """The connections that Python code makes from here on, which can then be cut as a network would cut them."""

    def __init__(self, monkeypatch):
        self.made = []
        connect = socket.socket.connect

        def recorded(line, address):
            connect(line, address)
            self.made.append((line.getsockname(), line.getpeername()))

        monkeypatch.setattr(socket.socket, "connect", recorded)

    def cut(self):
        # By descriptor, since TLS takes a connection over from the object that made it.
        for number in (entry.name for entry in list(Path("/dev/fd").iterdir()) if entry.is_socket()):
            with suppress(OSError), socket.fromfd(int(number), socket.AF_INET, socket.SOCK_STREAM) as line:
                if (line.getsockname(), line.getpeername()) in self.made:
                    line.shutdown(socket.SHUT_RDWR)


class RemoteReadContract(ReadContract):
    """For a server, whose files can change and whose connection can drop in the middle of a transfer."""

    def test_a_dropped_connection_is_made_good(self, harness, monkeypatch):
        content, lines = random.Random(2).randbytes(1_000_003) * 20, Lines(monkeypatch)
        harness.put("f.bin", content)
        with access_of(harness).open(*files_of(harness, "f.bin")) as reader:
            start, before = reader.read(100_001), len(lines.made)
            lines.cut()
            is_same = start + reader.readall() == content
        assert (is_same, len(lines.made) > before) == (True, True)

    def test_a_file_that_changes_during_the_transfer_leaves_no_copy(self, harness, tmp_path):
        harness.put("f.bin", DATA * 150)
        (file,), looks = files_of(harness, "f.bin"), []

        def seconds_left():
            looks.append(None)
            if len(looks) == 3:  # Two come before the first byte.
                harness.put("f.bin", DATA[::-1] * 151)
            return 900

        with pytest.raises(BadInput, match=r"replaced or deleted|still being written"):
            fetch_files(access_of(harness), [(file, f"{tmp_path}/copies/f.bin")], seconds_left)
        assert list((tmp_path / "copies").iterdir()) == []
