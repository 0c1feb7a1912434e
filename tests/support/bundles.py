"""A function's zip file, as the constructs make it."""

import platform
from zipfile import ZipFile

HERE = "x86_64" if platform.machine() == "x86_64" else "arm64"
"""The architecture whose bundles can run on this machine."""


def bundle(*, compare=False, extras=(), architecture="arm64", runtime="python3.13"):
    from aws_cdk import App, Stack
    from aws_cdk import aws_lambda as lambda_

    from tieout_cdk._code.functions import function_code

    code = function_code(
        Stack(App(), "Bundle"),
        compare=compare,
        extras=list(extras),
        architecture=lambda_.Architecture.custom(architecture),
        runtime=lambda_.Runtime(runtime, lambda_.RuntimeFamily.PYTHON),
    )
    return ZipFile(code.path)


def processors(archive):
    """What the archive's compiled libraries were built for, from their ELF headers."""
    machines = {b"\xb7\x00": "arm64", b"\x3e\x00": "x86_64"}
    heads = (archive.open(name).read(20) for name in archive.namelist() if ".so" in name)
    return {machines[head[18:]] for head in heads if head.startswith(b"\x7fELF")}


def unzipped_size(archive):
    return sum(entry.file_size for entry in archive.infolist())
