"""Runs a pipeline in this process, through the same steps as the state machine."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from tieout.comparison.summary import Summary
from tieout.errors import TieoutError, suggest
from tieout.pipeline.hosts.command_steps import run_command
from tieout.pipeline.hosts.local_endings import Ending
from tieout.pipeline.state import clock, turns
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.failures import KeptFailure
from tieout.pipeline.state.next_command import Commands, advice_after
from tieout.pipeline.state.request import Request, request_of
from tieout.pipeline.state.run import CheckProgress, Compared, Result, Run, RunInput
from tieout.pipeline.steps.check import check_once
from tieout.pipeline.steps.fetch import fetch
from tieout.pipeline.steps.list_inputs import list_inputs
from tieout.pipeline.steps.publish import publish
from tieout.pipeline.steps.record import record
from tieout.pipeline.steps.start import start
from tieout.pipeline.steps.sum_up import FAULTS_OF_ONE, note_failure, sum_up
from tieout.pipeline.steps.take_turn import take_turn
from tieout.settings import format_duration
from tieout.stopping import clean_up

_RENEW_EVERY_SECONDS = 60.0
_LONGEST_SILENCE = timedelta(minutes=10)
_running_here: set[str] = set()


class LocalHost:
    deployed = False

    def __init__(self, pipeline: Path, home: str) -> None:
        self.folder = pipeline.absolute().parent
        """That of the pipeline's file, where its commands run."""
        self.own_commands = Commands("run", str(pipeline.absolute()), ("--home", home))

    def commands(self, run: Run) -> Commands:
        return self.own_commands

    @staticmethod
    def new_execution() -> str:
        return f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex}"

    def is_running(self, execution: str) -> bool:
        """Whether the execution is running on this machine. False for another machine's."""
        machine, process, _ = execution.rsplit(" ", 2)
        if machine != socket.gethostname():
            return False
        if int(process) == os.getpid():  # A restarted container gives out the same id again.
            return execution in _running_here
        try:
            with suppress(PermissionError):  # It exists, and is another user's.
                os.kill(int(process), 0)
        except ProcessLookupError:
            return False
        return True

    def keeps_turn(self, execution: str, renewed: datetime | None) -> bool:
        """Whether the holder has renewed its turn lately and, if it is on this machine, is still running."""
        if renewed is None:
            return self.is_running(execution)
        # Renewal is needed because another machine cannot be asked, and a process id may be given out again.
        elsewhere = execution.rsplit(" ", 2)[0] != socket.gethostname()
        return clock.now() - renewed < _LONGEST_SILENCE and (elsewhere or self.is_running(execution))

    def unrecorded_release(self, execution: str) -> Run | None:
        return None

    def began_releasing(self, execution: str) -> bool:
        return False

    def announce(self, run: Run) -> None:
        """A local run sends no event."""


@dataclass(frozen=True)
class Onlooker:
    """How a local run shows its progress."""

    say: Callable[[str], None]
    compare: Callable[[Request], Summary]
    so_far: Callable[[Result], None] = lambda _: None
    """Gets each partial result, so that a failure can be reported with it."""
    while_fetching: Callable[[], AbstractContextManager[object]] = nullcontext
    begin: Callable[[str], None] = lambda _: None
    """Gets the name of each of several comparisons as it starts."""


def run_locally(context: Context, given: RunInput, onlooker: Onlooker) -> Result:
    """Take a run through every step, and keep how it ended. An error's note says what to type next."""
    host = context.host
    assert isinstance(host, LocalHost)
    try:
        run = start(context, given, execution=host.new_execution(), now=clock.now())
    except TieoutError as error:
        suggest(error, advice_after("", has_run=False), host.own_commands.after("", None))
        raise
    ending = Ending(context, run, onlooker.say)
    _running_here.add(run.execution)
    try:
        ending.keep()
        with closing(_stages(context, run, onlooker, host.folder)) as stages:
            for ending.run in stages:
                onlooker.so_far(ending.run.result)
        ending.keep()
    except Exception as error:
        ending.fail(error)
        raise
    except SystemExit:  # The command raises it on SIGTERM. Whoever presses Ctrl-C needs no telling.
        with suppress(TieoutError):
            ending.abort()
        raise
    finally:
        _running_here.remove(run.execution)
    return ending.run.result


