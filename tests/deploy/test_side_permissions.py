"""The roles of pipelines whose sides are on servers, in databases or in lake tables: all that runs use, and no more."""

import json
import sqlite3
from contextlib import closing
from unittest import mock

import pyarrow as pa
import pytest
from aws_cdk import aws_kms as kms
from pyiceberg.catalog.glue import GlueCatalog

from emulator.calls import aws_error
from emulator.cloud import Cloud
from emulator.template import new_stack
from tests.deploy.plays import compare_as, hide_missing_keys, refused
from tests.support.accesses import needed_for
from tests.support.examples import upload, vendor_sftp
from tests.support.pipelines import four_counts, march
from tests.support.policies import Access, Policies, applies
from tieout.pipeline.spec.paths import absolute
from tieout_cdk import Pipeline

pytestmark = pytest.mark.long

DELTA, ICEBERG = "s3://side-lake/delta/orders", "s3://side-lake/iceberg/sides.db/orders"
METADATA = f"{ICEBERG}/metadata/v1.metadata.json"
IN_GLUE = {"source": "hive", "table": "sides.daily", "partition": "day={date}"}
IN_ICEBERG = {"source": "ice", "table": "sides.orders"}
ONCE = {"max_checks": 1}


def pipelines(moto_url):
    """Each pipeline's keys, by its name."""
    sources = {
        "till": {"type": "sqlite", "path": "tills/{date}.db"},
        "theirs": {"type": "s3", "secret": "sides/theirs"},
        "gateway": {"type": "s3", "endpoint": moto_url},
        "hive": {"type": "glue", "location": "s3://side-lake/hive/"},
        "ice": {"type": "iceberg", "location": "s3://side-lake/iceberg/"},
    }

    def comparing(a, b, *checks, **more):
        used = {it["source"] for it in (a, b, *checks) if isinstance(it, dict) and "source" in it}
        compare = {"a": a, "b": b, "key": "id", **more}
        return {"source": {name: sources[name] for name in used}, "check": checks, "compare": compare}

    theirs = {"source": "theirs", "path": "s3://side-theirs/orders.csv"}
    gateway = {"source": "gateway", "path": "s3://side-lake/drop/{date}/orders.csv"}
    till, sold = {"source": "till", "table": "orders"}, {"source": "till", "query": "select 1", **ONCE}
    return {
        "till": comparing(till, theirs, sold, theirs | ONCE),
        "gateway": comparing("previous", gateway, gateway | ONCE | {"path": "s3://side-lake/drop/{date}/"}),
        "paths": comparing(DELTA, METADATA, engine="auto") | {"spark": {"over": "1KB"}},
        "deltas": comparing("previous", DELTA),
        "catalogs": comparing(IN_GLUE, IN_ICEBERG, engine="auto", skip="day") | {"spark": {"over": "1KB"}},
        "icebergs": comparing("previous", IN_ICEBERG),
    }


@pytest.fixture(scope="module")
def cloud(moto_url, tmp_path_factory):
    """A cloud on which each pipeline has run, and those that keep deliveries have run twice."""
    folder = tmp_path_factory.mktemp("sides")
    with (
        mock.patch.dict("os.environ", AWS_ENDPOINT_URL=moto_url),
        vendor_sftp(folder / "vendor") as stock,
        Cloud(moto_url, now=march(3)) as cloud,
    ):
        stack = new_stack()
        key = kms.Key(stack, "UsersKey")
        Pipeline.from_file(stack, "stock", stock.deployable(folder), encryption_key=key)
        for name, keys in pipelines(moto_url).items():
            Pipeline(stack, name, **keys, encryption_key=key)
        cloud.deploy(stack)
        logins = {
            stock.secret: stock.login,
            "sides/theirs": json.dumps({"access_key_id": "a", "secret_access_key": "b"}),
        }
        for name, login in logins.items():
            cloud.client("secretsmanager").create_secret(Name=name, SecretString=login)
        put_orders_everywhere(cloud, moto_url, folder)
        cloud.hooks.append(lambda call: hide_missing_keys(cloud, call))
        play(cloud)
        yield cloud
        cloud.client("secretsmanager").delete_secret(SecretId=stock.secret, ForceDeleteWithoutRecovery=True)


