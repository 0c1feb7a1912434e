"""Prints a comparison's summary. It uses plain text, so that nothing in the data is read as markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.cells import cell_len

from tieout.comparison.summary import TITLES, Change, Summary, titles_to_show
from tieout.comparison.values.display import count_of, printable
from tieout.comparison.values.lookalikes import unseen_difference
from tieout.connectors.locations import join
from tieout.errors import TieoutError

_MOST_FIELDS = 10
_COLOURS = {"in_a_only": "red", "different": "yellow", "in_b_only": "cyan", "error": "magenta"}


def print_summary(summary: Summary, out: str | None) -> None:
    """Print the results on standard output, then the warnings on standard error. `out` is where the files went."""
    noun = "readable row" if summary.counts["error"] else "row"
    typer.echo(f"A has {count_of(summary.rows['a'], noun)} and B has {summary.rows['b']:,}.\n")
    _print_counts(summary.counts)
    _print_control_totals(summary)
    if summary.fields:
        fields = list(summary.fields.items())
        width = len(f"{fields[0][1]:,}")
        _print_table("Fields that changed", [(name, f"{count:>{width},}") for name, count in fields[:_MOST_FIELDS]])
        if fields[_MOST_FIELDS:]:
            typer.echo(f"  and {len(fields) - _MOST_FIELDS:,} more")
    if summary.examples:
        _print_table("For example", [(it.key, it.field, _old_and_new(it)) for it in summary.examples])
    if out is not None:
        files = "The outputs and report.html are" if summary.outputs else "report.html is"
        typer.echo(f"\n{files} in {printable(join(out, ''))}")
        if unwritten := [title for output, title in TITLES.items() if output not in summary.outputs]:
            typer.echo(f"Counted and not written: {', '.join(unwritten)}.")
    elif summary.differences:
        typer.echo("\nTo keep the rows and a report, add --out DIR.")
    if summary.warnings or summary.over_limit:
        typer.echo(err=True)
    print_warnings(summary)


def print_warnings(summary: Summary) -> None:
    for warning in summary.warnings:
        typer.echo(typer.style("Warning: ", fg="yellow") + printable(warning), err=True)
    is_first_run = summary.pipeline and not summary.inputs.get("a") and "a" not in summary.tables
    if summary.over_limit and is_first_run and summary.status == "accepted":
        typer.echo("First run: there is nothing yet to compare with, so no limit applies.", err=True)
        return
    for sentence in summary.over_limit:
        label = "OverLimit: " if summary.status == "rejected" else "Let through: "
        typer.echo(typer.style(label, fg="red") + sentence, err=True)


@contextmanager
def showing_details() -> Iterator[None]:
    """Print what a failure keeps out of its message, such as the sums that did not match."""
    try:
        yield
    except TieoutError as error:
        if error.details:
            typer.echo(f"{error.details}\n", err=True)
        raise


def _old_and_new(change: Change) -> str:
    unseen = unseen_difference(change.a, change.b)
    return f"{change.a} -> {change.b}" + (f"  [{unseen}]" if unseen else "")


def _print_control_totals(summary: Summary) -> None:
    if checked := summary.control_totals:
        rows = [(it.side.upper(), it.source, it.what, it.found) for it in checked]
        _print_table("Control totals, all as promised", rows[:_MOST_FIELDS])
        if rows[_MOST_FIELDS:]:
            typer.echo(f"  and {len(rows) - _MOST_FIELDS:,} more")


def _print_counts(counts: dict[str, int]) -> None:
    titles = titles_to_show(counts["error"])
    width = len(f"{max(counts.values()):,}")
    for output, title in titles.items():
        colour = _COLOURS.get(output) if counts[output] else None
        typer.secho(f"  {title:<12}{counts[output]:>{width},}", fg=colour)


def _print_table(heading: str, rows: Sequence[Sequence[str]]) -> None:
    typer.secho(f"\n{heading}", bold=True)
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        typer.echo(f"  {'  '.join(padded)}".rstrip())
