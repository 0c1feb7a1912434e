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
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "share": _share, "size": format_size, "of": count_of}
    return environment.get_template(name)


def _share(count: int, whole: int) -> str:
    percent = 100 * count / whole if whole else 0
    if 0 < percent < 0.1:
        return "under 0.1%"
    return "over 99.9%" if 99.9 < percent < 100 else f"{percent:.1f}".removesuffix(".0") + "%"
