"""The IAM grants that reading a path on S3 takes."""

from tieout.connectors.base import Permission
from tieout.connectors.paths import globs


def may_list(pattern: str) -> Permission:
    bucket, _, key = pattern.removeprefix("s3://").partition("/")
    varies = globs.has_wildcards(key) or key.endswith("/")
    prefixes = (f"{globs.literal_prefix(key)}*",) if varies else (key, f"{key}/*")
    return Permission(("s3:ListBucket",), (f"arn:{{partition}}:s3:::{bucket}",), prefixes)


def may_read(pattern: str) -> Permission:
    return Permission(("s3:GetObject",), object_arns(pattern))


def object_arns(pattern: str) -> tuple[str, ...]:
    """The ARNs that a path may cover. Both a file and a folder of its name, since only the run can tell which it is."""
    arn = f"arn:{{partition}}:s3:::{globs.widen(pattern).removeprefix('s3://')}"
    return (f"{arn}*",) if arn.endswith("/") else (arn,) if arn.endswith("*") else (arn, f"{arn}/*")
