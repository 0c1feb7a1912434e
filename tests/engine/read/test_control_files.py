"""`control`: a file beside the delivery vouches for its rows, sums and bytes."""

import gzip
import hashlib
import os
import subprocess
import threading
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support.delta import HandWritten, column, metadata, protocol
from tieout import BadInput

ROWS = b"id,amount\n1,0.1\n2,0.2\n"
SHA, MD5 = hashlib.sha256(ROWS).hexdigest(), hashlib.md5(ROWS).hexdigest()


@pytest.fixture(autouse=True)
def delivery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/f.csv").write_bytes(ROWS)


def compare(path, holds, control="in/f.ctl", text=None):
    if text is not None:
        Path(control).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tieout.compare([], {"path": path, "control": {"path": control, "holds": holds}}, "id").summary


def write_sums(command="sha256sum *.csv"):
    subprocess.run(f"{command} > f.ctl", shell=True, cwd="in", check=True)


@pytest.mark.parametrize(
    ("holds", "text"),
    [
        ("{sha256} *", f"{SHA}  temporary-name.csv\n"),
        ("{sha256} *", SHA.upper()),
        ("{md5}", f"{MD5}\r\n\x1a"),
        ("{md5}", f"{MD5}\r\n".encode("utf-16")),
        ("MD5 (*) = {md5}", f"# by the bank\nMD5 (f.csv) = {MD5}\n"),
        ("{bytes}|{rows}|{sum:amount}", f"{len(ROWS)}|2|0.30\n"),
        ("rows={rows}", "file=f.csv\nrows=2\n"),
        ("rows={rows}\nsum={sum:amount}", "rows=2 \r\nsum=.3\r\n"),
        ('*"rows": {rows}*"md5": "{md5}"*', f'{{\n  "rows": 2,\n  "md5": "{MD5}"\n}}'),
        ("*,{rows}", "file,rows\nother.csv,9\nf.csv,2\nof.csv,7\n"),
    ],
)
def test_a_control_file_vouches_for_just_its_own_delivery(holds, text):
    summary = compare("in/f.csv", holds, text=text)
    assert (summary.rows["b"], {it.kept for it in summary.control_totals}) == (2, {True})
    Path("in/f.csv").write_bytes(ROWS + b"3,0.3\n")
    with pytest.raises(BadInput, match=r"^in/f\.csv: the control file promises"):
        compare("in/f.csv", holds)


@pytest.mark.parametrize("text", ["", "\n", SHA[:-1], f"{SHA}0 f.csv", f"{MD5}  f.csv", b"\xff\x00\x01"])
def test_a_control_file_that_does_not_match_is_refused(text):
    with pytest.raises(BadInput, match=r'the control file (does not|should) match "\{sha256\} \*"'):
        compare("in/f.csv", "{sha256} *", text=text)


def test_a_missing_control_file_is_named():
    with pytest.raises(BadInput, match=r"in/f\.ctl: this control file is missing"):
        compare("in/f.csv", "{rows}")


def test_a_huge_control_file_is_refused():
    with pytest.raises(BadInput, match=r"may have up to 10\.0 MB"):
        compare("in/f.csv", "*", text=bytes(10_000_001))


def test_a_checksum_is_of_the_compressed_bytes():
    Path("in/f.csv.gz").write_bytes(gzip.compress(ROWS))
    write_sums("md5sum f.csv.gz")
    assert compare("in/f.csv.gz", "{md5} *").rows["b"] == 2


@pytest.mark.parametrize("control", ["in/totals.csv", "./in/../in/totals.csv", "in/_totals.csv", "in/totals"])
@pytest.mark.parametrize("path", ["in", "in/", "in/*"])
def test_a_control_file_among_the_parts_is_none_of_them_and_speaks_for_all(path, control):
    Path("in/g.csv").write_text("id,amount\n3,1\n")
    summary = compare(path, "{rows},{sum:amount},{bytes}", control, f"3,1.3,{len(ROWS) + 14}")
    assert [file.location for file in summary.inputs["b"]] == ["in/f.csv", "in/g.csv"]
    assert not [warning for warning in summary.warnings if "totals" in warning]


def test_a_control_file_alone_is_no_delivery():
    with pytest.raises(BadInput, match="only the control file"):
        compare("in", "*", "in/f.csv")


@pytest.fixture
def parts():
    Path("in/day=2").mkdir()
    Path("in/day=2/f.csv").write_text("id,amount\n3,1\n")
    Path("in/my g.csv").write_text("id,amount\n4,1\n")
    write_sums("sha256sum -b ./*.csv */*.csv")


def test_each_of_several_files_has_its_own_line(parts):
    checked = compare("in", "{sha256} *").control_totals
    assert [it.file for it in checked if it.what == "sha256"] == ["in/day=2/f.csv", "in/f.csv", "in/my g.csv"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: Path("in/day=2/f.csv").write_bytes(ROWS), "in/day=2/f.csv: the control file promises the sha256"),
        (lambda: Path("in/my g.csv").unlink(), "line 2 of in/f.ctl names none of its files"),
        (lambda: Path("in/h.csv").write_text("id\n9\n"), "in/h.csv: .* none names this one"),
        (lambda: write_sums("sha256sum f.csv"), "none names this one"),
    ],
)
def test_a_changed_missing_or_extra_part_is_refused(parts, change, message):
    change()
    with pytest.raises(BadInput, match=message):
        compare("in", "{sha256} *")


