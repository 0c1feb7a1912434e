"""The `tieout` command. Each subcommand imports what it needs only when it runs, which keeps start-up short."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from tieout.cli.check import check
from tieout.cli.ci_files import remove_files_named_in
from tieout.cli.compare import HEADINGS, compare
from tieout.cli.deployed import start, status
from tieout.cli.history import history, rollback
from tieout.cli.init import HEADINGS as INIT_HEADINGS
from tieout.cli.init import init
from tieout.cli.run import run
from tieout.cli.schema import schema
from tieout.cli.terminal.closed_pipes import outliving_closed_pipes
from tieout.cli.terminal.headings import with_headings
from tieout.cli.terminal.passwords import DiscreetCommands, without_passwords
from tieout.cli.terminal.termination import cleaning_up_when_stopped
from tieout.cli.validate import validate
from tieout.connectors.storage import unfinished
from tieout.errors import TieoutError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_USAGE_ERROR = 2

app = typer.Typer(
    cls=DiscreetCommands,
    help="Wait for late data, compare it with what you had, and release the next step only when both are in order.",
    epilog="Exit status: 0 all is well; 1 the data is late, different or over a limit; 2 it could not run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=with_headings(HEADINGS))(compare)
app.command(cls=with_headings(INIT_HEADINGS))(init)
for command in (check, run, validate, schema, start, status, history, rollback):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"tieout {version('tieout')}")
        raise typer.Exit


@app.callback()
def _options_of_all(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@outliving_closed_pipes()
def main() -> None:
    atexit.register(unfinished.discard_all)  # After Ctrl-C or a failure, a fetch may still be waiting for its server.
    # Most objects are the modules' own, which last. Searching them for garbage took a fifth of a small comparison.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        with cleaning_up_when_stopped():
            app()
    except SystemExit as ending:
        if ending.code == _USAGE_ERROR:
            remove_files_named_in(sys.argv[1:])
        raise
    except TieoutError as error:
        typer.echo(f"{type(error).__name__}: {without_passwords(str(error))}", err=True)
        for note in getattr(error, "__notes__", ()):
            typer.echo(f"\n{note}", err=True)
        sys.exit(error.exit_status)
    except Exception:
        # Python's own status for this is 1, which a script would take for a verdict on the data.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
