"""What the contract suite cannot ask of every source: how an HTTP service fails, and how a table is partitioned."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from itertools import product
from textwrap import dedent

import pytest
import trustme
from pydantic import TypeAdapter
from werkzeug import Response

from tests.connectors.contract import HOUR, Harness, Run, expect
from tests.connectors.standins.catalog import Table
from tests.connectors.standins.server import KEY, StandIn, server_tls
from tieout.connectors.registry import AnyConnector

REPEATED_HOUR = [datetime(2025, 11, 2, hour, 30, tzinfo=UTC) for hour in (5, 6)]
"""Both are 01:30 on the tests' local clock."""
ALIBABA = {"region": "cn-hangzhou", "secret": "env:LOGIN"}
_ECHO = "The request was signed with"
_PAGE = f"<!DOCTYPE html><meta charset=utf-8><p>{_ECHO}"


def source_of(**settings):
    return TypeAdapter(AnyConnector).validate_python(
        {key: value for key, value in settings.items() if value is not None}
    )


class ServiceHarness(Harness):
    settings: dict
    api_path = ""

    def __init__(self, service):
        self.service = service
        self.source = self.source_with()

    def source_with(self, **changes):
        return source_of(**{**self.settings, "endpoint": self.service.url + self.api_path, **changes})

    def deliver_for_several_requests(self):
        """Returns the keys of a check that is ready, and makes each kind of request to find that out."""
        return self.deliver_many()[0]

    def denied(self, name):
        self.service.denied = True
        return self.source

    def at_port(self, port, scheme="http"):
        return self.source_with(endpoint=f"{scheme}://127.0.0.1:{port}{self.api_path}", timeout="1s")


class BucketHarness(ServiceHarness):
    def target(self, name):
        return {"path": f"/in/{name}"}

    def deliver(self, name):
        self.service.put(f"/in/{name}")

    def put(self, name, content):
        self.service.put(f"/in/{name}", content=content)

    def change(self, name):
        self.service.put(f"/in/{name}", size=6)

    def deliver_many(self):
        for number in range(1001):
            self.deliver(f"part-{number}")
        return self.target("part-*"), 1001


class TableHarness(ServiceHarness):
    """Deliveries are partitions of `prices`, by ds and hh."""

    database = "sales"
    many = 101

    def __init__(self, service):
        super().__init__(service)
        self.create("prices", "ds", "hh")

    def create(self, table, *columns):
        raise NotImplementedError

    def write(self, table, *partitions):
        """Add data to each partition, given as its values, and make it if it is new."""
        raise NotImplementedError

    def keys(self, table, partition):
        return {"table": f"{self.database}.{table}", "partition": partition}

    def target(self, name):
        return self.keys("prices", {"ds": name, "hh": "00"})

    def deliver(self, name):
        self.write("prices", (name, "00"))

    change = deliver

    def deliver_many(self):
        self.write("prices", *(("many", str(number)) for number in range(self.many)))
        return self.keys("prices", "ds=many"), self.many


class CatalogHarness(TableHarness):
    """For the stand-ins that keep their tables in memory."""

    prefix = "sales"

    def create(self, table, *columns):
        self.service.tables[f"{self.prefix}.{table}"] = Table(columns)

    def create_typed(self, table, **types):
        self.service.tables[f"{self.prefix}.{table}"] = Table(tuple(types), types=types)

    def write(self, table, *partitions, modified=None):
        for values in partitions:
            self.service.tables[f"{self.prefix}.{table}"].write(values, modified)


def answer_without_arrow(source, keys):
    """The kind of answer from a Python that, like the check function, has neither pyarrow nor numpy."""
    script = """
        import json, sys
        class Missing:
            def find_spec(name, *_):
                if name in ("pyarrow", "numpy", "pandas"):
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, Missing)
        from datetime import UTC, datetime
        from tieout.checks.poll import probe_once
        from tieout.connectors.registry import connector_class
        from tieout.checks.spec import CheckSpec
        settings, keys = json.load(sys.stdin)
        source, now = connector_class(settings["type"]).parse(settings), datetime.now(UTC)
        print(probe_once(CheckSpec.parse(keys), source, scheduled_time=now, now=now, last_released=None).kind)
    """
    given = json.dumps([source.model_dump(mode="json"), keys | {"max_checks": 1}])
    return subprocess.check_output([sys.executable, "-c", dedent(script)], input=given, text=True).strip()


