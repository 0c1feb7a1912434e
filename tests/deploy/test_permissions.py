"""The synthesized roles allow every call that real runs make, and little else."""

import json
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from unittest import mock

import pytest

from emulator.calls import aws_error
from emulator.cloud import FUNCTION, MACHINE, Cloud
from emulator.template import ACCOUNT, REGION, Deployment
from tests.deploy.plays import compare_as, hide_missing_keys, refused
from tests.support.accesses import needed_by_services, needed_for, role_of
from tests.support.policies import Access, Policies
from tests.support.slack import slack_server

pytestmark = pytest.mark.long

HERE = f"{REGION}:{ACCOUNT}"
PRICES = "sku,price\n1,10\n2,20\n3,30\n"


@pytest.fixture(scope="module")
def calls(moto_url, templates, ftp):
    with mock.patch.dict("os.environ", AWS_ENDPOINT_URL=moto_url):
        made = []
        for stack, play in (("tieout", play_sample), ("own", play_own), ("fragments", play_fragments)):
            with Cloud(moto_url) as cloud:
                cloud.deploy(templates[stack])
                cloud.hooks.append(lambda call, cloud=cloud: hide_missing_keys(cloud, call))
                play(cloud, ftp)
                made += cloud.calls
        return made


def ending(run):
    return run.wait().error or run.output["status"]


def play_sample(cloud, _):
    for day in ("02", "03"):
        cloud.put(f"incoming/prices_202603{day}.csv", PRICES + f"4,{day}\n")
        assert ending(cloud.fire()) == "released"
        cloud.advance(timedelta(days=1))


def play_fragments(cloud, _):
    cloud.put("old.csv", PRICES)
    cloud.put("new.csv", PRICES)
    assert cloud.run().output["compare"]["counts"]["same"] == 3


def play_own(cloud, ftp):
    with slack_server() as slack:
        cloud.client("secretsmanager").create_secret(Name="alerts/slack", SecretString=json.dumps({"url": slack.url}))
        play_prices(cloud)
        cloud.client("secretsmanager").delete_secret(SecretId="alerts/slack", ForceDeleteWithoutRecovery=True)
    assert len(slack.messages) == 3
    with vendors_systems(cloud, ftp):
        play_orders(cloud)


def play_prices(cloud):
    def deliver(content):
        cloud.advance(cloud.now.replace(hour=2, minute=0, second=0) + timedelta(days=1))
        cloud.put(f"incoming/prices_{cloud.now:%F}.csv", content)

    def fire():
        return cloud.fire(cloud.now.replace(minute=0, second=0), machine="prices")

    def rerun(**more):
        return cloud.start({"date": f"{cloud.now:%F}", **more}, machine="prices")

    assert ending(fire()) == "DataLate"
    deliver(PRICES)
    assert (ending(fire()), ending(fire())) == ("released", "duplicate")

    deliver(PRICES + "4,40\n")
    load = cloud.downstream(f"arn:aws:lambda:{HERE}:function:load", lambda _: cloud.sleep(60))
    overlapping = [fire(), fire(), rerun()]
    assert [ending(run) for run in overlapping] == ["released", "duplicate", "released"]
    assert any("Wait for the other run" in run.states for run in overlapping)

    deliver("sku,price\n1,10\n")
    load.action = lambda _: 1 / 0
    assert ending(fire()) == "OverLimit"
    accepted = rerun(accept=True)
    assert ending(accepted) == "DownstreamFailed"
    load.action = None
    assert ending(accepted.redrive()) == "released"

    job = cloud.deployment.one("AWS::Glue::Job")
    cloud.downstream(job.name, lambda arguments: compare_as(cloud, job, arguments["--tieout_request"]))
    deliver("sku,price\n" + "".join(f"{sku},1\n" for sku in range(500)))
    on_spark = fire()
    assert ending(on_spark) == "released"
    assert "Compare on Spark" in on_spark.states
    last_night = f"{cloud.now - timedelta(days=1):%F}"
    assert ending(cloud.start({"rollback_to": last_night, "reason": "a test"}, machine="prices")) == "released"
    assert sum("Subject" in message for message in cloud.messages) == 3, "an alert for each failure"


