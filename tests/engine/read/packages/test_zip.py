"""Which members of an archive are read, and which archives are refused."""

import gzip
import io
import struct
import zipfile
from contextlib import suppress

import pytest

import tieout
from tests.support.files import encoded
from tests.support.packages import packed, zipped
from tieout.engine.read.packages.archive import Archive
from tieout.errors import BadInput

ONE, TWO = "id\n1\n", "id\n2\n"


def ids(result):
    return [row["id"] for row in result.in_b_only]


def warnings_of(result):
    return [it for it in result.summary.warnings if not it.startswith("A")]


def test_members_are_parts_in_name_order_and_may_differ_in_format(read):
    members = {"z.csv.gz": gzip.compress(b"id\n3\n"), "sub/": "", "sub/m.jsonl": '{"id": "2"}', "a.csv": ONE}
    members |= {f"zz.{it}": encoded(it, [{"id": it}]) for it in ("parquet", "xlsx")}
    result = read("rows.zip", zipped(members))
    assert ids(result) == ["1", "2", "3", "parquet", "xlsx"]
    assert [(it.location, it.size) for it in result.summary.inputs["b"]] == [("rows.zip", len(zipped(members)))]


def test_a_fault_in_a_member_names_the_archive_the_member_and_the_line(refusal):
    assert "rows.zip/in/b.csv, line 3" in refusal("rows.zip", zipped({"a.csv": ONE, "in/b.csv": TWO + "3,4\n"}))


def test_hidden_members_are_left_out_and_those_that_look_like_data_are_warned_of(read):
    litter = {"__MACOSX/._a.csv": "x", ".DS_Store": "x", "_SUCCESS": "", "_late.csv": TWO}
    result = read("rows.zip", zipped({"a.csv": ONE, **litter}))
    assert ids(result) == ["1"]
    assert 'rows.zip: names that start with "_" are not read, which leaves out _late.csv.' in warnings_of(result)


@pytest.mark.parametrize(
    ("member", "expected", "left_out"),
    [
        ("*.csv", ["1", "5"], "c.csv.gz, old/b.csv"),
        ("old/", ["2"], None),
        ("**/b.csv", ["2"], None),
        ("a.csv", ["1"], None),
        ("_h.csv", ["4"], None),
        ("x[1].csv", ["5"], None),
        ("in.zip/q*", ["7"], None),
        ("*.zip", ["6", "7"], None),
    ],
)
def test_member_chooses(read, member, expected, left_out):
    members = {"a.csv": ONE, "old/b.csv": TWO, "c.csv.gz": gzip.compress(b"id\n3\n"), "_h.csv": "id\n4\n"}
    members |= {"x[1].csv": "id\n5\n", "in.zip": zipped({"p.csv": "id\n6\n", "q.csv": "id\n7\n"}), "terms.pdf": "%PDF"}
    result = read("rows.zip", zipped(members), member=member)
    assert ids(result) == expected
    warned = [it for it in warnings_of(result) if "`member`" in it]
    assert [left_out in it for it in warned] == [True] * bool(left_out)


