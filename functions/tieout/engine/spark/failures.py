"""Carries a failure's name from an executor to the driver. Spark passes on only an exception's text."""

import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from tieout.errors import BadInput, InternalError, TieoutError, TooLarge

_CARRIED = re.compile(r"TaskFailure: (\[.*\])$", re.MULTILINE)
_OUT_OF_ROOM = re.compile(
    "No space left on device|OutOfMemoryError|ExecutorLostFailure|FetchFailed|Python worker exited unexpectedly"
)
_MORE_ROOM = "Spark's size is set by `workers` and `worker_type` under [spark] in a pipeline file."


class TaskFailure(Exception):
    def __init__(self, error: TieoutError) -> None:
        super().__init__(json.dumps([type(error).__name__, str(error)]))
        self.error = error


@contextmanager
def named_failures() -> Iterator[None]:
    """Turns any exception into one of ours. An unexpected one keeps only its place, since its text may quote a row."""
    try:
        yield
    except TooLarge as error:
        fact = str(error).replace(', or set engine = "spark"', "")
        raise TooLarge(f"On a Spark executor: {fact} {_MORE_ROOM}") from None
    except TieoutError:
        raise
    except MemoryError:
        raise TooLarge(f"A Spark executor ran out of memory. {_MORE_ROOM}") from None
    except Exception as error:
        stack = traceback.extract_tb(error.__traceback__)
        places = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in reversed(stack[-6:]))
        raise InternalError(f"{type(error).__name__} on a Spark executor, at {places}. Please report this.") from None


def failure_in(text: str) -> TieoutError:
    """The error that the text of a failed Spark job stands for."""
    if carried := _CARRIED.search(text):
        name, message = json.loads(carried[1])
        return {kind.__name__: kind for kind in TieoutError.__subclasses__()}[name](message)
    if sign := _OUT_OF_ROOM.search(text):
        return TooLarge(f"Spark gave up ({sign[0]}), which usually means too little disk or memory. {_MORE_ROOM}")
    if missing := re.search(r"No module named '[\w.]+'|Cannot run program \"[^\"]+\"", text):
        return BadInput(
            f"Spark's executors cannot run tieout ({missing[0]}). Install tieout and pandas on each of them, "
            "and name that Python in PYSPARK_PYTHON."
        )
    cause = next((line.strip() for line in text.splitlines() if "Exception" in line), "no cause given")
    return InternalError(f"The Spark job failed: {cause[:500]}")
