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
    *("case.insensitive", "mapping.", "dots.in.keys", "hive.lazysimple."),
)
_WITHOUT_EFFECT = {
    "ignore.malformed.json",  # Such a line stops the run either way.
    *("field.delim", "escape.delim", "serialization.null.format"),  # On any SerDe but LazySimpleSerDe.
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
    if serde not in (*_PARQUET_SERDES, _LAZY_SERDE, _CSV_SERDE, *_JSON_SERDES):
        raise BadInput(f"{what} has the SerDe {serde or '(none)'}, which is not supported. {_BY_PATH}")
    if not ("Parquet" in input_format if serde in _PARQUET_SERDES else input_format == _TEXT_INPUT):
        raise BadInput(f"{what} has the input format {input_format or '(none)'}, which is not supported. {_BY_PATH}")
    settings = storage["SerdeInfo"].get("Parameters", {}) | _for_the_serde(table_parameters)
    for name, value in _for_the_serde(storage.get("Parameters", {})).items():
        if settings.get(name, _DEFAULTS.get(name)) != value:
            raise BadInput(f"{what} has {name} = {value!r} only in its storage descriptor. Set it on the table too.")

    layout = None if serde in _PARQUET_SERDES else _text_layout(what, serde, settings)
    for name, value in settings.items():
        if name not in _WITHOUT_EFFECT and value.lower() != _DEFAULTS.get(name):
            raise _unsupported_setting(what, name, value)
    return layout


def _for_the_serde(parameters: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in parameters.items() if name.startswith(_FOR_THE_SERDE)}


def _text_layout(what: str, serde: str, settings: dict[str, str]) -> TextLayout:
    """Takes the settings that it applies out of `settings`."""

    def mark(name: str, default: str) -> str:
        value = settings.pop(name, default)
        if len(value) != 1 or not value.isascii() or value in "\r\n\0" or value.isalnum():
            raise _unsupported_setting(what, name, value)
        return value

    if serde in _JSON_SERDES:
        return TextLayout(serde="json")
    skipped = settings.pop("skip.header.line.count", "0")
    if not (skipped.isascii() and skipped.isdigit()):
        raise _unsupported_setting(what, "skip.header.line.count", skipped)
    if serde == _CSV_SERDE:
        delimiter, quote, escape = mark("separatorChar", ","), mark("quoteChar", '"'), mark("escapeChar", "\\")
        return TextLayout(serde="opencsv", header_lines=int(skipped), delimiter=delimiter, quote=quote, escape=escape)
    older = settings.get("serialization.format", "1")  # It stands in for field.delim, and may be a byte's number.
    return TextLayout(
        serde="lazy",
        header_lines=int(skipped),
        delimiter=mark("field.delim", chr(int(older)) if older.isdecimal() and int(older) < 128 else older),
        escape=mark("escape.delim", "") if "escape.delim" in settings else "",
        null=settings.pop("serialization.null.format", "\\N"),
    )


def _unsupported_setting(what: str, name: str, value: str) -> BadInput:
    return BadInput(f"{what} has the SerDe property {name} = {value!r}, which is not supported. {_BY_PATH}")
