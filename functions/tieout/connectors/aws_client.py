"""An AWS client with a source's own keys and time-out."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from tieout.connectors.base import Connector, Secret
from tieout.errors import SourceMisconfigured


def aws_keys(source: Connector, secret: Secret) -> dict[str, Any]:
    """Nothing, which means the function's role, unless the source names a secret."""
    if not source.secret:
        return {}
    return {
        "aws_access_key_id": secret["access_key_id"],
        "aws_secret_access_key": secret["secret_access_key"],
        "aws_session_token": secret.get("session_token"),
    }


def aws_client(
    source: Connector, service: str, keys: Mapping[str, Any], region: str | None, endpoint: str | None
) -> Any:
    from botocore.config import Config
    from botocore.session import get_session

    seconds = source.timeout.total_seconds()
    # The next check is the retry.
    config = Config(
        connect_timeout=seconds, read_timeout=seconds, retries={"mode": "standard", "total_max_attempts": 1}
    )
    session: Any = get_session()
    session.register_component("data_loader", _loader())
    try:
        return session.create_client(service, endpoint_url=endpoint, config=config, **{"region_name": region, **keys})
    except ValueError:
        raise SourceMisconfigured('"endpoint" is not a URL. Write it like "https://host:port".') from None


@cache
def _loader() -> Any:
    """Parsing a service's model takes far longer than a probe does."""
    from botocore.loaders import create_loader

    return create_loader()
