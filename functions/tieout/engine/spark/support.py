"""What Spark cannot do. Pipelines load this without Spark or the compare libraries."""

from tieout.comparison.options import CompareOptions
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import format_of_name


def refuse_unsupported(options: CompareOptions, location: str, read: ReadOptions) -> None:
    """Raise BadInput if `options` may send this side to Spark, and Spark cannot read it.

    `location` may be a template, pattern or folder. Where its name does not tell, the run asks again for each file.
    """
    if options.engine != "arrow" and (read.format or format_of_name(location)) == "xlsx":
        raise BadInput(
            f'{location}: Spark cannot read workbooks. Leave out engine = "{options.engine}", since a workbook always '
            "fits one function, or save the sheet as CSV."
        )