def put_orders_everywhere(cloud, moto_url, folder):
    from deltalake import DeltaTable, write_deltalake

    orders, text = pa.table({"id": [1, 2], "total": [10, 20]}), "id,total\n1,10\n2,20\n"
    for bucket in ("side-lake", "side-theirs"):
        cloud.client("s3").create_bucket(Bucket=bucket)
    cloud.put("s3://side-theirs/orders.csv", text)
    # Large enough to be copied in parts.
    for day in ("02", "03"):
        cloud.put(f"s3://side-lake/drop/2026-03-{day}/orders.csv", "id,total\n1," + "0" * 9_000_000 + f"\n2,{day}\n")

    with closing(sqlite3.connect(folder / "till.db")) as till:
        till.executescript("create table orders (id text, total text); insert into orders values (1, 10), (2, 20)")
    cloud.put("tills/2026-03-02.db", (folder / "till.db").read_bytes())

    write_deltalake(folder / "delta", orders)
    DeltaTable(folder / "delta").create_checkpoint()
    upload(folder / "delta", DELTA)

    files = {"s3.endpoint": moto_url, "s3.region": "us-east-1", "s3.resolve-region": "false"}
    catalog = GlueCatalog("glue", cloud.client("glue"), warehouse="s3://side-lake/iceberg", **files)
    catalog.create_namespace("sides")
    table = catalog.create_table("sides.orders", orders.schema)
    table.append(orders)
    cloud.put(METADATA, cloud.get(table.metadata_location))

    def stored_at(location):
        hive = "org.apache.hadoop.hive.ql.io.parquet"
        return {
            "Location": location,
            "Columns": [{"Name": name, "Type": "bigint"} for name in orders.column_names],
            "InputFormat": f"{hive}.MapredParquetInputFormat",
            "SerdeInfo": {"SerializationLibrary": f"{hive}.serde.ParquetHiveSerDe"},
        }

    daily, day = "s3://side-lake/hive/daily/", "day=2026-03-02/"
    definition = {"StorageDescriptor": stored_at(daily), "PartitionKeys": [{"Name": "day", "Type": "string"}]}
    cloud.client("glue").create_table(DatabaseName="sides", TableInput={"Name": "daily", **definition})
    partition = {"Values": ["2026-03-02"], "StorageDescriptor": stored_at(daily + day)}
    cloud.client("glue").create_partition(DatabaseName="sides", TableName="daily", PartitionInput=partition)
    cloud.put(f"{daily}{day}part-0", next((folder / "delta").glob("*.parquet")).read_bytes())


def play(cloud):
    def counts(name, day="02"):
        run = cloud.run({"date": f"2026-03-{day}"}, machine=f"Test-{name}")
        assert run.error is None, run
        return four_counts(run.output)

    def fail_once(call):
        if call.operation == "CompleteMultipartUpload":
            cloud.hooks.remove(fail_once)
            raise aws_error("InternalError")

    for job in cloud.deployment.of_type("AWS::Glue::Job"):
        cloud.downstream(job.name, lambda given, job=job: compare_as(cloud, job, given["--tieout_request"]))
    assert [counts("stock"), counts("stock", "03")] == [(0, 0, 0, 8), (1, 5, 2, 1)]
    assert [counts("till"), counts("paths"), counts("catalogs")] == [(0, 2, 0, 0)] * 3
    assert sum("Compare on Spark" in run.states for run in cloud.runs.values()) == 2
    cloud.hooks.append(fail_once)
    assert [counts("gateway"), counts("gateway", "03")] == [(0, 0, 0, 2), (0, 1, 1, 0)]
    for name in ("deltas", "icebergs"):
        assert [counts(name), counts(name, "03")] == [(0, 0, 0, 2), (0, 2, 0, 0)]


@pytest.fixture(scope="module")
def needed(cloud):
    """What the roles were asked for. The other account's bucket is reached with the keys in its secret."""
    return [access for call in cloud.calls if call.params.get("Bucket") != "side-theirs" for access in needed_for(call)]


def test_the_roles_allow_every_call_that_the_runs_made(cloud, needed):
    assert refused(cloud.deployment, needed) == []


def test_every_grant_on_a_side_or_a_secret_was_used(cloud, needed):
    idle = set()
    for role in cloud.deployment.of_type("AWS::IAM::Role"):
        own = [access for access in needed if access.principal == role.arn]
        for statement in Policies(cloud.deployment).of_role(role.arn) if own else ():
            if any(word in json.dumps(statement) for word in ("side-", "sides", "tills/", "secret")):
                actions = [statement["Action"]] if isinstance(statement["Action"], str) else statement["Action"]
                used = {access.action for access in own if applies(statement, access)}
                idle |= {(role.logical_id.partition("Role")[0], action) for action in set(actions) - used}
    # The others list only to learn why a read was denied, or whether plain files lie inside a table.
    idle = {(role, action) for role, action in idle if action != "s3:ListBucket" or "Fetch" in role}
    assert idle == {("catalogsFetchFunction", "glue:GetPartitions")}  # For a partial partition spec.


