import zlib
from base64 import b64encode
from hashlib import sha256

import pytest

from tests.support.faults import CUT, LOST, faulty_s3
from tieout.connectors.locations import open_file, store_for
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

DATA = bytes(range(256)) * 80


@pytest.fixture
def location(bucket):
    return f"s3://{bucket}/f"


def once(fault, method):
    faults = [fault]
    return lambda request: faults.pop() if faults and request.method == method else None


def test_a_body_that_breaks_off_once_is_fetched_again(proxy, location):
    store = store_for(location)
    store.write(location, DATA)
    with open_file(store.stat(location)) as reader:
        proxy.fault = once(CUT, "GET")
        assert reader.readall() == DATA


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ((403, "AccessDenied"), SourceMisconfigured, "AccessDenied"),
        ((404, "NoSuchBucket"), SourceMisconfigured, "no bucket"),
        ((503, "SlowDown"), SourceUnreachable, "SlowDown"),
        (LOST, SourceUnreachable, "connection"),
        (CUT, SourceUnreachable, "connection"),
    ],
)
def test_a_failure_is_named_and_never_reads_as_absent(proxy, location, fault, error, message):
    store = store_for(location)
    store.write(location, DATA)
    proxy.fault = lambda request: fault
    for call in (store.stat, store.read, lambda prefix: list(store.list(prefix))):
        with pytest.raises(error, match=message):
            call(location)


def test_a_copy_of_a_replaced_object_is_refused(proxy, location):
    store = store_for(location)
    store.write(location, DATA)
    file = store.stat(location)
    # moto ignores this condition, so the proxy answers as S3 would.
    stale = (412, "PreconditionFailed")
    proxy.fault = lambda request: stale if request.headers.get("x-amz-copy-source-if-match") == file.etag else None
    with pytest.raises(BadInput, match="replaced or deleted"):
        store.copy(file, f"{location}.copy")


def test_a_swap_whose_reply_was_lost_is_not_taken_for_a_lost_race(location, moto_url, monkeypatch):
    with faulty_s3(moto_url, monkeypatch, attempts=2) as proxy:
        proxy.fault = once(LOST, "PUT")
        assert store_for(location).swap(location, b"mine", None)


def denying(is_denied):
    return lambda request: (403, "AccessDenied") if is_denied(request) else None


def test_a_denied_read_is_a_deleted_input_only_where_a_listing_shows_it_gone(proxy, location):
    store = store_for(location)
    store.write(location, DATA)
    file = store.stat(location)
    proxy.fault = denying(lambda request: request.method != "DELETE" and "list-type" not in request.path)

    def read():
        with open_file(file) as reader:
            reader.readall()

    for call in (read, lambda: store.copy(file, f"{location}.copy")):
        with pytest.raises(SourceMisconfigured, match="Requester Pays buckets are not supported"):
            call()
    store.delete([location])
    for call in (read, lambda: store.copy(file, f"{location}.copy")):
        with pytest.raises(BadInput, match="replaced or deleted"):
            call()


def test_a_copy_that_a_vpc_endpoint_refuses_is_made_by_reading(proxy, location):
    store = store_for(location)
    store.write(location, DATA)
    proxy.fault = denying(lambda request: "x-amz-copy-source" in request.headers)
    store.copy(store.stat(location), f"{location}.copy")
    assert store.read(f"{location}.copy")[0] == DATA


def test_an_archived_object_is_named_as_such(s3, bucket, location):
    s3.put_object(Bucket=bucket, Key="f", Body=DATA, StorageClass="GLACIER")
    store = store_for(location)
    with pytest.raises(BadInput, match="it is archived"), open_file(store.stat(location)) as reader:
        reader.readall()


@pytest.mark.parametrize(
    ("name", "message"),
    [("in--use1-az4--x-s3", "directory buckets"), ("arn:aws:s3:us-east-1:123456789012:accesspoint", "ARNs")],
)
def test_kinds_of_bucket_that_are_not_supported_are_refused(aws, name, message):
    with pytest.raises(BadInput, match=message):
        store_for("s3://").stat(f"s3://{name}/f")


def test_a_look_at_a_head_or_footer_fetches_little_and_a_whole_read_each_byte_once(proxy, location):
    store, ranges = store_for(location), []
    store.write(location, DATA)
    file = store.stat(location)
    proxy.fault = lambda request: ranges.append(tuple(map(int, request.headers["range"][6:].split("-"))))
    with open_file(file, concurrency=4) as reader:
        assert (reader.read(10), reader.seek(-10, 2), reader.read(10)) == (DATA[:10], len(DATA) - 10, DATA[-10:])
    assert ranges == [(0, 2047), (len(DATA) - 256, len(DATA) - 1)]
    ranges.clear()
    with open_file(file, concurrency=4) as reader:
        assert reader.readall() == DATA
    assert sum(last + 1 - first for first, last in ranges) == len(DATA)


def test_each_part_is_signed_with_its_checksums_and_sent_again_after_a_fault(location, moto_url, monkeypatch):
    with faulty_s3(moto_url, monkeypatch, attempts=2) as proxy:
        parts, slow_down = [], once((503, "SlowDown"), "PUT")
        proxy.fault = lambda request: (request.method == "PUT" and parts.append(request.headers)) or slow_down(request)
        upload = store_for(location).create(location)
        upload.write(DATA)
        upload.commit()
        assert store_for(location).read(location)[0] == DATA
    first = DATA[:4096]
    for headers in parts[:2]:
        assert headers["x-amz-checksum-crc32"] == b64encode(zlib.crc32(first).to_bytes(4)).decode()
        assert headers["x-amz-content-sha256"] == sha256(first).hexdigest()
