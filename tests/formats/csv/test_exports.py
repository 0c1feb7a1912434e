"""Layouts that exports have: no header, fixed widths, escapes, long delimiters, and a delimiter after each row."""

import json

import pytest
from typer.testing import CliRunner

import tieout
from tieout import BadInput
from tieout.cli import app
from tieout.formats.options import ReadOptions

CLEAN = "sku,v\n1,x\n2,y z\n"
COLUMNS = {"columns": ["sku", "v"]}
WIDTHS = {"widths": {"sku": 3, "v": 4}}
DUMP = COLUMNS | {"escape": "\\", "quote": "none", "delimiter": "|"}


def as_json(*values):
    return "a.jsonl", "".join(json.dumps({"sku": n, "v": value}) + "\n" for n, value in enumerate(values, 1))


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("1,x\n2,y z\n", COLUMNS),
        ("\ufeff1;x\r\n\r\n2;y z", COLUMNS),
        ("sep=^\n1^x\n2^y z\n", COLUMNS),
        ("Report\nid,value\n1,x\n2,y z\nEND\n", COLUMNS | {"header_row": 2, "skip_last": 1}),
        ("1|x|\n2|y z|\n", COLUMNS),
        ("sku,v\n1,x,\n2,y z,\n", {}),
        ('sku,v\r\n"1","x",\r\n2,y z,\r\nEND,2\r\n', {"skip_last": 1}),
        ("Title\nsku~|~v\n1~|~x\n~|~\n2~|~y z\n", {"delimiter": "~|~"}),
        ('sku§v\r1§"x"\r2§y z\r', {"delimiter": "§"}),
        ("sku¦v\n1¦x\n2¦y z\n".encode("cp1252"), {"delimiter": "¦", "encoding": "cp1252"}),
        ("1|x\r2|y\\ z\r", DUMP),
        ("  1x   \n       \n2   y z\n", WIDTHS),
        ("1  x   \r2  y z \r", WIDTHS),
        ("ID VAL\n-- ---\n1  x   \r\n2  y z \r\nTRL\r\n", WIDTHS | {"header_row": 2, "skip_last": 1}),
        ('HDR "2\n1  x   \n2  y z \nTRL,2\n', WIDTHS | {"first_line": 'HDR "{rows}', "trailer": "TRL,{rows}"}),
        ("H,\\n\\\n1|x\n2|y z\nT|2\\\n", DUMP | {"first_line": "H,\\n\\", "trailer": "T|{rows}\\"}),
    ],
)
def test_it_reads_as_the_clean_file(compare, text, read):
    summary = compare(CLEAN, text, read).summary
    assert (summary.counts["same"], summary.differences, summary.warnings) == (2, 0, [])


def test_escapes_mean_what_dumps_mean(compare):
    text = '1|a\\|b\\\\\n2|\\n\\t\\0\\r\\b\\f\\v\\Z\n3|"two\\\nlines\n4|ends in\r\n'
    summary = compare(as_json("a|b\\", "\n\t\0\r\b\f\v\x1a", '"two\nlines', "ends in\r"), text, DUMP).summary
    assert (summary.counts["same"], summary.warnings) == (4, [])


def test_a_null_keeps_its_escape_and_its_text_is_never_taken_for_it(compare):
    result = compare(as_json("\\N", "\\N", "aN"), "1|\\N\n2|\\\\N\n3|aN\n", DUMP, resolve="b")
    assert ([row["sku"] for row in result.same], result.different) == ([1, 3], [{"sku": "2", "v": "\\\\N"}])
    assert any("b.csv, line 2: a cell holds the text that dumps write for null" in it for it in result.summary.warnings)


@pytest.mark.parametrize(
    ("text", "read", "written"),
    [
        ('1|a,"b"\\\nc\n', DUMP, '1,"a,""b""\nc"\n'),
        ('sku||v\n1||"a||b"\n2||c,d\n3||\n', {"delimiter": "||"}, '1,"a||b"\n2,"c,d"\n3,\n'),
        ('007é,"é\n', WIDTHS, '007,"é,""é"\n'),
        ("sku,v\n1,x,\n", {}, "1,x\n"),
    ],
)
def test_outputs_are_ordinary_csv_with_a_header(compare, tmp_path, text, read, written):
    compare("sku,v\n", text, read)
    assert (tmp_path / "out" / "in_b_only.csv").read_text() == "sku,v\n" + written