def test_the_fetch_functions_used_every_action_that_they_have_on_the_runs_folder(cloud, needed):
    roles = [role.arn for role in cloud.deployment.of_type("AWS::IAM::Role") if "Fetch" in role.logical_id]
    statements = [it for role in roles for it in Policies(cloud.deployment).of_role(role) if "runs/" in str(it)]
    granted = {action for it in statements for action in ([it["Action"]] if "Condition" in it else it["Action"])}
    assert granted == {access.action for access in needed if access.principal in roles and "runs/" in str(access)}


def who_may(cloud, action, resource):
    if not resource.startswith("arn:"):
        resource = absolute(resource, f"s3://{cloud.deployment.bucket}").replace("s3://", "arn:aws:s3:::")
    bucket, _, prefix = resource.partition("/")
    place = (bucket, {"s3:prefix": prefix}) if action == "s3:ListBucket" else (resource,)
    policies, roles = Policies(cloud.deployment), cloud.deployment.of_type("AWS::IAM::Role")
    allowed = (role.logical_id for role in roles if policies.allow(Access(role.arn, action, *place)))
    return {name.partition("Role")[0].removesuffix("Function") for name in allowed}


SECRETS = "arn:aws:secretsmanager:us-east-1:123456789012:secret"
READ_PATHS, READ_CATALOGS = {"pathsCompare", "pathsSparkJob"}, {"catalogsCompare", "catalogsSparkJob"}
KEEP_DELTA, KEEP_ICEBERG = {"deltasCompare", "deltasControl"}, {"icebergsCompare", "icebergsControl"}


@pytest.mark.parametrize(
    ("action", "resource", "roles"),
    [
        ("secretsmanager:GetSecretValue", f"{SECRETS}:examples/VENDOR_LOGIN-AbCdEf", {"stockCheck", "stockFetch"}),
        ("secretsmanager:GetSecretValue", f"{SECRETS}:sides/theirs-AbCdEf", {"tillCheck", "tillFetch"}),
        ("s3:GetObject", "s3://side-theirs/orders.csv", set()),
        ("s3:GetObject", "tills/2026-03-02.db", {"tillCheck", "tillFetch"}),
        ("s3:GetObject", "tills/salaries.csv", set()),
        ("s3:GetObject", "s3://side-lake/drop/2026-03-02/orders.csv", {"gatewayFetch"}),
        ("s3:GetObject", "s3://side-lake/drop/2026-03-02/salaries.csv", set()),
        ("s3:GetObject", f"{DELTA}/part-0.parquet", READ_PATHS | KEEP_DELTA),
        ("s3:GetObject", f"{DELTA}/_delta_log/0.json", READ_PATHS | KEEP_DELTA | {"pathsControl"}),
        ("s3:GetObject", f"{DELTA}-eu/part-0.parquet", set()),
        ("s3:GetObject", f"{ICEBERG}/data/0.parquet", READ_PATHS | READ_CATALOGS | KEEP_ICEBERG),
        (
            "s3:GetObject",
            METADATA,
            READ_PATHS | READ_CATALOGS | KEEP_ICEBERG | {"pathsControl", "catalogsFetch", "icebergsFetch"},
        ),
        ("s3:GetObject", "s3://side-lake/hive/daily/day=2026-03-02/part-0", READ_CATALOGS),
        ("s3:ListBucket", f"{DELTA}/part-", READ_PATHS | KEEP_DELTA | {"pathsControl"}),
        ("s3:ListBucket", "s3://side-lake/delta/salaries/", set()),
        ("s3:ListBucket", "runs/stock/1/", {"stockCompare", "stockControl"}),
        ("s3:PutObject", f"{DELTA}/_delta_log/1.json", set()),
        ("s3:PutObject", "runs/stock/1/_fetched/b.json", {"stockFetch", "stockCompare", "stockControl"}),
        ("s3:PutObject", "runs/stock/1/summary.json", {"stockCompare", "stockControl"}),
        ("s3:GetObject", "state/stock/ledger.json", {"stockControl"}),
        ("glue:GetTable", "arn:aws:glue:us-east-1:123456789012:table/sides/daily", {"catalogsFetch"}),
        ("glue:GetTable", "arn:aws:glue:us-east-1:123456789012:table/sides/salaries", set()),
    ],
)
def test_who_may_reach_what(cloud, action, resource, roles):
    assert who_may(cloud, action, resource) == roles
