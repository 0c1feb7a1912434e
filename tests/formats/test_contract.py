"""Every built-in format passes the contract."""

import csv
import io

from tests.formats.contract import FormatContract
from tests.support.files import encoded
from tieout.formats.registry import FORMATS


class BuiltIn(FormatContract):
    def encode(self, rows):
        return encoded(self.name, rows)


class TestCsv(BuiltIn):
    name = "csv"


class TestTsv(BuiltIn):
    name = "tsv"

    def encode(self, rows):
        text = io.StringIO()
        csv.writer(text, "excel-tab").writerows([rows[0], *map(dict.values, rows)])
        return text.getvalue().encode()


class TestJsonLines(BuiltIn):
    name = "jsonl"


class TestJsonArray(BuiltIn):
    name = "json"


class TestParquet(BuiltIn):
    name = "parquet"

    def encode(self, rows):
        return encoded("parquet", rows, row_group_size=8)  # Several groups, so that Spark cuts it.


class TestXlsx(BuiltIn):
    name = "xlsx"


def test_no_format_is_left_out():
    assert {suite.name for suite in BuiltIn.__subclasses__()} == set(FORMATS)
