"""HDFS on a real cluster. The NameNode that is named first is on standby."""

import socket
import uuid

import pytest

from tests.connectors.contract import Harness, PermissionBitsContract, Run, expect
from tests.connectors.files.folders import changed, login
from tests.connectors.read_contract import RemoteReadContract, access_of, files_of
from tests.servers.hadoop import SUPERUSER, Hadoop
from tieout.connectors.files.hdfs import HdfsConnector
from tieout.errors import BadInput, SourceMisconfigured

pytestmark = pytest.mark.servers


class HdfsHarness(Harness):
    def __init__(self, hadoop):
        self.hadoop, self.folder = hadoop, f"/{uuid.uuid4().hex}"
        self.source = HdfsConnector(type="hdfs", endpoint=[hadoop.url("one"), hadoop.url("two")], user="reader")

    def target(self, name):
        return {"path": f"{self.folder}/{name}"}

    def deliver(self, name):
        self.put(name, b"abc")

    def put(self, name, content):
        # This release's DataNode decodes a name twice, so only the NameNode is shown it.
        folder = f"{self.folder}/{name}".rpartition("/")[0]
        self.hadoop.call("PUT", f"{self.folder}-new", "CREATE", content, permission="644")
        self.hadoop.call("PUT", folder, "MKDIRS")
        path = f"{self.folder}/{name}"
        self.hadoop.call("PUT", f"{self.folder}-new", "RENAME", destination=path, renameoptions="OVERWRITE")

    def change(self, name):
        self.hadoop.call("POST", f"{self.folder}/{name}", "APPEND", b"def")

    def deliver_many(self):
        for number in range(45):
            self.deliver(f"part-{number}")
        return self.target("part-*"), 45

    def denied(self, name):
        self.restrict(name.partition("/")[0] if "/" in name else "", 0o700)
        return self.source

    def restrict(self, name, mode):
        self.hadoop.call("PUT", f"{self.folder}/{name}", "SETPERMISSION", permission=f"{mode:o}")

    def at_port(self, port):
        return changed(self.source, endpoint=f"http://127.0.0.1:{port}", timeout="1s")


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    with Hadoop(tmp_path_factory.mktemp("hadoop")) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def harness(hadoop):
    return HdfsHarness(hadoop)


class TestHdfs(PermissionBitsContract, RemoteReadContract):
    pass


def test_an_awkward_name_never_gives_another_file_s_bytes(harness):
    for name in ("t=1%3A2/a+b #?&é", "100%", "+é", "a%41"):
        harness.put(name, b"right")
        with access_of(harness).open(*files_of(harness, name)) as reader:
            assert reader.readall() == b"right"
    harness.put("aA", b"wrong")
    with pytest.raises(BadInput, match="Rename one"), access_of(harness).open(*files_of(harness, "a%41")) as reader:
        reader.readall()


def test_a_file_that_may_be_listed_but_not_read(harness):
    harness.deliver("one")
    harness.restrict("one", 0o600)
    (file,) = files_of(harness, "one")
    with pytest.raises(SourceMisconfigured, match="Permission denied"), access_of(harness).open(file) as reader:
        reader.readall()


def test_the_user_may_come_from_a_secret(harness, monkeypatch):
    harness.deliver("one")
    source = changed(harness.denied("one"), user=None, secret=login(monkeypatch, user=SUPERUSER))
    expect("ready", source, harness.target("one"))


def test_a_dead_namenode_is_passed_over(harness):
    harness.deliver("one")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]},{harness.source.endpoint}"
        expect("ready", changed(harness.source, endpoint=endpoint), harness.target("one"))


def test_a_wrong_address_s_404_is_not_a_missing_file(harness, hadoop):
    source = changed(harness.source, endpoint=f"{hadoop.url(hadoop.active)}/elsewhere")
    assert "not as WebHDFS" in expect("misconfigured", source, harness.target("one"))


def test_a_check_rides_out_a_failover(harness, hadoop):
    run = Run(harness.source, harness.target("one"))
    assert "has not arrived" in run.poll().note
    harness.deliver("one")
    standby = "one" if hadoop.active == "two" else "two"

    hadoop.promote(None)
    during = run.poll()
    assert (during.outcome, during.note.count("is on standby")) == ("wait", 2)

    hadoop.promote(standby)
    assert run.poll().outcome == "ready"
