"""Name patterns, the same for every connector: `*` and `?` stop at "/", `**` does not, and `[0-9]` is a set."""

import re
from collections.abc import Callable

HIDDEN = r"(?:\.|_(?![A-Za-z]\w*=[^/]*/))"
"""The start of a hidden name: a marker, a checksum or a writer's scratch folder. `_day=1/` is a partition."""

_TOKEN = re.compile(r"(?<![^/])\*\*/|\*\*|[*?]|\[!?+[^/][^\]/]*\]")
_PLAIN = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SHOWN = {**_PLAIN, "**/": f"(?:(?!{HIDDEN})[^/]*/)*", "**": f"(?:[^/]|/(?!{HIDDEN}))*"}


def has_wildcards(pattern: str) -> bool:
    return _TOKEN.search(pattern) is not None


def literal_prefix(pattern: str) -> str:
    """The part before the first wildcard: what to list."""
    wildcard = _TOKEN.search(pattern)
    return pattern[: wildcard.start()] if wildcard else pattern


def levels(pattern: str) -> list[str]:
    """The pattern split at each "/". A folder's ends in `**`, since it stands for all that is below it."""
    return (f"{pattern}**" if pattern.endswith("/") else pattern).split("/")


def widen(pattern: str) -> str:
    """The pattern with each wildcard as a plain `*`, as IAM writes it."""
    return re.sub(r"\*+", "*", _TOKEN.sub("*", pattern))


def escape(name: str) -> str:
    """A pattern that matches just this name."""
    return re.sub(r"[\[*?]", r"[\g<0>]", name)


def matcher(pattern: str, *, hidden: bool = True) -> Callable[[str], bool]:
    """A function that says whether a whole name matches.

    With `hidden=False`, a hidden name matches only where the pattern spells out its "_" or ".".
    """
    expression, position = "", 0
    for wildcard in _TOKEN.finditer(pattern):
        token = wildcard[0]
        expression += re.escape(pattern[position : wildcard.start()])
        starts_a_name = not wildcard.start() or pattern[wildcard.start() - 1] == "/"
        if not hidden and starts_a_name and token != "**/" and not re.match(r"\[(?!!).*[_.]", token):
            expression += f"(?!{HIDDEN})"
        expression += (_PLAIN if hidden else _SHOWN).get(token) or _character_set(token[1:-1])
        position = wildcard.end()
    compiled = re.compile(expression + re.escape(pattern[position:]), re.DOTALL)
    return lambda name: compiled.fullmatch(name) is not None


def _character_set(members: str) -> str:
    negated = members.startswith("!")
    ranges = [(part[0], part[-1]) for part in re.findall(r".-.|.", members.removeprefix("!"), re.DOTALL)]
    either = "|".join(f"[{re.escape(low)}-{re.escape(high)}]" for low, high in ranges if low <= high) or "(?!)"
    return f"(?{'!' if negated else '='}{either})[^/]"