def test_a_dropped_line_is_shown_as_the_file_has_it(compare, tmp_path):
    compare(CLEAN, "ID  VALUE\n1  x   \nEND  of\\n it\n", WIDTHS | {"header_row": 1, "skip_last": 1})
    report = (tmp_path / "out" / "report.html").read_text()
    assert "ID  VALUE" in report
    assert "END  of\\n it" in report


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        ("1,x\n2,y\n", {}, "no column .* set `columns`"),
        ("1|a\\|b\n", {}, "set `columns`.* set escape"),
        ("1  x   \n2  y z \n", {}, "If this is a fixed-width file, set `widths`"),
        ("sku~|~v\n1~|~x\n", {}, r"separated by '~\|~', set `delimiter`"),
        ("sku§v\n1§x\n", {}, "separated by '§', set `delimiter`"),
        ("sku|~|v|~|w\n", {}, r"separated by '\|~\|', set `delimiter`"),
        ("1~x\n", COLUMNS, "line 1: 1 cell where `columns` names 2.*`delimiter`, or set `widths`"),
        ("1|a\\|b\n", COLUMNS, "line 1: 3 cells where `columns` names 2.* set escape"),
        ('sku,v\n1,"a \\"b\\", c"\n', {}, "line 2: 3 cells .* set escape"),
        ('sku,v\n1,"a \\""\n', {}, "line 2: a quote is never closed.* set escape"),
        ('sku,v,w\n1,"N,"x"\n', {}, "line 2: 2 cells .*Cloud SQL"),
        ('1,"N\n2,"x"\n', COLUMNS, "line 1: a quote opens .*Cloud SQL"),
        ('1,"x"\n2,"N\n', COLUMNS, "line 2: a quote is never closed.*Cloud SQL"),
        ('sku§v\n1§"big\n2§12", or so\n', {"delimiter": "§"}, "line 2: a quote opens a cell"),
        ("1|a\\\nb\n2|cut\\", DUMP, "line 3: the `escape` at the end of a line.*cut short"),
        ("1;2,5\n", COLUMNS, "both ',' and ';' .* Set `delimiter`"),
        ("1,x\n", {"columns": ["id", "v"]}, 'no column "sku" to match on. Check the names in `columns`'),
        ("1,x\n", COLUMNS | {"header_row": 2}, "`header_row` is 2"),
        ("1  x   \n2  y\n", WIDTHS, "line 2: 4 characters where `widths` add up to 7"),
        ("1  x\n2222y    \n", WIDTHS | {"ragged": True}, "line 2: 9 characters where `widths` add up to 7"),
        ("1  x\n2  y\n", WIDTHS, "If trailing spaces were trimmed, set `ragged`"),
        ("1  x   \n2222y    \n", WIDTHS, "line 2: 9 characters where `widths` add up to 7"),
        ("1  é  \n", WIDTHS, "line 1: 6 characters .* not bytes"),
        ("sku,v\n1,x,\n2,y,\n3,z,z\n", {}, "line 4: 3 cells where the first rows have 2 and a delimiter after"),
        ('sku,v\n1,x,""\n', {}, "line 2: 3 cells where the header has 2"),
        ("sku,v\n1,x,\n2,y\n", {}, "line 2: 3 cells where the header has 2"),
    ],
)
def test_a_refusal_names_the_option_or_the_cause(compare, text, read, message):
    with pytest.raises(BadInput, match=message):
        compare(CLEAN, text, read)


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        ('sku,v\n1,x\n2,"a \\"b\\" c"\n', {}, "line 3: a quoted cell has a backslash before a quote"),
        ("sku||v\n1||x\n", {}, "separated by '||', set `delimiter`"),
        ("SKU,V\n1,x\n", COLUMNS, "the first row holds the names in `columns`"),
        ("Prices,,\n1,x,y\n", {"columns": ["sku", "v", "w"]}, "as a title does, and is read as a row"),
        ("skuv   \n1  x   \n", WIDTHS, "the first row holds the names in `widths`"),
        ("1,x\n2,y\n", COLUMNS | {"header_row": 1}, "line 1: `header_row` drops this line, which looks like a row"),
        ("1|x\n2|C:\\dir\n", DUMP, "line 2: `escape` stands before a letter or digit"),
        ('1,"a\\nb"\n2,C:\\new\n', COLUMNS | {"escape": "\\"}, "line 2: a cell with no quotes has an `escape`"),
        ('sku§v\n1§"big\n2§ok\n3§12"\n', {"delimiter": "§"}, "line 2: a quoted cell holds lines that look like"),
    ],
)
def test_a_doubt_names_the_option(compare, text, read, message):
    assert [it for it in compare(CLEAN, text, read).summary.warnings if message in it]


