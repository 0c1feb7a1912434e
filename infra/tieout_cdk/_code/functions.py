"""The functions' code: tieout and its pinned dependencies in one zip file, made without Docker."""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from aws_cdk import Annotations, Stack
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

import tieout
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.errors import BadInput, TooLarge, did_you_mean
from tieout.settings import format_size
from tieout_cdk._code.wheels import PINS, Target, add_folder, dependencies_zip, digest, find_python

LAMBDA_LIMIT = 262_144_000
# Older runtimes are on Amazon Linux 2, whose C library is too old for pyarrow's wheels.
_OLDEST_PYTHON = (3, 12)
_PROCESSORS = {"arm64": "aarch64", "x86_64": "x86_64"}


def platform_for(
    extras: Collection[str], architecture: lambda_.Architecture, runtime: lambda_.Runtime
) -> tuple[lambda_.Architecture, lambda_.Runtime]:
    """The wanted architecture and runtime, unless a connector's client is built only for others."""
    for connector in map(connector_class, CONNECTORS) if extras else ():
        if connector.extra in extras and connector.platform:
            architecture_name, runtime_name = connector.platform
            return getattr(lambda_.Architecture, architecture_name), getattr(lambda_.Runtime, runtime_name)
    return architecture, runtime


def function_code(
    scope: Construct,
    *,
    compare: bool,
    extras: Collection[str],
    architecture: lambda_.Architecture,
    runtime: lambda_.Runtime,
) -> lambda_.Code:
    """Code for a function, with the compare libraries or without, and with the clients of the named extras."""
    _refuse_unknown(extras)
    parts = ("base", *(["compare"] if compare else []), *sorted(set(extras)))
    version = _python_version(runtime)
    if not Stack.of(scope).bundling_required:
        return lambda_.Code.from_inline("raise RuntimeError('This stack was synthesized with bundling turned off.')")

    target = Target(version, _PROCESSORS[architecture.name], find_python(version))
    if target.interpreter is None:
        _advise_once(
            Stack.of(scope),
            f"With no Python {version} on this machine, the functions are bundled without bytecode and start more "
            f"slowly. To include it, run `uv python install {version}`.",
        )
    path, asset_hash = _bundle(parts, target)
    if target.interpreter and _unzipped_size(path) >= LAMBDA_LIMIT:
        # Bytecode only speeds up the start, and what deploys from one machine should deploy from any.
        path, asset_hash = _bundle(parts, replace(target, interpreter=None))
    if (size := _unzipped_size(path)) >= LAMBDA_LIMIT:
        lighter = " Or set `format` on each side of plain files, which may leave out pyarrow." if compare else ""
        raise TooLarge(
            f"A function with {', '.join(parts)} would be {format_size(size)} unzipped, and Lambda allows "
            f"{format_size(LAMBDA_LIMIT)}. Split these kinds of source between pipelines.{lighter}"
        )
    return lambda_.Code.from_asset(str(path), asset_hash=asset_hash)


def package_files() -> dict[str, bytes]:
    """The tieout package by path, the same whether it was installed as editable, from a wheel or from git."""
    root = Path(tieout.__file__).parent
    files = {path.relative_to(root.parent): path for path in root.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in sorted(files.items())
        if not any(part == "__pycache__" or part.startswith(".") for part in name.parts)
    }


def known_extras() -> list[str]:
    return sorted({path.stem for path in PINS.glob("*.txt")} - {"base", "compare"})


@functools.cache
def _bundle(parts: tuple[str, ...], target: Target) -> tuple[Path, str]:
    """The zip file, which lasts until the process ends, and a hash of all that went into it."""
    dependencies = dependencies_zip(parts, target)
    package = package_files()
    folder = Path(tempfile.mkdtemp(prefix="tieout-bundle-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, content in package.items():
        path = folder / "code" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    bundle = shutil.copyfile(dependencies, folder / "function.zip")
    with ZipFile(bundle, "a") as archive:
        add_folder(archive, folder / "code", target)
    return bundle, digest(dependencies.name, *package, *package.values())


def _python_version(runtime: lambda_.Runtime) -> str:
    version = runtime.name.removeprefix("python")
    if version == runtime.name or tuple(map(int, version.split("."))) < _OLDEST_PYTHON:
        raise BadInput(f"tieout's functions cannot run on {runtime.name}. Set runtime to python3.12 or later.")
    return version


def _refuse_unknown(extras: Collection[str]) -> None:
    known = known_extras()
    for extra in extras:
        if extra not in known:
            hint = did_you_mean(extra, known) or f" The extras are: {', '.join(known)}."
            raise BadInput(f'There is no extra "{extra}" to bundle.{hint}')


def _unzipped_size(bundle: Path) -> int:
    with ZipFile(bundle) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def _advise_once(stack: Stack, message: str) -> None:
    if not any(entry.data == message for entry in stack.node.metadata):
        Annotations.of(stack).add_info(message)
