"""A table equals what `COPY` writes of it, in each of its layouts."""

import pytest

import tieout
from tests.connectors.databases.postgres.reading import side
from tests.support.layouts import AWKWARD

pytestmark = pytest.mark.servers

COLUMNS = {"columns": ["id", "name", "paid", "amount", "seen", "last"]}
TEXT = COLUMNS | {"escape": "\\", "quote": "none", "null": "\\N"}


@pytest.fixture
def compare(server, tmp_path):
    server.run("create table t (id int, name text, paid boolean, amount numeric, seen timestamptz, last text)")

    def run(texts, options, read):
        with server.connect() as connection:
            rows = [(number, text, number % 2 == 0, text) for number, text in enumerate(texts, 1)]
            connection.cursor().executemany("insert into t values (%s, %s, %s, 4.50, now(), %s)", rows)
        server.run("insert into t values (0); grant select on t to public")
        server.psql(rf"\copy t to '{tmp_path}/t.txt' {options}")
        return tieout.compare(side(server, table="t"), {"path": tmp_path / "t.txt", **read}, key="id").summary

    return run


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ("", TEXT),
        ("(delimiter '|')", TEXT),
        ("(format csv)", COLUMNS),
        ("(format csv, header, null 'NULL')", {"null": "NULL"}),
        (r"(format csv, header, escape '\', force_quote *)", {"escape": "\\"}),
    ],
)
def test_awkward_texts_and_nulls(compare, options, read):
    summary = compare(AWKWARD, options, read)
    assert (summary.counts["same"], summary.differences, summary.warnings) == (len(AWKWARD) + 1, 0, [])


def test_the_text_of_a_null_is_not_one(compare):
    summary = compare(["\\N"], "", TEXT)
    assert (summary.counts["same"], summary.fields) == (1, {"name": 1, "last": 1})
    assert any("the text that dumps write for null" in it for it in summary.warnings)
