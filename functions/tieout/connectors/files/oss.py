"""Objects in an Alibaba Cloud OSS bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import model_validator

from tieout.connectors.abilities import Entry, Secret, StoredFile, changed_while_read
from tieout.connectors.alibaba import BucketConnector
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.session import CHUNK_SIZE, Chunks, FileSession
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import could_matter
from tieout.errors import BadInput

_ADVICE = "Check `bucket`, `region`, the AccessKey, and that its user has oss:ListObjects, and oss:GetObject for links."
_ADVICE_TO_READ = "Check that the AccessKey's user has oss:GetObject on it."
_OWN_DOMAIN = (
    "This account must use a domain of its own: map one to the bucket, give it as `endpoint`, set `use_cname`."
)


class OssConnector(BucketConnector, RemoteFiles):
    extra = "oss"
    has_folders = False

    type: Literal["oss"]
    use_cname: bool = False
    """True if `endpoint` is a domain that is mapped to the bucket. The bucket's name then does not go before it."""

    @model_validator(mode="after")
    def _names_its_domain(self) -> Self:
        if self.use_cname and not self.endpoint:
            raise ValueError('`use_cname` needs the bucket\'s own domain, like endpoint = "files.example.cn".')
        return self

    def log_in(self, secret: Secret) -> "_OssSession":
        import alibabacloud_oss_v2 as oss

        key, seconds = self.access_key(secret), self.timeout.total_seconds()
        http = oss.transport.RequestsHttpClient(connect_timeout=seconds, readwrite_timeout=seconds)
        http.open()
        http.session.hooks["response"].append(_keep_as_stored)
        config = oss.Config(
            region=self.region,
            endpoint=self.endpoint,
            use_cname=self.use_cname,
            credentials_provider=oss.credentials.StaticCredentialsProvider(*key),
            http_client=http,
            retryer=oss.retry.NopRetryer(),
        )
        with _explained(f"oss://{self.bucket}/", _ADVICE):
            return _OssSession(oss.Client(config), http, self.bucket)


class _OssSession(FileSession):
    def __init__(self, client: Any, http: Any, bucket: str) -> None:
        self._client, self._http, self._bucket = client, http, bucket

    def list_files(self, pattern: str) -> Iterator[Entry]:
        return self._list(globs.literal_prefix(pattern), pattern)

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        return self._list(prefix, f"{globs.escape(prefix)}**")

    def stat(self, path: str) -> Entry | None:
        # Even one name is listed, because a 404 to HEAD could also mean a missing bucket or a wrong endpoint.
        first = next(self._list(path, globs.escape(path), page_size=1), None)
        return first if first and first.name == path else None

    def read_from(self, file: StoredFile, offset: int) -> Chunks:
        import alibabacloud_oss_v2 as oss

        what = f"oss://{self._bucket}{file.location}"
        # Unless it is asked for the standard behaviour, OSS answers a range that it cannot serve with the whole file.
        part = {"range_header": f"bytes={offset}-", "range_behavior": "standard"} if offset else {}
        request = oss.GetObjectRequest(bucket=self._bucket, key=file.location[1:], if_match=file.etag, **part)
        with _explained(what, _ADVICE_TO_READ):
            try:
                reply = self._client.get_object(request)
            except oss.exceptions.OperationError as error:
                code = getattr(error.unwrap(), "code", None)
                if code in ("PreconditionFailed", "NoSuchKey", "InvalidRange", "SymlinkTargetNotExist"):
                    raise changed_while_read(file) from None
                if code == "InvalidObjectState":
                    raise BadInput(f"{what}: it is archived. Restore it, and run again once that is done.") from None
                raise
            with reply.body as body:
                yield from body.iter_bytes(block_size=CHUNK_SIZE)

    def close(self) -> None:
        self._http.close()

    def _list(self, prefix: str, pattern: str, page_size: int = 1000) -> Iterator[Entry]:
        import alibabacloud_oss_v2 as oss

        what = f"oss://{self._bucket}{pattern}"
        request = oss.ListObjectsV2Request(bucket=self._bucket, prefix=prefix.removeprefix("/"), max_keys=page_size)
        with _explained(what, _ADVICE):
            for page in self._client.list_objects_v2_paginator().iter_page(request):
                if page.name is None:
                    raise wrong_reply(what, "an OSS listing")
                for listed in page.contents or []:
                    path = f"/{listed.key}"
                    if listed.object_type != "Symlink" or not could_matter(pattern, path):
                        yield Entry(path, listed.size, listed.last_modified, listed.etag)
                    elif target := self._behind_link(listed.key):
                        yield target

    def _behind_link(self, key: str) -> Entry | None:
        """The file that a link points to, or None if it is missing. A listing describes only the link itself."""
        import alibabacloud_oss_v2 as oss

        try:
            target = self._client.head_object(oss.HeadObjectRequest(bucket=self._bucket, key=key))
        except oss.exceptions.OperationError as error:
            if getattr(error.unwrap(), "status_code", None) == 404:
                return None
            raise
        return Entry(f"/{key}", target.content_length, target.last_modified, target.etag)


def _keep_as_stored(reply: Any, **_: Any) -> None:
    """Stop the client from unpacking an object that was uploaded with a Content-Encoding."""
    reply.raw.headers.pop("Content-Encoding", None)


@contextmanager
def _explained(what: str, advice: str) -> Iterator[None]:
    import alibabacloud_oss_v2 as oss

    try:
        yield
    except oss.exceptions.OperationError as error:
        cause = error.unwrap()
        if isinstance(cause, oss.exceptions.ServiceError):
            advice = _OWN_DOMAIN if cause.code == "PublicEndpointForbidden" else advice
            raise refusal(what, cause.status_code, cause.code, advice) from None
        raise no_answer(what, cause) from None
    except (oss.exceptions.BaseError, SyntaxError, OSError) as error:
        raise no_answer(what, error) from None
