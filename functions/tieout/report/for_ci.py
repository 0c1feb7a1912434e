"""Renders how a command ended as JUnit XML, for a CI system, and as Markdown, for a pull request.

Both take their verdict from the exit status. They show only what a summary holds, so no values with `samples = 0`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from tieout.comparison.summary import Summary, titles_to_show
from tieout.comparison.values.display import count_of, printable, start_of
from tieout.report.one_line import finding_of

MARK = "<!-- Written by tieout. -->"
"""Near the start of both files, so that one of ours can be told from a user's own."""

_MOST_MARKDOWN_BYTES = 60_000  # A comment on GitHub takes 65,536 characters. This leaves room for a bot's own lines.
_MOST_ITEMS = 10
_LONGEST_CELL, _LONGEST_SENTENCE, _LONGEST_CAUSE = 200, 1_000, 5_000
_LONG_BACKTICK_RUN = re.compile(r"(`{9})`+")  # GitHub does not end a code span at a very long one.
_NOT_COMPARED = "It could not be compared."
_FAILED = ("Rejected", "Differs", "Not compared")


@dataclass(frozen=True)
class CiComparison:
    name: str = ""
    """Empty for the only comparison."""
    summary: Summary | None = None
    """None if it began and did not finish."""
    report: str = ""
    """The location of its report.html, if it has one."""


@dataclass(frozen=True)
class CiOutcome:
    subject: str
    """What was run, like "a.csv against b.csv" or "prices for 2026-03-02"."""
    exit_status: int
    comparisons: tuple[CiComparison, ...] = ()
    ending: str = ""
    """A run's status, like "held", or an error's name. Empty if the comparison alone set the exit status."""
    cause: str = ""
    """The error's message, or the sentence that ends a run."""
    next_command: str = ""

    @property
    def is_skipped(self) -> bool:
        """Whether a run released nothing, and that is no fault."""
        return not self.exit_status and self.ending not in ("", "released")

    def verdict_on(self, comparison: CiComparison) -> str:
        if comparison.summary is None:
            return "Not compared"
        if self.exit_status and comparison.summary.status == "rejected":
            return "Rejected"
        if self.exit_status and not self.ending:
            return "Differs"
        return "Let through" if comparison.summary.over_limit else "Passed"


def render_junit(outcome: CiOutcome) -> str:
    """A test case for each comparison, and one for how the run ended. Exit status 1 is a failure, and 2 an error."""
    subject, fault = printable(outcome.subject), "failure" if outcome.exit_status == 1 else "error"
    suite = ElementTree.Element("testsuite", name=subject)

    def add_case(name: str, result: str, kind: str, lines: Sequence[str], seconds: float = 0) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=subject, name=printable(name), time=f"{seconds:.3f}")
        keys = {"message": printable(lines[0]), "type": kind} if result else {}
        ElementTree.SubElement(case, result or "system-out", keys).text = "\n".join(map(printable, lines))

    for it in outcome.comparisons:
        verdict, name = outcome.verdict_on(it), f"compare {it.name}".strip()
        if it.summary is None:
            add_case(name, fault if outcome.exit_status else "skipped", verdict, [_NOT_COMPARED])
        else:
            seconds = it.summary.timings.get("total_seconds", 0)
            add_case(name, "failure" * (verdict in _FAILED), verdict, [*_plain_lines(it.summary, it.report)], seconds)
    if outcome.ending:
        lines = [*outcome.cause.split("\n"), *[f"Next: {outcome.next_command}"] * bool(outcome.next_command)]
        add_case("run", fault if outcome.exit_status else "skipped" * outcome.is_skipped, outcome.ending, lines)

    paths = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(path))) for name, path in paths.items()}
    suite.attrib |= totals
    root = ElementTree.Element("testsuites", totals, name="tieout")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{MARK}\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _plain_lines(summary: Summary, report: str) -> Iterator[str]:
    yield " ".join([finding_of(summary), *summary.over_limit])
    yield ", ".join(f"{title}: {summary.counts[it]:,}" for it, title in titles_to_show(summary.counts["error"]).items())
    yield from (f"Warning: {warning}" for warning in summary.warnings)
    fields = list(summary.fields.items())
    yield from (f"{name} changed in {count_of(count, 'row')}." for name, count in fields[:_MOST_ITEMS])
    yield from _more(fields, "changed field")
    yield from (f"For example, {it.key}, {it.field}: {it.a} -> {it.b}" for it in summary.examples)
    if report:
        yield f"The report is {report}"


