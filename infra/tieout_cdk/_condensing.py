"""Shortens the grants of a pipeline with many comparisons, since IAM allows a role 10,240 characters of policy."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from tieout.connectors.base import Permission

_CHARACTERS_OF_A_STATEMENT = 1200
_FOR_AN_UNKNOWN_BUCKET = 50
_INSIDE_ONE_PLACE = re.compile(r"arn:\{partition\}:(s3:::[^/]+|glue:[^/]+:table/[^/]+)/")
"""Matches the start of ARNs that are in one bucket or database. Others, such as those of secrets, are never widened."""


def condensed(permissions: Iterable[Permission]) -> Iterator[Permission]:
    """One permission for each set of actions, and for each bucket that is listed."""
    resources: dict[tuple[str, ...], set[str]] = defaultdict(set)
    prefixes: dict[tuple[tuple[str, ...], tuple[str, ...]], set[str]] = defaultdict(set)
    for permission in permissions:
        if permission.s3_prefixes:
            prefixes[permission.actions, permission.resources].update(permission.s3_prefixes)
        else:
            resources[permission.actions].update(permission.resources)
    yield from (Permission(actions, _widened(names, _FOR_AN_UNKNOWN_BUCKET)) for actions, names in resources.items())
    yield from (Permission(*listing, _widened(names, 0)) for listing, names in prefixes.items())


def _widened(names: set[str], unseen: int) -> tuple[str, ...]:
    """The names, with those that start most alike replaced by that start and `*`, until they fit a statement.

    Each may grow by `unseen` characters when it is deployed.
    """
    while sum(len(name) + unseen for name in names) > _CHARACTERS_OF_A_STATEMENT:
        # A cut within a masked CDK token or a placeholder would leave a name that means nothing.
        shared = (os.path.commonprefix(pair) for pair in pairwise(sorted(names)))  # noqa: RUF071 (keys have no folders)
        starts = (re.sub(r"(cdktoken\d*|\{\w*)$", "", it) for it in shared)
        start = max((it for it in starts if it[:4] != "arn:" or _INSIDE_ONE_PLACE.match(it)), key=len, default=None)
        if start is None:
            break
        names = {name for name in names if not name.startswith(start)} | {f"{start.rstrip('*')}*"}
    return tuple(sorted(names))
