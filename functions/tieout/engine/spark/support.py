"""Refuses the formats that Spark cannot read. Needs no Spark, pyarrow or numpy."""

from tieout.comparison.options import CompareOptions
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import FORMATS, format_of_name


def refuse_unsupported(options: CompareOptions, location: str, read: ReadOptions) -> None:
    """Raise BadInput if `options` may send this side to Spark, and Spark cannot read it.

    `location` may be a template, pattern or folder. Where its name does not tell, the run asks again for each file.
    """
    name = read.format or format_of_name(location)
    if options.engine != "arrow" and name and (refusal := FORMATS[name].spark_refusal):
        raise BadInput(f"{location}: {refusal.format(engine=options.engine)}")
