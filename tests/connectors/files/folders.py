"""The harness for servers that show a folder of this machine, and what such a folder can hold."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.connectors.contract import HOUR, Harness, Run, expect

NOBODY = 65534
"""Permissions do not bind root, so under root this account does the looking."""


def login(monkeypatch, **values):
    """Put a secret in the environment, and return its name."""
    monkeypatch.setenv("SOURCE_LOGIN", json.dumps(values))
    return "env:SOURCE_LOGIN"


def changed(source, **settings):
    return type(source).parse(source.model_dump(mode="json", exclude_unset=True) | settings)


@contextmanager
def public_folder():
    """Unlike pytest's own temporary folders, any account may enter it."""
    umask = os.umask(0o022)
    folder = Path(tempfile.mkdtemp(prefix="tieout-")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        os.umask(umask)
        folder.chmod(0o755)
        for parent, names, _ in os.walk(folder):
            for name in names:
                Path(parent, name).chmod(0o755)
        shutil.rmtree(folder)


class FolderHarness(Harness):
    def __init__(self, source, folder):
        self.source, self.folder = source, folder

    def target(self, name):
        return {"path": f"{self.folder}/{name}"}

    def deliver(self, name):
        self.put(name, b"abc")

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def change(self, name):
        (self.folder / name).write_text("abcdef")

    def deliver_many(self):
        """These protocols have no pages, but OpenSSH sends 100 names at a time, and ftplib reads 8 KB."""
        for number in range(250):
            self.deliver(f"part-{number:040}")
        return self.target("part-*"), 250

    def denied(self, name):
        self.restrict(name.partition("/")[0] if "/" in name else "", 0)
        return self.source

    def restrict(self, name, mode):
        (self.folder / name).chmod(mode)

    def at_port(self, port):
        return changed(self.source, port=port, timeout="1s")


class OddNamesContract:
    LATIN_1 = os.fsdecode("café".encode("latin-1"))

    def test_a_name_that_is_not_utf_8_does_not_disturb_the_wanted_one(self, harness):
        harness.deliver(f"{self.LATIN_1}.csv")
        for name in ("prices.csv", "prices*.csv"):
            expect("not yet", harness.source, harness.target(name))
        harness.deliver("prices.csv")
        for name in ("prices.csv", "prices*.csv"):
            assert "1 file, 3 bytes" in expect("ready", harness.source, harness.target(name))

    def test_a_name_that_is_not_utf_8_is_judged_when_it_matches(self, harness):
        harness.deliver(f"{self.LATIN_1}/{self.LATIN_1}.csv")
        assert "1 file, 3 bytes" in expect("ready", harness.source, harness.target("*/*.csv"))
        assert b"has 3 bytes" in expect("not yet", harness.source, harness.target("*/*.csv"), min_size=4).encode()


class LinksContract:
    dangling_link = "not yet"

    @pytest.mark.parametrize("name", ["in/latest.csv", "in/*.csv", "in/"])
    def test_a_link_has_its_target_s_size_and_time(self, harness, name):
        written = datetime(2026, 3, 2, 6, tzinfo=UTC)
        harness.deliver("store/all prices")
        os.utime(harness.folder / "store/all prices", (0, written.timestamp()))
        (harness.folder / "in").mkdir()
        (harness.folder / "in/latest.csv").symlink_to("../store/all prices")
        run = Run(harness.source, harness.target(name) | {"min_count": 1})
        assert "1 file, 3 bytes" in run.answer().note
        assert run.answer().newest_modified == written

    def test_writing_to_a_link_s_target_restarts_the_wait(self, harness):
        harness.deliver("prices")
        (harness.folder / "latest").symlink_to("prices")
        run = Run(harness.source, harness.target("latest") | {"unchanged_for": "30m", "every": "1h"})
        assert run.poll().outcome == "wait"
        harness.change("prices")
        assert run.poll(after=HOUR).outcome == "wait"

    def test_a_link_to_nothing_is_not_a_file(self, harness):
        (harness.folder / "latest").symlink_to("prices")
        for name in ("latest", "lat*"):
            expect(self.dangling_link, harness.source, harness.target(name))

    def test_a_link_to_a_folder_is_a_folder(self, harness):
        harness.deliver("store/prices.csv")
        (harness.folder / "latest").symlink_to("store")
        for name in ("latest/", "latest/prices.csv", "lat*/*.csv"):
            assert "1 file, 3 bytes" in expect("ready", harness.source, harness.target(name), min_count=1)
        for name in ("latest", "lat*"):
            expect("not yet", harness.source, harness.target(name))

    def test_a_looping_link_does_not_multiply_a_file(self, harness):
        harness.deliver("in/prices.csv")
        (harness.folder / "in/again").symlink_to("../in")
        assert "link looping" in expect("misconfigured", harness.source, harness.target("in/**.csv"), min_count=2)
