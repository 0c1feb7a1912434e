import moto.s3.models
import pytest

from tests.support.faults import faulty_s3
from tieout.connectors.files.s3 import streams as s3_streams


@pytest.fixture(autouse=True)
def small_requests(monkeypatch):
    """Kilobytes take the paths that gigabytes would."""
    monkeypatch.setattr(s3_streams, "RANGE_SIZE", 4096)
    monkeypatch.setattr(s3_streams, "PART_SIZE", 4096)
    monkeypatch.setattr(moto.s3.models, "S3_UPLOAD_PART_MIN_SIZE", 4096)


@pytest.fixture
def proxy(bucket, moto_url, monkeypatch):
    """The `s3` fixture's client was made first, so it still sees moto directly."""
    with faulty_s3(moto_url, monkeypatch) as running:
        yield running
