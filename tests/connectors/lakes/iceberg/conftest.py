import pyarrow as pa
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog

from tests.support.iceberg import append


@pytest.fixture
def catalog(tmp_path):
    with InMemoryCatalog("lake", warehouse=f"{tmp_path.as_uri()}/lake", uri="sqlite:///:memory:") as catalog:
        catalog.create_namespace("shop")
        yield catalog


@pytest.fixture
def empty(catalog):
    return catalog.create_table("shop.orders", pa.schema({"id": pa.int64(), "shop": pa.string(), "qty": pa.int32()}))


@pytest.fixture
def table(empty):
    append(empty, *({"id": n, "shop": "ab"[n % 2], "qty": n * 10} for n in range(4)))
    return empty
