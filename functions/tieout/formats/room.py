"""The memory of the Lambda function, and the refusal of a row or a sheet that cannot fit in it."""

import os

from tieout.errors import TooLarge
from tieout.settings import format_size

_LEAST_INTERPRETER_BYTES = 100_000_000


def function_memory() -> int | None:
    """The Lambda function's memory in bytes, or None outside Lambda."""
    mebibytes = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
    return int(mebibytes) << 20 if mebibytes else None


def require_room(least_bytes: int, what: str, other_fix: str) -> None:
    """In Lambda, raise TooLarge if the function lacks the bytes that `what` surely takes. It would be killed.

    Elsewhere `memory` is a budget and no wall, so the work goes ahead.
    """
    needed, memory = least_bytes + _LEAST_INTERPRETER_BYTES, function_memory()
    if memory and needed > memory:
        raise TooLarge(
            f"{what} takes at least {format_size(needed)} of memory, and the function has {format_size(memory)}. "
            f"Raise `memory` under [function], or {other_fix}."
        )
