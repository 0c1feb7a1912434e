import pytest

from tests.connectors.files.ftp_server import authority, serve  # noqa: F401
from tests.connectors.files.sftp_server import sftp  # noqa: F401
from tieout.connectors.files.remote import reader


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(reader, "sleep", lambda seconds: None)


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """An empty home folder, and no agent."""
    folder = tmp_path_factory.mktemp("home")
    (folder / ".ssh").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return folder
