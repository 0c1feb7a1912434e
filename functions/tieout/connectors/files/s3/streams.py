"""Streams to and from S3. Threads fetch ranges ahead of the reader, and send parts while the writer goes on."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from botocore.exceptions import ClientError, IncompleteReadError, ReadTimeoutError, ResponseStreamingError

from tieout.connectors.abilities import StoredFile, changed_while_read
from tieout.connectors.aws import code_of
from tieout.connectors.files.pieces import PieceReader
from tieout.connectors.files.s3.client import explained, is_denied, object_at
from tieout.connectors.storage import unfinished
from tieout.errors import TieoutError
from tieout.stopping import Threads, clean_up, is_abandoned

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef

RANGE_SIZE = 8 << 20
PART_SIZE = 8 << 20
# Each request in flight holds one range or part, and Lambda's network is full with fewer than this.
_MOST_IN_FLIGHT = 4
_BODY_TRIES = 3
_PARTS_PER_SIZE = 2000


class S3Reader(PieceReader):
    def __init__(self, client: "S3Client", file: StoredFile, concurrency: int, is_gone: Callable[[], bool]) -> None:
        super().__init__(file)
        self._client, self._is_gone = client, is_gone
        self._window = min(concurrency, _MOST_IN_FLIGHT)
        self._pool = Threads(self._window)
        self._bounds = _bounds_of_ranges(file.size)
        self._ranges: dict[int, Future[bytes]] = {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._ranges.clear()
        super().close()

    def _at_position(self) -> memoryview:
        index = bisect_right(self._bounds, self._position) - 1
        return memoryview(self._range(index))[self._position - self._bounds[index] :]

    def _range(self, index: int) -> bytes:
        # A reader that only looks at a file's head or footer should not pay for reading ahead.
        ahead = self._window if index - 1 in self._ranges else 1
        for stale in [held for held in self._ranges if not index - 1 <= held < index + self._window]:
            self._ranges.pop(stale).cancel()
        for wanted in range(index, min(index + ahead, len(self._bounds) - 1)):
            if wanted not in self._ranges:
                self._ranges[wanted] = self._pool.submit(self._fetch, *self._bounds[wanted : wanted + 2])
        return self._ranges[index].result()

    def _fetch(self, start: int, stop: int) -> bytes:
        with explained(self._file.location):
            # boto3 retries requests, but not a body that breaks off.
            for _ in range(_BODY_TRIES - 1):
                with suppress(IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                    return self._get(start, stop)
            return self._get(start, stop)

    def _get(self, start: int, stop: int) -> bytes:
        try:
            reply = self._client.get_object(
                **object_at(self._file.location), IfMatch=self._file.etag, Range=f"bytes={start}-{stop - 1}"
            )
        except ClientError as error:
            is_changed = code_of(error) in ("PreconditionFailed", "NoSuchKey", "InvalidRange")
            if is_changed or (is_denied(error) and self._is_gone()):
                raise changed_while_read(self._file) from None
            raise
        data = reply["Body"].read()
        if len(data) != stop - start:
            raise IncompleteReadError(actual_bytes=len(data), expected_bytes=stop - start)
        return data


def _bounds_of_ranges(size: int) -> list[int]:
    """Where a file's ranges start, and its size. The first and last are short: many readers want only those bytes."""
    head, footer = RANGE_SIZE // 2, RANGE_SIZE // 16
    return [0, *range(head, size - footer, RANGE_SIZE), size - footer, size] if size > RANGE_SIZE else [0, size]


class S3Upload:
    def __init__(self, client: "S3Client", location: str, concurrency: int) -> None:
        self._client, self._location = client, location
        self._object = object_at(location)
        self._window = min(concurrency, _MOST_IN_FLIGHT)
        self._pool = Threads(self._window)
        self._buffer = bytearray()
        self._upload_id: str | None = None
        self._sending: deque[Future[CompletedPartTypeDef]] = deque()
        self._sent: list[CompletedPartTypeDef] = []

    def write(self, data: bytes | memoryview, /) -> int:
        view = memoryview(data)
        remaining = view.cast("B") if view.nbytes else memoryview(b"")
        while remaining:
            # Parts double in size now and then, because an upload has at most 10,000 of them.
            room = (PART_SIZE << len(self._sent) // _PARTS_PER_SIZE) - len(self._buffer)
            self._buffer += remaining[:room]
            if len(remaining) >= room:
                self._send_buffer()
            remaining = remaining[room:]
        return view.nbytes

    def commit(self) -> None:
        with explained(self._location):
            if self._upload_id is None:
                self._client.put_object(**self._object, Body=bytes(self._buffer))
            else:
                if self._buffer:
                    self._send_buffer()
                parts = self._sent + [part.result() for part in self._sending]
                self._client.complete_multipart_upload(
                    **self._object, UploadId=self._upload_id, MultipartUpload={"Parts": parts}
                )
        self._upload_id = None
        self._pool.shutdown()
        unfinished.forget(self._discard_parts)

    def abort(self) -> None:
        # Parts still in flight would outlive the abort.
        self._pool.shutdown(cancel_futures=True)
        clean_up(self._discard_parts)

    def _discard_parts(self) -> None:
        if self._upload_id is not None:
            # The failure that led here is the one to report; the bucket's lifecycle rule is the backstop.
            with suppress(TieoutError), explained(self._location):
                self._client.abort_multipart_upload(**self._object, UploadId=self._upload_id)
        self._upload_id = None
        unfinished.forget(self._discard_parts)

    def _begin(self) -> str:
        with explained(self._location):
            reply = self._client.create_multipart_upload(**self._object, ChecksumAlgorithm="CRC32")
        self._upload_id = reply["UploadId"]
        unfinished.add(self._discard_parts)
        if is_abandoned():  # `abort` has come and gone.
            self._discard_parts()
        return reply["UploadId"]

    def _send_buffer(self) -> None:
        # Begin in another thread, where a signal cannot interrupt it and lose the id that `abort` needs.
        upload_id = self._upload_id or self._pool.submit(self._begin).result()
        if len(self._sending) >= self._window:
            self._sent.append(self._sending.popleft().result())
        number = len(self._sent) + len(self._sending) + 1
        self._sending.append(self._pool.submit(self._send_part, upload_id, number, self._buffer))
        self._buffer = bytearray()

    def _send_part(self, upload_id: str, number: int, data: bytearray) -> "CompletedPartTypeDef":
        body = cast(bytes, data)  # botocore hashes and sends a bytearray whole, and would copy `bytes` at each pass.
        with explained(self._location):
            reply = self._client.upload_part(
                **self._object, UploadId=upload_id, PartNumber=number, Body=body, ChecksumAlgorithm="CRC32"
            )
        part: CompletedPartTypeDef = {"PartNumber": number, "ETag": reply["ETag"]}
        if "ChecksumCRC32" in reply:
            part["ChecksumCRC32"] = reply["ChecksumCRC32"]
        return part
