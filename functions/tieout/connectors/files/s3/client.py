"""The S3 client, and its failures in the user's terms."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    HTTPClientError,
    IncompleteReadError,
    NoCredentialsError,
    ParamValidationError,
)
from botocore.exceptions import ConnectionError as NoConnection

from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_PASSING_FAULTS = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted", "KMS.ThrottlingException"}
_ARCHIVED = {"InvalidObjectState", "ObjectNotInActiveTierError"}


def client() -> "S3Client":
    names = (name for name in os.environ if name.startswith("AWS_") and not name.startswith("AWS_LAMBDA_"))
    return _client(tuple((name, os.environ[name]) for name in sorted(names)))


@cache
def _client(_environment: tuple[tuple[str, str], ...]) -> "S3Client":
    """One client for as long as the settings that it was made from stand."""
    # botocore writes the number of attempts into `retries`, so clients cannot share it.
    config = Config(connect_timeout=5, read_timeout=20, retries={"mode": "standard"}, max_pool_connections=64)
    with explained("S3"):
        return boto3.Session().client("s3", config=config)


def bucket_and_key(location: str) -> tuple[str, str]:
    if reason := unsupported_bucket(location):
        raise BadInput(f"{location}: {reason}")
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return bucket, key


def status_of(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def code_of(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def is_denied(error: ClientError) -> bool:
    """S3 also answers so for a key that is not there, unless the caller may list the whole bucket."""
    return status_of(error) == 403 and code_of(error) not in _ARCHIVED


@contextmanager
def explained(location: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code, status = code_of(error), status_of(error)
        if code == "NoSuchBucket":
            bucket = bucket_and_key(location)[0]
            raise SourceMisconfigured(f'{location}: there is no bucket "{bucket}". Check its name.') from None
        if code in _ARCHIVED:
            raise BadInput(
                f"{location}: it is archived, in a Glacier storage class or an archive tier of Intelligent-Tiering. "
                "Restore it with `aws s3api restore-object`, and run again once that is done."
            ) from None
        if status == 501:
            raise SourceMisconfigured(
                f"{location}: this server lacks a part of S3's {error.operation_name}, such as conditional writes. "
                "Use S3 itself, or a local folder."
            ) from None
        if status >= 500 or status in (200, 429) or code in _PASSING_FAULTS:
            raise SourceUnreachable(f"{location}: S3 answered {code or status}. Try again later.") from None
        raise SourceMisconfigured(
            f"{location}: S3 refused {error.operation_name} ({code}). "
            "Check the credentials, the bucket's policy and its KMS key's policy."
            # S3 gives no sign that this is the reason.
            + (" Requester Pays buckets are not supported, and answer like this too." if status == 403 else "")
        ) from None
    except (NoConnection, HTTPClientError, IncompleteReadError) as error:
        raise SourceUnreachable(
            f"{location}: the connection to S3 failed ({type(error).__name__}). Check the network, and try again."
        ) from None
    except NoCredentialsError:
        raise SourceMisconfigured(f"{location}: no AWS credentials found. Set AWS_PROFILE or sign in.") from None
    except ParamValidationError:
        raise BadInput(f"{location}: not a valid S3 location. Write it as s3://bucket/key.") from None
    except BotoCoreError as error:
        raise SourceMisconfigured(f"{location}: {error}") from None