@pytest.mark.parametrize("read", [COLUMNS, WIDTHS, {"escape": "\\"}])
def test_an_option_that_suits_no_file_is_warned_of(compare, read):
    (warning,) = compare(as_json("x"), ("b.jsonl", as_json("x")[1]), read).summary.warnings
    assert f"B: `{next(iter(read))}` does nothing for jsonl files" in warning


def test_a_fixed_width_file_that_lost_its_trailer_is_refused(stored):
    a, b = stored("a.txt", "1  x   \n2  y   \nEND\n"), stored("b.txt", "1  x   \n2  y   \n")
    with pytest.raises(BadInput, match=r"b\.txt, line 2: the file looks cut short"):
        tieout.compare(*({"path": it.location, "skip_last": 1, **WIDTHS} for it in (a, b)), key="sku")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (WIDTHS | COLUMNS, "no use for `columns`"),
        (WIDTHS | {"delimiter": ";"}, "no use for `delimiter`"),
        (WIDTHS | {"escape": "\\"}, "no use for `escape`"),
        ({"widths": {"k": 10**9}}, "more than the limit for a row"),
        ({"columns": ["k", "v", "k"]}, '"k" is there twice'),
        ({"escape": "\\\\"}, "one ASCII punctuation mark"),
        ({"escape": '"'}, "Leave out `escape`"),
        ({"escape": "~", "delimiter": "~|~"}, "both `escape` and `delimiter`"),
        ({"quote": "'", "delimiter": "','"}, "both `quote` and `delimiter`"),
        ({"rename": {"a": "c", "b": "c"}}, 'two columns would be named "c"'),
    ],
)
def test_options_that_cannot_work_are_refused(values, message):
    with pytest.raises(BadInput, match=message):
        ReadOptions.parse(values)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("1~|~x\n2~|~y\\ z\n", ["--columns", "b=sku,v", "--delimiter", "b=~|~", "--escape", "b=\\"]),
        ("1  x   \n2  y z \n", ["--widths", "b=id:3,v:4", "--rename", "b=id:sku"]),
    ],
)
def test_the_flags(write, tmp_path, text, flags):
    files = [str(write("a.csv", CLEAN)), str(write("b.txt", text))]
    done = CliRunner().invoke(app, ["compare", *files, "--key", "sku", "--out", str(tmp_path), "--json", *flags])
    assert (done.exit_code, json.loads(done.stdout)["counts"]["same"]) == (0, 2)


def test_a_pipeline_keeps_yesterday_s_layout(write, tmp_path):
    write("in/2026-03-01.txt", "1  x   \n2  y   \n")
    write("in/2026-03-02.txt", "x|1\nz|2\n")
    for day, read in (("2026-03-01", "widths = { sku = 3, v = 4 }"), ("2026-03-02", 'columns = ["v", "id"]')):
        side = f'{{ path = "in/{{date}}.txt", {read}, rename = {{ id = "sku" }} }}'
        file = write("feed.toml", f'[compare]\na = "previous"\nb = {side}\nkey = "sku"')
        done = CliRunner().invoke(app, ["run", str(file), "--date", day, "--home", str(tmp_path), "--json"])
        assert done.exit_code == 0, done.output
    counts = json.loads(done.stdout)["counts"]
    assert (counts["same"], counts["different"]) == (1, 1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ragged_lines_are_read_as_if_padded(tmp_path, line_end):
    (tmp_path / "b.txt").write_bytes(line_end.join(["1  x", "", "é", "3   é,z", "44", "5  y"]).encode())
    rows = [{"sku": sku, "v": v} for sku, v in (("1", "x"), ("é", ""), ("3", "é,z"), ("44", ""), ("5", "y"))]
    assert tieout.compare([], {"path": tmp_path / "b.txt", "ragged": True} | WIDTHS, "sku").in_b_only == rows


def test_a_short_line_that_skip_last_drops_from_a_ragged_file_may_be_a_row(compare):
    summary = compare(CLEAN, "1  x\n2  y z\n3  w\n", WIDTHS | {"ragged": True, "skip_last": 1}).summary
    assert any("skip_last" in warning for warning in summary.warnings)
