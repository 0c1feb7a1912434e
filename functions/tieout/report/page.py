"""Renders report.html: one page that needs no other file and runs no script."""

from collections.abc import Mapping, Sequence

from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.summary import TITLES, ControlTotal, Summary, Tally
from tieout.comparison.values.json_text import dump_json
from tieout.report.samples import SampleTable, table_of_changes, table_of_rows
from tieout.report.templates import template

_MOST_FIELDS = 12


def render_report(summary: Summary, tally: Tally, rules: Rules, names: Mapping[str, str]) -> bytes:
    page = template("report.html.jinja").render(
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


def render_refusal(
    cause: str, checked: Sequence[ControlTotal], names: Mapping[str, str], pipeline: str | None, date: str | None
) -> bytes:
    """The report of a delivery that broke a promise, and so was never compared."""
    page = template("refusal.html.jinja").render(
        cause=cause, checked=checked, names=names, pipeline=pipeline, date=date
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
