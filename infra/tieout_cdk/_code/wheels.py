"""Installs the pinned dependencies for a target platform with uv, trims and zips them, and caches the zip file."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

from uv import find_uv_bin

from tieout.errors import BadInput

PINS = Path(__file__).parents[1] / "pins"

# Pure Python, but published only as source. Nothing else is built: it would be built for this machine.
_BUILT_FROM_SOURCE = ("alibabacloud-tea",)
_UNUSED = re.compile(
    r"""
    \.lock$ | bin/.* | .*\.dist-info/(RECORD|REQUESTED|INSTALLER|uv_\w+\.json)$
    | .*\.(pyi|pyx|pxd|pxi|h|c|cc|cpp|a)$
    | (pyarrow|numpy|odps|Crypto)/(.*/)?(tests|SelfTest)/.*
    | pyarrow/(include|includes|src)/.*
    | pyarrow/[^/]*(flight|gcs|azure|hdfs|s3|cpp_tests)[^/]*\.so.*
    | pyarrow/libarrow_python\w*\.so(\.\d+\.\d+\.\d+)?$  # Copies of the one that is linked, which ends in .so.N
    | zstandard/_cffi\..*  # A second backend, for PyPy
    | (hive_metastore|fb303)/.*  # pyiceberg's client for Hive catalogs
    """,
    re.VERBOSE,
)
_KEEP_UNUSED_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Target:
    python_version: str
    processor: str
    interpreter: str | None
    """A Python of that version on this machine, to compile bytecode with."""


@functools.cache
def find_python(version: str) -> str | None:
    if sys.implementation.cache_tag == f"cpython-{version.replace('.', '')}":
        return sys.executable
    found = _uv("python", "find", "--no-project", "--no-python-downloads", f"cpython@{version}")
    return found.stdout.strip() if found.returncode == 0 else None


def dependencies_zip(parts: tuple[str, ...], target: Target) -> Path:
    """A zip file of the named pin files' packages. Its name is a hash of all that decides its content."""
    pins = sorted({pin for part in parts for pin in (PINS / f"{part}.txt").read_text().splitlines()})
    recipe = Path(__file__).read_text()
    key = digest(recipe, target.python_version, target.processor, str(target.interpreter is not None), *pins)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tieout" / "bundles"
    cached = cache / f"{key}.zip"
    if is_zipfile(cached):
        cached.touch()
        return cached

    cache.mkdir(parents=True, exist_ok=True)
    _prune(cache)
    print(
        f"tieout: bundling {', '.join(parts)} for Python {target.python_version} on {target.processor}", file=sys.stderr
    )
    # Built aside and renamed, so that an interrupted or concurrent synth never sees half a file.
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        packages, built = Path(scratch, "packages"), Path(scratch, "built.zip")
        _install(pins, target, packages)
        for path in _files(packages):
            if _UNUSED.match(path.relative_to(packages).as_posix()):
                path.unlink()
        with ZipFile(built, "w") as archive:
            add_folder(archive, packages, target)
        built.replace(cached)
    return cached


def add_folder(archive: ZipFile, folder: Path, target: Target) -> None:
    """Add the folder's files, with their bytecode where it can be made, and with no trace of this machine."""
    if target.interpreter:
        # Lambda cannot write bytecode beside the code, so without this every cold start compiles all it imports.
        # Zip files lose modification times, hence unchecked hashes. A module that does not compile stays as source.
        options = ["-qq", "-j0", "--invalidation-mode=unchecked-hash", "-s", str(folder), "-p", "/var/task"]
        subprocess.run([target.interpreter, "-I", "-m", "compileall", *options, str(folder)], capture_output=True)
    for path in _files(folder):
        entry = ZipInfo(path.relative_to(folder).as_posix())
        entry.create_system, entry.external_attr = 3, 0o100644 << 16  # Lambda's user must be able to read it.
        archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED)


def digest(*contents: str | bytes) -> str:
    hashes = (hashlib.sha256(it.encode() if isinstance(it, str) else it).digest() for it in contents)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def _install(pins: list[str], target: Target, folder: Path) -> None:
    installed = _uv(
        *("pip", "install", "--quiet", "--no-deps", "--no-compile-bytecode", "--requirements=-"),
        f"--python={sys.executable}",
        f"--target={folder}",
        f"--python-version={target.python_version}",
        f"--python-platform={target.processor}-manylinux_2_34",
        "--only-binary=:all:",
        *(f"--no-binary={name}" for name in _BUILT_FROM_SOURCE),
        stdin="\n".join(pins),
    )
    if installed.returncode:
        no_wheel = re.search(r"has\s+no\s+(usable\s+)?wheels", installed.stderr)
        advice = "Choose another architecture or runtime." if no_wheel else "Check that uv can reach a package index."
        raise BadInput(
            f"The functions' dependencies could not be installed for Python {target.python_version} on "
            f"{target.processor}. {advice} uv said:\n{installed.stderr.strip()}"
        )


def _uv(*arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([find_uv_bin(), *arguments], input=stdin, capture_output=True, encoding="utf-8")


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _prune(cache: Path) -> None:
    for entry in cache.iterdir():
        with suppress(FileNotFoundError):  # Another synth removed it first.
            if entry.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
