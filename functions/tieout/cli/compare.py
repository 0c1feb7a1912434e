"""`tieout compare`: compares two sides, with no pipeline."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tieout.cli.ci_files import Junit, Markdown, ci_files
from tieout.cli.options import flag, option
from tieout.cli.terminal.pasting import shell_words, typed_again
from tieout.cli.terminal.progress import progress_bar
from tieout.errors import BadInput, TieoutError

if TYPE_CHECKING:
    from tieout.comparison.options import CompareOptions, KeyPair

Texts = list[str] | None

HEADINGS = {
    "key": "Common options",
    "fuzzy": "What matches, and what is equal",
    "on_error": "When to stop or reject",
    "table": "What to read",
    "format": "How files are laid out",
    "null": "How values are spelled",
    "first_line": "Control totals",
    "output_format": "Outputs",
    "memory": "Running",
}
"""The headings of the help, each under the name of the first option that it covers."""


def compare(
    a: Annotated[
        str, typer.Argument(metavar="A", help="What you had: a file, folder, glob, lake table, database or -.")
    ],
    b: Annotated[str, typer.Argument(metavar="B", help="What you have now.")],
    key: Annotated[
        Texts, option("FIELD", "Match rows on this; id=user_id if B's name differs; * for whole rows. Repeatable.")
    ] = None,
    out: Annotated[str | None, option("DIR", "Write the four outputs, report.html and summary.json here.")] = None,
    skip: Annotated[Texts, option("FIELD", "Do not check this field. Repeatable.")] = None,
    only: Annotated[Texts, option("FIELD", "Check just this field. Repeatable.")] = None,
    tolerance: Annotated[Texts, option("FIELD=GAP", "Allow a gap, like lat=1e-5 or price=0.1%. Repeatable.")] = None,
    fail_over: Annotated[Texts, option("OUTPUT=LIMIT", "Fail above this, like different=2%. Repeatable.")] = None,
    as_json: Annotated[bool, flag("--json", "Print the summary as JSON.")] = False,
    fuzzy: Annotated[bool | None, flag("--fuzzy/--no-fuzzy", 'Let 3 equal "3", and null equal "".')] = None,
    trim: Annotated[bool, flag("--trim", "Ignore spaces around text, in keys too.")] = False,
    ignore_case: Annotated[bool, flag("--ignore-case", "Ignore upper and lower case, in keys too.")] = False,
    dot_notation: Annotated[
        bool | None, flag("--dot-notation/--no-dot-notation", "Read a.b as a path into nested data (the default).")
    ] = None,
    matches: Annotated[str | None, option("first|all", "Pair each row once (the default), or every match.")] = None,
    on_duplicate: Annotated[str | None, option("warn|fail", "What a repeated key does. Default: warn.")] = None,
    items: Annotated[bool, flag("--items", 'JSON rows are {"json": ..., "binary": ...} items.')] = False,
    parameters: Annotated[str | None, option("FILE", "Start from a Compare Datasets node's JSON.")] = None,
    on_error: Annotated[
        str | None, option("stop|continue|port", "Stop at an unreadable row (default), skip it, or keep it aside.")
    ] = None,
    on_schema_change: Annotated[
        str | None, option("warn|fail", "What a column that came, went or changed kind does. Default: warn.")
    ] = None,
    on_unchanged: Annotated[
        str | None, option("allow|fail", "Whether no differences is a fault. Default: allow.")
    ] = None,
    table: Annotated[Texts, option("[SIDE=]NAME", "The table to read, on each side that is a database.")] = None,
    query: Annotated[Texts, option("[SIDE=]SQL", "In place of a table, the query whose rows to read.")] = None,
    table_version: Annotated[
        Texts, option("[SIDE=]N", "A Delta table's version or Iceberg snapshot's id. Default: the current one.")
    ] = None,
    partitions: Annotated[Texts, option("[SIDE=]BOOL", "Read name=value folders as columns. Default: true.")] = None,
    no_partitions: Annotated[
        bool, flag("--no-partitions", "Read name=value folders as columns on neither side.")
    ] = False,
    member: Annotated[Texts, option("[SIDE=]PATTERN", "The members of a .zip to read. Default: all.")] = None,
    pgp_secret: Annotated[Texts, option("[SIDE=]SECRET", "What opens .pgp, .gpg and .asc files, like env:KEY.")] = None,
    format: Annotated[Texts, option("[SIDE=]FORMAT", "The format, if the file's name does not show it.")] = None,
    encoding: Annotated[Texts, option("[SIDE=]NAME", "The text encoding. Default: utf-8.")] = None,
    delimiter: Annotated[Texts, option("[SIDE=]TEXT", "What separates cells. Default: found from the header.")] = None,
    quote: Annotated[Texts, option("[SIDE=]CHAR", 'What encloses cells: " (the default), another, or none.')] = None,
    escape: Annotated[Texts, option("[SIDE=]CHAR", "What makes the next character literal, like \\.")] = None,
    header_row: Annotated[Texts, option("[SIDE=]N", "Default: the first row that holds the key names.")] = None,
    columns: Annotated[Texts, option("[SIDE=]NAMES", "The names for a file with no header, like id,name.")] = None,
    widths: Annotated[Texts, option("[SIDE=]NAME:N,…", "The columns of a fixed-width file, like id:6,name:20.")] = None,
    ragged: Annotated[Texts, option("[SIDE=]BOOL", "Its lines may be shorter, with trailing spaces trimmed.")] = None,
    skip_last: Annotated[Texts, option("[SIDE=]N", "Drop this many trailer lines.")] = None,
    sheet: Annotated[Texts, option("[SIDE=]NAME", "The sheet of a workbook.")] = None,
    rename: Annotated[Texts, option("[SIDE=]OLD:NEW,…", "Give columns new names as they are read.")] = None,
    null: Annotated[Texts, option("[SIDE=]TEXT", "A cell that compares as empty, like NULL. Repeatable.")] = None,
    decimal: Annotated[Texts, option("[SIDE=]MARK", 'The decimal mark: "." (the default) or ",".')] = None,
    thousands: Annotated[Texts, option("[SIDE=]MARK", "What groups digits. Also reads $5, (5.00) and 5.00-.")] = None,
    date_format: Annotated[Texts, option("[SIDE=]FORMAT", "How dates are written, like %d/%m/%Y.")] = None,
    timezone: Annotated[Texts, option("[SIDE=]ZONE", "The zone of timestamps that have none. Default: UTC.")] = None,
    scale: Annotated[Texts, option("[SIDE=]FIELD:N,…", "Compare a field times this, like cents:0.01.")] = None,
    first_line: Annotated[Texts, option("[SIDE=]TEXT", "What the first line must be, like HDR,{rows},*.")] = None,
    trailer: Annotated[
        Texts, option("[SIDE=]TEXT", "What the last line must be, like TRL,{rows},{sum:amount}.")
    ] = None,
    control: Annotated[Texts, option("[SIDE=]PATH", "A control file, which goes with --control-holds.")] = None,
    control_holds: Annotated[
        Texts, option("[SIDE=]TEXT", 'What the control file must hold, like "{sha256} *".')
    ] = None,
    output_format: Annotated[str | None, option("FORMAT", "csv, tsv, jsonl, json or parquet. Default: A's.")] = None,
    write: Annotated[
        Texts, option("OUTPUT", "Write just these, like different,in_b_only, or none. The others are counted.")
    ] = None,
    compression: Annotated[str | None, option("gzip|zstd", "Compress text outputs. Default: not at all.")] = None,
    escape_formulas: Annotated[bool, flag("--escape-formulas", "Make CSV outputs safe for spreadsheets.")] = False,
    resolve: Annotated[str | None, option("a|b|mix|both", "What a Different row holds. Default: b.")] = None,
    prefer: Annotated[str | None, option("a|b", "The side that wins in a mix. Default: b.")] = None,
    mix_except: Annotated[Texts, option("FIELD", "In a mix, take this from the other side. Repeatable.")] = None,
    samples: Annotated[int | None, option("N", "Rows of each output in the report. Default: 20.")] = None,
    junit: Junit = None,
    markdown: Markdown = None,
    memory: Annotated[str | None, option("SIZE", "Spill to disk to stay under this. Default: 2GB.")] = None,
    concurrency: Annotated[int | None, option("N", "The most threads and transfers at once. Default: 10.")] = None,
    engine: Annotated[str | None, option("arrow|spark", "Where the work runs. Default: arrow, here.")] = None,
) -> None:
    """Split two datasets into in A only, same, different and in B only.

    A side is local, or starts with s3://, sftp://, ftp://, ftps://, postgresql:// or mysql://. A file that ends in .db,
    .sqlite or .sqlite3 is a SQLite database, and - is standard input.

    With no --key, it lists the keys that would work. Options marked [SIDE=] apply to both sides, or to one:
    --encoding b=cp1252. Files are written only with --out.

    Exit status: 0 for no differences, 1 for any, 2 if it could not run. With --fail-over or --on-unchanged fail,
    differences are expected, and 1 means rejected.
    """
    arguments = dict(locals())  # A parameter that sets a compare or read option has that option's name.
    from tieout.cli.sides import sides_from
    from tieout.cli.terminal.summary_view import print_summary, print_warnings, showing_details
    from tieout.comparison.options import CompareOptions
    from tieout.connectors.files.local.leftovers import temporary_folder
    from tieout.engine.arguments import options_from
    from tieout.engine.job import run_comparison
    from tieout.engine.read.given import pinned_sides
    from tieout.engine.read.pipes import pipe_at
    from tieout.engine.read.wanted import Wanted

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start threads that spin, and are never used.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # Arrow's huge pages would lie half empty, and count in full.
    with ci_files(junit, markdown, f"{a} against {b}", inputs=[a, b, parameters]) as ci:
        lacks_key = not key and not parameters
        given = {name: value for name, value in arguments.items() if name in CompareOptions.model_fields} | {
            "key": [_key_pair(text) for text in key] if key else None,
            "tolerance": _named_values(tolerance, "--tolerance", "price=0.01"),
            "fail_over": _named_values(fail_over, "--fail-over", "different=2%"),
            "write": []
            if write == ["none"]
            else write and [name.strip() for text in write for name in text.split(",")],
        }
        reading = {name: value for name, value in arguments.items() if name in (*Wanted.model_fields, "control_holds")}
        reading["partitions"] = ["false"] * no_partitions + (partitions or [])
        options = options_from(given | {"key": "*"} if lacks_key else given, parameters)
        if options.engine == "spark" and out is None:
            raise BadInput("Spark needs a folder that all its executors can write to. Give one with --out.")
        if out is None and (write or compression):
            raise BadInput(f"--{'write' if write else 'compression'} applies to the files in --out. Add --out DIR.")
        if lacks_key:
            raise _no_key(sides_from(a, b, reading), options)
        destination = temporary_folder() if out is None else nullcontext(out)
        try:
            with showing_details(), destination as folder, ExitStack() as stack:
                sides = pinned_sides(sides_from(a, b, reading), out if options.engine == "spark" else None)
                # The program that fills a pipe may be using the terminal, to ask for a password.
                with nullcontext() if pipe_at(a) or pipe_at(b) else progress_bar("Fetching"):
                    side_a, side_b = stack.enter_context(sides)
                progress = stack.enter_context(progress_bar("Comparing"))
                summary = run_comparison(
                    side_a, side_b, options, folder, with_report=out is not None, progress=progress
                )
        except TieoutError as error:
            error.exit_status = 2  # A script reads 1 as "they differ", so an outage must not give it.
            raise
        if out is None:
            summary = summary.model_copy(update={"outputs": {}})
        ci.compared(summary, out)

        if as_json:
            typer.echo(json.dumps(summary.model_dump(), indent=2))
            print_warnings(summary)
        else:
            print_summary(summary, out)
        expects_differences = options.fail_over or options.on_unchanged == "fail"
        if summary.over_limit or (summary.differences and not expects_differences):
            raise typer.Exit(1)


def _no_key(sides: Sequence[Mapping[str, Any]], options: "CompareOptions") -> BadInput:
    from tieout.engine.key_search.missing_key import KeyWording, missing_key

    def can_name(pair: "KeyPair") -> bool:
        return "=" not in pair.a + pair.b  # --key would take it for two names.

    wording = KeyWording(lambda key: shell_words(*_key_flags(key)), _next_command, can_name)
    with progress_bar("Looking for a key"):
        return missing_key(sides, options, wording)


def _key_pair(text: str) -> dict[str, str]:
    in_a, equals, in_b = text.partition("=")
    return {"a": in_a, "b": in_b if equals else in_a}


def _key_flags(key: Sequence["KeyPair"]) -> list[str]:
    return [word for pair in key for word in ("--key", pair.a if pair.a == pair.b else f"{pair.a}={pair.b}")]


def _next_command(key: Sequence["KeyPair"], header_rows: Mapping[str, int]) -> str:
    lines = (word for side, line in header_rows.items() for word in ("--header-row", f"{side}={line}"))
    return f"Next: {typed_again(*_key_flags(key), *lines)}"


def _named_values(texts: Texts, flag_name: str, example: str) -> dict[str, str]:
    parts = [text.rpartition("=") for text in texts or ()]
    if not all(name for name, _, _ in parts):
        raise BadInput(f"{flag_name} takes a name and a value, like {flag_name} {example}.")
    return {name: value for name, _, value in parts}
