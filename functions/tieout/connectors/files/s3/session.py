"""Reading from S3 with a source's own client, which is then shared by many files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tieout.connectors.abilities import Entry, StoredFile
from tieout.connectors.files.remote.session import CHUNK_SIZE, Chunks, FileSession
from tieout.connectors.files.s3.store import S3Store
from tieout.connectors.paths import globs

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_RANGES_AT_ONCE = 3


class S3Session(FileSession):
    def __init__(self, client: "S3Client") -> None:
        self._client, self._store = client, S3Store(client)

    def list_files(self, pattern: str) -> Iterator[Entry]:
        return self.starting_with(globs.literal_prefix(pattern))

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        return (file.as_entry() for file in self._store.list(prefix))

    def stat(self, path: str) -> Entry | None:
        file = self._store.stat(path)
        return file.as_entry() if file else None

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        with self._store.open(file, _RANGES_AT_ONCE) as reader:
            reader.seek(offset)
            while chunk := reader.read(CHUNK_SIZE):
                yield chunk

    def close(self) -> None:
        self._client.close()