@contextmanager
def vendors_systems(cloud, ftp):
    (ftp.folder / "orders.done").touch()
    cloud.client("s3").create_bucket(Bucket="vendor-drop")
    secrets, glue = cloud.client("secretsmanager"), cloud.client("glue")
    secrets.create_secret(Name="orders/ftp", SecretString=ftp.login)
    glue.create_database(DatabaseInput={"Name": "shop"})
    glue.create_table(DatabaseName="shop", TableInput={"Name": "orders", "PartitionKeys": [{"Name": "dt"}]})
    glue.create_partition(DatabaseName="shop", TableName="orders", PartitionInput={"Values": ["2026-03-02"]})
    yield
    secrets.delete_secret(SecretId="orders/ftp", ForceDeleteWithoutRecovery=True)
    glue.delete_database(Name="shop")


def play_orders(cloud):
    """Large enough to be written and copied in parts. The first try breaks off."""
    large = "sku,note\n" + "".join(f"{sku},{'x' * 10_000}\n" for sku in range(900))
    cloud.put("s3://vendor-drop/orders/2026-03-02/part-0.csv", large)
    cloud.put("warehouse/orders/all.csv", large)

    def fail_once(call):
        if call.operation == "CompleteMultipartUpload":
            cloud.hooks.remove(fail_once)
            raise aws_error("InternalError")

    cloud.hooks.append(fail_once)
    with mock.patch("tieout.connectors.files.s3.store._COPY_PART_SIZE", 8 << 20):
        assert ending(cloud.start({"date": "2026-03-02"}, machine="orders")) == "released"


def test_the_roles_allow_every_call_that_the_runs_made(calls):
    assert [access for call in calls for access in refused(call.caller.deployment, needed_for(call))] == []


def test_the_runs_used_every_role_and_every_action_that_is_granted(calls):
    """So the runs miss no kind of call, and the roles hold no action to spare."""
    deployment = next(call.caller.deployment for call in calls if call.service == "secretsmanager")
    needed = [access for call in calls for access in needed_for(call)] + list(needed_by_services(deployment))
    roles = [role.arn for role in deployment.of_type("AWS::IAM::Role")]
    assert set(roles) <= {access.principal for access in needed}

    granted = set()
    for function in deployment.of_type(FUNCTION):
        for statement in Policies(deployment).of_role(role_of(function)):
            granted.update([statement["Action"]] if isinstance(statement["Action"], str) else statement["Action"])
    assert granted - {access.action for access in needed} == {"glue:GetPartitions"}  # For a partial partition spec.


@pytest.mark.parametrize("stack", ["tieout", "own", "imported", "fetching", "fragments"])
def test_services_can_assume_roles_log_start_runs_and_raise_alarms(templates, stack):
    deployment = Deployment(templates[stack])
    # An imported key's policy is its owner's to write.
    needed = [
        access
        for access in needed_by_services(deployment)
        if access.principal.startswith("arn:") or deployment.owner_of(access.resource)
    ]
    assert refused(deployment, needed) == []
    assert {"logs:PutLogEvents", "sts:AssumeRole"} <= {access.action for access in needed}


def test_other_accounts_alarms_and_rules_are_refused(templates):
    deployment = Deployment(templates["tieout"])
    stranger = {"aws:SourceAccount": "999999999999", "aws:SourceArn": "arn:aws:events:us-east-1:999999999999:rule/x"}
    callers = ("cloudwatch.amazonaws.com", "events.amazonaws.com")
    borrowed = [replace(it, context=stranger) for it in needed_by_services(deployment) if it.principal in callers]

    assert {it.action for it in borrowed} >= {"lambda:InvokeFunction", "sqs:SendMessage", "sns:Publish", "kms:Decrypt"}
    assert refused(deployment, borrowed) == borrowed


def test_without_tls_the_same_calls_are_refused(calls):
    deployment = calls[0].caller.deployment
    needed = [it for call in calls if call.caller.deployment is deployment for it in needed_for(call)]
    plain = [replace(it, context=it.context | {"aws:SecureTransport": "false"}) for it in needed if "s3:" in it.action]
    assert plain
    assert refused(deployment, plain) == plain


def test_a_role_cannot_use_a_key_whose_policy_does_not_trust_the_account(templates):
    deployment = Deployment(templates["tieout"])
    key = deployment.one("AWS::KMS::Key")
    access = Access(role_of(deployment.one(FUNCTION, "alert")), "kms:Decrypt", key.arn)
    assert Policies(deployment).allow(access)

    policy = key.properties["KeyPolicy"]
    policy["Statement"] = [statement for statement in policy["Statement"] if "Service" in statement["Principal"]]
    assert not Policies(deployment).allow(access)


