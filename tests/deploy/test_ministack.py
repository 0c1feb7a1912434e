"""Real `cdk bootstrap` and `cdk deploy` against ministack, whose functions run from the uploaded bundles."""

import json
import shutil

import boto3
import pytest

from tests.support.ministack import cdk, deployed, eventually, result_of, start
from tests.support.tools import ROOT

pytestmark = pytest.mark.servers

FTP_PIPELINE = """
[source.vendor]
type = "ftp"
host = "127.0.0.1"
port = {port}
secret = "vendor/ftp"

[[check]]
source = "vendor"
path = "/export_{{date}}.done"
every = "2s"
max_checks = 500

[[then]]
sqs = "released"
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, ftp):
    """A folder from which the sample pipeline, and one that checks an FTP server, have been deployed."""
    project = tmp_path_factory.mktemp("project")
    pipelines = shutil.copytree(ROOT / "infra" / "pipelines", project / "infra" / "pipelines")
    (pipelines / "export.toml").write_text(FTP_PIPELINE.format(port=ftp.port))
    with deployed(project):
        yield project


@pytest.fixture
def outputs(project):
    return json.loads((project / "outputs.json").read_text())["tieout"]


def test_a_dropped_file_is_compared_with_the_last_one(outputs):
    s3, bucket = boto3.client("s3"), outputs["Bucket"]
    assert outputs["PricesDropFilesAt"] == f"s3://{bucket}/incoming/prices_{{date:%Y%m%d}}.csv"
    same = "".join(f"{sku},5\n" for sku in range(10, 110))
    for day, rows in {"02": f"1,10\n2,20\n{same}", "03": f"{same}2,21\n3,30\n"}.items():
        s3.put_object(Bucket=bucket, Key=f"incoming/prices_202603{day}.csv", Body=f"sku,price\n{rows}")
        result = result_of(start(outputs["PricesRunsAt"], f"2026-03-{day}"))
        assert result["status"] == "released"

    def published(table, name):
        location = f"{outputs['PricesResultsAt']}{table}/run_date=2026-03-03/{name}"
        return s3.get_object(Bucket=bucket, Key=location.removeprefix(f"s3://{bucket}/"))["Body"].read().decode()

    expected = {"in_a_only": "1,10\n", "same": same, "different": "2,21\n", "in_b_only": "3,30\n"}
    for table, rows in expected.items():
        assert published(table, f"{table}.csv") == f"sku,price\n{rows}"
    assert json.loads(published("summary", "summary.json"))["counts"] == result["counts"]
    assert "<html" in published("report", "report.html")


def test_a_late_file_on_an_ftp_server_releases_the_next_step(outputs, ftp):
    sqs, states = boto3.client("sqs"), boto3.client("stepfunctions")
    queue = sqs.create_queue(QueueName="released")["QueueUrl"]
    boto3.client("secretsmanager").create_secret(Name="vendor/ftp", SecretString=ftp.login)
    execution = start(outputs["ExportRunsAt"], "2026-03-02")

    eventually(lambda: "has not arrived" in str(states.get_execution_history(executionArn=execution)), seconds=120)
    assert not sqs.receive_message(QueueUrl=queue).get("Messages")
    (ftp.folder / "export_2026-03-02.done").touch()

    result = result_of(execution)
    assert result["status"] == "released"
    assert [json.loads(message["Body"]) for message in sqs.receive_message(QueueUrl=queue)["Messages"]] == [result]


def test_a_second_synth_finds_nothing_to_change(project):
    shutil.rmtree(project / "cdk.out")
    cdk(project, "diff", "--fail", "--method=template")
