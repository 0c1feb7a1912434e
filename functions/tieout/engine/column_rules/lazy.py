"""An attribute that is worked out when it is first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Like `functools.cached_property`, which before Python 3.12 makes all threads and objects share one lock."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out = work_out

    def __get__(self, holder: object, _: type | None = None) -> T:
        value = vars(holder)[self._work_out.__name__] = self._work_out(holder)
        return value
