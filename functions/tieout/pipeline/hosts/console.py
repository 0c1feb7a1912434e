"""Calls to AWS services other than S3: their failures in the user's terms, and links to the console."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnection

from tieout.connectors.files.s3.client import bucket_and_key, code_of, status_of
from tieout.errors import SourceMisconfigured, SourceUnreachable

CLIENT_CONFIG = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"})
_THROTTLED = re.compile("Throttl|TooManyRequests|RequestLimitExceeded|RequestTimeout")
_CONSOLES = {"aws-cn": "console.amazonaws.cn", "aws-us-gov": "console.amazonaws-us-gov.com"}


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if status_of(error) >= 500 or status_of(error) == 429 or _THROTTLED.search(code_of(error)):
            raise SourceUnreachable(f"{what}: AWS answered {code_of(error)}. Try again later.") from None
        raise SourceMisconfigured(f"{what}: {error}") from None
    except (NoConnection, HTTPClientError) as error:
        raise SourceUnreachable(
            f"{what}: the connection failed ({type(error).__name__}). In a VPC, check for a NAT gateway or an endpoint."
        ) from None
    except BotoCoreError as error:
        raise SourceMisconfigured(f"{what}: {error} Check AWS_PROFILE and AWS_DEFAULT_REGION.") from None


def execution_link(execution: str) -> str:
    return _link(execution, "states/home", f"#/v2/executions/details/{quote(execution, safe=':')}")


def file_link(location: str, execution: str) -> str:
    bucket, key = bucket_and_key(location)
    return _link(execution, f"s3/object/{bucket}", f"&prefix={quote(key)}")


def _link(arn: str, page: str, rest: str) -> str:
    _, partition, _, region = arn.split(":")[:4]
    return f"https://{_CONSOLES.get(partition, 'console.aws.amazon.com')}/{page}?region={region}{rest}"
