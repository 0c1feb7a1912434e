"""Expected failures. A class's name is the error name in the Step Functions console.

Messages reach logs, execution state and alerts, so they never hold a row's values or a secret.
"""

from collections.abc import Iterable
from difflib import get_close_matches


class TieoutError(Exception):
    """A failure whose message says what is wrong, where, and what to do."""

    exit_status = 2
    details = ""
    """Lines that may hold values, such as the sums that did not match. They are for a terminal, and never for a log."""


class DataLate(TieoutError):
    """A check used up its tries or reached its deadline before the data was ready."""

    exit_status = 1


class SourceUnreachable(TieoutError):
    """A system gave no usable answer, though it might on another try."""

    exit_status = 1


class OverLimit(TieoutError):
    """The comparison finished and was rejected, by a `fail_over` limit or a guard such as `on_schema_change`."""

    exit_status = 1


class SourceMisconfigured(TieoutError):
    """Waiting cannot help: access is denied, or the bucket, table or topic does not exist."""


class BadInput(TieoutError):
    """A file, an option or an execution input cannot be used as it is."""


class TooLarge(TieoutError):
    """The work does not fit the memory, disk or time that it was given."""


class DownstreamFailed(TieoutError):
    """A `[[then]]` step failed, so the delivery was not recorded as released."""


class OutOfTurn(TieoutError):
    """Another run of the pipeline has the turn, or has made a release that puts this run's results out of date."""


class InternalError(TieoutError):
    """A fault in tieout itself. It stands in for an exception whose text might hold row values."""


def as_own_error(error: Exception) -> TieoutError:
    """The error, or a stand-in for an unexpected one, whose own text may quote a row."""
    if isinstance(error, TieoutError):
        return error
    return InternalError(f"{type(error).__name__}. Standard error has the stack. Please report this.")


def suggest(error: Exception, advice: str, command: str) -> None:
    """Note on an error what to type next. A note is printed last, after a stack trace too."""
    error.add_note(f"{advice}:\n{command}")


def suggested_command(error: BaseException | None) -> str:
    """The command that `suggest` noted on the error, or nothing."""
    command: str = getattr(error, "__notes__", [""])[-1].partition("\n")[2]
    return command if command.startswith("tieout ") else ""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, with a leading space. Empty if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
