"""What a file's name says about its content. Pipelines load this without the compare libraries."""

from typing import Literal

from tieout.errors import BadInput
from tieout.formats.options import InputFormat, ReadOptions

Compression = Literal["gzip", "zstd"]

_COMPRESSIONS: dict[str, Compression] = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_FORMATS: dict[str, InputFormat] = {
    "csv": "csv",
    "psv": "csv",
    "txt": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
    "parquet": "parquet",
    "parq": "parquet",
    "pq": "parquet",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
}
_ADVICE = {
    **dict.fromkeys(("zip", "7z", "tar", "tgz", "bz2", "xz"), "Unpack it first: only gzip and zstd are read."),
    **dict.fromkeys(("xls", "xlsb", "ods"), "Save it as .xlsx or CSV first."),
}


def detect_compression(location: str) -> Compression | None:
    return _COMPRESSIONS.get(location.rpartition(".")[2].lower())


def format_of_name(location: str) -> InputFormat | None:
    return _FORMATS.get(_extension(location))


def detect_format(location: str, read: ReadOptions) -> InputFormat:
    if found := read.format or format_of_name(location):
        return found
    advice = _ADVICE.get(_extension(location), "Set `format` to csv, tsv, jsonl, json, parquet or xlsx.")
    raise BadInput(f"{location}: the name does not end in a format that can be read. {advice}")


def _extension(location: str) -> str:
    name = location.rpartition(".")[0] if detect_compression(location) else location
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot else ""
