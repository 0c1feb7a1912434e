"""S3 objects and local files: the source of every check that names no other."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import Field

from tieout.connectors.abilities import Store, StoredFile
from tieout.connectors.aws_client import aws_client, aws_keys
from tieout.connectors.base import Entry, FileSource, Permission, Secret
from tieout.connectors.files.local.entries import names_in, status_at, status_of_entry
from tieout.connectors.files.local.store import local_file
from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.connectors.locations import store_for
from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import could_matter, walk
from tieout.errors import BadInput, SourceMisconfigured


class S3Connector(FileSource):
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")

    @property
    def is_own_storage(self) -> bool:
        return self.endpoint is None and self.secret is None

    @property
    def _is_default(self) -> bool:
        return self == S3Connector(type=self.type)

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
        if not self._is_default:
            raise ValueError(f'with a source of its own, write "{target}" in full, as s3://bucket/key.')

    def permissions(self, target: str) -> Sequence[Permission]:
        if self.secret:
            return ()
        bucket, _, key = target.removeprefix("s3://").partition("/")
        prefix = f"{globs.literal_prefix(key)}*" if globs.has_wildcards(key) else key
        return (Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), (prefix,)),)

    def find(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        try:
            if pattern.startswith("s3://"):
                # HEAD cannot tell a missing key from a missing bucket, nor from a denial. A listing can.
                yield from map(_item, self._store(pattern, secret).list(globs.literal_prefix(pattern)))
            else:
                yield from walk(pattern, _local_stat, partial(_local_children, pattern))
        except BadInput as error:
            raise SourceMisconfigured(str(error)) from None

    def _store(self, pattern: str, secret: Secret) -> Store:
        if self._is_default:
            return store_for(pattern)

        from tieout.connectors.files.s3.store import S3Store

        return S3Store(aws_client(self, "s3", aws_keys(self, secret), self.region, self.endpoint))


def _item(file: StoredFile) -> Entry:
    return Entry(file.location, file.size, file.modified, file.etag)


def _local_item(path: str, status: os.stat_result) -> Entry:
    return Entry(f"{path}/") if stat.S_ISDIR(status.st_mode) else _item(local_file(path, status))


def _local_stat(path: str) -> Entry | None:
    status = status_at(path)
    return _local_item(path, status) if status else None


def _local_children(pattern: str, folder: str) -> Iterator[Entry]:
    for name in sorted(names_in(folder, pattern)):
        path = folder + name
        if not could_matter(pattern, path):
            yield Entry(path)
        elif os.path.islink(path) and not os.path.exists(path):
            continue  # Its target may yet arrive. If it does not, a comparison refuses the link by name.
        elif status := status_of_entry(path, pattern):
            yield _local_item(path, status)
