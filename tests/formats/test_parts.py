"""No file of a folder is passed over without a word."""

import os

import pytest

import tieout
from tests.support.files import encoded

ROWS = [{"k": "1"}]


@pytest.fixture
def folder(write):
    return write("in/a.csv", "k\n1\n").parent


@pytest.mark.parametrize("name", ["b.csv.gz", "b.jsonl.zst"])
def test_a_compressed_part_of_zero_bytes_is_broken(write, folder, name):
    write(f"in/{name}", "")
    with pytest.raises(tieout.BadInput, match=f"in/{name}: this part has zero bytes, so it is cut short"):
        tieout.compare(ROWS, folder, "k", on_error="continue")


@pytest.mark.parametrize(("name", "content"), [("b.csv", "\ufeff\r\n"), ("b.json", " ")])
def test_a_blank_text_part_is_warned_of(write, folder, name, content):
    write(f"in/{name}", content)
    result = tieout.compare(ROWS, folder, "k")
    assert result.same == ROWS
    assert [f"in/{name}: this part is empty" in warning for warning in result.summary.warnings] == [True]


def test_markers_checksums_and_scratch_folders_are_left_out_quietly(write, folder):
    for name in ("_SUCCESS", ".a.csv.crc", "_temporary/0/b.csv", ".spark-staging/b.csv"):
        write(f"in/{name}", "k\n2\n")
    result = tieout.compare(ROWS, folder, "k")
    assert (result.summary.rows["b"], result.summary.warnings) == (1, [])


def test_a_hidden_name_that_looks_like_data_is_warned_of_and_read_where_the_pattern_spells_it(write, folder):
    write("in/_late.csv", "k\n2\n")
    (warning,) = tieout.compare(ROWS, folder, "k").summary.warnings
    assert 'names that start with "_" are not read' in warning and "_late.csv" in warning
    assert tieout.compare(ROWS, folder / "_*.csv", "k").in_b_only == [{"k": "2"}]


def test_a_hidden_folder_of_data_is_warned_of(write, folder):
    write("in/_unassigned/p.csv", "k\n2\n")
    (warning,) = tieout.compare(ROWS, folder, "k").summary.warnings
    assert "in/_unassigned/p.csv" in warning


def test_a_folder_of_nothing_but_hidden_files(write):
    with pytest.raises(tieout.BadInput, match="are not read, and it has no others"):
        tieout.compare(ROWS, write("in/_SUCCESS", "").parent, "k")


def test_outputs_that_a_pattern_would_read_next_time_are_refused(folder):
    with pytest.raises(tieout.BadInput, match="the next run would read the outputs as data"):
        tieout.compare(folder / "**/*.csv", ROWS, "k", out=folder / "diff")
    assert tieout.compare(folder / "*.csv", ROWS, "k", out=folder / "diff").same == ROWS


def test_folders_that_a_pattern_for_files_matches_are_warned_of(write, folder):
    write("in/b.csv/part-0.csv", "k\n2\n")
    (warning,) = tieout.compare(ROWS, folder / "*.csv", "k").summary.warnings
    assert "the pattern also matches 1 folder" in warning


@pytest.mark.parametrize("marker", ["orders", "orders/", "orders_$folder$"])
def test_an_empty_object_that_stands_for_a_folder(s3, bucket, marker):
    s3.put_object(Bucket=bucket, Key=marker, Body=b"")
    s3.put_object(Bucket=bucket, Key="orders/part-0.csv", Body=encoded("csv", ROWS))
    for path in ("orders", "orders/", "ord**"):
        result = tieout.compare(ROWS, f"s3://{bucket}/{path}", "k")
        assert (result.same, result.summary.warnings) == (ROWS, [])


def test_a_file_and_a_folder_of_one_name_are_ambiguous(s3, bucket):
    for key in ("orders", "orders/part-0.csv"):
        s3.put_object(Bucket=bucket, Key=key, Body=encoded("csv", ROWS))
    with pytest.raises(tieout.BadInput, match="both a file and a folder of that name"):
        tieout.compare(ROWS, f"s3://{bucket}/orders", "k")


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [("b.csv", "gone.csv", "something that is not there"), ("day=2", "gone", "not there"), ("loop", ".", "it loops")],
)
def test_a_link_that_could_stand_for_rows_must_work(folder, name, target, message):
    (folder / name).symlink_to(target)
    with pytest.raises(tieout.BadInput, match=f"in/{name}: it is a symbolic link .*{message}"):
        tieout.compare(ROWS, folder, "k")
    assert tieout.compare(ROWS, folder / "a*.csv", "k").same == ROWS


def test_a_device_or_a_pipe_among_parts_is_refused_as_such(folder):
    os.mkfifo(folder / "b.csv")
    for path in ("/dev/fd/963", "/dev/zero", folder):
        with pytest.raises(tieout.BadInput, match="this is a pipe or a device"):
            tieout.compare(ROWS, path, "k")
