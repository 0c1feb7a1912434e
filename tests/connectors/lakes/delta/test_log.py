"""Which files a Delta log gives a version, and what happens when the log is not whole."""

import json
import uuid

import pytest

import tieout
from tests.support.delta import changed, column, metadata, protocol, remove
from tieout.connectors.files.local.store import LocalStore

START = protocol("deletionVectors", "v2Checkpoint"), metadata(column("k", "long"))
ID = uuid.UUID(int=7)


@pytest.fixture
def files(table):
    """Versions 0 to 3 add the keys 0 to 3, and version 3 also removes the key 0."""
    added = [table.add({"k": [k]}) for k in range(4)]
    for actions in ([*START, added[0]], [added[1]], [added[2]], [added[3], remove(added[0])]):
        table.commit({"commitInfo": {"operation": "WRITE"}}, *actions)
    return added


def part(number, of):
    return f"checkpoint.{number:010}.{of:010}.parquet"


def test_each_version_and_files_that_were_never_committed(table, files, keys):
    table.write(f"{ID}.json.tmp", table.add({"k": [9]}), version=4)
    table.write_as(f"_staged_commits/{4:020}.{ID}.json", table.add({"k": [8]}))
    assert [keys(0), keys(2), keys()] == [[0], [0, 1, 2], [1, 2, 3]]
    assert keys(path=f"{table.folder}/", alone=True) == [1, 2, 3]
    assert tieout.compare(table.folder, [], "k").summary.tables["a"].version == 3


def test_a_checkpoint_in_parts(table, files, keys):
    table.write(part(1, 2), files[2], START[0], remove(table.add({"k": [9]})), version=2)
    table.write(part(2, 2), *files[:2], START[1], version=2)
    table.forget(0, 1)
    assert keys() == [1, 2, 3]
    with pytest.raises(tieout.BadInput, match=r"version 1 has been cleaned out of the .* oldest left is 2"):
        keys(1)


@pytest.mark.parametrize("ending", [f"checkpoint.{ID}.json", f"checkpoint.{ID}.parquet", "checkpoint.parquet"])
def test_a_v2_checkpoint_with_sidecars(table, files, keys, ending):
    paths = [table.write_as(f"_sidecars/{n}.parquet", *some) for n, some in enumerate([files[:2], files[2:3]])]
    sidecars = [{"sidecar": {"path": it.name, "sizeInBytes": it.stat().st_size, "modificationTime": 0}} for it in paths]
    table.write(ending, {"checkpointMetadata": {"version": 2}}, *START, *sidecars, version=2)
    table.forget(0, 1)
    assert keys() == [1, 2, 3]
    paths[1].unlink()
    with pytest.raises(tieout.BadInput, match=r"1\.parquet: this part of a checkpoint is missing"):
        keys()


@pytest.mark.parametrize("fault", ["a part is missing", "a sidecar is missing", "cut short", "empty"])
def test_a_broken_checkpoint_gives_way_to_the_commits(table, files, keys, fault):
    if fault == "a part is missing":
        table.write(part(1, 2), *START, files[1])
        table.write(part(2, 3), files[2])
    elif fault == "a sidecar is missing":
        table.write(f"checkpoint.{ID}.json", *START, {"sidecar": {"path": "gone.parquet"}})
    else:
        path = table.write("checkpoint.parquet", *START, files[1])
        path.write_bytes(path.read_bytes()[: 0 if fault == "empty" else -9])
    table.write_as("_last_checkpoint", {"version": 3})
    assert keys(alone=True) == [1, 2, 3]


@pytest.mark.parametrize("hint", ['{"version": 1}', '{"vers', "", "[]"])
def test_last_checkpoint_is_only_a_hint(table, files, keys, hint):
    table.write("checkpoint.parquet", *START, *files[:3], version=2)
    (table.log / "_last_checkpoint").write_text(hint)
    table.forget(0, 1)
    assert keys(alone=True) == [1, 2, 3]


def test_a_compacted_file_stands_for_its_commits_but_not_for_a_version_within_them(table, files, keys):
    table.write(f"{3:020}.compacted.json", *files[1:], remove(files[0]), version=1)
    assert [keys(), keys(2)] == [[1, 2, 3], [0, 1, 2]]
    table.forget(1, 2)
    assert keys(alone=True) == [1, 2, 3]


@pytest.mark.parametrize("gone", [0, 2])
def test_a_gap_is_refused(table, files, keys, gone):
    table.forget(gone)
    with pytest.raises(tieout.BadInput, match=f"the commit of version {gone} is missing"):
        keys()


@pytest.mark.parametrize("sign", ["_last_checkpoint", f"{3:020}.crc", f"{3:020}.{part(1, 2)}"])
def test_a_log_that_has_lost_its_end_is_refused(table, files, keys, sign):
    table.write_as(sign, {"version": 3})
    table.forget(3)
    with pytest.raises(tieout.BadInput, match="the commit of version 3 is missing"):
        keys()
    assert keys(2, alone=True) == [0, 1, 2]


def test_a_commit_that_a_listing_passed_over_is_looked_for_again(table, files, keys, monkeypatch):
    """A folder's listing can miss a file that is made while it runs, and still show a later one."""
    late, listed = table.log / f"{2:020}.json", LocalStore.list
    content = late.read_bytes()
    late.unlink()

    def racing(self, *arguments):
        for file in listed(self, *arguments):
            yield file
            if file.location.endswith("3.json") and not late.exists():
                late.write_bytes(content)

    monkeypatch.setattr(LocalStore, "list", racing)
    assert keys(alone=True) == [1, 2, 3]


