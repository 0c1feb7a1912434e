import sys
from types import SimpleNamespace

import pytest

from tieout.cli import main


@pytest.fixture
def tieout(monkeypatch, capfd, tmp_path):
    """Runs the command in this process, in an empty folder. Only its first argument is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["tieout", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capfd.readouterr()
        assert "Traceback" not in printed.err, printed.err
        return SimpleNamespace(status=ending.value.code, out=printed.out, err=printed.err)

    return run
