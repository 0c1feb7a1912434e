"""Links to the AWS console."""

from urllib.parse import quote

from tieout.connectors.files.s3.client import bucket_and_key

_CONSOLES = {"aws-cn": "console.amazonaws.cn", "aws-us-gov": "console.amazonaws-us-gov.com"}


def execution_link(execution: str) -> str:
    return _link(execution, "states/home", f"#/v2/executions/details/{quote(execution, safe=':')}")


def file_link(location: str, execution: str) -> str:
    bucket, key = bucket_and_key(location)
    return _link(execution, f"s3/object/{bucket}", f"&prefix={quote(key)}")


def _link(arn: str, page: str, rest: str) -> str:
    _, partition, _, region = arn.split(":")[:4]
    return f"https://{_CONSOLES.get(partition, 'console.aws.amazon.com')}/{page}?region={region}{rest}"
