"""The Fetch state and its function: when they exist, what they bundle, and how they fail."""

import re

import pytest
from aws_cdk import CfnParameter
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_stepfunctions as sfn

from emulator.calls import Killed, aws_error
from emulator.cloud import FUNCTION
from emulator.template import Deployment, new_stack, synthesize
from tests.support.accesses import role_of
from tests.support.pipelines import as_csv, deploy, events_of, four_counts
from tests.support.policies import Access, Policies
from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec
from tieout_cdk import Compare, Pipeline
from tieout_cdk._sides import Libraries, libraries_to_fetch, libraries_to_pin, stored_sides

SOURCES = {
    "own": {"type": "s3", "region": "eu-west-1"},
    "theirs": {"type": "s3", "secret": "theirs"},
    "vendor": {"type": "sftp", "host": "files.example.com", "host_key": "ssh-ed25519 AAAA1", "secret": "vendor"},
    "till": {"type": "sqlite", "path": "till.db"},
    "erp": {"type": "postgres", "host": "erp.example.com", "secret": "erp"},
    "hive": {"type": "glue", "location": "s3://lake/"},
    "ice": {"type": "iceberg", "location": "s3://lake/"},
    "stream": {"type": "kafka", "endpoint": "broker.example.com:9092", "topics": ["orders"], "secret": "stream"},
}
NONE, ARROW = Libraries(), Libraries(arrow=True)


def needing(*extras, arrow=False):
    return Libraries(arrow, frozenset(extras))


@pytest.mark.parametrize(
    ("side", "to_fetch", "to_pin"),
    [
        ("in/{date}.csv.gz", NONE, NONE),
        ("in/part-*", NONE, NONE),
        ({"path": "in/{date}/", "format": "csv"}, NONE, NONE),
        ("lake/{date}/orders", NONE, ARROW),
        ({"path": "lake/orders.parquet", "table_version": 3}, NONE, ARROW),
        ({"source": "own", "path": "s3://lake/orders/"}, NONE, ARROW),
        ("lake/orders/metadata/v3.metadata.json", NONE, needing("iceberg")),
        ({"path": "in/export.metadata.json", "format": "json"}, NONE, NONE),
        ({"source": "theirs", "path": "s3://lake/orders.csv"}, NONE, NONE),
        ({"source": "theirs", "path": "s3://lake/orders/metadata/v3.metadata.json"}, needing("iceberg"), NONE),
        ({"source": "vendor", "path": "/out/{date}.csv"}, needing("sftp"), NONE),
        ({"source": "vendor", "path": "/out/orders"}, needing("sftp", arrow=True), NONE),
        ({"source": "erp", "table": "orders"}, needing("postgres", arrow=True), NONE),
        ({"source": "hive", "table": "shop.orders"}, NONE, NONE),
        ({"source": "ice", "table": "shop.orders"}, needing("iceberg"), NONE),
        ({"source": "till", "query": "select * from 'a.csv'"}, ARROW, NONE),
    ],
    ids=str,
)
def test_a_side_asks_for_only_the_libraries_that_may_read_it(side, to_fetch, to_pin):
    compare = {"a": "previous", "b": side, "key": "id"}
    spec = PipelineSpec.parse({"name": "p", "source": SOURCES, "compare": compare}, "p.toml")
    assert (libraries_to_fetch(spec), libraries_to_pin(stored_sides(spec))) == (to_fetch, to_pin)


