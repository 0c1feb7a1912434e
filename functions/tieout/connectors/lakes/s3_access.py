"""The way to a catalog table's files on S3."""

from collections.abc import Mapping
from typing import Any

from tieout.connectors.base import Connector
from tieout.connectors.files.s3.connector import S3Connector
from tieout.connectors.locations import FileAccess

_KEYS = ("access_key_id", "secret_access_key", "session_token")


def special_access(
    source: Connector, keys: Mapping[str, Any], region: str | None, endpoint: str | None = None
) -> FileAccess | None:
    """None if this process's own S3 client will do. `keys` are named as a boto3 client's arguments."""
    secret = {name: keys[f"aws_{name}"] for name in _KEYS if keys.get(f"aws_{name}")}
    if not secret and not endpoint:
        return None
    # Not validated, since a catalog may have given these, and a wrong one is explained when it is used.
    connector = S3Connector.model_construct(
        type="s3",
        secret=(source.secret or "lent") if secret else None,
        endpoint=endpoint,
        region=keys.get("region_name", region),
        timeout=source.timeout,
    )
    return FileAccess(connector, secret)
