"""Renders report.html: one page that needs no other file and runs no script."""

from collections.abc import Mapping, Sequence

from tieout.comparison.summary import ControlTotal
from tieout.report.finished import FinishedComparison
from tieout.report.templates import template
from tieout.report.view.counts import legend_of, tiles_of
from tieout.report.view.fields import fields_of
from tieout.report.view.headline import headline_of
from tieout.report.view.rows import changed_rows, sample_table
from tieout.report.view.setup import setup_of


def render_report(finished: FinishedComparison) -> bytes:
    summary, tally, rules = finished.summary, finished.tally, finished.rules
    tables = {output: sample_table(output, tally, rules) for output in ("in_a_only", "in_b_only", "same")}
    page = template("markup/report.html.jinja").render(
        name=" · ".join(filter(None, (summary.pipeline, finished.occasion.comparison))),
        date=summary.date,
        summary=summary,
        titles=finished.titles,
        shows_values=rules.options.samples > 0,
        headline=headline_of(finished),
        tiles=tiles_of(finished),
        legend=legend_of(finished),
        fields=fields_of(finished),
        changed_rows=changed_rows(tally, rules, finished.leaves_of),
        tables={output: table for output, table in tables.items() if table.rows},
        unreadable=[(side, row) for side, notes in tally.notes.items() for row in notes.unreadable],
        dropped=[(side, line) for side, notes in tally.notes.items() for line in sorted(notes.dropped)],
        setup=setup_of(finished),
    )
    return page.encode()


def render_refusal(
    cause: str, checked: Sequence[ControlTotal], names: Mapping[str, str], pipeline: str | None, date: str | None
) -> bytes:
    """The report of a delivery that broke a promise, and so was never compared."""
    page = template("markup/refusal.html.jinja").render(
        cause=cause, checked=checked, names=names, name=pipeline, date=date
    )
    return page.encode()
