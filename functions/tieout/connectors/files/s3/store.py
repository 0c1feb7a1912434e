"""Reading and writing objects on S3."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from tieout.connectors.abilities import StoredFile, changed_while_read, upload_from
from tieout.connectors.aws import code_of, status_of
from tieout.connectors.files.s3.client import bucket_and_key, client, explained, is_denied, object_at
from tieout.connectors.files.s3.streams import S3Reader, S3Upload
from tieout.connectors.storage import unfinished
from tieout.errors import SourceMisconfigured

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# S3 answers a copy only when it is done, so each part has to fit in the read time-out.
_COPY_PART_SIZE = 128 << 20


class S3Store:
    def __init__(self, own_client: "S3Client | None" = None) -> None:
        self._client = own_client or client()

    def list(self, prefix: str, page_size: int = 1000) -> Iterator[StoredFile]:
        bucket, key = bucket_and_key(prefix)
        with explained(prefix):
            paginator = self._client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=bucket, Prefix=key, PaginationConfig={"PageSize": page_size}):
                for entry in page.get("Contents", []):
                    location = f"s3://{bucket}/{entry['Key']}"
                    yield StoredFile(location, entry["Size"], entry["LastModified"], entry["ETag"])

    def stat(self, location: str) -> StoredFile | None:
        # HEAD cannot tell a missing key from a missing bucket, nor from a denial when listing is scoped by prefix.
        first = next(self.list(location, page_size=1), None)
        return first if first and first.location == location else None

    def open(self, file: StoredFile, concurrency: int = 1) -> io.RawIOBase:
        return S3Reader(self._client, file, concurrency, partial(self._is_gone, file))

    def create(self, location: str, *, concurrency: int = 1) -> S3Upload:
        return S3Upload(self._client, location, concurrency)

    def read(self, location: str) -> tuple[bytes, str] | None:
        with explained(location):
            try:
                reply = self._client.get_object(**object_at(location))
            except ClientError as error:
                if code_of(error) == "NoSuchKey" or (is_denied(error) and self.stat(location) is None):
                    return None
                raise
            return reply["Body"].read(), reply["ETag"]

    def write(self, location: str, data: bytes) -> None:
        self._put(location, data)

    def swap(self, location: str, data: bytes, expected_etag: str | None) -> bool:
        condition = {"IfMatch": expected_etag} if expected_etag else {"IfNoneMatch": "*"}
        return self._put(location, data, **condition)

    def copy(self, file: StoredFile, destination: str) -> None:
        with explained(f"{file.location} (copying to {destination})"):
            try:
                self._copy_within_s3(file, destination)
            except ClientError as error:
                if status_of(error) in (404, 412) and code_of(error) != "NoSuchBucket":
                    raise changed_while_read(file) from None
                if not is_denied(error):
                    raise
                if self._is_gone(file):
                    raise changed_while_read(file) from None
                # A VPC endpoint refuses to copy between regions. Any other denial comes again, and names its side.
                upload_from(partial(self.open, file), self.create(destination))

    def delete(self, locations: Iterable[str]) -> None:
        for location in locations:
            with explained(location):
                self._client.delete_object(**object_at(location))

    def _copy_within_s3(self, file: StoredFile, destination: str) -> None:
        from s3transfer.manager import TransferConfig, TransferManager  # Slow to load, and a comparison needs none.

        # Tags stay behind: copying them needs two more permissions, and they may drive the vendor's lifecycle rules.
        arguments = {"CopySourceIfMatch": file.etag, "TaggingDirective": "REPLACE"}
        if "AnnotationDirective" in TransferManager.ALLOWED_COPY_ARGS:  # Likewise, where boto3 is new enough.
            arguments["AnnotationDirective"] = "EXCLUDE"
        config = TransferConfig(multipart_threshold=_COPY_PART_SIZE, multipart_chunksize=_COPY_PART_SIZE)
        with TransferManager(self._client, config) as manager:
            copying = manager.copy(object_at(file.location), *bucket_and_key(destination), arguments)

            def cancel() -> None:
                copying.cancel()
                with suppress(Exception):  # It ends, cancelled, once its multipart upload has been aborted.
                    copying.result()

            unfinished.add(cancel)
            try:
                copying.result()
            finally:
                unfinished.forget(cancel)

    def _is_gone(self, file: StoredFile) -> bool:
        """Whether a listing shows that this version has been deleted or replaced. False if listing is denied too."""
        with suppress(SourceMisconfigured):
            current = self.stat(file.location)
            return current is None or current.etag != file.etag
        return False

    def _put(self, location: str, data: bytes, **condition: Any) -> bool:
        bucket, key = bucket_and_key(location)
        with explained(location):
            try:
                self._client.put_object(Bucket=bucket, Key=key, Body=data, ContentType=_content_type(key), **condition)
            except ClientError as error:
                if condition and code_of(error) in ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
                    # If boto3 retried, the other writer may have been our own first try, whose reply was lost.
                    retried = error.response["ResponseMetadata"].get("RetryAttempts")
                    current = self.read(location) if retried else None
                    return current is not None and current[0] == data
                raise
        return True


def _content_type(key: str) -> str:
    """The MIME type for a key. With it, the console's Open button shows a report rather than downloading it."""
    return {"html": "text/html; charset=utf-8", "json": "application/json"}.get(
        key.rpartition(".")[2], "application/octet-stream"
    )
