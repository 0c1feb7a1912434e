"""An Iceberg table in a catalog as a side, whole or by partition."""

import os
from datetime import datetime

import boto3
import pyarrow as pa
import pytest
from pyiceberg import transforms
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.catalog.memory import InMemoryCatalog

import tieout
from tests.connectors.service_contracts import source_of
from tests.connectors.standins.aws import GuardedAws, signer_of
from tests.connectors.standins.iceberg_rest import TOKEN, RestCatalog
from tests.support.iceberg import append, data_files, delete_equal, delete_positions, ids_of

pytestmark = pytest.mark.long

SCHEMA = pa.schema({"id": pa.int64(), "shop": pa.string(), "at": pa.timestamp("us")})


def order(number, shop, month, day):
    return {"id": number, "shop": shop, "at": datetime(2026, month, day, 6)}  # noqa: DTZ001


@pytest.fixture
def rest(tmp_path, set_secret):
    """A local table, and its side behind a REST catalog."""
    set_secret(token=TOKEN)
    catalog = InMemoryCatalog("lake", warehouse=tmp_path.as_uri(), uri=f"sqlite:///{tmp_path}/catalog.db")
    with catalog, RestCatalog(catalog) as service:
        catalog.create_namespace("sales")
        yield catalog.create_table("sales.orders", SCHEMA), {"source": rest_source(service), "table": "sales.orders"}


def rest_source(service):
    return {"type": "iceberg", "catalog": "rest", "endpoint": service.url, "warehouse": "lake", "secret": "env:LOGIN"}


def test_a_partition_with_its_own_deletes_and_the_global_ones(rest):
    table, side = rest
    table.update_spec().add_identity("shop").commit()
    append(table, *(order(n, shop, 3, 2) for n, shop in enumerate(["a", "a", "a", "b", None])))
    first = table.current_snapshot().snapshot_id
    (of_a,) = (file for file in data_files(table) if file.partition[0] == "a")
    delete_positions(table, [(of_a, 0)], ["a"])
    table.update_spec().remove_field("shop").commit()
    delete_equal(table, [{"id": 1}])
    table.update_spec().add_identity("shop").commit()

    assert ids_of(side) == [2, 3, 4]
    assert [ids_of(side | {"partition": f"shop={shop}"}) for shop in ("a", "null")] == [[2], [4]]
    assert ids_of(side | {"partition": "shop=a", "table_version": first}) == [0, 1, 2]
    with pytest.raises(tieout.BadInput, match="has no partition shop=c"):
        ids_of(side | {"partition": "shop=c"})


def test_files_of_an_older_layout_are_taken_or_left_only_where_their_statistics_prove_it(rest):
    table, side = rest
    append(table, order(1, "a", 1, 5), order(2, "a", 1, 6))
    table.update_spec().add_field("at", transforms.MonthTransform(), "month").commit()
    with pytest.MonkeyPatch.context() as patch:  # pyiceberg needs another package to work out months itself.
        patch.setattr(transforms.MonthTransform, "pyarrow_transform", lambda *_: lambda at: pa.array([674] * len(at)))
        append(table, order(3, "a", 3, 2))
        append(table, order(4, "b", 3, 3), order(5, "c", 3, 3))
    with table.update_spec() as spec:
        spec.remove_field("month").add_field("at", transforms.DayTransform(), "day").add_identity("shop")

    assert ids_of(side | {"partition": "day=2026-03-02"}) == [3]
    assert ids_of(side | {"partition": "day=2026-03-03"}) == [4, 5]
    assert ids_of(side | {"partition": "shop=a"}) == [1, 2, 3]
    for mixed in ("day=2026-01-05", "shop=b"):
        with pytest.raises(tieout.BadInput, match=f"may hold rows both in and outside {mixed}"):
            ids_of(side | {"partition": mixed})


@pytest.fixture
def on_s3(bucket):
    files = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1", "s3.resolve-region": "false"}
    catalog, database = GlueCatalog("glue", boto3.client("glue"), warehouse=f"s3a://{bucket}/lake", **files), bucket[5:]
    catalog.create_namespace(database)
    table = catalog.create_table(f"{database}.orders", SCHEMA)
    append(table, order(1, "a", 3, 2), order(2, "a", 3, 2))
    delete_equal(table, [{"id": 2}])
    return catalog, f"{database}.orders"


@pytest.fixture
def service(on_s3, moto_url, monkeypatch):
    with GuardedAws(moto_url) as service:
        monkeypatch.setenv("AWS_ENDPOINT_URL", service.url)
        yield service


def test_on_glue_the_grants_to_pin_do_not_open_the_rows_and_those_in_place_do(on_s3, service, bucket):
    name, settings = on_s3[1], {"type": "iceberg", "location": f"s3://{bucket}/lake/"}
    source, side = source_of(**settings), {"source": settings, "table": name}
    service.grants = source.read_permissions(name)
    assert source.pin_table(name, {}, None, {}).access is None
    with pytest.raises(tieout.SourceMisconfigured, match="GetObject"):
        ids_of(side)
    service.grants = [*service.grants, *source.in_place_permissions(name)]
    assert ids_of(side) == [1]

    with pytest.raises(tieout.SourceMisconfigured, match="outside the source's `location`"):
        ids_of(side | {"source": settings | {"location": f"s3://{bucket}/other/"}})
    with pytest.raises(tieout.BadInput, match='Use a source with type = "iceberg"'):
        ids_of(side | {"source": {"type": "glue"}})


def test_files_are_fetched_with_the_keys_that_a_rest_catalog_lends(on_s3, service, set_secret):
    set_secret(token=TOKEN)
    with RestCatalog(on_s3[0]) as catalog:
        side = {"source": rest_source(catalog), "table": on_s3[1]}
        catalog.vended = {"config": {"s3.access-key-id": "ASIALENT", "s3.secret-access-key": "hush"}}
        assert ids_of(side) == [1]
        assert {signer_of(request)[0] for request in service.requests} == {"ASIALENT"}
        assert source_of(**side["source"]).in_place_permissions(side["table"]) == ()

        for demand in ({"config": {"scan-planning-mode": "server"}}, {"read-restrictions": {"required-row-filter": 1}}):
            catalog.vended = demand
            with pytest.raises(tieout.BadInput, match="scan planning or read restrictions"):
                ids_of(side)
