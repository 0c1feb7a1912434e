"""Parquet."""

from tieout.formats.declaration import FileFormat, lazily

PARQUET = FileFormat(
    "parquet",
    extensions=("parquet", "parq", "pq"),
    open=lazily("tieout.formats.parquet.blocks", "parquet_part"),
    is_binary=True,
    has_trailers=False,
    written_as="parquet",
    encoder=lazily("tieout.formats.parquet.encoder", "ParquetEncoder"),
)
FORMATS = (PARQUET,)
