"""Fixtures that point AWS clients at the emulator."""

import uuid

import boto3
import pytest

from emulator.cloud import Cloud
from emulator.server import moto_server


@pytest.fixture(scope="session")
def moto_url():
    with moto_server() as url:
        yield url


@pytest.fixture
def aws(moto_url, monkeypatch):
    """Points every AWS client made during the test at moto."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)


@pytest.fixture
def s3(aws):
    return boto3.client("s3")


@pytest.fixture
def bucket(s3):
    """The name of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3.create_bucket(Bucket=name)
    return name


@pytest.fixture
def cloud(moto_url, aws):
    with Cloud(moto_url) as cloud:
        yield cloud
