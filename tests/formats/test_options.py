import pytest

from tieout.errors import BadInput
from tieout.formats.header_names import align_names
from tieout.formats.options import ReadOptions
from tieout.formats.registry import detect_compression, detect_format


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"encoding": "ansi-ish"}, "not a text encoding"),
        ({"encoding": "base64"}, "not a text encoding"),
        ({"delimiter": "|" * 17}, "1 to 16 characters"),
        ({"delimiter": '"'}, "1 to 16 characters"),
        ({"delimiter": ""}, "1 to 16 characters"),
        ({"date_format": "DD/MM/YYYY"}, "%d/%m/%Y"),
        ({"date_format": "%d/%M/%Y"}, "does not describe a date"),
        ({"date_format": "%d/%d/%Y"}, "does not describe a date"),
        ({"date_format": "%d/%m/%Q"}, "does not describe a date"),
        ({"encodng": "cp1252"}, 'Did you mean "encoding"'),
    ],
)
def test_a_bad_option_says_how_to_write_it(values, message):
    with pytest.raises(BadInput, match=message):
        ReadOptions.parse(values)


def test_other_spellings_of_an_option_are_accepted():
    assert ReadOptions(encoding="UTF8") == ReadOptions(encoding="utf-8-sig") == ReadOptions()
    assert ReadOptions(delimiter="tab").delimiter == ReadOptions(delimiter="\\t").delimiter == "\t"
    assert ReadOptions(date_format="%d %b %y %I:%M %p %z").date_format


@pytest.mark.parametrize(
    ("name", "format", "compression"),
    [
        ("s3://b/x.y/PRICES.CSV", "csv", None),
        ("a.tsv.gz", "tsv", "gzip"),
        ("a.ndjson.zst", "jsonl", "zstd"),
        ("part-0.gz.parquet", "parquet", None),
        ("a.json", "json", None),
        ("a.xlsx", "xlsx", None),
    ],
)
def test_the_name_gives_format_and_compression(name, format, compression):
    assert (detect_format(name, ReadOptions()), detect_compression(name)) == (format, compression)


@pytest.mark.parametrize(
    ("name", "advice"),
    [("csv", "Set `format`"), ("a.csv/part", "Set `format`"), ("a.7z", "Unpack"), ("a.xls", "Save")],
)
def test_an_unknown_name_needs_the_format(name, advice):
    with pytest.raises(BadInput, match=advice):
        detect_format(name, ReadOptions())
    assert detect_format(name, ReadOptions(format="jsonl")) == "jsonl"


@pytest.mark.parametrize(
    ("names", "wanted", "aligned"),
    [
        ([" SKU ", "Price", "extra"], ["price", "sku"], ("sku", "price", "extra")),
        (["id", "ID"], ["id"], ("id", "ID")),
        (["Id", "ID"], ["id"], ("Id", "ID")),
        (["Id"], ["id", "ID"], ("Id",)),
        (["id", "Id"], ["id", "ID"], ("id", "ID")),
    ],
)
def test_names_align_only_where_that_is_unambiguous(names, wanted, aligned):
    assert align_names(names, wanted) == aligned
