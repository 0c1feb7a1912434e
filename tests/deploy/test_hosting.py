"""The bucket and key that a user brings."""

import pytest

from emulator.template import ACCOUNT, REGION, Deployment, new_stack, synthesize
from tieout import BadInput

KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
GATE = '[[check]]\npath = "a.csv"\nmax_checks = 1\n'


@pytest.fixture
def build(tmp_path):
    """The stack of two pipelines that `cdk synth -c key=value` makes."""
    from aws_cdk import App

    from tieout_cdk.__main__ import build

    for name in ("one", "two"):
        (tmp_path / f"{name}.toml").write_text(GATE)
    return lambda **given: build(App(context={"aws:cdk:bundling-stacks": [], "pipelines": str(tmp_path), **given}))


def test_a_key_without_a_bucket_encrypts_the_stacks_own(build):
    bucket = Deployment(synthesize(build(kms_key=KEY))).one("AWS::S3::Bucket")
    (rule,) = bucket.properties["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert rule["ServerSideEncryptionByDefault"]["KMSMasterKeyID"] == KEY


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"kms_key": "alias/data"}, "IAM cannot name a key by its id or an alias"),
        ({"kms_key": f"arn:aws:kms:{REGION}:{ACCOUNT}:alias/data"}, "IAM cannot name a key by its id or an alias"),
        ({"bucket": "s3://drop"}, "a bucket's bare name"),
        ({"bucket": "drop--use1-az4--x-s3"}, "directory buckets"),
        ({"runtime": "3.13"}, 'named like "python3.13"'),
    ],
)
def test_a_context_value_that_could_never_work_is_refused(build, context, message):
    with pytest.raises(BadInput, match=message):
        build(**context)


def test_a_construct_refuses_an_imported_alias():
    from aws_cdk import aws_kms as kms

    from tieout_cdk import Pipeline

    stack, check = new_stack(), {"path": "a.csv", "max_checks": 1}
    with pytest.raises(BadInput, match="IAM cannot grant the use of a key by its alias"):
        Pipeline(stack, "one", check=check, encryption_key=kms.Alias.from_alias_name(stack, "Key", "alias/data"))


def test_settings_without_effect_still_synthesize_with_a_warning_each():
    from aws_cdk import aws_ec2 as ec2

    from tieout_cdk import Check, Pipeline

    stack, check = new_stack(), {"path": "/a.csv", "max_checks": 1}
    ftp = {"type": "ftp", "endpoint": "127.0.0.1:21", "port": 2121}
    subnets = ec2.SubnetSelection(one_per_az=True)
    for construct in (
        Pipeline(stack, "one", source={"vendor": ftp}, check=check | {"source": "vendor"}, vpc_subnets=subnets),
        Check(stack, "two", source=ftp, vpc_subnets=subnets, **check),
    ):
        of_vpc, of_port = (entry.data for entry in construct.node.metadata if entry.type == "aws:cdk:warning")
        assert "apply only beside a VPC" in of_vpc
        assert "different ports, and 21 is used" in of_port
