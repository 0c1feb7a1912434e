"""Runs the command in this process with any arguments, and runs what it prints as a shell would."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from tieout.cli import main


@pytest.fixture
def typed(monkeypatch, capsys, tmp_path):
    """As the `tieout` fixture, for arguments that may hold spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tieout", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert "Traceback" not in printed.err, printed.err
        return SimpleNamespace(status=ending.value.code, out=printed.out, err=printed.err)

    return run


def pasted(printed):
    """The arguments that bash gives `tieout`, when the last line of this text is pasted into it."""
    line = printed.splitlines()[-1].strip().removeprefix("Next: ")
    script = f"tieout() {{ printf '%s\\0' \"$@\"; }}; {line}"
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]
