"""Progress on standard error: lines of text, and a bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

_QUIET_SECONDS = 1.5
_SECONDS_BETWEEN_FRAMES = 0.1


def say(progress: str) -> None:
    typer.echo(progress, err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of work done. A bar shows only for long work, on a terminal.

    Until it is given a share, the bar pulses.
    """
    done: float | None = None
    finished = threading.Event()

    def report(share: float) -> None:
        nonlocal done
        done = share

    def draw() -> None:
        if not sys.stderr.isatty() or finished.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=None)
            while not finished.wait(_SECONDS_BETWEEN_FRAMES):
                bar.update(task, completed=done, total=None if done is None else 1)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield report
    finally:
        finished.set()
        drawer.join()
