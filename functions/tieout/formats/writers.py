"""Encoded rows into an upload."""

from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from tieout.connectors.abilities import Upload
from tieout.formats.columnar.vectors import joined, spans


class Writer(Protocol):
    def write(self, encoded: pa.Array | pa.RecordBatch, /) -> None: ...

    def finish(self) -> None:
        """Write what is left. The upload is not yet committed."""


class LineWriter:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload

    def write(self, lines: pa.Array, /) -> None:
        self._upload.write(spans(lines)[0].data)

    def finish(self) -> None:
        pass


class JsonArrayWriter:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._is_empty = True
        upload.write(b"[")

    def write(self, lines: pa.Array, /) -> None:
        items = spans(joined(",\n", pc.ascii_rtrim(lines, "\n")))[0]
        self._upload.write(items[1 if self._is_empty else 0 :].data)
        self._is_empty = False

    def finish(self) -> None:
        self._upload.write(b"]\n" if self._is_empty else b"\n]\n")
