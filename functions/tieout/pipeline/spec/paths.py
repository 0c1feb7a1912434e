"""Paths in a pipeline file: `s3://bucket/key`, or relative to the pipeline's home."""

import re
from datetime import UTC, datetime

from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.pipeline.spec import templates

OWN_FOLDERS = ("runs", "results", "state")


def check_path(path: str) -> str:
    """Return the path, or raise ValueError if it depends on the machine or could match tieout's own files."""
    pattern = templates.as_glob(path)
    if re.match(r"s3://[^/]+/.", pattern):
        if reason := unsupported_bucket(pattern):
            raise ValueError(f'"{path}": {reason}')
        return path
    names = set(pattern.removesuffix("/").split("/"))
    if "://" in pattern or pattern.startswith("~") or names & {".", "..", ""}:
        raise ValueError(
            f'"{path}" would not name the same file here and when deployed. '
            'Write s3://bucket/key, or a path inside the pipeline\'s home, like "incoming/prices.csv". '
            'For another system, add a [source.NAME] table, and source = "NAME" here.'
        )
    first, *deeper = templates.render(path, datetime.fromtimestamp(0, UTC)).split("/")
    if globs.has_wildcards(first) and (deeper or "**" in first) and any(map(globs.matcher(first), OWN_FOLDERS)):
        raise ValueError(f'"{path}" would also match the copies that tieout keeps. Start it with a folder\'s name.')
    return path


def absolute(path: str, home: str) -> str:
    return path if path.startswith("s3://") else join(home, path)
