"""Local runs that share a home."""

import os
import socket
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from tests.support.pipelines import march
from tieout.pipeline.hosts.local import LocalHost, Onlooker, run_locally
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state import turns
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.ledger import Ledger, Turn, read_ledger
from tieout.pipeline.state.run import RunInput
from tieout.pipeline.steps.compare import compare_request
from tieout.pipeline.steps.start import start
from tieout.pipeline.steps.take_turn import take_turn

NOW = march(2)
HERE = socket.gethostname()


@pytest.fixture
def context(tmp_path, monkeypatch):
    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: NOW)
    (tmp_path / "b.csv").write_text("k\n1\n")
    spec = PipelineSpec.parse({"name": "p", "compare": {"a": "previous", "b": "b.csv", "key": "k"}})
    return Context(spec, str(tmp_path), LocalHost(tmp_path / "prices.toml", str(tmp_path)))


def hold_turn(context, execution, minutes_ago=None):
    turn = Turn(execution=execution, renewed=None if minutes_ago is None else NOW - timedelta(minutes=minutes_ago))
    context.store.write(context.ledger, Ledger(turn=turn).model_dump_json().encode())


def must_wait(context):
    run = start(context, RunInput(), execution=LocalHost.new_execution(), now=NOW)
    return take_turn(context, run).turn.waiting


@pytest.mark.parametrize("minutes_ago", [None, 1])
def test_another_users_process_keeps_its_turn(context, monkeypatch, minutes_ago):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "kill", refuse)  # Tests may run as root, who is refused nothing.
    hold_turn(context, f"{HERE} {os.getppid()} a", minutes_ago)
    assert must_wait(context)


def test_a_process_that_has_ended_loses_its_turn_at_once(context):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    hold_turn(context, f"{HERE} {ended.pid} a", 0)
    assert not must_wait(context)


@pytest.mark.parametrize("machine", [HERE, "another-machine"])
@pytest.mark.parametrize(("minutes_ago", "kept"), [(9, True), (11, False)])
def test_a_turn_is_kept_only_while_it_is_renewed(context, machine, minutes_ago, kept):
    hold_turn(context, f"{machine} {os.getppid()} a", minutes_ago)
    assert must_wait(context) == kept


def test_a_run_renews_its_turn_while_it_compares(context, monkeypatch):
    later, renewed, renew_turn = NOW + timedelta(hours=1), threading.Event(), turns.renew_turn

    def renew_and_tell(*arguments):
        renew_turn(*arguments)
        if (turn := read_ledger(context).turn) and turn.renewed == later:
            renewed.set()

    def compare_for_an_hour(request):
        monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: later)
        assert renewed.wait(60)
        assert must_wait(context)
        return compare_request(request)

    monkeypatch.setattr("tieout.pipeline.hosts.local._RENEW_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(turns, "renew_turn", renew_and_tell)
    assert run_locally(context, RunInput(), Onlooker(print, compare_for_an_hour)).status == "released"
    assert not must_wait(context)