def _cut(reply):
    reply.response = [reply.data[: len(reply.data) // 2]]
    return reply


class ServiceContract:
    throttled = (429, "Throttling.User")

    def test_a_fault_in_any_one_reply_says_nothing_about_the_data(self, harness):
        service, keys = harness.service, harness.deliver_for_several_requests()
        waits, fails = {"unreachable"}, {"misconfigured"}
        faults = {
            "unavailable": (waits, lambda _: service.error(503, "ServiceUnavailable", _ECHO)),
            "throttled": (waits, lambda _: service.error(*self.throttled, _ECHO)),
            "bad gateway": (waits, lambda _: Response(_PAGE, 502, mimetype="text/html")),
            "cut short": (waits, _cut),
            "denied": (fails, lambda _: service.error(403, "AccessDenied", _ECHO)),
            "a web page": (waits | fails, lambda _: Response(_PAGE, mimetype="text/html")),
            "a web server's 404": (waits | fails, lambda _: Response(_PAGE, 404, mimetype="text/html")),
        }
        truth = expect("ready", harness.source, keys)
        count = len(service.requests)
        assert count > 1
        for (name, (kinds, fault)), number in product(faults.items(), range(count)):
            service.requests.clear()
            service.spoil = lambda request, reply, number=number, fault=fault: (
                fault(reply) if service.requests.index(request) == number else reply
            )
            answer = Run(harness.source, keys).answer()
            asked_again = len(service.requests) > count and answer.note == truth
            assert answer.kind in kinds or asked_again, f"{name}, for request {number + 1}: {answer.note}"
            assert _ECHO not in answer.note

    def test_a_server_that_says_yes_to_everything_is_not_read_as_empty(self, harness):
        for body in ('{"status": "ok"}', "<html><body>It works</body></html>", ""):
            harness.service.spoil = lambda request, reply, body=body: Response(body)
            answer = Run(harness.source, harness.target("one")).answer()
            assert answer.kind in ("unreachable", "misconfigured"), f"{body}: {answer.note}"

    def test_an_untrusted_certificate_is_sent_nothing(self, harness):
        with StandIn(server_tls(trustme.CA())) as stranger:
            note = expect("misconfigured", harness.at_port(stranger.port, "https"), harness.target("one"))
        assert "certificate" in note
        assert stranger.requests == []


class AccessKeyContract(ServiceContract):
    def test_an_unknown_key_fails_at_once(self, harness, set_secret):
        harness.deliver("one")
        set_secret(**KEY | {"access_key_id": "LTAIother"})
        expect("misconfigured", harness.source, harness.target("one"))

    @pytest.mark.parametrize("half", KEY)
    def test_half_a_key_is_refused_before_the_client_can_look_elsewhere(self, harness, set_secret, half):
        set_secret(**KEY | {half: " "})
        assert "empty access_key_id or" in expect("misconfigured", harness.source, harness.target("one"))
        assert harness.service.requests == []

    def test_a_temporary_key_s_token_is_sent_and_its_secret_is_not(self, harness, set_secret):
        harness.deliver("one")
        set_secret(**KEY, security_token="CAIStoken\n")
        expect("ready", harness.source, harness.target("one"))
        for request in harness.service.requests:
            assert "CAIStoken" in request.headers.values()
            assert "hush" not in f"{request.headers}{request.url}{request.data}"


class IntegerColumnContract:
    """For catalogs that hold a number as its writer spelled it. The harness has `create_typed`."""

    def test_leading_zeros_count_only_in_text(self, harness):
        harness.create_typed("hours", hh="bigint", site="string")
        harness.write("hours", ("6", "01"), ("07", "01"), ("0", "01"), ("60", "01"))
        for partition in ("hh=06", "hh=6", "hh=7", "hh=00", "hh=06/site=01", "hh=7/site=01"):
            assert ": 1 partition" in expect("ready", harness.source, harness.keys("hours", partition))
        for partition in ("hh=08", "hh=06/site=1"):
            expect("not yet", harness.source, harness.keys("hours", partition))


class PartitionContract:
    def test_whole_and_partial_specs(self, harness):
        harness.create("levels", "ds", "hh", "site")
        harness.write("levels", ("1", "00", "eu"), ("1", "00", "us"), ("1", "01", "eu"), ("10", "00", "eu"))
        counts = {"ds=1/hh=00/site=eu": 1, "site=eu, hh=00, ds=1": 1, "DS=1/HH=00": 2, "ds=1/site=eu": 2, "hh=00": 3}
        for partition, count in counts.items():
            assert f": {count} partition" in expect("ready", harness.source, harness.keys("levels", partition))
        for partition in ("ds=1/hh=01/site=us", "ds=1/hh=0", "site=EU", "ds=2"):
            expect("not yet", harness.source, harness.keys("levels", partition))

    def test_a_partial_spec_settles_only_when_all_its_partitions_have(self, harness):
        harness.write("prices", ("1", "00"), ("1", "01"))
        run = Run(harness.source, harness.keys("prices", "ds=1") | {"unchanged_for": "30m", "every": "1h"})
        assert run.poll().outcome == "wait"
        harness.write("prices", ("1", "01"))
        assert run.poll(after=HOUR).outcome == "wait"
        harness.write("prices", ("1", "02"))
        assert run.poll(after=2 * HOUR).outcome == "wait"
        harness.write("prices", ("2", "00"))
        assert run.poll(after=3 * HOUR).outcome == "ready"

    def test_values_stay_text(self, harness):
        awkward = ["2026-03-02 06:00", "a' OR '1'='1", "x,hh=1", "é&%20>"]
        harness.write("prices", ("plain", "00"), *((value, "00") for value in awkward))
        for value in awkward:
            assert ": 1 partition" in expect("ready", harness.source, harness.keys("prices", {"ds": value}))
        expect("not yet", harness.source, harness.keys("prices", {"ds": "b' OR '1'='1"}))

    def test_an_empty_table_is_not_yet(self, harness):
        expect("not yet", harness.source, harness.keys("prices", "ds=1"))

    def test_an_unpartitioned_table_is_a_configuration_error(self, harness):
        harness.create("flat")
        assert "is not partitioned" in expect("misconfigured", harness.source, harness.keys("flat", "ds=1"))

    def test_an_unknown_column_is_not_waited_for(self, harness):
        note = expect("misconfigured", harness.source, harness.keys("prices", "day=1"))
        assert 'has no partition column "day"' in note

    @pytest.mark.parametrize("table", ["{}.nothing", "nowhere.prices"])
    def test_a_missing_table_or_database_is_not_a_missing_partition(self, harness, table):
        harness.deliver("one")
        expect("misconfigured", harness.source, harness.target("one") | {"table": table.format(harness.database)})
