"""What a format says about itself. Checks and pipelines load the declarations, so none may import pyarrow or numpy."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tieout.comparison.options import OutputFormat
from tieout.connectors.abilities import StoredFile

if TYPE_CHECKING:
    from tieout.formats.encoders import Encoder, OutputLayout
    from tieout.formats.parts import Opening, Part


@dataclass(frozen=True)
class FileFormat:
    name: str
    extensions: tuple[str, ...]
    """In lower case, without the dot."""
    open: "Callable[[StoredFile, Opening], Part | None]"
    """Opens a file that is not blank. Returns None if the file turns out to have neither a header nor rows."""
    options: tuple[str, ...] = ()
    """The read options that it takes, of those that only some formats do. Setting another gives a warning."""
    is_binary: bool = False
    """Such a file is packed, and has some bytes even when it has no rows."""
    has_trailers: bool = True
    spark_refusal: str = ""
    """Why Spark may not read it, if so. `{engine}` stands for that option's value."""
    written_as: OutputFormat = "jsonl"
    """The format of the outputs when A has this one and the user names none."""
    encoder: "Callable[[OutputLayout, bool], Encoder] | None" = None
    """Set if outputs can be written in it."""


def lazily(module: str, name: str) -> Callable[..., Any]:
    """A stand-in for a function or class, which imports its module only when it is called."""
    return lambda *arguments: getattr(import_module(module), name)(*arguments)