def test_the_last_part_standing_does_not_pass_for_all():
    with pytest.raises(BadInput, match="a part is missing"):
        compare("in", "{sha256} *", text=f"{SHA}  f.csv\n{SHA}  g.csv\n")


def test_one_list_can_serve_several_sides():
    text = f"{SHA}  f.csv\n{SHA[::-1]}  orders.csv\n"
    assert compare("in/f*.csv", "{sha256} *", text=text).rows["b"] == 2
    with pytest.raises(BadInput, match="a part is missing"):
        compare("in/f*.csv", "{sha256} *", text=f"{text}{SHA}  f2.csv\n")


def test_a_list_may_give_each_files_rows(parts):
    text = "f.csv,{}\nday=2/f.csv,{}\nmy g.csv,1\n"
    assert compare("in", "*,{rows}", text=text.format(2, 1)).rows["b"] == 4
    with pytest.raises(BadInput, match="promises 1 row, but it has 2"):
        compare("in", "*,{rows}", text=text.format(1, 2))


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (pa.array([2**63 - 1, 2**63 - 1, None]), str(2**64 - 2)),
        (pa.array([0.1, 0.2, 1e-20]), "0.30000000000000000001"),
        (pa.array([0.1, 0.2, None], pa.float32()), "0.3"),
        (pa.array([Decimal("9" * 36 + ".99")] * 2 + [None], pa.decimal128(38, 2)), "1" + "9" * 36 + ".98"),
        (pa.array([Decimal("1.5")] * 3, pa.decimal256(76, 10)), "4.5"),
        (pa.array(["1.5", "", "2"]).dictionary_encode(), "3.5"),
        (pa.array([None] * 3, pa.int32()), "0"),
    ],
    ids=range(7),
)
def test_typed_columns_are_added_up_exactly(values, total):
    pq.write_table(pa.table({"id": [1, 2, 3], "v": values}), "in/f.parquet")
    assert compare("in/f.parquet", "{rows} {sum:v}", text=f"3 {total}").rows["b"] == 3
    with pytest.raises(BadInput, match="add up to another"):
        compare("in/f.parquet", "{rows} {sum:v}", text=f"3 1{total}")


@pytest.mark.parametrize("values", [[float("nan")], [float("inf")], [True], [[1]], [b"1"]])
def test_other_typed_values_are_no_numbers(values):
    pq.write_table(pa.table({"id": [1], "v": values}), "in/f.parquet")
    with pytest.raises(BadInput, match="no number in 1 row"):
        compare("in/f.parquet", "{sum:v}", text="0")


def test_a_lake_table_takes_no_control_file(tmp_path):
    HandWritten(tmp_path / "table").commit(protocol(), metadata(column("id", "long")))
    with pytest.raises(BadInput, match="`control` is for delivered files"):
        compare("table", "{rows}", text="0")


def test_a_pipe_is_verified():
    os.mkfifo("pipe.csv")
    threading.Thread(target=Path("pipe.csv").write_bytes, args=(ROWS,), daemon=True).start()
    with pytest.raises(BadInput, match="promises 3 rows, but it has 2"):
        compare("pipe.csv", "{md5} {rows}", text=f"{MD5} 3")


@pytest.mark.parametrize(
    ("path", "text", "fault"),
    [
        ("in/", "eu/f.csv,2\nus/f.csv,2\n", "line 2 of .* a part is missing"),
        ("in/*/f.csv", "out\\us\\f.csv,2\nout\\eu\\f.csv,2\n", "line 1 of .* a part is missing"),
        ("in/eu/*.csv", "f.csv,2\ng.csv,ERROR\n", "line 2 of .* a part is missing"),
        ("in/eu/*.csv", "e.csv,\nf.csv,2\n", "line 1 of .* a part is missing"),
        ("in/eu/f.csv", "other.csv,2\nf.csv,FAILED\n", "does not match"),
        ("in/eu/f.csv", "us/f.csv,2\neu/f.csv,9\n", "promises 9 rows"),
        ("in/eu/f.csv", "us/f.csv,9\n/their/eu/f.csv,2\n", None),
        ("in/eu/f.csv", "old/f.csv,9\n./f.csv,2\n", None),
    ],
)
def test_no_line_of_a_list_is_credited_to_another_file_or_passed_over(path, text, fault):
    Path("in/eu").mkdir()
    Path("in/f.csv").rename("in/eu/f.csv")
    with pytest.raises(BadInput, match=fault) if fault else nullcontext():
        assert compare(path, "*,{rows}", text=text).rows["b"] == 2


def test_a_control_file_inside_an_archive_is_not_called_missing():
    with pytest.raises(BadInput, match="inside an archive is not read"):
        compare("in/f.csv", "{rows}", control="in/f.zip/f.ctl")
