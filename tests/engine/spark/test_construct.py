import json
import zipfile
from pathlib import Path

import pytest
from aws_cdk import App, Stack, aws_ec2
from cdk_nag import AwsSolutionsChecks

from tieout.errors import BadInput
from tieout.pipeline.spec.deploy_tables import SparkSize
from tieout_cdk import Compare
from tieout_cdk._glue import SparkJob
from tieout_cdk._hosting import Hosting


@pytest.fixture(scope="module")
def synthesized(tmp_path_factory):
    app = App(outdir=str(tmp_path_factory.mktemp("cdk")), context={"aws:cdk:bundling-stacks": []})
    stack = Stack(app, "Jobs")
    vpc = aws_ec2.Vpc(Stack(app, "Network"), "Vpc")
    subnets = aws_ec2.SubnetSelection(subnet_type=aws_ec2.SubnetType.PRIVATE_WITH_EGRESS)
    SparkJob(stack, "Spark", SparkSize(workers=3, timeout="90s"), Hosting(vpc=vpc, vpc_subnets=subnets))
    return stack, app.synth().get_stack_by_name("Jobs").template, Path(app.outdir)


def only(template, kind):
    (found,) = (resource["Properties"] for resource in template["Resources"].values() if resource["Type"] == kind)
    return found


def test_the_job_is_sized_and_placed_as_asked(synthesized):
    job = only(synthesized[1], "AWS::Glue::Job")
    assert (job["GlueVersion"], job["NumberOfWorkers"], job["Timeout"], job["MaxRetries"]) == ("5.1", 3, 2, 0)
    assert len(job["Connections"]["Connections"]) == 1
    assert "PrivateSubnet1" in json.dumps(only(synthesized[1], "AWS::Glue::Connection"))


def test_the_role_may_read_the_wheel_that_the_job_names(synthesized):
    _, template, outdir = synthesized
    assets = json.loads((outdir / "Jobs.assets.json").read_text())["files"].values()
    (wheel,) = (asset for asset in assets if asset["source"]["path"].endswith(".whl"))
    (key,) = (destination["objectKey"] for destination in wheel["destinations"].values())
    assert key.endswith("-0-cp311-cp311-linux_x86_64.whl")
    assert key in json.dumps(only(template, "AWS::Glue::Job")["NonOverridableArguments"])
    assert key in json.dumps(only(template, "AWS::IAM::Policy"))
    assert "tieout/engine/task.py" in zipfile.ZipFile(outdir / wheel["source"]["path"]).namelist()


def test_cdk_nag_finds_nothing_without_a_written_reason(synthesized):
    report = AwsSolutionsChecks().validate_scope(synthesized[0])
    assert [violation.rule_name for violation in report.violations] == []


@pytest.mark.parametrize(
    ("setting", "message"), [({"workers": 1}, "spark.workers: .* 2"), ({"timeout": "8d"}, "seven")]
)
def test_a_size_that_glue_would_refuse_fails_at_synth(setting, message):
    stack = Stack(App(context={"aws:cdk:bundling-stacks": []}))
    with pytest.raises(BadInput, match=message):
        Compare(stack, "large", a="old/", b="new/", key="id", engine="spark", spark=setting)