def _stages(context: Context, run: Run, onlooker: Onlooker, folder: Path) -> Generator[Run, None, None]:
    """Take a started run to its end. It is yielded whenever more is known of it, and last as it ended."""
    say, deadline = onlooker.say, clock.now() + context.spec.timeout
    yield run
    if run.result.status == "skipped":
        return
    checks = wait_for_checks(
        len(context.spec.check), lambda index, last: check_once(context, run.but(check=last), index, clock.now()), say
    )
    for check in () if run.rollback_of else checks:
        say(check.note)
    run = run.but(checks=checks)
    if any(check.skipped for check in checks):
        yield run.with_result(status="skipped")
        return
    with _keeping_turn(context, run):
        while (run := take_turn(context, run)).turn.waiting:
            say(
                f"Another run of {context.spec.name} has the turn ({run.turn.behind}). "
                f"Trying again in {run.turn.wait_seconds}s."
            )
            time.sleep(run.turn.wait_seconds)
        if run.result.status == "running":
            run = (_compare_one if context.spec.compare else _compare_each)(context, run, onlooker)
            yield run
            run = publish(context, run)
        if run.result.status == "released":
            for number, step in enumerate(context.spec.then, 1):
                if step.command:
                    turns.confirm_turn(context, run)
                    say(f"Step {number}: {step.label}")
                    run_command(step, number, run.result, folder, deadline)
            run = record(context, run)
        yield run


def _compare_one(context: Context, run: Run, onlooker: Onlooker) -> Run:
    with onlooker.while_fetching():
        run = fetch(context, run)
    run = list_inputs(context, run)
    request = request_of(run)
    return request.finished(run, onlooker.compare(request))


def _compare_each(context: Context, run: Run, onlooker: Onlooker) -> Run:
    compared = []
    for name in (it.name for it in context.spec.named_comparisons):
        onlooker.begin(name)
        own_context, own_run = context.narrowed_to(name), run.but(comparison=name)
        try:
            own_run = _compare_one(own_context, own_run, onlooker)
        except FAULTS_OF_ONE as error:
            own_run = note_failure(own_context, own_run, KeptFailure.of(error))
            onlooker.say(f"{name} could not be compared. The cause follows once all have run.")
        compared.append(Compared(comparison=name, plan=own_run.plan))
    return sum_up(context, run.but(compared=compared))


@contextmanager
def _keeping_turn(context: Context, run: Run) -> Iterator[None]:
    """Renew the run's turn in the background, to show that it is alive, and give the turn up at the end."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(_RENEW_EVERY_SECONDS):
            with suppress(TieoutError):  # A run that loses its turn finds that out before it publishes or records.
                turns.renew_turn(context, run.execution)

    threading.Thread(target=renew, name="turn", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with suppress(TieoutError):  # The turn also frees itself when this process ends.
            clean_up(lambda: turns.end_turn(context, run))


def wait_for_checks(
    count: int, check: Callable[[int, CheckProgress], CheckProgress], say: Callable[[str], None]
) -> list[CheckProgress]:
    """Try each check at its own interval until none is waiting, and return the last progress of each."""
    progress = [CheckProgress()] * count
    due: dict[int, datetime] = dict.fromkeys(range(count), clock.now())
    while due:
        index = min(due, key=due.__getitem__)
        time.sleep(max(0, (due.pop(index) - clock.now()).total_seconds()))
        latest = progress[index] = check(index, progress[index])
        if latest.waiting:
            wait = timedelta(seconds=latest.wait_seconds)
            due[index] = clock.now() + wait
            say(f"Check {latest.state.count}: {latest.note.rstrip('.')}. Next in {format_duration(wait)}.")
    return progress
