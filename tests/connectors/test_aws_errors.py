"""Which class each AWS failure gets. It decides whether a check keeps waiting, and whether a state is retried."""

from functools import partial

import pytest
from botocore import exceptions
from botocore.parsers import ResponseParserError

from tieout.connectors import aws
from tieout.connectors.files.s3 import client
from tieout.errors import BadInput, SourceMisconfigured, SourceUnreachable

SECRET = "hunter2"
URL = f"https://host/?token={SECRET}"
UNTRUSTED = exceptions.SSLError(endpoint_url=URL, error="[SSL: CERTIFICATE_VERIFY_FAILED]")

S3 = partial(client.explained, "s3://bucket/key")
TABLE = partial(aws.source_explained, "Glue table db.t", "Check the grants.")
OTHER = partial(aws.explained, "Step Functions")


def reply(status, code):
    response = {"Error": {"Code": code, "Message": f"Sent {SECRET}"}, "ResponseMetadata": {"HTTPStatusCode": status}}
    return exceptions.ClientError(response, "Call")


def assert_becomes(expected, explained, error):
    with pytest.raises(expected) as caught, explained():
        raise error
    # Only where the user cannot choose the server is a refusal's own message shown.
    shows_message = explained is OTHER and expected is SourceMisconfigured and isinstance(error, exceptions.ClientError)
    assert (SECRET in str(caught.value)) == shows_message
    assert caught.value.__suppress_context__


@pytest.mark.parametrize("explained", [S3, TABLE, OTHER], ids=["s3", "table", "other"])
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (reply(500, "InternalError"), SourceUnreachable),
        (reply(502, f"<p>{SECRET}</p>"), SourceUnreachable),
        (reply(503, "SlowDown"), SourceUnreachable),
        (reply(429, ""), SourceUnreachable),
        (reply(400, "ThrottlingException"), SourceUnreachable),
        (reply(400, "RequestLimitExceeded"), SourceUnreachable),
        (reply(400, "RequestTimeout"), SourceUnreachable),
        (reply(403, "AccessDenied"), SourceMisconfigured),
        (reply(400, "AccessDeniedException"), SourceMisconfigured),
        (reply(400, "ExpiredToken"), SourceMisconfigured),
        (exceptions.EndpointConnectionError(endpoint_url=URL), SourceUnreachable),
        (exceptions.ReadTimeoutError(endpoint_url=URL), SourceUnreachable),
        (exceptions.HTTPClientError(error=f"Invalid header value {SECRET}"), SourceUnreachable),
        (exceptions.SSLError(endpoint_url=URL, error="EOF"), SourceUnreachable),
        (exceptions.IncompleteReadError(actual_bytes=1, expected_bytes=2), SourceUnreachable),
        (ResponseParserError(SECRET), SourceUnreachable),
        (exceptions.NoCredentialsError(), SourceMisconfigured),
        (exceptions.ProfileNotFound(profile="work"), SourceMisconfigured),
    ],
)
def test_failures_of_any_service(explained, error, expected):
    assert_becomes(expected, explained, error)


@pytest.mark.parametrize(
    ("explained", "error", "expected"),
    [
        (S3, reply(200, "InternalError"), SourceUnreachable),
        (S3, reply(409, "ConditionalRequestConflict"), SourceUnreachable),
        (S3, reply(409, "OperationAborted"), SourceUnreachable),
        (S3, reply(400, "KMS.ThrottlingException"), SourceUnreachable),
        (S3, UNTRUSTED, SourceUnreachable),
        (S3, reply(400, "MaxMessageLengthExceeded"), SourceMisconfigured),
        (S3, reply(403, "QuotaExceeded"), SourceMisconfigured),
        (S3, reply(404, "NoSuchBucket"), SourceMisconfigured),
        (S3, reply(501, "NotImplemented"), SourceMisconfigured),
        (S3, reply(403, "InvalidObjectState"), BadInput),
        (S3, exceptions.ParamValidationError(report="bucket"), BadInput),
        (TABLE, reply(400, "OperationTimeoutException"), SourceUnreachable),
        (TABLE, reply(400, "FederationSourceRetryableException"), SourceUnreachable),
        (TABLE, reply(400, "GlueEncryptionException"), SourceMisconfigured),
        (TABLE, UNTRUSTED, SourceMisconfigured),
        (OTHER, reply(400, "KMSThrottling"), SourceUnreachable),
        (OTHER, UNTRUSTED, SourceUnreachable),
        (OTHER, reply(400, "ExecutionLimitExceeded"), SourceMisconfigured),
    ],
)
def test_failures_of_one_service(explained, error, expected):
    assert_becomes(expected, explained, error)
