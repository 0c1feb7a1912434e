"""Addresses in the AWS console, where a person can open what is on S3."""

from urllib.parse import quote

from tieout.connectors.files.s3.client import bucket_and_key

_CONSOLES = {"aws-cn": "console.amazonaws.cn", "aws-us-gov": "console.amazonaws-us-gov.com"}


def console_page(page: str, partition: str, region: str) -> str:
    return f"https://{_CONSOLES.get(partition, 'console.aws.amazon.com')}/{page}?region={region}"


def s3_page(location: str, partition: str, region: str) -> str:
    """The page of a file, or of a folder if the location ends in a slash."""
    bucket, key = bucket_and_key(location)
    page = f"s3/{'buckets' if location.endswith('/') else 'object'}/{bucket}"
    return f"{console_page(page, partition, region)}&prefix={quote(key)}"
