"""Excel workbooks, which are read but not written."""

from tieout.formats.declaration import FileFormat, lazily

XLSX = FileFormat(
    "xlsx",
    extensions=("xlsx", "xlsm"),
    open=lazily("tieout.formats.xlsx.sheet", "sheet_part"),
    options=("header_row", "sheet"),
    is_binary=True,
    spark_refusal='Spark cannot read workbooks. Leave out engine = "{engine}", since a workbook always fits one '
    "function, or save the sheet as CSV.",
    written_as="csv",
)
FORMATS = (XLSX,)
