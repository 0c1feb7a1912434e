"""Copies one very large S3 object in rounds of parts, saving its progress, so that a later call can carry on."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from botocore.exceptions import ClientError
from pydantic import BaseModel

from tieout.connectors.abilities import StoredFile
from tieout.connectors.aws import code_of, status_of
from tieout.connectors.files.s3.client import client, explained, object_at
from tieout.connectors.files.s3.store import S3Store
from tieout.stopping import Threads

# S3 answers a copy only when it is done, so each part has to fit in the read time-out.
_PART_SIZE = 128 << 20
_MOST_PARTS = 10_000
_PARTS_AT_ONCE = 10
_PARTS_PER_ROUND = 40


class _Progress(BaseModel):
    upload_id: str
    part_size: int
    etags: list[str] = []


def is_long(file: StoredFile) -> bool:
    return file.size > _PART_SIZE * _PARTS_PER_ROUND


def copy_in_rounds(file: StoredFile, destination: str, note: str, between_rounds: Callable[[], None]) -> None:
    """Copy, keeping the progress in the file `note`, which no other copy may use. `between_rounds` may raise."""
    store = S3Store()
    stored = store.read(note)
    progress = _Progress.model_validate_json(stored[0]) if stored else _begin(file, destination)
    with explained(f"{file.location} (copying to {destination})"):
        try:
            _finish(file, destination, progress, note, between_rounds)
        except ClientError as error:
            if code_of(error) == "NoSuchUpload" and stored:  # The bucket's lifecycle rule has removed the parts.
                _finish(file, destination, _begin(file, destination), note, between_rounds)
            elif status_of(error) in (403, 404, 412):
                # Fall back on the ordinary copy, which either succeeds another way or names the cause.
                with suppress(ClientError):
                    client().abort_multipart_upload(**object_at(destination), UploadId=progress.upload_id)
                store.copy(file, destination)
            else:
                raise
    store.delete([note])


def _begin(file: StoredFile, destination: str) -> _Progress:
    with explained(destination):
        upload_id = client().create_multipart_upload(**object_at(destination))["UploadId"]
    return _Progress(upload_id=upload_id, part_size=max(_PART_SIZE, file.size // _MOST_PARTS + 1))


def _finish(
    file: StoredFile, destination: str, progress: _Progress, note: str, between_rounds: Callable[[], None]
) -> None:
    starts = range(0, file.size, progress.part_size)
    with Threads(_PARTS_AT_ONCE) as pool:
        while next_round := starts[len(progress.etags) :][:_PARTS_PER_ROUND]:
            progress.etags += pool.map(partial(_copy_part, file, destination, progress), next_round)
            S3Store().write(note, progress.model_dump_json().encode())
            between_rounds()
    client().complete_multipart_upload(
        **object_at(destination),
        UploadId=progress.upload_id,
        MultipartUpload={"Parts": [{"PartNumber": n, "ETag": etag} for n, etag in enumerate(progress.etags, 1)]},
    )


def _copy_part(file: StoredFile, destination: str, progress: _Progress, start: int) -> str:
    reply = client().upload_part_copy(
        **object_at(destination),
        UploadId=progress.upload_id,
        PartNumber=start // progress.part_size + 1,
        CopySource=object_at(file.location),
        CopySourceIfMatch=file.etag,
        CopySourceRange=f"bytes={start}-{min(start + progress.part_size, file.size) - 1}",
    )
    return reply["CopyPartResult"]["ETag"]
