"""A new connector is one module and one line in the registry. So is a new format, and the two work together."""

import hashlib
import json
from datetime import UTC, datetime

import pytest
from werkzeug import Response

from tests.connectors.contract import FileContract, Harness
from tests.connectors.read_contract import ReadContract
from tests.connectors.standins.server import StandIn
from tests.formats.toy_format import PAIRS, encode_pairs
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.formats.registry import FORMATS


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(CONNECTORS, "toy", "tests.connectors.toy.connector:ToyConnector")
    monkeypatch.setitem(FORMATS, "pairs", PAIRS)


class ToyHarness(Harness, StandIn):
    """It is also the server."""

    def __init__(self):
        super().__init__()
        self.source = connector_class("toy")(type="toy")
        self.files, self.is_closed = {}, False

    def answer(self, request):
        if self.is_closed:
            return Response(status=403)
        if request.path == "/list":
            found = sorted(name for name in self.files if name.startswith(request.args["prefix"]))
            return Response(json.dumps([[name, *self.files[name][1:]] for name in found]))
        content, *_, etag = self.files[request.args["name"]]
        return Response(content) if etag == request.args["etag"] else Response(status=412)

    def target(self, name):
        return {"path": f"toy://{name}"}

    def put(self, name, content):
        facts = len(content), datetime.now(UTC).isoformat(), hashlib.sha256(content).hexdigest()
        self.files[f"toy://{name}"] = content, *facts

    def deliver(self, name):
        self.put(name, b"abc")

    def change(self, name):
        self.put(name, b"abcdef")

    def deliver_many(self):
        for number in range(50):
            self.deliver(f"part-{number}")
        return self.target("part-*"), 50

    def denied(self, name):
        self.is_closed = True
        return self.source

    def at_port(self, port):
        return self.source.parse({"type": "toy", "endpoint": f"http://127.0.0.1:{port}", "timeout": "1s"})


@pytest.fixture
def harness(monkeypatch):
    with ToyHarness() as harness:
        monkeypatch.setenv("TOY_URL", harness.url)
        yield harness


class TestToy(FileContract, ReadContract):
    pass


def test_a_pipeline_waits_on_it_as_a_source(harness, tieout, tmp_path):
    (tmp_path / "wait.toml").write_text(
        """
        source.vendor = { type = "toy" }
        check = { source = "vendor", path = "toy://in/{date}.csv", min_size = 3, max_checks = 1 }
        """
    )
    late = tieout("run wait.toml --date 2026-03-02")
    assert (late.status, "toy://in/2026-03-02.csv on vendor had not arrived" in late.err) == (1, True)
    harness.deliver("in/2026-03-02.csv")
    assert tieout("run wait.toml --date 2026-03-02").status == 0


def test_the_toy_format_on_the_toy_server_is_checked_and_then_compared(harness, tieout, tmp_path):
    (tmp_path / "old.csv").write_text("sku,name\n1,tea\n2,salt\n3,oil\n")
    check = "check toy://new/*.pairs --min-count 2 --max-checks 1"
    harness.put("new/1.pairs", encode_pairs([{"sku": 1, "name": "tea"}, {"sku": 2, "name": "sea salt"}]))
    assert tieout(check).status == 1
    harness.put("new/2.pairs", encode_pairs([{"sku": 4, "name": "rice"}, {"sku": 5, "name": "flour"}]))
    assert tieout(check).status == 0

    assert tieout("compare old.csv toy://new/*.pairs --key sku --out diff").status == 1
    rows = {path.stem: path.read_text().splitlines()[1:] for path in tmp_path.glob("diff/*.csv")}
    assert rows == {
        "in_a_only": ["3,oil"],
        "same": ["1,tea"],
        "different": ["2,sea salt"],
        "in_b_only": ["4,rice", "5,flour"],
    }


def test_it_has_only_the_abilities_that_it_defines(harness, tieout):
    harness.put("a.csv", b"id\n1\n")
    refused = tieout("compare toy://a.csv toy://a.csv --key id --out toy://out")
    assert (refused.status, "toy://out: only local paths and s3" in refused.err) == (2, True)
