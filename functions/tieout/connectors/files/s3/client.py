"""The shared S3 client, and the messages for the faults that only S3 has."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from botocore.exceptions import ClientError, ParamValidationError
from botocore.session import get_session

from tieout.connectors import aws
from tieout.connectors.aws import code_of, status_of
from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.errors import BadInput, SourceMisconfigured

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_ADVICE = "Check the credentials, the bucket's policy and its KMS key's policy."
# S3 gives no sign that this is the reason for a denial.
_REQUESTER_PAYS = "Requester Pays buckets are not supported, and answer like this too."
_ARCHIVED = {"InvalidObjectState", "ObjectNotInActiveTierError"}


def client() -> "S3Client":
    names = (name for name in os.environ if name.startswith("AWS_") and not name.startswith("AWS_LAMBDA_"))
    return _client(tuple((name, os.environ[name]) for name in sorted(names)))


@cache
def _client(_environment: tuple[tuple[str, str], ...]) -> "S3Client":
    """One client for each set of AWS_ variables, which is why they are its argument."""
    with explained("S3"):
        made = get_session().create_client("s3", config=aws.retrying(max_pool_connections=64))
    made.meta.events.register("before-call.s3.UploadPart", _ask_before_sending)
    return cast("S3Client", made)


def _ask_before_sending(params: dict[str, Any], **_: Any) -> None:
    """Lets S3 refuse a part before its bytes are sent, and not by hanging up. botocore asks only for a file's."""
    params["headers"]["Expect"] = "100-continue"


def bucket_and_key(location: str) -> tuple[str, str]:
    if reason := unsupported_bucket(location):
        raise BadInput(f"{location}: {reason}")
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return bucket, key


def object_at(location: str) -> Any:
    """The arguments by which boto3 names the object at a location."""
    bucket, key = bucket_and_key(location)
    return {"Bucket": bucket, "Key": key}


def is_denied(error: ClientError) -> bool:
    """True for "access denied", which S3 also says of a missing key unless the caller may list the whole bucket."""
    return status_of(error) == 403 and code_of(error) not in _ARCHIVED


@contextmanager
def explained(location: str) -> Iterator[None]:
    """`aws.explained`, with better words for the faults that only S3 has."""
    with aws.explained(location, _ADVICE, service="S3", if_denied=_REQUESTER_PAYS):
        try:
            yield
        except ParamValidationError:
            raise BadInput(f"{location}: not a valid S3 location. Write it as s3://bucket/key.") from None
        except ClientError as error:
            if code_of(error) == "NoSuchBucket":
                bucket = bucket_and_key(location)[0]
                raise SourceMisconfigured(f'{location}: there is no bucket "{bucket}". Check its name.') from None
            if code_of(error) in _ARCHIVED:
                raise BadInput(
                    f"{location}: it is archived, in a Glacier storage class or an archive tier of "
                    "Intelligent-Tiering. Restore it with `aws s3api restore-object`, and run again once that is done."
                ) from None
            if status_of(error) == 501:
                raise SourceMisconfigured(
                    f"{location}: this server lacks a part of S3's {error.operation_name}, such as conditional writes. "
                    "Use S3 itself, or a local folder."
                ) from None
            raise
