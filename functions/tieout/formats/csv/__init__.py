"""CSV and TSV."""

from dataclasses import replace

from tieout.formats.declaration import FileFormat, lazily

CSV = FileFormat(
    "csv",
    extensions=("csv", "psv", "txt"),
    open=lazily("tieout.formats.csv.blocks", "csv_part"),
    options=("encoding", "delimiter", "quote", "escape", "header_row", "columns", "widths", "ragged"),
    written_as="csv",
    encoder=lazily("tieout.formats.csv.encoder", "CsvEncoder"),
)
_TSV_ENCODER = lazily("tieout.formats.csv.encoder", "TsvEncoder")
FORMATS = (CSV, replace(CSV, name="tsv", extensions=("tsv", "tab"), written_as="tsv", encoder=_TSV_ENCODER))
