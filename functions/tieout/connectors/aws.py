"""What all calls to AWS share: clients with a source's own settings, and the one translation of their failures.

botocore is imported only inside functions, so that a local run does not wait for it to load.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Connector
from tieout.connectors.http_errors import is_untrusted, may_pass, no_answer, plain_code
from tieout.errors import SourceMisconfigured, SourceUnreachable

if TYPE_CHECKING:
    from botocore.config import Config
    from botocore.exceptions import ClientError

# S3's answers to two writes at once.
_CONFLICTS = ("ConditionalRequestConflict", "OperationAborted")
# At AWS, "Exceeded" means a quota, which waiting does not lift, except in the one code for a rate.
_QUOTA = re.compile(r"(?<!RequestLimit)Exceeded")


@contextmanager
def explained(
    what: str, advice: str = "", *, service: str = "AWS", if_denied: str = "", bad_certificate_is_final: bool = False
) -> Iterator[None]:
    """Turn botocore's errors into SourceUnreachable where another try may work, and else SourceMisconfigured.

    `advice` says what to check after a refusal, and `if_denied` is added to it for a 403. Without advice, the service's
    own message is shown. So give it wherever the user chooses the server, whose message might quote the credentials.
    """
    from botocore import exceptions, parsers

    lost = exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError
    try:
        yield
    except exceptions.ClientError as error:
        status, code = status_of(error), plain_code(code_of(error))
        # A copy or an upload that fails after it has begun reports that inside a reply with status 200.
        if may_pass(status, "" if _QUOTA.search(code) else code) or status == 200 or code in _CONFLICTS:
            raise SourceUnreachable(f"{what}: {service} answered {code or status}. Try again later.") from None
        hint = f"{advice} {if_denied if status == 403 else ''}" if advice else error.response["Error"].get("Message")
        refused = f"{what}: {service} refused {error.operation_name} ({code or status}). {hint or ''}"
        raise SourceMisconfigured(refused.rstrip()) from None
    except (*lost, parsers.ResponseParserError) as error:
        if bad_certificate_is_final and is_untrusted(error):
            raise no_answer(what, error) from None
        raise SourceUnreachable(
            f"{what}: the connection to {service} failed ({type(error).__name__}). Check the network, and try again. "
            "A VPC needs a NAT gateway or an endpoint."
        ) from None
    except exceptions.NoCredentialsError:
        raise SourceMisconfigured(f"{what}: no AWS credentials found. Set AWS_PROFILE or sign in.") from None
    except exceptions.BotoCoreError as error:
        reason = str(error).rstrip(".")
        raise SourceMisconfigured(f"{what}: {reason}. Check AWS_PROFILE and AWS_DEFAULT_REGION.") from None


source_explained = partial(explained, bad_certificate_is_final=True)
"""`explained` for table and stream sources, where an untrusted certificate fails a check at once."""


def status_of(error: "ClientError") -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def code_of(error: "ClientError") -> str:
    return error.response.get("Error", {}).get("Code", "")


def retrying(**settings: Any) -> "Config":
    """A client configuration with time-outs and retries. A new one each time, since botocore writes into it."""
    from botocore.config import Config

    return Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"}, **settings)


def source_keys(source: Connector, secret: Secret) -> dict[str, Any]:
    """The keys in the source's secret, as a client's arguments. With no secret there are none, and the role is used."""
    if not source.secret:
        return {}
    return {
        "aws_access_key_id": secret["access_key_id"],
        "aws_secret_access_key": secret["secret_access_key"],
        "aws_session_token": secret.get("session_token"),
    }


def source_client(
    source: Connector, service: str, keys: Mapping[str, Any], region: str | None, endpoint: str | None
) -> Any:
    """A client with the source's time-out. It never retries, since the next check does that."""
    from botocore.config import Config
    from botocore.session import get_session

    seconds = source.timeout.total_seconds()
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
    """One loader for all clients, since parsing a service's model takes far longer than a check does."""
    from botocore.loaders import create_loader

    return create_loader()
