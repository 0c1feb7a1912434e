"""What the Alibaba Cloud sources share: the AccessKey, the region, and the generated OpenAPI clients."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Annotated, Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Connector
from tieout.connectors.http_errors import no_answer, refusal, wrong_reply
from tieout.errors import SourceMisconfigured


def _as_url(endpoint: str) -> str:
    """The endpoint as a URL. Alibaba's consoles show it without a scheme, which then means https."""
    url = endpoint if "://" in endpoint else f"https://{endpoint}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
        raise ValueError('write the endpoint as "host" or "https://host:port", with no user or password.')
    return url.rstrip("/")


class AccessKey(NamedTuple):
    id: str
    secret: str
    token: str | None


class AlibabaConnector(Connector):
    region: str = Field(pattern=r"^[a-z0-9-]+$")
    secret: str
    endpoint: Annotated[str, AfterValidator(_as_url)] | None = None

    def access_key(self, secret: Secret) -> AccessKey:
        # Given an empty key, some clients go looking for one in the environment or at a metadata address.
        token = secret.get("security_token", "").strip() or None
        key = AccessKey(secret["access_key_id"].strip(), secret["access_key_secret"].strip(), token)
        if not key.id or not key.secret:
            raise SourceMisconfigured(f'The secret "{self.secret}" has an empty access_key_id or access_key_secret.')
        return key

    def openapi_config(self, secret: Secret) -> Any:
        from alibabacloud_tea_openapi.utils_models import Config

        key, milliseconds = self.access_key(secret), round(self.timeout.total_seconds() * 1000)
        url = urlsplit(self.endpoint) if self.endpoint else None
        return Config(
            access_key_id=key.id,
            access_key_secret=key.secret,
            security_token=key.token,
            region_id=self.region,
            endpoint=url.netloc if url else None,
            protocol=url.scheme if url else None,
            connect_timeout=milliseconds,
            read_timeout=milliseconds,
        )


class BucketConnector(AlibabaConnector):
    bucket: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$")

    def check_target(self, target: str) -> None:
        if not target.startswith("/"):
            raise ValueError(f'write the path from the root of the bucket "{self.bucket}", like "/out/prices.csv".')


@contextmanager
def openapi_explained(what: str, advice: str) -> Iterator[None]:
    from darabonba.exceptions import ResponseException, UnretryableException

    try:
        yield
    except ResponseException as error:
        raise refusal(what, error.status_code or 400, error.code, advice) from None
    except UnretryableException as error:
        raise no_answer(what, error) from None


def openapi_body(what: str, response: Any) -> dict[str, Any]:
    """The reply as a plain dict. The client's own model of it is silently empty if any one field has another shape."""
    body = response.to_map().get("body")
    if not isinstance(body, dict):
        raise wrong_reply(what, "this service's")
    return body


def is_address(url: SplitResult) -> bool:
    """True if the host is an IP address. A bucket's name cannot go in front of one, so it goes in the path."""
    try:
        ip_address(url.hostname or "")
    except ValueError:
        return False
    return True
