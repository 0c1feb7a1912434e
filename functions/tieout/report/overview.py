"""Renders the overview of a run with several comparisons: a line for each, those that stop the release first."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.comparison.summary import Summary, titles_to_show
from tieout.report.templates import template
from tieout.report.view.headline import plain_reasons


@dataclass(frozen=True)
class OverviewRow:
    name: str
    link: str | None
    """The address of the comparison's own report."""
    summary: Summary | None = None
    """None if the comparison failed."""
    cause: str = ""

    @property
    def passed(self) -> bool:
        return self.summary is not None and self.summary.status == "accepted"

    @property
    def reasons(self) -> str:
        return " ".join(plain_reasons(self.summary)) if self.summary else self.cause


def render_overview(pipeline: str, date: str, rows: Sequence[OverviewRow], command: str | None = None) -> bytes:
    """`command` is what to type next, which is shown if a comparison did not pass."""
    finished = [row.summary.counts for row in rows if row.summary]
    titles = titles_to_show(sum(counts["error"] for counts in finished))
    page = template("markup/overview.html.jinja").render(
        name=pipeline,
        date=date,
        rows=sorted(rows, key=lambda row: row.passed),
        stopping=sum(not row.passed for row in rows),
        command=command,
        titles=titles,
        totals={output: sum(counts[output] for counts in finished) for output in titles},
    )
    return page.encode()
