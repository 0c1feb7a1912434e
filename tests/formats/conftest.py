import pytest

import tieout
from tests.support.files import write as write
from tieout.connectors.locations import files_at

pytest.register_assert_rewrite("tests.formats.contract")


@pytest.fixture
def stored(tmp_path):
    """Writes a file and gives its pinned version."""

    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return files_at(str(tmp_path / name))[0]

    return write


@pytest.fixture
def compare(stored, tmp_path):
    """Compares two files on `sku`, into out/. A side is CSV text or (name, content); `read` has B's options."""

    def run(a, b, read=None, **options):
        a, b = (
            stored(*side if isinstance(side, tuple) else (f"{name}.csv", side)).location
            for name, side in (("a", a), ("b", b))
        )
        return tieout.compare(a, {"path": b, **(read or {})}, out=tmp_path / "out", **{"key": "sku"} | options)

    return run
