from xml.etree import ElementTree

import pytest

from tests.connectors.contract import FileContract, Run, expect
from tests.connectors.read_contract import DATA, RemoteReadContract, access_of, files_of
from tests.connectors.service_contracts import ALIBABA, REPEATED_HOUR, AccessKeyContract, BucketHarness
from tests.connectors.standins.oss import BUCKET, OssHdfs

pytest.importorskip("pyjindo", reason="JindoSDK has no build for this system")


class OssHdfsHarness(BucketHarness):
    settings = {"type": "oss-hdfs", "bucket": BUCKET, **ALIBABA}

    def deliver_for_several_requests(self):
        for number in range(self.service.PAGE + 1):
            self.deliver(f"part-{number}")
        return self.target("") | {"min_count": 1}


@pytest.fixture
def harness():
    with OssHdfs() as service:
        yield OssHdfsHarness(service)


class TestOssHdfs(FileContract, AccessKeyContract):
    throttled = (503, "QpsLimitExceeded")

    @pytest.mark.xfail(strict=True, reason="JindoSDK takes any certificate, as docs/sources.md warns")
    def test_an_untrusted_certificate_is_sent_nothing(self, harness):
        super().test_an_untrusted_certificate_is_sent_nothing(harness)


@pytest.mark.long
class TestReadingOssHdfs(RemoteReadContract):
    def test_a_dropped_connection_is_made_good(self, harness):
        """The client's connections are its own, so it is the server that breaks off."""
        harness.put("f.bin", DATA * 200)
        broken = []

        def break_off(request, reply):
            if request.range and request.range.ranges[0][0] and not broken:
                broken.append(request)
                reply.response = [reply.data[:1000]]
            return reply

        harness.service.spoil = break_off
        with access_of(harness).open(*files_of(harness, "f.bin")) as reader:
            assert (reader.readall() == DATA * 200, len(broken)) == (True, 1)


@pytest.mark.parametrize(
    ("number", "kind"),
    [
        pytest.param(30001, "not yet", id="not found"),
        pytest.param(30020, "not yet", id="parent is a file"),
        pytest.param(30007, "misconfigured", id="invalid path"),
        pytest.param(30009, "misconfigured", id="no permission"),
        pytest.param(30018, "misconfigured", id="access control"),
        pytest.param(30021, "misconfigured", id="a parent is closed"),
        pytest.param(30008, "unreachable", id="standby"),
        pytest.param(30017, "unreachable", id="retriable"),
        pytest.param(30027, "unreachable", id="safe mode"),
    ],
)
@pytest.mark.parametrize("name", ["one", "*.csv"])
def test_a_failure_inside_http_200(harness, name, number, kind):
    harness.service.spoil = lambda request, reply: harness.service.failure(number)
    expect(kind, harness.source, harness.target(name))


def test_a_missing_bucket_is_not_a_missing_file(harness):
    assert "404" in expect("misconfigured", harness.source_with(bucket="other"), harness.target("one"))


@pytest.mark.parametrize("instant", REPEATED_HOUR)
def test_the_client_s_local_times_become_instants(harness, instant):
    harness.service.put("/in/one", modified=instant)
    assert Run(harness.source, harness.target("one")).answer().newest_modified == instant


def test_the_bucket_s_root_can_be_searched(harness):
    harness.service.put("/one.csv")
    for path in ("/one.csv", "/*.csv", "/"):
        expect("ready", harness.source, {"path": path}, min_count=1)


def test_it_asks_as_the_user_that_is_named(harness):
    expect("not yet", harness.source_with(user="etl"), harness.target("one"))
    assert {ElementTree.fromstring(request.data).findtext("user") for request in harness.service.requests} == {"etl"}


@pytest.mark.parametrize("variable", ["OSS_ENDPOINT", "OSS_ACCESS_ID", "OSS_ACCESS_KEY"])
def test_the_environment_cannot_redirect_the_client_unnoticed(harness, monkeypatch, variable):
    monkeypatch.setenv(variable, f"127.0.0.1:{harness.service.port}")
    assert f"Unset {variable}" in expect("misconfigured", harness.source, harness.target("one"))
    assert harness.service.requests == []