def render_markdown(outcome: CiOutcome) -> str:
    """GitHub's Markdown, short enough for a comment. Users' text is set as code, where nothing links or mentions."""
    text = f"{MARK}\n"
    room = _MOST_MARKDOWN_BYTES - len(text)
    for block in _blocks(outcome):
        room -= len(block.encode()) + 2
        if room < 0:
            return f"{text}\nThe rest is left out, to fit in a comment. The command's own output has it.\n"
        text += f"\n{block}\n"
    return text


def _blocks(outcome: CiOutcome) -> Iterator[str]:
    """The page's blocks, in the order in which they matter."""
    if outcome.exit_status:
        verdict = "❌ Failed" if outcome.exit_status == 1 else "❌ Could not finish"
    else:
        verdict = f"⏭️ {outcome.ending.capitalize()}" if outcome.is_skipped else "✅ Passed"
    yield f"### {verdict}: {_code(outcome.subject)}"
    if outcome.ending:
        cause = f"{outcome.ending}: {outcome.cause}" if outcome.exit_status else outcome.cause
        yield _fenced(start_of("\n".join(map(printable, cause.split("\n"))), _LONGEST_CAUSE), "text")
    if 0 < len(command := printable(outcome.next_command)) <= _LONGEST_CAUSE:  # Half a command would do harm.
        yield f"Next:\n\n{_fenced(command, 'sh')}"
    failed_first = sorted(outcome.comparisons, key=lambda it: outcome.verdict_on(it) not in _FAILED)
    if any(it.name for it in failed_first):
        yield _overview(outcome, failed_first)
    for it in failed_first:
        if it.summary:
            yield from [f"#### {outcome.verdict_on(it)}: {_code(it.name)}"] * bool(it.name)
            yield from _details(it.summary, it.report, with_counts=not it.name)


def _overview(outcome: CiOutcome, comparisons: Sequence[CiComparison]) -> str:
    titles = titles_to_show(sum(it.summary.counts["error"] for it in comparisons if it.summary))
    rows = (
        [_code(it.name), outcome.verdict_on(it), *(f"{it.summary.counts[n]:,}" if it.summary else "" for n in titles)]
        for it in comparisons
    )
    return _table(["Comparison", "Verdict"], titles.values(), rows)


def _details(summary: Summary, report: str, with_counts: bool) -> Iterator[str]:
    yield finding_of(summary)
    if with_counts:
        titles = titles_to_show(summary.counts["error"])
        yield _table([], titles.values(), [[f"{summary.counts[output]:,}" for output in titles]])
    reasons = "Rejected because" if summary.status == "rejected" else "Let through, although"
    for heading, sentences, noun in (
        (reasons, summary.over_limit, "reason"),
        ("Warnings", summary.warnings, "warning"),
    ):
        if sentences:
            items = [*(_code(it, _LONGEST_SENTENCE) for it in sentences[:_MOST_ITEMS]), *_more(sentences, noun)]
            yield f"**{heading}**\n\n" + "\n".join(f"- {item}" for item in items)
    if fields := list(summary.fields.items()):
        yield _table(["Changed field"], ["Rows"], ([_code(name), f"{count:,}"] for name, count in fields[:_MOST_ITEMS]))
        yield from _more(fields, "changed field")
    if summary.examples:
        examples = ([*map(_code, (it.key, it.field, it.a, it.b))] for it in summary.examples)
        yield _table(["Example key", "Field", "A", "B"], [], examples)
    if report:
        yield f"The report is {_code(report, _LONGEST_SENTENCE)}"


def _more(items: Sequence[object], noun: str) -> list[str]:
    return [f"And {count_of(len(items) - _MOST_ITEMS, f'more {noun}')}."] * (len(items) > _MOST_ITEMS)


def _table(of_text: Sequence[str], of_numbers: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose columns have these headings: first those of text, then those of numbers."""
    headings = [*of_text, *of_numbers]
    rule = ["---" if place < len(of_text) else "--:" for place in range(len(headings))]
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _code(text: str, longest: int = _LONGEST_CELL) -> str:
    shown = _LONG_BACKTICK_RUN.sub(r"\1…", start_of(printable(text), longest))
    marks = _backticks_around(shown)
    space = " " * (not shown or shown != shown.strip("` "))
    return f"{marks}{space}{shown}{space}{marks}"


def _fenced(text: str, language: str) -> str:
    shown = _LONG_BACKTICK_RUN.sub(r"\1…", text)
    fence = _backticks_around(shown).ljust(3, "`")
    return f"{fence}{language}\n{shown}\n{fence}"


def _backticks_around(text: str) -> str:
    return max(re.findall("`+", text), default="") + "`"