# Who, the action, a path that it needs, and one that it must not reach.
ON_S3 = [
    ("pricesCheck", "ListBucket", "incoming/prices_2026-03-02.csv", "incoming/salaries.csv"),
    ("pricesCheck", "ListBucket", "incoming/prices_2026-03-02.csv", ""),
    ("pricesCompare", "GetObject", "incoming/prices_2026-03-02.csv", "incoming/salaries.csv"),
    ("pricesCompare", "GetObject", "state/prices/deliveries/1/files/a.csv", "state/prices/ledger.json"),
    ("pricesCompare", "PutObject", "runs/prices/1/same.csv", "runs/orders/1/same.csv"),
    ("pricesCompare", "PutObject", "runs/prices/1/same.csv", "results/prices/same/same.csv"),
    ("pricesCompare", "PutObject", "runs/prices/1/same.csv", "state/prices/deliveries/1/files/a.csv"),
    ("pricesControl", "DeleteObject", "results/prices/same/same.csv", "incoming/prices_2026-03-02.csv"),
    ("pricesControl", "PutObject", "state/prices/ledger.json", "state/prices-eu/ledger.json"),
    ("pricesControl", "ListBucket", "runs/prices/1/", "runs/"),
    ("ordersControl", "ListBucket", "vendor-drop:orders/_delta_log/", "vendor-drop:invoices/"),
    ("ordersCompare", "ListBucket", "vendor-drop:orders/2026-03-02/a.csv", "vendor-drop:invoices/a.csv"),
    ("pricesSparkJob", "GetObject", "incoming/prices_2026-03-02.csv", "warehouse/orders/all.csv"),
    ("ordersCompare", "GetObject", "vendor-drop:orders/2026-03-02/a.csv", "vendor-drop:invoices/a.csv"),
    ("ordersCompare", "GetObject", "warehouse/orders/all.csv", "warehouse/people/all.csv"),
    ("ordersControl", "GetObject", "runs/orders/1/summary.json", "warehouse/orders/all.csv"),
]


@pytest.mark.parametrize(("who", "action", "needed", "other"), ON_S3)
def test_paths_not_in_use_are_denied(templates, who, action, needed, other):
    deployment = Deployment(templates["own"])

    def allowed(path):
        bucket, _, key = path.rpartition(":")
        arn = f"arn:aws:s3:::{bucket or deployment.bucket}"
        place = (arn, {"s3:prefix": key}) if action == "ListBucket" else (f"{arn}/{key}",)
        return Policies(deployment).allow(Access(deployment.one("AWS::IAM::Role", who).arn, f"s3:{action}", *place))

    assert (allowed(needed), allowed(other)) == (True, False)


def test_only_the_part_that_needs_it_can_read_data_or_a_secret_or_start_a_run(templates):
    deployment = Deployment(templates["own"])

    def who_may(action, resource):
        roles = deployment.of_type("AWS::IAM::Role")
        allowed = (role for role in roles if Policies(deployment).allow(Access(role.arn, action, resource)))
        return [role.logical_id.partition("Role")[0] for role in allowed]

    secrets = f"arn:aws:secretsmanager:{HERE}:secret"
    assert who_may("secretsmanager:GetSecretValue", f"{secrets}:orders/ftp-AbCdEf") == ["ordersCheckFunction"]
    assert who_may("secretsmanager:GetSecretValue", f"{secrets}:alerts/slack-AbCdEf") == ["pricesAlertsAlertFunction"]
    assert who_may("secretsmanager:GetSecretValue", f"{secrets}:orders/ftp-admin-AbCdEf") == []
    assert who_may("s3:GetObject", "arn:aws:s3:::vendor-drop/orders/1/a.csv") == ["ordersCompareFunction"]
    assert who_may("lambda:InvokeFunction", f"arn:aws:lambda:{HERE}:function:load") == ["pricesStateMachine"]
    assert who_may("states:StartExecution", deployment.one(MACHINE, "prices").arn) == ["Scheduler"]
    assert who_may("states:StartExecution", deployment.one(MACHINE, "orders").arn) == []
