"""The kinds of S3 bucket that tieout does not work with."""


def unsupported_bucket(location: str) -> str | None:
    """Why an `s3://` location's bucket cannot be used, or None if its name shows no reason."""
    bucket = location.removeprefix("s3://").partition("/")[0]
    if bucket.startswith("arn:"):
        return "ARNs, such as an access point's, are not supported. Give the bucket's name or the access point's alias."
    # They list only whole folders, and in no order.
    if bucket.endswith(("--x-s3", "--xa-s3")):
        return "directory buckets (S3 Express One Zone) are not supported. Use a general purpose bucket."
    return None
