"""A part is one file of a side. Both engines open parts here, whatever their format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tieout.connectors.abilities import StoredFile
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import Shape
from tieout.formats.columnar.vectors import Bytes
from tieout.formats.options import ReadOptions
from tieout.formats.registry import FORMATS, detect_compression, detect_format
from tieout.formats.streams import is_blank_text

USUAL_COMPRESSION = 5

GroupSizes = list[int]
"""Says that a file can be cut between groups of rows, which take about these numbers of bytes once unpacked."""


@dataclass(frozen=True)
class Opening:
    """What a format is told when it opens a file."""

    read: ReadOptions
    keys: Sequence[str]
    """The key names that a header must hold."""
    requests: int
    """How many may be in flight while the rows are read."""
    most_held: int
    """How many of the file's bytes may be read in one go."""
    use_threads: bool = False
    may_read_again: bool = False
    """Whether the engine can make use of `Block.read_again`. A Spark task cannot, since it sends its rows away."""
    is_keyless: bool = False
    """Whether whole rows are matched, so that a first line must be judged before it is taken for the header."""
    shapes: dict[bytes, Shape] = field(default_factory=dict, compare=False)
    """The shapes of the side's files so far, by the bytes that declare each. Parts that are alike share one."""


@dataclass(frozen=True)
class TextSeams:
    """Says that a file can be cut at any line end below its header and outside a quoted cell."""

    header_bytes: int = 0
    first_line: int = 1
    delimiter: str = ""
    quote: str = ""
    escape: str = ""
    """No line that ends in this is cut from the next."""
    skeleton: Callable[[Bytes], Bytes] | None = None
    """Turns whole lines into the text in which `delimiter` and `quote` are to be followed, byte for byte."""


@dataclass(frozen=True)
class Part:
    """An opened file. Spark sends it to executors, so it must pickle: use `partial`, not a closure."""

    location: str
    shape: Shape
    blocks: Callable[[Shape, Reading], Blocks]
    """Reads the rows. It is given the shape again, since its names may have been respelled to match the other side."""
    warnings: Sequence[str] = ()
    seams: Callable[[], TextSeams | GroupSizes | None] | None = None
    """Finds where Spark can cut the file into slices. If it can, `blocks` must heed `Reading.span`."""
    expected_bytes: int = 0
    """Roughly, once unpacked."""


def open_part(file: StoredFile, opening: Opening) -> Part | None:
    """The file as its format opens it, or None if there is nothing in it."""
    found = FORMATS[detect_format(file.location, opening.read)]
    if not file.size or (not found.is_binary and is_blank_text(file, opening.read)):
        return None
    part, packed = found.open(file, opening), found.is_binary or detect_compression(file.location)
    return part and replace(part, expected_bytes=file.size * (USUAL_COMPRESSION if packed else 1))
