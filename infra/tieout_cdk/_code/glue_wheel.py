"""The Glue job's code: one wheel with tieout and the pinned libraries that Glue lacks.

Glue installs it at the start of each run. With nothing to fetch from a package index, a run depends on no index
being up, and works in a subnet that reaches only S3.
"""

import base64
import hashlib
import tempfile
from collections.abc import Collection
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from aws_cdk import AssetStaging, FileAssetLocation, FileAssetPackaging, Stack
from constructs import Construct

from tieout_cdk._code.functions import package_files
from tieout_cdk._code.wheels import Target, dependencies_zip, digest

_GLUE = Target("3.11", "x86_64", interpreter=None)
_TAG = "cp311-cp311-linux_x86_64"


def publish_wheel(scope: Construct, extras: Collection[str] = ()) -> FileAssetLocation:
    """`extras` names further files of pins, whose packages must need nothing that Glue has in another version."""
    stack = Stack.of(scope)
    files = (_dependencies(extras) if stack.bundling_required else {}) | package_files()
    content_hash = digest(*files, *files.values())
    name = f"tieout_job_{content_hash[:32]}"
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, "job.whl")
        _write_wheel(wheel, name, files)
        staged = AssetStaging(scope, "Wheel", source_path=str(wheel), asset_hash=content_hash)
    # pip needs a wheel's kind of file name, and an asset is named by its hash, so that name is given as the hash.
    return stack.synthesizer.add_file_asset(
        source_hash=f"{name}-0-{_TAG}", file_name=staged.relative_staged_path(stack), packaging=FileAssetPackaging.FILE
    )


def _dependencies(extras: Collection[str]) -> dict[str, bytes]:
    with ZipFile(dependencies_zip(("spark/job", *sorted(extras)), _GLUE)) as archive:
        # A wheel may have only its own .dist-info folder.
        return {path.replace(".dist-info/", ".info/"): archive.read(path) for path in archive.namelist()}


def _write_wheel(path: Path, name: str, files: dict[str, bytes]) -> None:
    info = f"{name}-0.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n".encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tieout\nRoot-Is-Purelib: false\nTag: {_TAG}\n".encode(),
    }
    record = [f"{member},sha256={_checksum(content)},{len(content)}\n" for member, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with ZipFile(path, "w") as archive:
        for member, content in files.items():
            archive.writestr(ZipInfo(member), content, ZIP_DEFLATED)


def _checksum(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