def test_each_function_gets_its_own_libraries_and_secrets(monkeypatch):
    def list_of_contents(scope, *, compare, extras, **_):
        return lambda_.Code.from_inline(" ".join(["base", *["arrow"] * compare, *sorted(extras)]))

    monkeypatch.setattr("tieout_cdk._hosting.function_code", list_of_contents)
    stack = new_stack()
    Pipeline(
        stack,
        "p",
        source=SOURCES,
        check=[
            {"source": "stream", "task": "loader", "max_checks": 1},
            {"source": "till", "query": "select 1", "max_checks": 1},
        ],
        compare={"a": {"source": "vendor", "path": "/out/orders.csv"}, "b": "lake/orders/", "key": "id"},
        function={"memory": "4GiB", "disk": "2GiB"},
    )
    deployment = Deployment(synthesize(stack))

    def facts(name):
        function = deployment.one(FUNCTION, f"{name}Function")
        arns = {it: f"arn:aws:secretsmanager:us-east-1:123456789012:secret:{it}-AbCdEf" for it in SOURCES}
        reads = {it: Access(role_of(function), "secretsmanager:GetSecretValue", arn) for it, arn in arns.items()}
        secrets = [it for it, access in reads.items() if Policies(deployment).allow(access)]
        given = function.properties
        return given["Code"]["ZipFile"], given["MemorySize"], given["EphemeralStorage"]["Size"], secrets

    assert {name: facts(name) for name in ("Check", "Fetch", "Control", "Compare", "Alert")} == {
        "Check": ("base kafka", 512, 2048, ["stream"]),
        "Fetch": ("base sftp", 4096, 2048, ["vendor"]),
        "Control": ("base arrow", 2048, 512, []),
        "Compare": ("base arrow", 4096, 2048, []),
        "Alert": ("base", 512, 512, []),
    }


def test_only_the_function_that_fetches_from_oss_hdfs_takes_its_platform():
    stack = new_stack()
    source = {"type": "oss-hdfs", "region": "cn-hangzhou", "bucket": "lake", "secret": "login"}
    compare = Compare(stack, "Agree", a="ours.csv", b={"source": source, "path": "/out/theirs.csv"}, key="id")
    sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(compare))
    deployment = Deployment(synthesize(stack))

    functions = [deployment.one(FUNCTION, f"{name}Function").properties for name in ("Fetch", "Compare")]
    platforms = [(*it["Architectures"], it["Runtime"]) for it in functions]
    assert platforms == [("x86_64", "python3.12"), ("arm64", "python3.13")]


def test_a_metadata_file_brings_its_tables_folder_only_if_it_lies_in_one():
    stack = new_stack()
    table = {
        "source": {"type": "s3", "endpoint": "https://s3.example.com"},
        "path": "s3://lake/t/metadata/v1.metadata.json",
    }
    compare = Compare(stack, "Agree", a="s3://drop/export.metadata.json", b=table, key="id")
    sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(compare))
    deployment = Deployment(synthesize(stack))

    def readers(key):
        roles = {name: role_of(deployment.one(FUNCTION, f"{name}Function")) for name in ("Control", "Fetch", "Compare")}
        reads = {name: Access(role, "s3:GetObject", f"arn:aws:s3:::{key}") for name, role in roles.items()}
        return [name for name, access in reads.items() if Policies(deployment).allow(access)]

    assert readers("drop/export.metadata.json") == ["Control", "Compare"]
    assert readers("drop/salaries.csv") == readers("lake/t2/data/0.parquet") == []
    assert readers("lake/t/data/0.parquet") == readers("lake/t/metadata/snap-1.avro") == ["Fetch"]


@pytest.fixture
def vendor(cloud, ftp):
    """The source of an FTP server that has prices.csv, and whose login is in Secrets Manager."""
    (ftp.folder / "prices.csv").write_text(as_csv({"x": 1, "y": 2}))
    cloud.client("secretsmanager").create_secret(Name="prices/ftp", SecretString=ftp.login)
    yield {"type": "ftp", "host": "127.0.0.1", "port": ftp.port, "secret": "prices/ftp"}
    cloud.client("secretsmanager").delete_secret(SecretId="prices/ftp", ForceDeleteWithoutRecovery=True)


@pytest.fixture
def loader(cloud, vendor):
    compare = {"a": "previous", "b": {"source": "vendor", "path": "/prices.csv"}, "key": "sku"}
    return deploy(cloud, source={"vendor": vendor}, compare=compare, then=[{"lambda": "load"}])


