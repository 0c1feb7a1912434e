"""What every test of a hosted service runs under: no way off this machine, and a clock that is not on UTC."""

import json
import sys
import time
from ipaddress import ip_address

import pytest

from tests.connectors.standins.server import KEY

_watching = []


def _is_loopback(host):
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host in (None, "localhost")


def _refuse_other_hosts(event, arguments):
    if not _watching or event not in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        return
    address = arguments[1] if event == "socket.connect" else arguments
    if isinstance(address, tuple) and not _is_loopback(address[0]):
        _watching[-1].append(address[0])
        raise PermissionError(f"A test may not reach {address[0]}.")


sys.addaudithook(_refuse_other_hosts)


@pytest.fixture(autouse=True)
def loopback_only():
    """Stops a Python client before it looks up or calls another host, and fails the test even if the client goes on."""
    _watching.append([])
    yield
    assert _watching.pop() == []


@pytest.fixture(autouse=True)
def local_zone():
    """Some clients give naive local times, which look right on a machine that keeps UTC."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(autouse=True)
def set_secret(monkeypatch):
    """Replaces what `secret = "env:LOGIN"` holds. At first that is the AccessKey that the stand-ins know."""

    def store(**values):
        monkeypatch.setenv("LOGIN", json.dumps(values))

    store(**KEY)
    return store
