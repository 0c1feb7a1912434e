"""A real REST catalog, whose tables lie on an S3 server of its own."""

import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog

import tieout
from tests.connectors.contract import expect
from tests.connectors.service_contracts import source_of
from tests.servers.seaweedfs import BUCKET, KEYS, seaweedfs
from tests.support.iceberg import append, data_files, delete_equal, delete_positions, ids_of, rows_of

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """A table, and the settings of its source."""
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as (catalog_url, s3_url):
        files = {"s3.endpoint": s3_url, "s3.region": "us-east-1", "s3.resolve-region": "false"}
        files |= {"s3.access-key-id": KEYS["access_key_id"], "s3.secret-access-key": KEYS["secret_access_key"]}
        catalog = RestCatalog("lake", uri=catalog_url, prefix=BUCKET, **files)
        catalog.create_namespace("sales")
        table = catalog.create_table("sales.orders", pa.schema({"id": pa.int64(), "shop": pa.string()}))
        table.update_spec().add_identity("shop").commit()
        append(table, *({"id": n, "shop": ("a", "b/ é")[n % 2]} for n in range(6)))
        source = {"type": "iceberg", "catalog": "rest", "endpoint": catalog_url, "prefix": BUCKET}
        yield table, source | {"s3_endpoint": s3_url, "secret": "env:LOGIN"}


def test_a_table_is_checked_and_read_at_each_of_its_snapshots(lake, set_secret):
    table, source = lake
    set_secret(**KEYS)
    side, first = {"source": source, "table": "sales.orders"}, table.current_snapshot().snapshot_id
    delete_positions(table, [(data_files(table)[0], 0)], ["a"])
    table.update_schema().rename_column("shop", "store").commit()
    assert rows_of(side) == table.scan().to_arrow().sort_by("id").to_pylist()
    delete_equal(table, [{"id": 1}, {"id": 2}], ["b/ é"])

    field = table.spec().fields[0].name
    expect("ready", source_of(**source), {"table": "sales.orders", "partition": {field: "a"}})
    assert ids_of(side) == [2, 3, 4, 5]
    assert ids_of(side | {"partition": {field: "b/ é"}}) == [3, 5]
    assert rows_of(side | {"table_version": first}) == [{"id": n, "shop": ("a", "b/ é")[n % 2]} for n in range(6)]


def test_a_missing_table_and_wrong_keys(lake, set_secret):
    set_secret(**KEYS | {"secret_access_key": "mistaken"})
    for table, message in (("sales.other", "404"), ("sales.orders", "SignatureDoesNotMatch")):
        with pytest.raises(tieout.SourceMisconfigured, match=message) as raised:
            ids_of({"source": lake[1], "table": table})
        assert "mistaken" not in str(raised.value)
