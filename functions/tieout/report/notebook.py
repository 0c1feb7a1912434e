"""Renders a summary as a piece of HTML for a notebook's output cell."""

from tieout.comparison.summary import Summary, titles_to_show
from tieout.report.one_line import finding_of
from tieout.report.templates import template

_MOST_ITEMS = 10


def render_notebook_view(summary: Summary) -> str:
    return template("notebook.html.jinja").render(
        summary=summary, finding=finding_of(summary), titles=titles_to_show(summary.counts["error"]), most=_MOST_ITEMS
    )
