import json
import uuid
from contextlib import ExitStack

import boto3
import pytest
from moto.core import enable_iam_authentication

from tests.connectors.contract import FileContract, Harness, Run, expect
from tests.connectors.files.folders import login
from tests.connectors.read_contract import ReadContract, RemoteReadContract, access_of, files_of
from tieout.checks.poll import current_fingerprints
from tieout.connectors.files.s3.connector import S3Connector
from tieout.connectors.registry import DEFAULT_SOURCE
from tieout.errors import SourceMisconfigured


class S3Harness(Harness):
    source = DEFAULT_SOURCE

    def __init__(self, s3, bucket, monkeypatch, cleanup):
        self.s3, self.bucket, self.monkeypatch, self.cleanup = s3, bucket, monkeypatch, cleanup

    def target(self, name):
        return {"path": f"s3://{self.bucket}/{name}"}

    def deliver(self, name):
        self.put(name, b"abc")

    def change(self, name):
        self.put(name, b"abcdef")

    def put(self, name, content):
        self.s3.put_object(Bucket=self.bucket, Key=name, Body=content)

    def deliver_many(self):
        from moto.s3.models import s3_backends

        for number in range(1001):  # Behind the server's back, which is a hundred times as fast.
            s3_backends["123456789012"]["aws"].put_object(self.bucket, f"part-{number}", b"abc")
        return self.target("part-*"), 1001

    def denied(self, name):
        return self.as_user(allowed="s3:GetObject")

    def as_user(self, allowed):
        """From here on, moto checks signatures and policies."""
        iam, user = boto3.client("iam"), uuid.uuid4().hex
        iam.create_user(UserName=user)
        policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": allowed, "Resource": "*"}]}
        iam.put_user_policy(UserName=user, PolicyName="only", PolicyDocument=json.dumps(policy))
        key = iam.create_access_key(UserName=user)["AccessKey"]
        self.cleanup.enter_context(enable_iam_authentication())
        secret = login(self.monkeypatch, access_key_id=key["AccessKeyId"], secret_access_key=key["SecretAccessKey"])
        return S3Connector(type="s3", secret=secret)

    def at_port(self, port):
        return S3Connector.parse({"type": "s3", "endpoint": f"http://127.0.0.1:{port}", "timeout": "1s"})


@pytest.fixture
def harness(s3, bucket, monkeypatch):
    with ExitStack() as cleanup:
        yield S3Harness(s3, bucket, monkeypatch, cleanup)


class TestS3(FileContract, ReadContract):
    pass


@pytest.mark.long
class TestReadingAnotherAccount(RemoteReadContract):
    @pytest.fixture(autouse=True)
    def _with_its_own_keys(self, harness, moto_url, monkeypatch):
        secret = login(monkeypatch, access_key_id="PARTNER", secret_access_key="partner's key")
        harness.source = S3Connector(type="s3", endpoint=moto_url, secret=secret)

    def test_the_secret_s_keys_must_be_allowed_to_read(self, harness):
        harness.deliver("one")
        harness.source = harness.as_user(allowed="s3:ListBucket")
        (file,) = files_of(harness, "one")
        with pytest.raises(SourceMisconfigured, match="refused GetObject"), access_of(harness).open(file) as reader:
            reader.readall()


def test_a_missing_bucket_is_not_waited_for(harness):
    assert 'no bucket "nowhere"' in expect("misconfigured", harness.source, {"path": "s3://nowhere/one"})


def test_the_keys_in_the_secret_are_used_and_need_only_to_list(harness):
    harness.deliver("one")
    expect("ready", harness.as_user(allowed="s3:ListBucket"), harness.target("one"))


def test_the_console_s_folder_placeholder_is_an_empty_folder(harness):
    harness.s3.put_object(Bucket=harness.bucket, Key="day/", Body=b"")
    expect("ready", harness.source, harness.target("day/"))
    expect("not yet", harness.source, harness.target("day/*"))
    expect("not yet", harness.source, harness.target("day/"), min_count=1)


def test_an_endpoint_that_is_no_url(harness):
    source = S3Connector(type="s3", endpoint="not a url")
    assert "https://host:port" in expect("misconfigured", source, harness.target("one"))


def test_the_fingerprint_shows_a_change_after_the_check(harness):
    harness.deliver("day/one")
    keys = harness.target("day/")
    passed = Run(harness.source, keys).poll().fingerprint
    assert {passed} == current_fingerprints(keys["path"], DEFAULT_SOURCE, {})
    harness.change("day/one")
    assert passed not in current_fingerprints(keys["path"], DEFAULT_SOURCE, {})


def test_another_system_s_files_have_no_fingerprint(harness, moto_url):
    harness.deliver("one")
    decision = Run(S3Connector(type="s3", endpoint=moto_url), harness.target("one")).poll()
    assert (decision.outcome, decision.fingerprint) == ("ready", None)


@pytest.mark.parametrize(
    ("key", "prefix"), [("in/a.csv", "in/a.csv"), ("in/", "in/"), ("in/a_*.csv", "in/a_*"), ("in/[ab]/c", "in/*")]
)
def test_the_grant_is_a_listing_of_one_prefix(key, prefix):
    (grant,) = DEFAULT_SOURCE.permissions(f"s3://drop/{key}")
    assert grant.actions == ("s3:ListBucket",)
    assert (grant.resources, grant.s3_prefixes) == (("arn:{partition}:s3:::drop",), (prefix,))


def test_reading_takes_a_listing_and_the_objects_unless_a_secret_gives_the_keys():
    listing, reading = S3Connector(type="s3", region="eu-west-2").read_permissions("s3://drop/in/*/a[12].csv")
    assert (listing.actions, listing.s3_prefixes) == (("s3:ListBucket",), ("in/*",))
    assert reading.actions == ("s3:GetObject",)
    assert reading.resources[0] == "arn:{partition}:s3:::drop/in/*/a*.csv"
    assert S3Connector(type="s3", secret="partner/s3").read_permissions("s3://drop/in/") == ()
