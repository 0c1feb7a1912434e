import gzip

import pytest

from tests.connectors.contract import HOUR, FileContract, Run, expect
from tests.connectors.read_contract import RemoteReadContract, access_of, files_of
from tests.connectors.service_contracts import ALIBABA, AccessKeyContract, BucketHarness
from tests.connectors.standins.oss import BUCKET, OWN_DOMAIN, Oss
from tests.connectors.standins.server import xml
from tieout.errors import BadInput, SourceMisconfigured


class OssHarness(BucketHarness):
    settings = {"type": "oss", "bucket": BUCKET, **ALIBABA}


@pytest.fixture
def harness():
    with Oss() as service:
        yield OssHarness(service)


class TestOss(FileContract, AccessKeyContract):
    throttled = (503, "QpsLimitExceeded")


@pytest.mark.long
class TestReadingOss(RemoteReadContract):
    def test_a_link_is_read_as_its_target(self, harness):
        harness.put("one", b"prices")
        harness.service.link("/in/latest", "/in/one")
        with access_of(harness).open(*files_of(harness, "latest")) as reader:
            assert reader.readall() == b"prices"

    def test_an_object_that_is_marked_as_gzip_comes_as_it_is_stored(self, harness):
        def marked(request, reply):
            if request.path.endswith(".gz"):
                reply.content_encoding = "gzip"
            return reply

        harness.service.spoil, content = marked, gzip.compress(b"id\n1\n" * 99)
        harness.put("f.csv.gz", content)
        with access_of(harness).open(*files_of(harness, "f.csv.gz")) as reader:
            assert reader.readall() == content

    @pytest.mark.parametrize(
        ("code", "error", "advice"),
        [("AccessDenied", SourceMisconfigured, "oss:GetObject"), ("InvalidObjectState", BadInput, "Restore it")],
    )
    def test_an_object_that_is_listed_but_refused(self, harness, code, error, advice):
        harness.deliver("one")
        refusal = harness.service.error(403, code)
        harness.service.spoil = lambda request, reply: refusal if request.path.endswith("/one") else reply
        with pytest.raises(error, match=advice), access_of(harness).open(*files_of(harness, "one")) as reader:
            reader.readall()


def test_a_missing_bucket_is_not_a_missing_file(harness):
    assert "404 NoSuchBucket" in expect("misconfigured", harness.source_with(bucket="other"), harness.target("one"))


def test_an_s3_server_s_listing_is_not_read_as_empty(harness):
    listing = "<Name>drop</Name><IsTruncated>false</IsTruncated><Contents><Key>in/one</Key><Size>3</Size></Contents>"
    document = f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{listing}</ListBucketResult>'
    harness.service.spoil = lambda request, reply: xml(document)
    assert "not an OSS listing" in expect("misconfigured", harness.source, harness.target("one"))


def test_a_folder_made_in_the_console_exists_but_holds_no_file(harness):
    harness.service.put("/in/empty/", size=0)
    expect("ready", harness.source, harness.target("empty/"))
    expect("not yet", harness.source, harness.target("empty/"), min_count=1)


def test_only_the_pattern_s_prefix_is_listed(harness):
    expect("not yet", harness.source, harness.target("day=1/part-*.csv"))
    assert [request.args["prefix"] for request in harness.service.requests] == ["in/day=1/part-"]


def test_an_account_that_must_use_its_own_domain_is_told_so_and_can(harness):
    service = harness.service
    forbidden = service.error(400, "PublicEndpointForbidden")
    service.spoil = lambda request, reply: reply if request.host.startswith(OWN_DOMAIN) else forbidden
    harness.deliver("one")
    assert "`use_cname`" in expect("misconfigured", harness.source, harness.target("one"))
    source = harness.source_with(endpoint=f"http://{OWN_DOMAIN}:{service.port}", use_cname=True)
    expect("ready", source, harness.target("one"))
    assert (service.requests[-1].host, service.requests[-1].path) == (f"{OWN_DOMAIN}:{service.port}", "/")


@pytest.mark.parametrize("name", ["d/latest", "d/lat*", "d/"])
def test_a_link_stands_for_its_target(harness, name):
    harness.service.link("/in/d/latest", "/in/one")
    run = Run(harness.source, harness.target(name) | {"unchanged_for": "30m", "every": "1h"})
    assert "has not arrived" in run.poll().note
    harness.deliver("one")
    assert "1 file, 3 bytes" in run.poll().note
    harness.change("one")
    assert run.poll(after=HOUR).outcome == "wait"
    assert run.poll(after=2 * HOUR).outcome == "ready"


def test_a_link_that_cannot_be_followed_matters_only_if_it_matches(harness):
    harness.deliver("one")
    harness.service.link("/in/one-latest", "/in/one")
    denial = harness.service.error(403, "AccessDenied")
    harness.service.spoil = lambda request, reply: denial if request.method == "HEAD" else reply
    expect("ready", harness.source, harness.target("one"))
    assert "oss:GetObject" in expect("misconfigured", harness.source, harness.target("one*"))
