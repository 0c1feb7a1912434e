"""Which entries of the Glue Data Catalog are plain files in a format that can be read as Athena reads it."""

from collections.abc import Mapping
from typing import Any

from tieout.connectors.lakes.snapshot import TextLayout
from tieout.connectors.tables.glue_catalog import refuse_unreadable_entry
from tieout.errors import BadInput

_BY_PATH = "If its files are plain ones, name them by their path. Else unload the table to Parquet."
_PARQUET_SERDES = ("org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe", "parquet.hive.serde.ParquetHiveSerDe")
_LAZY_SERDE = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
_CSV_SERDE = "org.apache.hadoop.hive.serde2.OpenCSVSerde"
_JSON_SERDES = ("org.openx.data.jsonserde.JsonSerDe", "org.apache.hive.hcatalog.data.JsonSerDe")
_TEXT_INPUT = "org.apache.hadoop.mapred.TextInputFormat"
# A SerDe is also given the table's properties. Of those, these are the ones that change how a file is read.
_FOR_THE_SERDE = (
    *("skip.", "field.delim", "escape.delim", "line.delim", "serialization.", "separatorChar", "quoteChar"),
    *("escapeChar", "timestamp.formats", "textinputformat.", "parquet.column.index", "has_encrypted_data"),
    *("case.insensitive", "mapping.", "dots.in.keys", "ignore.malformed", "hive.lazysimple."),
)
_WITHOUT_EFFECT = {
    *("path", "paths", "parquet.compression", "compression", "serialization.format", "mergeSchema"),
    *("collection.delim", "colelction.delim", "mapkey.delim"),  # Nested columns of delimited text are refused.
}
_DEFAULTS = {
    "parquet.column.index.access": "false",
    "has_encrypted_data": "false",
    "skip.header.line.count": "0",
    "skip.footer.line.count": "0",
    "line.delim": "\n",
    "serialization.encoding": "utf-8",
    "case.insensitive": "true",
    "dots.in.keys": "false",
    "ignore.malformed.json": "false",
}


def refuse_other_kinds(what: str, definition: Mapping[str, Any]) -> None:
    """Raises BadInput unless the entry's rows are all those in the files of its folders."""
    refuse_unreadable_entry(what, definition)
    parameters, storage = definition.get("Parameters", {}), definition.get("StorageDescriptor", {})
    kinds = {parameters.get(key, "").lower() for key in ("table_type", "spark.sql.sources.provider", "classification")}
    # Spark keeps the real folder here, where it leaves a placeholder as the location.
    folder = storage.get("SerdeInfo", {}).get("Parameters", {}).get("path") or storage.get("Location", "")
    if "iceberg" in kinds or "metadata_location" in parameters:
        raise BadInput(f'{what} is an Iceberg table. Use a source with type = "iceberg".')
    if "delta" in kinds and "Symlink" not in storage.get("InputFormat", ""):
        raise BadInput(f'{what} is a Delta Lake table. Name its folder, with no source: "{folder}".')
    for is_so, feature in (
        (parameters.get("projection.enabled", "").lower() == "true", "partition projection"),
        (parameters.get("transactional", "").lower() == "true", "Hive's ACID transactions"),
        ("hudi" in kinds or "hoodie" in storage.get("InputFormat", "").lower(), "Hudi"),
        ("Symlink" in storage.get("InputFormat", ""), "symlink manifests"),
        ("storage_handler" in parameters or "paimon" in kinds, "a storage handler"),
        (definition.get("TableType") == "GOVERNED", "Lake Formation's transactions"),
        (folder.rstrip("/") != storage.get("Location", "").rstrip("/"), "a `path` other than its location"),
    ):
        if is_so:
            raise BadInput(f"{what} uses {feature}, which is not supported. {_BY_PATH}")


def layout_of(what: str, storage: Mapping[str, Any], table_parameters: Mapping[str, str]) -> TextLayout | None:
    """How a table's or a partition's text files are laid out. None for Parquet."""
    serde, input_format = storage.get("SerdeInfo", {}).get("SerializationLibrary"), storage.get("InputFormat", "")
    settings = {name: value for name, value in table_parameters.items() if name.startswith(_FOR_THE_SERDE)}
    settings = storage.get("SerdeInfo", {}).get("Parameters", {}) | settings
    if serde not in (*_PARQUET_SERDES, _LAZY_SERDE, _CSV_SERDE, *_JSON_SERDES):
        raise BadInput(f"{what} has the SerDe {serde or 'of no format'}, which is not supported. {_BY_PATH}")
    if not ("Parquet" in input_format if serde in _PARQUET_SERDES else input_format == _TEXT_INPUT):
        raise BadInput(f"{what} has the input format {input_format or 'of nothing'}, not supported. {_BY_PATH}")

    def character(name: str, default: str) -> str:
        value = settings.pop(name, default)
        if len(value) != 1 or not value.isascii() or value in "\r\n\0" or value.isalnum():
            raise _unsupported_setting(what, name, value)
        return str(value)

    layout = None
    if serde not in _PARQUET_SERDES:
        skipped = settings.pop("skip.header.line.count", "0")
        if not (skipped.isascii() and skipped.isdigit()) or (serde in _JSON_SERDES and int(skipped)):
            raise _unsupported_setting(what, "skip.header.line.count", skipped)
        layout = TextLayout(serde="json", header_lines=int(skipped))
    if layout and serde == _LAZY_SERDE:
        older = settings.get("serialization.format", "1")  # It stands in for field.delim, and may be a byte's number.
        delimiter = character("field.delim", chr(int(older)) if older.isdigit() and int(older) < 128 else older)
        changes = {"serde": "lazy", "delimiter": delimiter, "null": settings.pop("serialization.null.format", "\\N")}
        escape = character("escape.delim", "") if "escape.delim" in settings else ""
        layout = layout.model_copy(update=changes | {"escape": escape})
    if layout and serde == _CSV_SERDE:
        marks = character("separatorChar", ","), character("quoteChar", '"'), character("escapeChar", "\\")
        layout = layout.model_copy(
            update={"serde": "opencsv", **dict(zip(("delimiter", "quote", "escape"), marks, strict=True))}
        )
    for name, value in settings.items():
        if name not in _WITHOUT_EFFECT and value.lower() != _DEFAULTS.get(name):
            raise _unsupported_setting(what, name, value)
    return layout


def _unsupported_setting(what: str, name: str, value: str) -> BadInput:
    return BadInput(f"{what} has the SerDe property {name} = {value!r}, which is not supported. {_BY_PATH}")
