"""`tieout init`: writes a pipeline file from one delivery."""

import inspect
import os
import re
import sys
from copy import copy
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from tieout.cli.compare import Texts, compare
from tieout.cli.options import option
from tieout.cli.terminal.pasting import pasteable, typed_again
from tieout.cli.terminal.progress import progress_bar, say
from tieout.errors import BadInput, TieoutError

HEADINGS = {
    "key": "Common options",
    "partitions": "What to read",
    "format": "How files are laid out",
    "null": "How values are spelled",
    "first_line": "Control totals",
}
_SIDE = "[SIDE=]"
_NOT_FOR_FILES = ("table", "query", "table_version")


def init(
    sample: Annotated[
        str, typer.Argument(metavar="SAMPLE", help="One delivery: a file, folder or glob, local or on s3://.")
    ],
    key: Annotated[Texts, option("FIELD", "Match rows on this; * for whole rows. Repeatable. Default: found.")] = None,
    out: Annotated[Path | None, option("FILE", "The file to write. Default: the sample's name, with .toml.")] = None,
    skip: Annotated[Texts, option("FIELD", "Do not check this field. Repeatable.")] = None,
    dated_as: Annotated[
        str | None, option("FORMAT", "How the path writes its date, like %d-%m-%Y, or none. Default: found.")
    ] = None,
    home: Annotated[
        str | None, option("DIR", "The folder for relative paths, results and state. Default: . if it has the sample.")
    ] = None,
    **reading: Texts,
) -> None:
    """Write a pipeline file that waits for deliveries like this one, and compares each with the last.

    It finds the date in the path, and a key that is unique and never empty in the whole sample. Any read options that
    you give go into the file. It never overwrites one.
    """
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # As for `compare`, and before Arrow is loaded.
    from tieout.cli.sides import sides_from
    from tieout.cli.terminal.summary_view import showing_details
    from tieout.comparison.values.display import count_of, printable
    from tieout.pipeline.draft.dates import AmbiguousDate
    from tieout.pipeline.draft.delivery import place_of, refuse_other_than_files
    from tieout.pipeline.draft.drafting import draft_pipeline
    from tieout.pipeline.state import clock

    refuse_other_than_files(sample)
    if re.search(r"[\ud800-\udfff]", "".join(sys.argv[1:])):
        raise BadInput("An argument is not UTF-8 text, as a pipeline file must be. Check the sample's name.")
    if any(text[:2].lower() == "a=" for texts in reading.values() for text in texts or ()):
        raise BadInput('There is no side A to give an option to: "previous" is read as the sample is. Leave out "a=".')
    given, now = sides_from(sample, sample, reading)[1], clock.now()
    try:
        place = place_of(sample, given.get("control", {}).get("path"), home, dated_as, now.date())
        out = _free_path(out or Path(f"{place.name}.toml"))
        with showing_details(), progress_bar("Reading"):
            draft = draft_pipeline(out.stem, place, given, key or (), skip or (), now)
    except AmbiguousDate as error:
        choices = (f"For {day:%-d %B %Y}:\n  {typed_again('--dated-as', form)}" for form, day in error.readings.items())
        raise BadInput("\n".join([f"{sample}: {error} Say which, or give --dated-as none.", *choices])) from None
    except TieoutError as error:
        if named := [name for name in reading if re.search(rf"`{name}[` ]|set {name} =", str(error))]:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in named)
            raise BadInput(f"{error}\nHere a read option is a flag, which then goes into the file: {flags}.") from None
        error.exit_status = 2
        raise
    _write_new(out, draft.text)

    day = place.path.day
    typer.echo(f"Wrote {printable(str(out))}, from {count_of(draft.rows, 'row')}.")
    typer.echo(f"  Waits for  {printable(place.path.template)}")
    typer.echo(f"  Key        {printable(', '.join(draft.key))}")
    for note in draft.notes:
        say(f"Note: {printable(note)}")
    if home is None and place.home != ".":
        say(f"Note: the sample is outside this folder, so runs keep results and state in {printable(place.home)}.")
    flags_of_run = [*["--date", str(day)] * bool(day), *["--home", place.home] * (place.home != ".")]
    file = f"./{out}" if str(out).startswith("-") else str(out)
    typer.echo("Read it, and add your [[then]] step now: only the first release gives a step every row.")
    typer.echo(f"Then release the sample as the first baseline:\n  {pasteable('run', file, *flags_of_run)}")


def _free_path(out: Path) -> Path:
    from tieout.pipeline.spec.compare_table import check_name

    try:
        check_name(out.stem, "pipeline")
    except ValueError as error:
        raise BadInput(f"--out: a pipeline's name is its file's name, and {error}") from None
    if os.path.lexists(out):
        raise BadInput(f"{out} exists already, and is left as it is. Name another file with --out.")
    return out


def _write_new(out: Path, text: str) -> None:
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise BadInput(f"{out}: {error.strerror}. Name another file with --out.") from None


def _read_flags() -> list[inspect.Parameter]:
    """Those of `compare`'s flags that say how a side's files are read, so that the two commands cannot drift apart."""
    flags = []
    for parameter in inspect.signature(compare).parameters.values():
        shown: Any = copy(get_args(parameter.annotation)[1])
        if (shown.metavar or "").startswith(_SIDE) and parameter.name not in _NOT_FOR_FILES:
            shown.metavar = shown.metavar.removeprefix(_SIDE)
            flags.append(parameter.replace(annotation=Annotated[Texts, shown]))
    return flags


_PARAMETERS = [*(it for it in inspect.signature(init).parameters.values() if it.name != "reading"), *_read_flags()]
init.__signature__ = inspect.Signature(_PARAMETERS)  # type: ignore[attr-defined]
init.__annotations__ = {it.name: it.annotation for it in _PARAMETERS}
