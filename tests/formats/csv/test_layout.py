import pytest

from tieout.errors import BadInput
from tieout.formats import streams
from tieout.formats.csv.layout import open_csv
from tieout.formats.limits import MAX_COLUMNS, MAX_HEAD_BYTES
from tieout.formats.options import ReadOptions


@pytest.fixture
def opened(stored):
    def read(content, keys=("id",), name="a.csv", **options):
        layout, stream = open_csv(stored(name, content), ReadOptions(**options), keys)
        with stream:
            return layout, stream.readall()

    return read


@pytest.mark.parametrize(
    ("head", "delimiter", "columns", "data_line"),
    [
        ("id,v\n", ",", ("id", "v"), 2),
        ("id;v, net, total\r\n", ";", ("id", "v, net, total"), 2),
        ('"v";"id"\n', ";", ("v", "id"), 2),
        ("id\tv\n", "\t", ("id", "v"), 2),
        ("id|v\n", "|", ("id", "v"), 2),
        ("id\n", ",", ("id",), 2),
        ("sep=^\r\nid^v\r\n", "^", ("id", "v"), 3),
        ('Prices, by id\n"unclosed\n\n,,\n ID ;v\n', ";", (" ID ", "v"), 6),
        ('id,"net\nprice"\n', ",", ("id", "net\nprice"), 3),
        ("id,v,,\n", ",", ("id", "v", "column_3", "column_4"), 2),
        (",id\n", ",", ("column_1", "id"), 2),
    ],
)
def test_the_header_is_the_first_row_with_the_keys(opened, head, delimiter, columns, data_line):
    layout, rows = opened(head + "rows\n")
    assert (layout.delimiter, layout.columns, layout.data_line) == (delimiter, columns, data_line)
    assert (layout.data_offset, rows, layout.warnings) == (len(head), b"rows\n", ())


def test_options_override_what_is_found(opened):
    assert opened("id:v,w\n", delimiter=":")[0].columns == ("id", "v,w")
    assert opened("id,of the report\n\nid,v\n1,2\n", header_row=3)[0].columns == ("id", "v")
    assert opened("id\n1,5\n", name="a.tsv")[0].delimiter == "\t"


@pytest.mark.parametrize("content", ["", "\n \r\n", "\ufeff", "sep=;\n", '""\n'])
def test_a_file_without_text_has_no_columns(opened, content):
    layout, rows = opened(content)
    assert (layout.columns, rows) == ((), b"")


@pytest.mark.parametrize("end", ["\r", "\r\r\n"])
@pytest.mark.parametrize("chunk", [1, 1000])
def test_odd_line_ends_change_only_between_records(opened, monkeypatch, end, chunk):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk)
    rows = ['1,"a\rb""\r"', '2,5" disk', "3,"]
    assert opened(end.join(["id,v", *rows, ""]))[1].decode() == "\n".join([*rows, ""])


def test_a_key_that_matches_a_value_is_warned_of(opened):
    assert "`header_row`" in opened("sku,kind\n1,name\n2,id\n3,x\n")[0].warnings[0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Report\nids;v\n1;2\n3;4\n", {}, r'a\.csv: no column "id" to match on\. Did you mean "ids"\?'),
        ("sku,v\nidx,2\n", {}, "match on. Check the key's name"),
        ("id,v,v\n1,2,3\n", {}, r'a\.csv, line 1: the header has 2 columns named "v"'),
        ("id,v\n1,2\n", {"header_row": 9}, "`header_row` is 9"),
        ("id,v\n1,2\n3,4\n", {"header_row": 2}, "no column"),
        ("id,größe\n".encode("cp1252"), {}, "line 1: the text is not UTF-8"),
        ("id,v\n1,2\n".encode("utf-16-le"), {}, "`encoding`"),
        ("id," + ",".join(map(str, range(MAX_COLUMNS))), {}, "20,001 columns, and the limit is 20,000"),
        ("id" + f",{'x' * 100_000}" * 41, {}, "does not end within"),
        ("x" * (MAX_HEAD_BYTES + 1), {}, "does not end within"),
    ],
    ids=range(10),
)
def test_a_bad_header_is_explained(opened, content, options, message):
    with pytest.raises(BadInput, match=message):
        opened(content, **options)
