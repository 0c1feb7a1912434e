"""Objects in an Alibaba Cloud OSS bucket."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import model_validator

from tieout.connectors.abilities import Entry, Secret
from tieout.connectors.alibaba import BucketConnector
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.connectors.paths import globs
from tieout.connectors.paths.tree import could_matter

_ADVICE = "Check `bucket`, `region`, the AccessKey, and that its user has oss:ListObjects, and oss:GetObject for links."
_OWN_DOMAIN = (
    "This account must use a domain of its own: map one to the bucket, give it as `endpoint`, set `use_cname`."
)


class OssConnector(BucketConnector):
    extra = "oss"

    type: Literal["oss"]
    use_cname: bool = False
    """True if `endpoint` is a domain that is mapped to the bucket. The bucket's name then does not go before it."""

    @model_validator(mode="after")
    def _names_its_domain(self) -> Self:
        if self.use_cname and not self.endpoint:
            raise ValueError('`use_cname` needs the bucket\'s own domain, like endpoint = "files.example.cn".')
        return self

    def list_files(self, pattern: str, secret: Secret) -> Iterator[Entry]:
        import alibabacloud_oss_v2 as oss

        key, seconds = self.access_key(secret), self.timeout.total_seconds()
        config = oss.Config(
            region=self.region,
            endpoint=self.endpoint,
            use_cname=self.use_cname,
            credentials_provider=oss.credentials.StaticCredentialsProvider(*key),
            connect_timeout=seconds,
            readwrite_timeout=seconds,
            retryer=oss.retry.NopRetryer(),
        )
        what = f"oss://{self.bucket}{pattern}"
        # Even one name is listed, because a 404 to HEAD could also mean a missing bucket or a wrong endpoint.
        prefix = globs.literal_prefix(pattern).removeprefix("/")
        request = oss.ListObjectsV2Request(bucket=self.bucket, prefix=prefix, max_keys=1000)
        try:
            client = oss.Client(config)
            for page in client.list_objects_v2_paginator().iter_page(request):
                if page.name is None:
                    raise wrong_reply(what, "an OSS listing")
                for listed in page.contents or []:
                    path = f"/{listed.key}"
                    if listed.object_type != "Symlink" or not could_matter(pattern, path):
                        yield Entry(path, listed.size, listed.last_modified, listed.etag)
                    elif target := self._behind_link(client, listed.key):
                        yield target
        except oss.exceptions.OperationError as error:
            cause = error.unwrap()
            if isinstance(cause, oss.exceptions.ServiceError):
                advice = _OWN_DOMAIN if cause.code == "PublicEndpointForbidden" else _ADVICE
                raise refusal(what, cause.status_code, cause.code, advice) from None
            raise no_answer(what, cause) from None
        except (oss.exceptions.BaseError, SyntaxError) as error:
            raise no_answer(what, error) from None

    def _behind_link(self, client: Any, key: str) -> Entry | None:
        """The file that a link points to, or None if it is missing. A listing describes only the link itself."""
        import alibabacloud_oss_v2 as oss

        try:
            target = client.head_object(oss.HeadObjectRequest(bucket=self.bucket, key=key))
        except oss.exceptions.OperationError as error:
            if getattr(error.unwrap(), "status_code", None) == 404:
                return None
            raise
        return Entry(f"/{key}", target.content_length, target.last_modified, target.etag)
