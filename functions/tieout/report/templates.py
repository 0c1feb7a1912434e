"""Loads the reports' templates, which escape every value that they are given."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from tieout.comparison.values.display import count_of, printable
from tieout.settings import format_size


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_made_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "size": format_size, "of": count_of}
    return environment.get_template(name)


def _made_printable(value: object) -> object:
    """What a macro returns is markup, whose values have been through here already."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value
