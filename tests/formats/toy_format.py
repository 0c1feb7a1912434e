"""A whole format in one module, to copy from. Each line is a row of `name=value` pairs, like `sku=1&name=green+tea`.

In a real format, the declaration goes in its subpackage's __init__.py, and names the opener with `lazily`, so that it
loads without pyarrow.
"""

import io
from collections.abc import Iterator
from functools import partial
from urllib.parse import parse_qsl, urlencode

from tieout.comparison.values.kinds import Cell, Row
from tieout.connectors.abilities import StoredFile
from tieout.errors import BadInput
from tieout.formats.blocks import Blocks, Reading
from tieout.formats.columnar.shapes import PickledShape, Shape
from tieout.formats.columnar.table_blocks import row_blocks
from tieout.formats.declaration import FileFormat
from tieout.formats.parts import Opening, Part
from tieout.formats.streams import open_text


def pairs_part(file: StoredFile, opening: Opening) -> Part:
    """With no `seams`, Spark reads each file whole."""
    return Part(file.location, PickledShape(), partial(_read, file, opening))


def _read(file: StoredFile, opening: Opening, _: Shape, reading: Reading) -> Blocks:
    # `open_text` unpacks and decodes the pinned version of the file. `row_blocks` finds the keys and drops trailers.
    with io.BufferedReader(open_text(file, opening.read, opening.requests)) as lines:
        yield from row_blocks(_numbered_rows(lines, file.location), reading)


def _numbered_rows(lines: io.BufferedReader, location: str) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(lines, 1):
        try:
            pairs = parse_qsl(line.decode().strip(), keep_blank_values=True, strict_parsing=True)
        except ValueError:  # Its text would quote the row, which no message may.
            raise BadInput(f"{location}, line {number}: this is not UTF-8 name=value pairs. Fix the line.") from None
        if pairs:  # A Cell is text with no type, so the 1 here equals the number 1 in another format.
            yield number, {name: Cell(value) for name, value in pairs}


PAIRS = FileFormat("pairs", extensions=("pairs",), open=pairs_part, options=("encoding",), written_as="jsonl")


def encode_pairs(rows: list[Row]) -> bytes:
    """The bytes of a file that holds these rows, for tests."""
    return "".join(urlencode(row) + "\n" for row in rows).encode()
