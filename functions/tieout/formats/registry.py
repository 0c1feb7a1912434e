"""Every format by name, and what a file's name says about its format and layers. Needs no pyarrow or numpy."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from tieout.comparison.options import Compression
from tieout.errors import BadInput
from tieout.formats.declaration import FileFormat

if TYPE_CHECKING:
    from tieout.formats.options import ReadOptions

_PACKAGES = ("csv", "json", "parquet", "xlsx")  # To add a format, name its subpackage here.
FORMATS: dict[str, FileFormat] = {
    it.name: it for package in _PACKAGES for it in import_module(f"tieout.formats.{package}").FORMATS
}

Layer = Literal["zip", "pgp", "gzip", "zstd"]
SIGNATURE_BYTES = 64
"""How much of a file's start shows whether it is a package."""

_COMPRESSIONS: dict[str, Compression] = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_PGP_EXTENSIONS = ("pgp", "gpg", "asc")
_SIGNATURES: dict[Layer, bytes] = {
    "zip": rb"PK(?:\x03\x04|\x05\x06|\x07\x08|00PK\x03\x04)",
    # Armour, and the packets that a message starts with. Each of those has control characters, so no text matches.
    "pgp": rb"""(?x)
        (?:\xef\xbb\xbf)? \s* -----BEGIN\ PGP\ (?:SIGNED\ )?MESSAGE
        | (?:\x84. | \x85.. | \xc1..?) (?:\x03.{8}[\x01\x02\x10\x12\x19\x1a] | \x06[\x00\x15\x21])  # A recipient
        | [\x8c\xc3].[\x04\x05][\x01-\x0d][\x00-\x03]  # A password
        | [\x90\xc4]\x0d\x03[\x00\x01]  # A signature
        | \xa3(?:\x01 | \x02\x78 | \x03BZh)  # Compressed data
        | [\xa8\xca]\x03PGP
    """,
}
_ADVICE = {
    **dict.fromkeys(("7z", "tar", "tgz", "bz2", "xz"), "Unpack it first: only ZIP, gzip and zstd are read."),
    **dict.fromkeys(("xls", "xlsb", "ods"), "Save it as .xlsx or CSV first."),
}


def detect_compression(location: str) -> Compression | None:
    return _COMPRESSIONS.get(location.rpartition(".")[2].lower())


def is_data_name(location: str) -> bool:
    """Whether a name ends in a format that can be read, or is that of a package."""
    return bool(format_of_name(location)) or is_package(location)


def is_package(location: str) -> bool:
    """Whether a name shows a ZIP archive or PGP among its layers. Such a file is unpacked before it is opened."""
    return is_archive(location) or any(layer in _PGP_EXTENSIONS for layer in _split_layers(location)[1])


def is_archive(location: str) -> bool:
    """Whether a name shows a ZIP archive, perhaps under other layers."""
    return _extension(location) == "zip"


def outer_layer(name: str) -> tuple[Layer | None, str]:
    """The layer that a name's last extension stands for, if any, and the name of what is inside that."""
    inner, dot, extension = name.rpartition(".")
    layers: dict[str, Layer] = {"zip": "zip", **_COMPRESSIONS, **dict.fromkeys(_PGP_EXTENSIONS, "pgp")}
    layer = layers.get(extension.lower()) if dot else None
    return layer, inner if layer else name


def package_in(head: bytes) -> Layer | None:
    """The kind of package that starts with these bytes, if any."""
    return next((layer for layer, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def refuse_misnamed_package(head: bytes, location: str) -> None:
    """Raise BadInput if a file that is about to be read as rows starts as a package does."""
    if layer := package_in(head):
        fix = {
            "zip": "a ZIP archive, but its name does not say so. Name it like rows.zip or rows.zip.pgp, or if it is a "
            'workbook, set format = "xlsx"',
            "pgp": "PGP data, but its name does not say so. Add .pgp to the name, and set `pgp_secret` (--pgp-secret)",
        }
        raise BadInput(f"{location}: this holds {fix[layer]}.") from None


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