@pytest.mark.parametrize("name", ["../up.csv", "/tmp/root.csv", "./here.csv", "in\\back.csv", "é \n.csv", "a//b.csv"])
def test_a_members_odd_path_is_only_a_name(read, tmp_path, name):
    assert ids(read("in/rows.zip", zipped({name: ONE}))) == ["1"]
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "rows.zip"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("members", "options", "cause"),
    [
        ({}, {}, "has no files to read"),
        ({"in/": "", ".DS_Store": "x"}, {}, "has no files to read"),
        ({"_a.csv": ONE}, {}, "only hidden members: _a.csv"),
        ({"in/a.csv": ONE}, {"member": "*.csv"}, 'It has in/a.csv. To look inside folders, write "**/*.csv"'),
        ({"a.csv": ONE, "terms.pdf": "%PDF"}, {}, "rows.zip/terms.pdf: the name does not end in a format"),
        ([("a.csv", ONE), ("a.csv", TWO)], {}, "rows.zip/a.csv: two files have this name"),
        ({"a.csv": ONE, "./a.csv.gz": gzip.compress(b"id\n2\n")}, {}, "rows.zip/a.csv: two files have this name"),
        ({"a.csv": ONE, "b.parquet": ""}, {}, "rows.zip/b.parquet: it has zero bytes"),
        ({"a.csv": ONE, "b.csv.gz": ""}, {}, "rows.zip/b.csv.gz: it has zero bytes"),
        ({"a.csv.gz": gzip.compress(ONE.encode())[:-3]}, {}, "rows.zip/a.csv.gz: the gzip data is cut short"),
        ({"a.csv.gz": ONE}, {}, "the name says gzip, but the content is not"),
        ({"a.parquet": zipped({"a.csv": ONE})}, {}, "rows.zip/a.parquet: this holds a ZIP archive"),
        ({"t/_delta_log/0.json": "{}", "t/p.parquet": encoded("parquet", [{"id": 1}])}, {}, "a Delta Lake table"),
        ({"day=1/day=2/a.csv": ONE}, {}, 'give "day" different values'),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_an_archive_that_is_unclear_is_refused(refusal, members, options, cause):
    assert cause in refusal("rows.zip", zipped(members), **options)


def test_an_empty_text_member_is_warned_of(read):
    warnings = warnings_of(read("rows.zip", zipped({"a.csv": ONE, "b.csv": ""})))
    assert any(it.startswith("rows.zip/b.csv: this part is empty") for it in warnings)


@pytest.mark.parametrize(("method", "name"), [(zipfile.ZIP_BZIP2, "bzip2"), (zipfile.ZIP_LZMA, "LZMA")])
def test_another_method_is_named(refusal, method, name):
    assert f"rows.zip/a.csv: it is compressed with {name}" in refusal("rows.zip", zipped({"a.csv": ONE}, method))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_no_cut_and_no_changed_byte_gives_other_content(method):
    def contents_of(data):
        with suppress(BadInput):
            archive = Archive(io.BytesIO(data), "rows.zip")
            return tuple(b"".join(archive.chunks(it)).decode() for it in archive.members("*.csv")[0])

    whole = zipped({"a.csv": ONE, "b.csv": TWO}, method)
    assert {contents_of(whole[:size]) for size in range(len(whole))} == {None}
    changed = (whole[:at] + bytes([it ^ 1 << bit]) + whole[at + 1 :] for at, it in enumerate(whole) for bit in range(8))
    assert set(map(contents_of, changed)) == {None, (ONE, TWO)}


def test_padding_may_follow_an_archive_but_not_the_start_of_another(read, refusal):
    assert ids(read("rows.zip", zipped({"a.csv": ONE}) + bytes(500))) == ["1"]
    assert "cut short" in refusal("rows.zip", zipped({"a.csv": ONE}) + zipped({"b.csv": TWO})[:50])


def test_a_member_that_is_larger_than_it_declares_is_refused(refusal):
    archive = bytearray(zipped({"a.csv": ONE + "2\n"}))
    struct.pack_into("<I", archive, archive.index(b"PK\x01\x02") + 24, len(ONE))
    assert "corrupt" in refusal("rows.zip", bytes(archive))


def test_joined_archives_are_refused_and_so_is_a_cut_that_ends_in_an_inner_one(refusal):
    assert "several joined together" in refusal("rows.zip", zipped({"a.csv": ONE}) + zipped({"b.csv": TWO}))
    outer = zipped({"in.zip": zipped({"a.csv": ONE}), "b.csv": TWO}, zipfile.ZIP_STORED)
    assert "cut short" in refusal("rows.zip", outer[: outer.index(b"PK\x01\x02", outer.index(b"b.csv"))])


def test_folders_around_and_inside_archives_are_columns(write):
    write("in/day=1/x.zip", zipped({"shop=7/p.csv": ONE, "shop=8/p.csv": TWO}))
    write("in/day=2/x.zip", zipped({"day=2/shop=7/p.csv": ONE}))
    rows = [{"id": id, "day": day, "shop": shop} for id, day, shop in ("117", "218", "127")]
    assert tieout.compare(rows, "in/", ["id", "day", "shop"]).summary.counts["same"] == 3
    chosen = {"path": "in/day=1/x.zip", "member": "shop=8/"}
    assert tieout.compare([{"id": "2"}], chosen, "id").summary.warnings == []
    assert tieout.compare([], {"path": "in/day=1/", "partitions": False}, "id").in_b_only == [{"id": "1"}, {"id": "2"}]


def test_member_with_no_archive_is_warned_of(read):
    assert any("`member` does nothing" in it for it in warnings_of(read("rows.csv", ONE, member="*.csv")))


def test_a_name_that_hides_or_feigns_an_archive_is_explained(refusal):
    assert "rows.csv: this holds a ZIP archive, but its name does not" in refusal("rows.csv", zipped({"a.csv": ONE}))
    assert "this holds a ZIP archive" in refusal("rows.csv.gz", packed("rows.zip.gz", ONE))
    assert "this holds a ZIP archive" in refusal("rows.parquet", zipped({"a.csv": ONE}))
    assert "the name says ZIP, but the content is gzip" in refusal("rows.zip", gzip.compress(ONE.encode()))
    assert "the name says ZIP, but the content is not" in refusal("rows.zip", ONE)


def test_with_format_a_file_that_is_only_named_like_a_package_is_read_as_before(read):
    assert ids(read("rows.asc", ONE, format="csv")) == ["1"]
    assert ids(read("rows.asc.gz", gzip.compress(ONE.encode()), format="csv")) == ["1"]
    assert ids(read("book.zip", encoded("xlsx", [{"id": "1"}]), format="xlsx")) == ["1"]
    assert ids(read("books.zip", zipped({"book": encoded("xlsx", [{"id": "1"}])}), format="xlsx")) == ["1"]
    assert ids(read("rows.zip", zipped({"a.parquet.gzip": encoded("parquet", [{"id": "1"}])}))) == ["1"]


def test_the_outputs_may_not_replace_an_archive_or_lie_in_its_folder(write):
    write("in/rows.zip", zipped({"a.csv": ONE}))
    with pytest.raises(BadInput, match="is within the input"):
        tieout.compare([], "in/", "id", out="in/out")
    write("out/same/rows.zip", zipped({"a.csv": ONE}))
    with pytest.raises(BadInput, match=r"rows\.zip is an input"):
        tieout.compare("in/", "out/same/rows.zip", "id", out="out", engine="spark")


def test_a_member_that_differs_from_the_pattern_only_in_case_is_warned_of(read):
    result = read("rows.zip", zipped({"a.csv": ONE, "B.CSV": TWO}), member="*.csv")
    assert "leaves out B.CSV" in str(warnings_of(result))
