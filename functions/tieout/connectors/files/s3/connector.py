"""The connector for Amazon S3, and for servers that speak its protocol."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from tieout.connectors.abilities import Entry, Secret, StoredFile
from tieout.connectors.aws import source_client, source_keys
from tieout.connectors.base import Connector, Permission
from tieout.connectors.files.remote.session import FileSession
from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.connectors.files.s3.grants import may_list, may_read
from tieout.connectors.paths import globs

if TYPE_CHECKING:
    from tieout.connectors.files.s3.store import S3Store


class S3Connector(Connector):
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")

    @property
    def is_own_storage(self) -> bool:
        return self.endpoint is None and self.secret is None

    def check_target(self, target: str) -> None:
        if re.match(r"s3://[^/]+/", target):
            if reason := unsupported_bucket(target):
                raise ValueError(f'"{target}": {reason}')
            return
        if "://" in target:
            raise ValueError(
                f'"{target}" is neither s3://bucket/key nor a local path. '
                'For any other system, add a [source.NAME] table, and source = "NAME" here.'
            )
        raise ValueError(f'with a source of its own, write "{target}" in full, as s3://bucket/key.')

    def permissions(self, target: str) -> Sequence[Permission]:
        if self.secret:
            return ()
        bucket, _, key = target.removeprefix("s3://").partition("/")
        prefix = f"{globs.literal_prefix(key)}*" if globs.has_wildcards(key) else key
        return (Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), (prefix,)),)

    def read_permissions(self, target: str) -> Sequence[Permission]:
        return () if self.secret else (may_list(target), may_read(target))

    def log_in(self, secret: Secret) -> FileSession:
        from tieout.connectors.files.s3.session import S3Session

        return S3Session(self._client(secret))

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        # Even one name is listed, because HEAD cannot tell a missing key from a missing bucket, nor from a denial.
        return (file.as_entry() for file in self.store(secret).list(globs.literal_prefix(pattern)))

    def stat_file(self, location: str, secret: Secret) -> StoredFile | None:
        return self.store(secret).stat(location)

    def open_file(self, file: StoredFile, secret: Secret, concurrency: int) -> io.RawIOBase:
        return self.store(secret).open(file, concurrency)

    def store(self, secret: Secret) -> "S3Store":
        # Imported late, since boto3 takes longer to load than a small local comparison takes to run.
        from tieout.connectors.files.s3.store import S3Store

        return S3Store() if self == DEFAULT_SOURCE else S3Store(self._client(secret))

    def _client(self, secret: Secret) -> Any:
        return source_client(self, "s3", source_keys(self, secret), self.region, self.endpoint)


DEFAULT_SOURCE = S3Connector(type="s3")
"""The source of a check that names none: S3 with this process's own credentials and region."""
