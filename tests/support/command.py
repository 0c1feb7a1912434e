import sys
from types import SimpleNamespace

import pytest

from tieout.cli import main


@pytest.fixture
def tieout(monkeypatch, capfd, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        """`line` is split at spaces. Give a list for words that hold some."""
        monkeypatch.setattr(sys, "argv", ["tieout", *(line.split() if isinstance(line, str) else line)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capfd.readouterr()
        assert "Traceback" not in printed.err, printed.err
        return SimpleNamespace(status=ending.value.code, out=printed.out, err=printed.err)

    return run
