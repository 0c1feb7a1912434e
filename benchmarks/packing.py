"""Packs an input as a vendor would, by the last extension of its name."""

import os
import zipfile
from pathlib import Path

KEY_VARIABLE = "TIEOUT_BENCHMARK_KEY"
PACKAGES = (".zip", ".pgp")


def pack(plain: Path, path: Path) -> None:
    """A PGP message is encrypted to a new key, which is kept only in `KEY_VARIABLE`."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(plain, plain.name)
        return
    import pysequoia

    key = pysequoia.Tsk.generate("benchmark <benchmark@example.com>")
    os.environ[KEY_VARIABLE] = str(key)
    path.write_bytes(pysequoia.encrypt(plain.read_bytes(), [key.extract_certificate()], None, armor=False))
