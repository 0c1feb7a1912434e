"""`--junit` and `--markdown`: files that tell a CI system, or a pull request, how the command ended."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

import typer

from tieout.cli.options import option
from tieout.cli.terminal.passwords import without_passwords
from tieout.errors import BadInput, TieoutError, as_own_error, suggested_command

if TYPE_CHECKING:
    from tieout.comparison.summary import Summary

Junit = Annotated[str | None, option("FILE", "Write the verdict here as JUnit XML, for a CI system.")]
Markdown = Annotated[str | None, option("FILE", "Write the verdict here as Markdown, for a pull request.")]

_FLAGS = ("--junit", "--markdown")
_BYTES_TO_THE_MARK = 100


@contextmanager
def ci_files(
    junit: str | None, markdown: str | None, subject: str, inputs: Iterable[str | None] = ()
) -> Iterator["CiFiles"]:
    """Remove an earlier run's files, and write this run's when the block ends, with the verdict of how it ended.

    Put the whole command in the block, with its `raise typer.Exit` and whatever changes an error's `exit_status`:

        with ci_files(junit, markdown, f"{a} against {b}", inputs=[a, b, parameters]) as ci:
            ci.compared(run_comparison(...), out)

    A run also calls `comparing` before each named comparison, and `ended` unless it fails. It may
    set `subject` at any time. An error needs no call.
    """
    files = CiFiles(subject)
    try:
        files.prepare({flag: it for flag, it in zip(_FLAGS, (junit, markdown), strict=True) if it is not None})
        files.keep_apart_from(inputs)
        yield files
    except BaseException as error:
        files.write(error)
        raise
    files.write(None)


class CiFiles:
    def __init__(self, subject: str) -> None:
        self.subject = subject
        """What is run, like "prices for 2026-03-02"."""
        self._paths: dict[str, str] = {}
        self._comparisons: dict[str, tuple[Summary | None, str | None]] = {}
        self._name = self._ending = self._sentence = ""

    def comparing(self, name: str) -> None:
        """One of several comparisons begins. Unless `compared` follows, it is shown as not compared."""
        self._name = name
        self._comparisons[name] = None, None

    def compared(self, summary: "Summary", out: str | None = None) -> None:
        """A comparison has finished, accepted or rejected. `out` is the folder of its report, if it has one."""
        self._comparisons[self._name] = summary, out

    def ended(self, status: str, sentence: str) -> None:
        """A run has ended as "released", "skipped", "held" or "duplicate", which the sentence explains."""
        self._ending, self._sentence = status, sentence

    def keep_apart_from(self, inputs: Iterable[str | None]) -> None:
        """Raise BadInput if a file would be one of these paths, be within one, or match one as a pattern."""
        given = list(filter(None, inputs))
        clashes = {flag: it for flag, path in self._paths.items() for it in given if _is_part_of(path, it)}
        refusals = [f"{flag} {self._paths.pop(flag)}: this is part of the input {it}." for flag, it in clashes.items()]
        if refusals:
            raise BadInput(f"{' '.join(refusals)} Give another path.")

    def prepare(self, paths: dict[str, str]) -> None:
        """Clear the way for each file, or raise. A path that can be used is then still told of the other's fault."""
        faults = []
        for flag, path in paths.items():
            try:
                if os.path.realpath(path) in map(os.path.realpath, self._paths.values()):
                    raise BadInput(f"{path}: --junit and --markdown name the same file. Give each its own.")
                _clear_the_way(flag, path)
                self._paths[flag] = path
            except TieoutError as error:
                faults.append(error)
        if faults:
            raise faults[0]

    def write(self, error: BaseException | None) -> None:
        """Write every file, or none: a failure here changes the exit status, which the others would then contradict."""
        if not self._paths:
            return
        from tieout.connectors.locations import join, store_for
        from tieout.report.for_ci import CiComparison, CiOutcome, render_junit, render_markdown

        status, ending, cause = _how_it_ended(error)
        outcome = CiOutcome(
            without_passwords(self.subject),
            status,
            tuple(
                CiComparison(name, summary, without_passwords(join(out, "report.html")) if out else "")
                for name, (summary, out) in self._comparisons.items()
            ),
            ending or self._ending,
            without_passwords(cause or self._sentence),
            without_passwords(suggested_command(error)),
        )
        renderers = dict(zip(_FLAGS, (render_junit, render_markdown), strict=True))
        try:
            for flag, path in self._paths.items():
                _clear_the_way(flag, path)  # The command itself may have written there, as to --out.
                store_for(path).write(os.path.realpath(path), renderers[flag](outcome).encode())
        except TieoutError as fault:
            _remove_ours(self._paths.values())
            if not ending:
                fault.exit_status = 2
                raise
            typer.echo(f"Warning: {without_passwords(str(fault))}", err=True)  # The first failure is the one to raise.


def remove_files_named_in(arguments: Sequence[str]) -> None:
    """Remove an earlier run's files after a usage error, when no command has got far enough to replace them."""
    pairs = (*pairwise(arguments), *(argument.partition("=")[::2] for argument in arguments))
    _remove_ours(path for flag, path in pairs if flag in _FLAGS)


def _how_it_ended(error: BaseException | None) -> tuple[int, str, str]:
    """The exit status, and the name and message of the error if there is one."""
    if error is None or isinstance(error, typer.Exit):
        return error.exit_code if error else 0, "", ""
    if isinstance(error, Exception):
        shown = as_own_error(error)
        return shown.exit_status, type(shown).__name__, str(shown)
    return 2, "Stopped", "The command was told to stop before it had finished."


def _clear_the_way(flag: str, path: str) -> None:
    """Raise unless a file can be written there. Only an empty file or one of ours is replaced, so no input ever is."""
    from tieout.connectors.files.local.store import LocalStore

    is_other_than_a_file = os.path.exists(path) and not os.path.isfile(path)
    if path in ("", "-") or path.endswith("/") or "://" in path or is_other_than_a_file:
        raise BadInput(f'{flag} takes the path of a local file, and "{path}" is not one. Give another path.')
    store, real = LocalStore(), os.path.realpath(path)
    if _is_ours(real):
        store.delete([real])
    elif os.path.isfile(real) and os.path.getsize(real):
        raise BadInput(
            f"{flag} {path}: this is not a file that {flag} wrote, and it would be replaced. "
            "Remove it, or give another path."
        )
    store.create(real).abort()


def _is_ours(path: str) -> bool:
    from tieout.report.for_ci import MARK

    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return MARK.encode() in file.read(_BYTES_TO_THE_MARK).split(b"\n")[:2]
    return False


def _remove_ours(paths: Iterable[str]) -> None:
    for path in filter(_is_ours, paths):
        with suppress(OSError):
            os.unlink(os.path.realpath(path))


def _is_part_of(path: str, given: str) -> bool:
    from tieout.connectors.paths.selection import select

    file, side = os.path.realpath(path), os.path.realpath(given)
    return "://" not in given and any(select(pattern, {file: 1}).files for pattern in (side, f"{side}/"))
