"""JSON Lines, and JSON files that hold one array of objects."""

from dataclasses import replace

from tieout.formats.declaration import FileFormat, lazily

JSONL = FileFormat(
    "jsonl",
    extensions=("jsonl", "ndjson"),
    open=lazily("tieout.formats.json.blocks", "json_part"),
    options=("encoding",),
    encoder=lazily("tieout.formats.json.encoder", "JsonEncoder"),
)
_ARRAY_ENCODER = lazily("tieout.formats.json.encoder", "JsonArrayEncoder")
FORMATS = (JSONL, replace(JSONL, name="json", extensions=("json",), written_as="json", encoder=_ARRAY_ENCODER))
