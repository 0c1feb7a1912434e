"""Shortens the grants of a pipeline with many comparisons, since IAM allows a role 10,240 characters of policy."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from tieout.connectors.base import Permission

_CHARACTERS_OF_A_STATEMENT = 2000
HOME_BUCKET = "tieout-home-bucket"
"""Stands for the home's bucket, whose name is not known until it is deployed."""
_UNSEEN_CHARACTERS = 50
_INSIDE_ONE_PLACE = re.compile(r"arn:\{partition\}:(s3:::[^/]+|glue:[^/]+:table/[^/]+)/")
"""Matches the start of ARNs that are in one bucket or database. Others, such as those of secrets, are never widened."""


def condensed(permissions: Iterable[Permission], warn: Callable[[str], None]) -> Iterator[Permission]:
    """One permission for each set of actions, and for each bucket that is listed."""
    resources: dict[tuple[str, ...], set[str]] = defaultdict(set)
    prefixes: dict[tuple[tuple[str, ...], tuple[str, ...]], set[str]] = defaultdict(set)
    for permission in permissions:
        if permission.s3_prefixes:
            prefixes[permission.actions, permission.resources].update(permission.s3_prefixes)
        else:
            resources[permission.actions].update(permission.resources)
    for actions, names in resources.items():
        granted = _widened(names)
        for name in set(granted) - names:
            if (place := _INSIDE_ONE_PLACE.fullmatch(name.removesuffix("*"))) and HOME_BUCKET not in name:
                warn(
                    f"The sides' paths are too many to grant one by one, so all of {place[1]} is granted. "
                    "Put them under one prefix, or split the pipeline."
                )
        yield Permission(actions, granted)
    yield from (Permission(*listing, _widened(names)) for listing, names in prefixes.items())


def _widened(names: set[str]) -> tuple[str, ...]:
    """The names, with those that start most alike replaced by that start and `*`, until they fit a statement."""
    while sum(len(name) + _UNSEEN_CHARACTERS * (HOME_BUCKET in name) for name in names) > _CHARACTERS_OF_A_STATEMENT:
        # A cut within a masked CDK token or a placeholder would leave a name that means nothing.
        shared = (os.path.commonprefix(pair) for pair in pairwise(sorted(names)))  # noqa: RUF071 (keys have no folders)
        starts = (re.sub(r"(cdktoken\d*|\{\w*)$", "", it) for it in shared)
        start = max((it for it in starts if it[:4] != "arn:" or _INSIDE_ONE_PLACE.match(it)), key=len, default=None)
        if start is None:
            break
        names = {name for name in names if not name.startswith(start)} | {f"{start.rstrip('*')}*"}
    return tuple(sorted(names))
