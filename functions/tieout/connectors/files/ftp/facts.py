"""What an FTP server says of a file, in its replies to MLST and MLSD."""

import re
from collections.abc import Mapping

_LONGEST_LINK = 4096

Facts = Mapping[str, str]
"""What MLST or MLSD says of a name, in lower case: its "type", "size", "modify" and so on."""


def parse_line(line: str) -> tuple[str, dict[str, str]]:
    # A link's type can name its target, spaces and all. The last fact ends in ";", though not on every server.
    facts, _, name = line.partition("; " if re.match(r"\S*slink:", line, re.IGNORECASE) else " ")
    return name, {key: value for key, _, value in (fact.partition("=") for fact in facts.lower().split(";"))}


def is_a_link(facts: Facts) -> bool:
    return facts.get("type", "").startswith(("os.unix=slink", "os.unix=symlink"))


def may_be_a_link(facts: Facts, folder_mode: str | None) -> bool:
    """Whether a "file" could be a link, which ProFTPD can describe as a file with the link's own size and time.

    Asking about every file would be slow. A link is no longer than a path, and its mode is 0777, unless the server
    shows one made-up mode for everything, the folder included.
    """
    mode, size = facts.get("unix.mode"), parse_size(facts.get("size", "")) or 0
    if facts.get("type") != "file" or mode is None or size > _LONGEST_LINK:
        return False
    return mode.endswith("777") or folder_mode in (None, mode)


def parse_size(text: str) -> int | None:
    return int(text) if text.strip().isdecimal() else None
