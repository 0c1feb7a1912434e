"""Wait for late data, compare it with what you had, and release the next step only when both are in order."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable, TieoutError, TooLarge

if TYPE_CHECKING:
    from tieout.comparison.summary import Summary
    from tieout.library import Comparison, compare

__all__ = [
    "BadInput",
    "Comparison",
    "SourceMisconfigured",
    "SourceUnreachable",
    "Summary",
    "TieoutError",
    "TooLarge",
    "compare",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the check function imports this package and has no pyarrow.
    if name in __all__:
        return getattr(import_module("tieout.library"), name)
    raise AttributeError(f"module 'tieout' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
