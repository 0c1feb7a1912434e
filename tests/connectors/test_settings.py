"""What a [[check]] or [source.NAME] table may say."""

from datetime import date, time

import pytest

from tieout.checks.spec import CheckSpec
from tieout.connectors.registry import DEFAULT_SOURCE, AnyConnector
from tieout.errors import BadInput
from tieout.settings import Settings

FILE = {"path": "a.csv", "max_checks": 3}
TABLE = {"table": "db.t", "partition": "ds=1", "max_checks": 3}
FTP = {"type": "ftp", "host": "ftp.example.com"}


class Holder(Settings):
    source: AnyConnector


def source(table):
    return Holder.parse({"source": table}).source


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"path": "a"}, "say when to stop"),
        (FILE | {"until": "06:00"}, "not both"),
        (FILE | {"max_checks": 289}, "Set max_checks to 288 or fewer"),
        (FILE | {"max_checks": 0}, "max_checks: "),
        (FILE | {"max_checks": True}, "max_checks: "),
        (FILE | {"every": "0s"}, '"1s" to "24h"'),
        (FILE | {"every": "25h"}, '"1s" to "24h"'),
        (FILE | {"every": 5}, "with a unit"),
        ({"path": "a", "until": "24:00"}, "not a time of day"),
        ({"path": "a", "until": "6am"}, "not a time of day"),
        ({"max_checks": 1}, "exactly one of"),
        (FILE | {"task": "t"}, "exactly one of"),
        (FILE | {"path": ""}, "path: "),
        (FILE | {"partition": "ds=1"}, "go together"),
        (TABLE | {"partition": None}, "go together"),
        (TABLE | {"partition": "20260302"}, "not a partition"),
        (TABLE | {"partition": "ds=1/ds=2"}, "each column once"),
        (TABLE | {"min_size": 0}, "does not apply to a table"),
        (FILE | {"max_delay": "5m"}, "does not apply to a path"),
        ({"task": "t", "max_checks": 1, "max_delay": "0s"}, "Leave it out"),
        (FILE | {"unchanged": "5m"}, 'Did you mean "unchanged_for"'),
    ],
)
def test_bad_checks(table, message):
    with pytest.raises(BadInput, match=message):
        CheckSpec.parse(table)


@pytest.mark.parametrize(
    "table",
    [
        FILE | {"max_checks": 288, "min_size": "1.5KB", "fresh": True, "max_age": "1d2h", "unchanged_for": "90s"},
        {"path": "a", "until": time(6, 0, 30), "on_late": "skip"},
        TABLE,
        {"task": 1234, "until": "6:00", "max_delay": "5m"},
    ],
)
def test_good_checks_survive_the_trip_to_the_function(table):
    spec = CheckSpec.parse(table)
    assert CheckSpec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("ds=20260302/hh=01", {"ds": "20260302", "hh": "01"}),
        ("ds='20260302', hh='01'", {"ds": "20260302", "hh": "01"}),
        ("ds={date:%Y/%m/%d}/region=eu", {"ds": "{date:%Y/%m/%d}", "region": "eu"}),
        ({"ds": date(2026, 3, 2), "hh": 1}, {"ds": "2026-03-02", "hh": "1"}),
    ],
)
def test_partition_specs(written, meant):
    assert CheckSpec.parse(TABLE | {"partition": written}).partition == meant


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"host": "h"}, 'a table with a "type"'),
        ({"type": "stfp"}, 'Did you mean "sftp"'),
        ({"type": "ftp"}, "name the server once"),
        (FTP | {"host": "ftp://ftp.example.com"}, "write the server like"),
        (FTP | {"host": "ftp.example.com:21"}, "write the server like"),
        (FTP | {"host": "a..b"}, "write the server like"),
        ({"type": "ftp", "endpoint": "h:port"}, "write the server like"),
        (FTP | {"timeout": "2m"}, '"1s" to "60s"'),
        (FTP | {"timezone": "Mars"}, "timezone"),
        (FTP | {"encoding": "klingon"}, "not an encoding"),
        (FTP | {"type": "ftps", "ca_certificate": "ca.pem"}, "BEGIN CERTIFICATE"),
        (FTP | {"type": "sftp", "secret": "s"}, "ssh-keyscan"),
        ({"type": "hdfs", "endpoint": "hdfs://nn:8020"}, "web address"),
        ({"type": "hdfs", "endpoint": []}, "web address"),
    ],
)
def test_bad_sources(table, message):
    with pytest.raises(BadInput, match=message):
        source(table)


@pytest.mark.parametrize(
    "table",
    [
        FTP | {"password": "hunter2"},
        FTP | {"secret": '{"password": "hunter2"}'},
        FTP | {"secret": {"password": "hunter2"}},
        {"type": "s3", "secret_access_key": "hunter2"},
        {"type": "ftp", "endpoint": "me:hunter2@host"},
        {"type": "ftp", "endpoint": "ftp://me:my hunter2@host"},
        {"type": "hdfs", "endpoint": "http://one, http://me:hunter2@two"},
        {"type": "hdfs", "endpoint": "http://one?delegation=hunter2"},
    ],
)
def test_a_credential_in_the_file_is_refused_and_not_repeated(table):
    with pytest.raises(BadInput, match=r"(?i)secret") as failure:
        source(table)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("table", "address"),
    [
        (FTP, ("ftp.example.com", 21)),
        (FTP | {"type": "ftps", "implicit": True}, ("ftp.example.com", 990)),
        ({"type": "ftp", "endpoint": "ftp://ftp.example.com:2121/"}, ("ftp.example.com", 2121)),
        ({"type": "ftp", "endpoint": "[2001:db8::1]:2121"}, ("2001:db8::1", 2121)),
    ],
)
def test_addresses(table, address):
    assert source(table).address == address


@pytest.mark.parametrize(
    ("check", "table", "message"),
    [
        (TABLE, None, "needs a source"),
        (FILE | {"path": "ftp://host/a"}, None, r"add a \[source.NAME\]"),
        (FILE | {"path": "s3://bucket"}, None, "s3://bucket/key"),
        (FILE, {"type": "s3", "region": "eu-west-2"}, "in full"),
        (TABLE | {"source": "it"}, FTP, 'takes "path", not "table"'),
        (FILE, FTP, "must start at the server's root"),
        (FILE | {"path": "/a\r\nDELE b"}, FTP, "control character"),
    ],
)
def test_a_check_must_fit_its_source(check, table, message):
    with pytest.raises(ValueError, match=message):
        CheckSpec.parse(check).check_fits(source(table) if table else DEFAULT_SOURCE)
