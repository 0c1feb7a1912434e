"""Real `cdk bootstrap` and `cdk deploy` against ministack, whose functions run from the uploaded bundles."""

import json
import os
import shlex
import shutil
import sys

import boto3
import pytest

from tests.support.bundles import HERE
from tests.support.ministack import eventually, ministack
from tests.support.tools import NODE_TOOLS, ROOT, lambda_python, output_of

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


def cdk(project, *arguments):
    return output_of(NODE_TOOLS / "cdk", "--no-notices", "--context", f"architecture={HERE}", *arguments, cwd=project)


@pytest.fixture(scope="module")
def project(tmp_path_factory, ftp):
    """A folder from which the sample pipeline, and one that checks an FTP server, have been deployed."""
    project = tmp_path_factory.mktemp("project")
    pipelines = shutil.copytree(ROOT / "infra" / "pipelines", project / "infra" / "pipelines")
    (pipelines / "export.toml").write_text(FTP_PIPELINE.format(port=ftp.port))
    settings = json.loads((ROOT / "cdk.json").read_text()) | {"app": f"{shlex.quote(sys.executable)} -m tieout_cdk"}
    (project / "cdk.json").write_text(json.dumps(settings))

    with ministack(tmp_path_factory.mktemp("ministack")) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        patch.setenv("CDK_S3_FORCE_PATH_STYLE", "true")
        patch.setenv("CDK_HOME", str(project / "home"))
        patch.setenv("PATH", str(lambda_python().parent), prepend=os.pathsep)
        cdk(project, "bootstrap")
        cdk(project, "deploy", "--require-approval=never", "--outputs-file=outputs.json")
        yield project
    shutil.rmtree(project)


@pytest.fixture
def outputs(project):
    return json.loads((project / "outputs.json").read_text())["tieout"]


def start(console_link, day):
    machine = console_link.rpartition("/")[2]
    started = boto3.client("stepfunctions").start_execution(stateMachineArn=machine, input=json.dumps({"date": day}))
    return started["executionArn"]


def result_of(execution):
    states = boto3.client("stepfunctions")
    eventually(lambda: states.describe_execution(executionArn=execution)["status"] != "RUNNING")
    ended = states.describe_execution(executionArn=execution)
    assert ended["status"] == "SUCCEEDED", ended
    return json.loads(ended["output"])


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
