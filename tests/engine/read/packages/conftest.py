import tempfile

import pytest

import tieout
from tieout.errors import BadInput


@pytest.fixture(autouse=True)
def temporary(tmp_path, tmp_path_factory, monkeypatch):
    """TMPDIR, in which no test may leave anything, however its comparison ends."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.chdir(tmp_path)
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def read(write):
    """Saves a file unless the content is None, and compares nothing with it."""

    def compare(name, content=None, **options):
        if content is not None:
            write(name, content)
        return tieout.compare([], {"path": name, **options}, "id")

    return compare


@pytest.fixture
def refusal(write, tmp_path):
    """Like `read`, giving the message of a refusal that has written no output."""

    def compare(name, content=None, kind=BadInput, **options):
        if content is not None:
            write(name, content)
        with pytest.raises(kind) as failure:
            tieout.compare([], {"path": name, **options}, "id", out="out")
        assert list((tmp_path / "out").glob("*")) == []
        return str(failure.value)

    return compare
