from operator import itemgetter

import pytest

import tieout
from tests.support.delta import HandWritten, read_by_deltalake


@pytest.fixture
def table(tmp_path):
    return HandWritten(tmp_path / "the table")


@pytest.fixture
def rows(table):
    """The table's rows in the order of their key. Unless `alone`, deltalake must read the same."""

    def read(version=None, *, alone=False, path=table.folder):
        found = tieout.compare({"path": path, "table_version": version}, [], "k").in_a_only
        found = sorted(found, key=itemgetter("k"))
        if not alone:
            assert found == sorted(read_by_deltalake(path, version).to_pylist(), key=itemgetter("k"))
        return found

    return read


@pytest.fixture
def keys(rows):
    return lambda *arguments, **options: [row["k"] for row in rows(*arguments, **options)]
