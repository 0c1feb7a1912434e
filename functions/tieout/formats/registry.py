"""Every format by name, and what a file's name says about its format and compression. Needs no pyarrow or numpy."""

from importlib import import_module
from typing import TYPE_CHECKING

from tieout.comparison.options import Compression
from tieout.errors import BadInput
from tieout.formats.declaration import FileFormat

if TYPE_CHECKING:
    from tieout.formats.options import ReadOptions

_PACKAGES = ("csv", "json", "parquet", "xlsx")  # To add a format, name its subpackage here.
FORMATS: dict[str, FileFormat] = {
    it.name: it for package in _PACKAGES for it in import_module(f"tieout.formats.{package}").FORMATS
}

_COMPRESSIONS: dict[str, Compression] = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_PGP_EXTENSIONS = ("pgp", "gpg", "asc")
_ADVICE = {
    **dict.fromkeys(("7z", "tar", "tgz", "bz2", "xz"), "Unpack it first: only ZIP, gzip and zstd are read."),
    **dict.fromkeys(("xls", "xlsb", "ods"), "Save it as .xlsx or CSV first."),
}


def detect_compression(location: str) -> Compression | None:
    return _COMPRESSIONS.get(location.rpartition(".")[2].lower())


def is_package(location: str) -> bool:
    """Whether a name shows a ZIP archive or PGP among its layers. Such a file is unpacked before it is opened."""
    return _extension(location) == "zip" or any(layer in _PGP_EXTENSIONS for layer in _split_layers(location)[1])


def format_of_name(location: str) -> str | None:
    """The name of the format that a location's extension stands for, if any."""
    extension = _extension(location)
    return next((name for name, it in FORMATS.items() if extension in it.extensions), None)


def detect_format(location: str, read: "ReadOptions") -> str:
    """The name of a file's format: the side's `format`, or else its extension's. Raises BadInput if neither tells."""
    if found := read.format or format_of_name(location):
        return found
    advice = _ADVICE.get(_extension(location), f"Set `format` to {format_choices()}.")
    raise BadInput(f"{location}: the name does not end in a format that can be read. {advice}")


def format_choices(quote: str = "") -> str:
    """The names of the formats for a message, like "csv, tsv or json"."""
    *others, last = (quote + name + quote for name in FORMATS)
    return f"{', '.join(others)} or {last}"


def _extension(location: str) -> str:
    _, dot, extension = _split_layers(location)[0].rpartition(".")
    return extension.lower() if dot else ""


def _split_layers(location: str) -> tuple[str, list[str]]:
    """A name without its extensions for compression and PGP, and those extensions, outermost first."""
    name, dot, extension = location.rpartition(".")
    if not dot or extension.lower() not in (*_COMPRESSIONS, *_PGP_EXTENSIONS):
        return location, []
    inner, layers = _split_layers(name)
    return inner, [extension.lower(), *layers]
