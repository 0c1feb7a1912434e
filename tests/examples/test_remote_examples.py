"""The examples whose data is on a server: run locally, on moto, and on ministack from their uploaded bundles."""

import json
import shutil

import boto3
import pytest

from emulator.template import new_stack
from tests.servers.postgres import Postgres
from tests.support.examples import postgres_to_delta, upload, vendor_sftp
from tests.support.ministack import deployed, ending_of, result_of, start
from tests.support.pipelines import events_of, four_counts, march

FIRST, SECOND = (0, 0, 0, 8), (1, 5, 2, 1)
REPRICE = "update tieout_example.orders set total = 19.98 where id = 1"


def objects_in(bucket):
    s3 = boto3.client("s3")
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket=bucket)["Contents"]]
    return {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    with vendor_sftp(tmp_path_factory.mktemp("vendor-sftp")) as example:
        yield example


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def test_the_vendors_file_locally(stock, tieout, monkeypatch):
    monkeypatch.setenv(stock.variable, stock.login)
    monkeypatch.chdir(stock.file.parent)
    first, second, third = (tieout(f"run stock.toml --date 2026-03-0{day} --json") for day in (2, 3, 4))

    assert [four_counts(json.loads(night.out)) for night in (first, second)] == [FIRST, SECOND]
    assert (third.status, json.loads(third.out)["error"]) == (1, "OverLimit")


@pytest.mark.servers
def test_the_table_against_its_copy_locally(postgres, tieout, tmp_path, monkeypatch):
    orders = postgres_to_delta(tmp_path, postgres)
    monkeypatch.setenv(orders.variable, orders.login)

    assert four_counts(json.loads(tieout("run orders.toml --date 2026-03-02 --json").out)) == (0, 5, 0, 0)
    assert "DataLate" in tieout("run orders.toml --date 2026-03-03").err
    postgres.run(REPRICE, "postgres")
    assert tieout("run orders.toml --date 2026-03-02").status == 1


@pytest.mark.long
def test_a_file_that_changes_after_its_check_is_refused_and_no_alert_has_the_password(stock, cloud, tmp_path):
    from tieout_cdk import Pipeline

    stack, secrets = new_stack(), cloud.client("secretsmanager")
    Pipeline.from_file(stack, "Stock", stock.deployable(tmp_path))
    cloud.deploy(stack)
    secrets.create_secret(Name=stock.secret, SecretString=stock.login)
    out, wrong_password = stock.file.with_name("out"), "not-" + stock.password
    late = shutil.copy(out / "stock_20260303.csv", out / "stock_20260305.csv")

    def before_fetch(action):
        cloud.state_hooks[:] = [lambda _run, state, _input: state == "Fetch" and action()]
        return cloud.run({"date": "2026-03-05"})

    assert four_counts(cloud.run().output) == FIRST
    cloud.advance(march(5))
    changed = before_fetch(lambda: late.write_text(late.read_text() + "Z-99,Spirit level,3\n"))
    assert (changed.error, changed.states[-1]) == ("BadInput", "Fetch")
    assert "changed after its check" in changed.message
    rotated = stock.login.replace(stock.password, wrong_password)
    refused = before_fetch(lambda: secrets.put_secret_value(SecretId=stock.secret, SecretString=rotated))
    assert (refused.error, refused.states[-1]) == ("SourceMisconfigured", "Fetch")
    secrets.delete_secret(SecretId=stock.secret, ForceDeleteWithoutRecovery=True)

    assert len(cloud.messages) == len(events_of(cloud, "RunFailed")) == 2
    histories = [run.history for run in cloud.runs.values()]
    for place in (histories, cloud.logs, cloud.messages, cloud.events, objects_in(cloud.deployment.bucket)):
        assert "stock" in str(place)
        assert stock.password not in str(place)


@pytest.fixture(scope="module")
def orders(postgres, tmp_path_factory):
    return postgres_to_delta(tmp_path_factory.mktemp("postgres-to-delta"), postgres)


@pytest.fixture(scope="module")
def outputs(stock, orders, tmp_path_factory):
    """The outputs of a stack with both examples. From here on, AWS clients reach ministack."""
    project = tmp_path_factory.mktemp("project")
    (project / "infra" / "pipelines").mkdir(parents=True)
    for example in (stock, orders):
        example.deployable(project / "infra" / "pipelines")
    with deployed(project) as outputs:
        for example in (stock, orders):
            boto3.client("secretsmanager").create_secret(Name=example.secret, SecretString=example.login)
        yield outputs


def assert_kept_secret(example, executions, outputs):
    states, logs = boto3.client("stepfunctions"), boto3.client("logs")
    histories = [states.get_execution_history(executionArn=it)["events"] for it in executions]
    groups = [group["logGroupName"] for group in logs.describe_log_groups()["logGroups"]]
    lines = [logs.filter_log_events(logGroupName=group)["events"] for group in groups]
    for place, sign in ((histories, "Fetch"), (lines, "Fetched"), (objects_in(outputs["Bucket"]), "_fetched")):
        assert sign in str(place)
        assert example.password not in str(place)


@pytest.mark.servers
def test_the_vendors_file_from_the_uploaded_bundles(stock, outputs):
    nights = []
    for day, counts in (("02", FIRST), ("03", SECOND)):
        nights.append(start(outputs["StockRunsAt"], f"2026-03-{day}"))
        assert four_counts(result_of(nights[-1])) == counts
    nights.append(start(outputs["StockRunsAt"], "2026-03-04"))
    assert "same bytes" in ending_of(nights[-1])["cause"]  # ministack gives every failure one name.

    changed = objects_in(outputs["Bucket"])["results/stock/different/run_date=2026-03-03/different.csv"]
    assert changed == b"sku,name,on_hand\nH-10,Claw hammer,38\nS-30,Tenon saw,24\n"
    assert_kept_secret(stock, nights, outputs)


@pytest.mark.servers
def test_the_table_against_its_copy_from_the_uploaded_bundles(orders, outputs, postgres):
    upload(orders.file.with_name("lake"), f"s3://{outputs['Bucket']}/lake")
    equal = start(outputs["OrdersRunsAt"], "2026-03-02")
    assert four_counts(result_of(equal)) == (0, 5, 0, 0)

    postgres.run(REPRICE, "postgres")
    unequal = start(outputs["OrdersRunsAt"], "2026-03-02")
    assert "different has 1 row" in ending_of(unequal)["cause"]
    assert_kept_secret(orders, [equal, unequal], outputs)