@pytest.mark.parametrize(
    "content",
    ["", '{"add": {"path": "private', "[1]", '{"add": {"size": 1}}', '{"add": {"path": "x", "size": 1e999}}', "\udcff"],
)
def test_a_damaged_commit_is_refused(table, files, keys, content):
    (table.log / f"{2:020}.json").write_text(content, errors="surrogateescape")
    with pytest.raises(tieout.BadInput, match=r"02\.json: the table's metadata cannot be read .* cut short or corrupt"):
        keys()


def test_a_commit_that_has_lost_a_line_contradicts_its_checksum_file(table, files, keys):
    table.write("crc", {"numFiles": 3})
    assert keys(alone=True) == [1, 2, 3]
    table.write("json", files[3])
    with pytest.raises(tieout.BadInput, match="this version has 3 files, and the log gives 4"):
        keys()


def test_versions_that_cannot_be_read_say_why(table, files, keys):
    with pytest.raises(tieout.BadInput, match=r"there is no version 4\. The newest is 3"):
        keys(4)
    (table.folder / files[0]["add"]["path"]).unlink()
    assert keys() == [1, 2, 3]
    with pytest.raises(tieout.BadInput, match=r"00000\.parquet: version 2 of the table needs this file.*VACUUM"):
        keys(2)


def test_a_data_file_that_is_not_the_committed_one_is_refused(table, files, keys):
    table.commit(changed(files[1], stats=json.dumps({"minValues": {"numRecords": 1}, "numRecords": 2})))
    with pytest.raises(tieout.BadInput, match="it has 1 rows, and the table's log says 2"):
        keys()
    table.add({"k": range(50)}, name=files[1]["add"]["path"])
    with pytest.raises(tieout.BadInput, match=r"bytes, and the table's log says"):
        keys()


def test_a_log_with_no_commit_or_no_metadata(table, keys):
    table.write_as("notes.txt")
    with pytest.raises(tieout.BadInput, match="holds no commit"):
        keys()
    table.commit(START[0])
    with pytest.raises(tieout.BadInput, match="no metadata for version 0"):
        keys()


@pytest.mark.parametrize("storage", ["u", "i", "p"])
def test_deletion_vectors_replace_one_another(table, keys, storage):
    plain = table.add({"k": range(6)}, row_group_size=2)
    first, second = table.with_vector(plain, [1], storage, "ab"), table.with_vector(plain, [1, 4], storage)
    table.commit(*START, plain)
    table.commit(remove(plain), first)
    table.commit(second, remove(first))
    assert [keys(1), keys(2)] == [[0, 2, 3, 4, 5], [0, 2, 3, 5]]
    table.write("checkpoint.parquet", *START, second, remove(first), remove(plain))
    assert keys(2) == [0, 2, 3, 5]
    table.commit(remove(second))
    table.commit(plain)
    assert [keys(3), keys(4)] == [[], [0, 1, 2, 3, 4, 5]]


def test_paths_are_uris_and_one_file_has_many(table, keys, tmp_path, monkeypatch):
    odd = table.add({"k": [1]}, name="a b=10%3A00+é/x.parquet")
    gone, outside = table.add({"k": [2]}), table.add({"k": [3]}, name="../source/y.parquet")
    elsewhere = changed(outside, path="abfss://box@account/y.parquet")
    outside = changed(outside, path=f"file:{tmp_path}/source/y.parquet")
    table.commit(*START, changed(odd, path="a%20b=10%253A00+%C3%A9/x.parquet"), gone, outside, elsewhere)
    table.commit(remove(changed(gone, path=(table.folder / gone["add"]["path"]).as_uri())), remove(elsewhere))
    monkeypatch.chdir(tmp_path)
    assert keys(alone=True) == keys(path="the table", alone=True) == [1, 3]
    with pytest.raises(tieout.BadInput, match="is on another system than the table"):
        keys(0)


def test_a_format_that_was_meant_for_the_other_side_leaves_the_table_a_table(table, files):
    result = tieout.compare({"path": table.folder, "format": "csv"}, [], "k")
    assert list(result.in_a_only) == list(tieout.compare(table.folder, [], "k").in_a_only)
    assert any("`format` does nothing for a table" in it for it in result.summary.warnings)


def test_format_reads_the_bare_files_and_table_version_needs_a_table(table, files):
    bare = {"path": table.folder, "format": "parquet"}
    summary = tieout.compare(bare, [], "k").summary
    assert (summary.rows["a"], summary.tables) == (4, {})
    assert any("with `format` its log is not read" in it for it in summary.warnings)
    for side in (bare, {"path": table.folder / files[0]["add"]["path"]}):
        with pytest.raises(tieout.BadInput, match="`table_version` is only for"):
            tieout.compare(side | {"table_version": 0}, [], "k")


@pytest.mark.parametrize("name", ["orders.parquet", "orders[1]"])
def test_a_folder_that_is_named_like_a_file_or_a_pattern(table, files, keys, name):
    assert keys(path=table.folder.rename(table.folder.with_name(name)), alone=True) == [1, 2, 3]