def spoil_fetch(cloud, error, times):
    """Makes the fetch function's next reads of its secret fail. Returns the list of those that are yet to."""
    left = [error] * times

    def hook(call):
        if left and call.operation == "GetSecretValue":
            raise left.pop()

    cloud.hooks.append(hook)
    return left


@pytest.mark.long
def test_a_source_that_does_not_answer_is_tried_again_and_then_can_be_redriven(cloud, loader):
    left = spoil_fetch(cloud, aws_error("InternalServiceError"), times=7)
    run = cloud.run()
    assert (run.error, len(left), loader.inputs) == ("SourceUnreachable", 3, [])
    assert "prices/ftp" in events_of(cloud, "RunFailed")[0]["cause"]

    assert four_counts(run.redrive().output) == (0, 0, 0, 2)
    assert (left, len(loader.inputs)) == ([], 1)


@pytest.mark.long
def test_a_fetch_that_is_redriven_after_a_later_release_releases_nothing(cloud, loader):
    spoil_fetch(cloud, aws_error("AccessDeniedException", 400), times=1)
    stale = cloud.run({"date": "2026-03-01"})
    assert (stale.error, stale.states[-1]) == ("SourceMisconfigured", "Fetch")
    later = cloud.run({"date": "2026-03-02"})

    assert stale.redrive().error == "OutOfTurn"
    assert loader.inputs == [later.output]


@pytest.mark.long
def test_a_fetch_that_lambda_stops_is_too_large_and_frees_the_turn(cloud, loader):
    spoil_fetch(cloud, Killed(), times=1)
    run = cloud.run()
    (alert,) = events_of(cloud, "RunFailed")
    assert (run.error, alert["error"], alert["date"]) == ("TooLarge", "TooLarge", "2026-03-02")
    assert "Raise memory under [function]" in alert["cause"]
    assert "Do what the cause says" in str(cloud.messages)

    assert four_counts(cloud.run().output) == (0, 0, 0, 2)


def test_compare_takes_a_source_inline_with_tokens_in_it(cloud, vendor):
    stack = new_stack()
    host = CfnParameter(stack, "Host", default="127.0.0.1").value_as_string
    secret = secretsmanager.Secret.from_secret_name_v2(stack, "Login", vendor["secret"])
    side = {"source": vendor | {"host": host, "secret": secret.secret_arn}, "path": "/prices.csv"}
    compare = Compare(stack, "Agree", a="ours.csv", b=side, key="sku")
    sfn.StateMachine(stack, "Machine", definition_body=sfn.DefinitionBody.from_chainable(compare))
    deployment = cloud.deploy(stack)
    cloud.put("ours.csv", as_csv({"x": 1, "y": 3}))

    assert four_counts(cloud.run().output["compare"]) == (0, 1, 1, 0)
    arn = cloud.client("secretsmanager").describe_secret(SecretId=vendor["secret"])["ARN"]
    reading = Access(role_of(deployment.one(FUNCTION, "Fetch")), "secretsmanager:GetSecretValue", arn)
    assert Policies(deployment).allow(reading)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ({"source": SOURCES["vendor"] | {"secret": "env:LOGIN"}, "path": "/a.csv"}, "only in local runs"),
        ({"source": "vendor", "path": "/a.csv"}, 'a source is a table with a "type"'),
        ({"source": {"type": "glue"}, "table": "shop.orders"}, "compare.b: a deployed pipeline needs to be granted"),
        ({"source": SOURCES["stream"], "table": "orders"}, "tieout cannot read"),
        ({"source": {"type": "sqlite", "path": "/var/till.db"}, "table": "t"}, "here and when deployed"),
    ],
)
def test_a_side_that_cannot_work_deployed_is_refused_at_synth(side, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        Compare(new_stack(), "Thing", a="a.csv", b=side, key="id")
