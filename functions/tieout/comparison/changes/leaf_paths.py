"""Names the leaves inside a field, and keeps their number bounded where an object's names have no end."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from tieout.comparison.values.json_text import dump_json

LeafPath = tuple[str, ...]
"""The steps from a field down to a leaf, each as it is shown, like (".lines", "[]", ".price")."""

OTHER_MEMBERS = ".*"
"""A last step that stands for all the members of an object that have no path of their own."""
MOST_PATHS = 500
PATHS_OF_A_CROWD = 50
"""How many of a field's paths stay, once it has had more than MOST_PATHS."""

_PLAIN_NAME = re.compile(r'[^.\[\]*"\ud800-\udfff]+')


def member(name: str) -> str:
    """The step to an object's member. A name that could be taken for other steps is quoted."""
    return f".{name}" if _PLAIN_NAME.fullmatch(name) else f"[{dump_json(name)}]"


def folds(counts: Mapping[LeafPath, int]) -> dict[LeafPath, LeafPath]:
    """For all but the paths that changed most, the path that takes their changes.

    That is OTHER_MEMBERS of the object on their way that has the most changed members.
    """
    members = defaultdict(set)
    for path in counts:
        for depth, step in enumerate(path):
            members[path[:depth]].add(step)
    named = sorted((path for path in counts if path and OTHER_MEMBERS not in path), key=lambda it: (-counts[it], it))
    wide = {path for path, steps in members.items() if len(steps) > PATHS_OF_A_CROWD}
    # What lies beside a wide object is not the cause of the crowd, so it keeps its path first.
    named.sort(key=lambda path: any(path[:depth] in wide for depth in range(len(path))))
    folded = {path: path for path in counts if OTHER_MEMBERS in path}
    for path in named[PATHS_OF_A_CROWD:]:
        widest = max((path[:depth] for depth in range(len(path))), key=lambda it: len(members[it]))
        folded[path] = (*widest, OTHER_MEMBERS)
    rests = Counter(folded.values())
    kept = set(sorted(rests, key=lambda it: (-rests[it], it))[:PATHS_OF_A_CROWD])
    return {path: rest if rest in kept else (OTHER_MEMBERS,) for path, rest in folded.items()}
