import itertools
import threading

import pytest

from tests.checks.scripted import ScriptedFiles
from tests.connectors.contract import expect
from tests.connectors.files.folders import login
from tieout.checks import probe
from tieout.connectors.abilities import Entry
from tieout.errors import SourceMisconfigured, SourceUnreachable


def showing(*names):
    return ScriptedFiles(show=lambda: [Entry(name) for name in names])


def failing(error, **settings):
    def show():
        raise error

    return ScriptedFiles(show=show, **settings)


def test_a_source_that_never_returns_is_given_up(monkeypatch):
    monkeypatch.setattr(probe, "PROBE_SECONDS", 0.05)
    released = threading.Event()
    note = expect("unreachable", ScriptedFiles(show=lambda: released.wait() and []), {"path": "/one"})
    released.set()
    assert "No complete answer" in note


def test_an_endless_listing_is_given_up_and_stops_being_read(monkeypatch):
    monkeypatch.setattr(probe, "PROBE_SECONDS", 0.05)
    closed = threading.Event()

    def endless():
        try:
            yield from itertools.repeat(Entry("/in/one"))
        finally:
            closed.set()

    expect("unreachable", ScriptedFiles(show=endless), {"path": "/in/*"})
    assert closed.wait(30)


def test_one_entry_shows_that_a_folder_exists():
    expect("ready", ScriptedFiles(show=lambda: itertools.repeat(Entry("/in/one"))), {"path": "/in/"})


def test_a_listing_that_breaks_off_is_never_judged():
    def half():
        yield Entry("/in/one")
        raise SourceUnreachable("reset")

    expect("unreachable", ScriptedFiles(show=half), {"path": "/in/*"})


@pytest.mark.parametrize(
    ("names", "nearest"),
    [
        (["/in/prices_0301.csv", "/in/prices_0302.csv.part"], "prices_0302.csv.part"),
        (["/in/readme.txt", "/in/Prices_0302.CSV"], "Prices_0302.CSV"),
        (["/in/prices_0301.csv", "/in/Prices_0302.CSV"], "Prices_0302.CSV"),
        (["/in/readme.txt"], ""),
    ],
)
def test_the_nearest_name(names, nearest):
    assert expect("not yet", showing(*names), {"path": "/in/prices_0302.csv"}).partition("Nearest: ")[2] == nearest


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (showing("/one\x1b[2J\r\nReady" + "!" * 5000), "not yet"),
        (failing(SourceUnreachable("a\n\x1b" * 5000)), "unreachable"),
    ],
)
def test_a_server_s_text_becomes_one_short_printable_line(source, kind):
    note = expect(kind, source, {"path": "/one"})
    assert note.isprintable() and len(note) == 1000


@pytest.mark.parametrize(
    ("error", "kind"), [(SourceUnreachable, "unreachable"), (SourceMisconfigured, "misconfigured")]
)
def test_no_failure_quotes_a_credential(monkeypatch, error, kind):
    secret = login(monkeypatch, user="vendor", password="a", access_key_secret="s3+cr/et", session_token="tok.en")
    source = failing(error("vendor sent a, s3+cr/et and ?token=tok.en in vain"), secret=secret)
    assert expect(kind, source, {"path": "/one"}).endswith("vendor sent …, … and ?token=… in vain")


def test_a_fault_in_tieout_is_not_taken_for_an_answer():
    with pytest.raises(ZeroDivisionError):
        expect("not yet", failing(ZeroDivisionError()), {"path": "/one"})
