"""Renders report.html: one page that needs no other file and runs no script."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.summary import TITLES, Summary, Tally
from tieout.comparison.values.display import count_of, printable
from tieout.comparison.values.json_text import dump_json
from tieout.report.samples import SampleTable, table_of_changes, table_of_rows
from tieout.settings import format_size

_MOST_FIELDS = 12


def render_report(summary: Summary, tally: Tally, rules: Rules, names: Mapping[str, str]) -> bytes:
    page = _template().render(
        summary=summary,
        names=names,
        titles=TITLES,
        total=sum(summary.counts[output] for output in TITLES),
        fields=list(summary.fields.items())[:_MOST_FIELDS],
        tables=_tables(tally, rules),
        dropped=[(side, line) for side, notes in tally.notes.items() for line in sorted(notes.dropped)],
        key=", ".join(pair.a if pair.a == pair.b else f"{pair.a} = {pair.b}" for pair in rules.options.key),
        options=_options_that_were_set(summary),
    )
    return page.encode()


def _tables(tally: Tally, rules: Rules) -> dict[str, SampleTable]:
    most = rules.options.samples
    tables = {"different": table_of_changes(tally.changed_pairs[:most], rules)}
    for output in ("in_a_only", "in_b_only", "same"):
        tables[output] = table_of_rows(tally.samples.get(output, [])[:most], rules)
    return {output: table for output, table in tables.items() if table.rows}


def _options_that_were_set(summary: Summary) -> list[str]:
    return [
        f"{name} = {dump_json(value)}"
        for name, value in summary.options.items()
        if name != "key" and dump_json(value) != dump_json(CompareOptions.model_fields[name].default)
    ]


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "share": _share, "size": format_size, "of": count_of}
    return environment.get_template("report.html.jinja")


def _share(count: int, whole: int) -> str:
    percent = 100 * count / whole if whole else 0
    if 0 < percent < 0.1:
        return "under 0.1%"
    return "over 99.9%" if 99.9 < percent < 100 else f"{percent:.1f}".removesuffix(".0") + "%"
