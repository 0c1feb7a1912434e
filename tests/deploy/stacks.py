"""The stacks that the deployment tests examine."""

from aws_cdk import App, CloudFormationValidatePlugin, Stack, Validations
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_stepfunctions as sfn
from cdk_nag import AwsSolutionsChecks

from emulator.template import ACCOUNT, REGION
from tests.support.tools import ROOT
from tieout_cdk import Check, Compare, Pipeline
from tieout_cdk.__main__ import build

HERE = f"{REGION}:{ACCOUNT}"
SOON = {"every": "5m", "max_checks": 2}


def synthesize_all(folder, ftp_port):
    context = {"aws:cdk:bundling-stacks": [], "pipelines": str(ROOT / "infra" / "pipelines")}
    context["@aws-cdk/core:failSynthOnValidationErrors"] = False
    app = App(outdir=str(folder), context=context)
    build(app)
    with_own_resources(Stack(app, "own"), ftp_port)
    with_imported_resources(Stack(app, "imported"))
    with_other_sources(Stack(app, "sources"))
    with_fetched_sides(Stack(app, "fetching"))
    in_own_machine(Stack(app, "fragments"))
    Validations.of(app).add_plugins(AwsSolutionsChecks(app), CloudFormationValidatePlugin())
    app.synth()


def with_own_resources(stack, ftp_port):
    """The user's bucket, key and VPC, and between two pipelines every kind of grant."""
    key = kms.Key(stack, "UsersKey", enable_key_rotation=True)
    bucket = s3.Bucket(stack, "UsersBucket", encryption_key=key, enforce_ssl=True, versioned=True)
    hosting = {"bucket": bucket, "encryption_key": key, "vpc": ec2.Vpc(stack, "UsersVpc", max_azs=1)}
    delivery = "incoming/prices_{date}.csv"
    Pipeline(
        stack,
        "prices",
        schedule="cron(0 2 * * ? *)",
        notify=["oncall@example.com", {"slack": "alerts/slack"}],
        check={"path": delivery, **SOON},
        compare={
            "a": "previous",
            "b": delivery,
            "key": "sku",
            "fail_over": {"in_a_only": 1},
            "keep": 2,
            "engine": "auto",
        },
        spark={"over": "1KB"},
        then=[
            {"lambda": "load"},
            {"state_machine": "rebuild"},
            {"glue_job": "index"},
            {"sns": "news", "kms_key": key.key_arn},
            {"sqs": f"arn:aws:sqs:{HERE}:work"},
        ],
        **hosting,
    )
    Pipeline(
        stack,
        "orders",
        source={
            "vendor": {"type": "ftp", "host": "127.0.0.1", "port": ftp_port, "secret": "orders/ftp"},
            "lake": {"type": "glue"},
        },
        check=[
            {"source": "vendor", "path": "/orders.done", **SOON},
            {"source": "lake", "table": "shop.orders", "partition": {"dt": "{date}"}, **SOON},
            {"path": "s3://vendor-drop/orders/{date}/", **SOON},
        ],
        compare={"a": "s3://vendor-drop/orders/{date}/", "b": "warehouse/orders/*.csv", "key": "sku"},
        **hosting,
    )


def with_imported_resources(stack):
    Pipeline(
        stack,
        "large",
        schedule="cron(0 2 * * ? *)",
        compare={"a": "old/", "b": "new/", "key": "id", "engine": "spark"},
        bucket=s3.Bucket.from_bucket_name(stack, "UsersBucket", "users-bucket"),
        encryption_key=kms.Key.from_key_arn(stack, "UsersKey", f"arn:aws:kms:{HERE}:key/{'1234abcd' * 4}"),
        vpc={
            "id": "vpc-0123abcd",
            "availability_zone": "us-east-1a",
            "subnets": ["subnet-0123abcd"],
            "security_groups": ["sg-0123abcd"],
        },
    )


def with_other_sources(stack):
    msk = {"auth": "msk-iam", "cluster_arn": f"arn:aws:kafka:{HERE}:cluster/events/5f7c0e1a-1"}
    Pipeline(
        stack,
        "gate",
        source={
            "hdfs": {"type": "oss-hdfs", "region": "cn-hangzhou", "bucket": "lake", "secret": "lake/alibaba"},
            "lake": {"type": "iceberg", "location": "s3://lake/warehouse/"},
            "events": {"type": "kafka", "endpoint": "broker.example.com:9098", "topics": ["orders"], **msk},
        },
        check=[
            {"source": "hdfs", "path": "/sales/{date}/_SUCCESS", **SOON},
            {"source": "lake", "table": "sales.orders", "partition": {"day": "{date}"}, **SOON},
            {"source": "events", "task": "loader", **SOON},
        ],
    )


def with_fetched_sides(stack):
    server = {"type": "ftp", "host": "files.example.com", "secret": "vendor/ftp"}
    Pipeline(
        stack,
        "stock",
        source={"vendor": server, "till": {"type": "sqlite", "path": "tills/{date}.db"}},
        check={"source": "vendor", "path": "/out/{date}.done", **SOON},
        compare={"a": {"source": "till", "table": "stock"}, "b": {"source": "vendor", "path": "/out/"}, "key": "sku"},
        vpc={"id": "vpc-0123abcd", "subnets": ["subnet-0123abcd"], "security_groups": ["sg-0123abcd"]},
    )


def in_own_machine(stack):
    old = Check(stack, "old", path="old.csv", **SOON)
    new = Check(stack, "new", path="new.csv", on_late="skip", **SOON)
    compare = Compare(stack, "migration", a="old.csv", b="new.csv", key="sku")
    sfn.StateMachine(
        stack, "UsersMachine", definition_body=sfn.DefinitionBody.from_chainable(old.next(new).next(compare))
    )
