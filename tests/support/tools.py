"""The programs that the deployment tests run."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
NODE_TOOLS = ROOT / "node_modules" / ".bin"
_IN_MEMORY = Path("/dev/shm")
_ROOM_FOR_BUNDLES = 6 << 30


def lambda_python(runtime="python3.13"):
    """tests/servers/install-ministack.sh installs it."""
    return ROOT / ".tools" / runtime / "bin" / "python"


@contextmanager
def folder_for_bundles():
    """A temporary folder, in memory if that has room. Some disks take a minute to delete a few unpacked bundles."""
    has_room = _IN_MEMORY.is_dir() and shutil.disk_usage(_IN_MEMORY).free > _ROOM_FOR_BUNDLES
    is_usable = has_room and not os.statvfs(_IN_MEMORY).f_flag & os.ST_NOEXEC
    with tempfile.TemporaryDirectory(prefix="bundles-", dir=_IN_MEMORY if is_usable else None) as folder:
        yield Path(folder)


def output_of(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", timeout=1200, **options)
    assert done.returncode == status, f"{command} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout
