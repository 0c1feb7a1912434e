import ctypes
import os

import pytest

from tests.connectors.contract import PermissionBitsContract, expect
from tests.connectors.files.folders import NOBODY, FolderHarness, public_folder
from tests.connectors.read_contract import ReadContract
from tieout.connectors.registry import DEFAULT_SOURCE


def act_as(user):
    """For this thread and those that it starts. seteuid would also interrupt the threads of native clients."""
    ctypes.CDLL(None).setfsuid(user)


class LocalHarness(FolderHarness):
    def restrict(self, name, mode):
        super().restrict(name, mode)
        if os.geteuid() == 0:
            expect("not yet", self.source, {"path": f"{self.folder}-none"})  # The other account cannot import.
            act_as(NOBODY)


@pytest.fixture
def harness():
    with public_folder() as folder:
        yield LocalHarness(DEFAULT_SOURCE, folder)
        if os.geteuid() == 0:
            act_as(0)


class TestLocal(PermissionBitsContract, ReadContract):
    # There is no server.
    test_server_down_waits_and_then_fails_as_unreachable = None
    test_server_hanging_is_ended_by_the_source_s_own_timeout = None


@pytest.mark.parametrize("path", ["d/one", "./d/one", "d/", "*/one", "**/one", "d/../d/o*"])
def test_relative_paths(harness, monkeypatch, path):
    harness.deliver("d/one")
    monkeypatch.chdir(harness.folder)
    assert "1 file, 3 bytes" in expect("ready", harness.source, {"path": path})


def test_an_empty_folder_exists_but_meets_no_condition(harness):
    (harness.folder / "empty").mkdir()
    expect("ready", harness.source, harness.target("empty/"))
    assert "empty" in expect("not yet", harness.source, harness.target("empty/"), unchanged_for="1s")


def test_a_link_stands_for_its_file(harness):
    (harness.folder / "latest").symlink_to("one")
    expect("not yet", harness.source, harness.target("latest"))
    harness.deliver("one")
    assert "3 bytes" in expect("ready", harness.source, harness.target("lat*"))


def test_a_looping_link_is_refused(harness):
    (harness.folder / "loop").symlink_to(".")
    expect("misconfigured", harness.source, harness.target("**/one"))


def test_a_bracket_in_a_name_is_written_as_a_set(harness):
    harness.deliver("report[1].csv")
    expect("ready", harness.source, harness.target("report[[]1].csv"))
