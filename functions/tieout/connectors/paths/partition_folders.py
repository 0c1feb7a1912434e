"""The columns that folder names like `shop=1` stand for, as Hive and Spark write them."""

from collections.abc import Collection
from urllib.parse import unquote

from tieout.connectors.paths import globs
from tieout.errors import BadInput

Partition = dict[str, str | None]
"""Each column's value in all the rows of one file."""

_NULL = "__HIVE_DEFAULT_PARTITION__"


def spelled_out(pattern: str) -> set[str]:
    """The names whose value a pattern gives after a wildcard, like `day` in `shop=*/day=2026-03-02/`.

    They are not columns. Like a folder above the first wildcard, they only choose which files are read.
    """
    _, *below = pattern.removeprefix(globs.literal_prefix(pattern)).split("/")
    return {name for level in below[:-1] if not globs.has_wildcards(level) for name in partition_of(f"{level}/", "")}


def without(partition: Partition, names: Collection[str]) -> Partition:
    return {name: value for name, value in partition.items() if name not in names}


def partition_of(location: str, root: str) -> Partition:
    """The values in the `name=value` folders between `root` and the file."""
    partition: Partition = {}
    for folder in location.removeprefix(root).split("/")[:-1]:
        name, equals, text = (unquote(part, errors="backslashreplace") for part in folder.partition("="))
        if name.strip() and equals:
            value = None if text == _NULL else text
            if partition.setdefault(name, value) != value:
                raise BadInput(
                    f'{location}: two of its folders give "{name}" different values. '
                    "Rename one, or set partitions = false (--no-partitions)."
                )
    return partition
