"""Finds and checks the names in a header, and matches names that differ only in case or outer spaces."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from tieout.errors import BadInput, did_you_mean
from tieout.formats.limits import MAX_COLUMNS, MAX_TITLE_ROWS

REPEATED_HEADER = (
    "the header stands here again, as in files that were joined, and is read as a row. The rows below it keep the "
    "first header's order of columns. Remove it, or give the files as the parts of a folder."
)

_ROWS_THAT_MAY_BE_THE_HEADER = 10
_NO_KEY = re.compile(r'(?P<place>.*?): no (?:column|row has a field) "(?P<key>.*?)" to match on\.')
_NUMBER = re.compile(r"\d+")


def fold(name: str) -> str:
    """The form in which names are matched: without case or outer spaces."""
    return name.strip().casefold()


def align_names(names: Sequence[str], wanted: Iterable[str]) -> tuple[str, ...]:
    """`names`, each respelled as in `wanted` where just one unmatched name on each side folds to the same text."""
    present, spellings = set(names), set(wanted)
    unclaimed = defaultdict(list)
    for spelling in spellings - present:
        unclaimed[fold(spelling)].append(spelling)
    claims = Counter(fold(name) for name in present - spellings)

    def respell(name: str) -> str:
        candidates = unclaimed.get(fold(name), [])
        unambiguous = name not in spellings and len(candidates) == 1 and claims[fold(name)] == 1
        return candidates[0] if unambiguous else name

    return tuple(map(respell, names))


def new_names(names: Sequence[str], rename: Mapping[str, str]) -> list[str]:
    """A header's names after `rename`, whose own may differ from them in case or outer spaces."""
    if not rename:
        return list(names)
    return [rename.get(known, name) for name, known in zip(names, align_names(names, rename), strict=True)]


def old_names(keys: Sequence[str], names: Sequence[str], rename: Mapping[str, str]) -> list[str]:
    """The keys as a header with these names has them before `rename`."""
    before = {fold(new): old for old, new in zip(names, new_names(names, rename), strict=True) if new != old}
    return [before.get(fold(key), key) for key in keys]


def distinct_names(own: Iterable[str], names: Sequence[str], place: str) -> tuple[str, ...]:
    """The `names` that `rename` gives to `own`. Raises BadInput if it makes two the same."""
    counts = Counter(names)
    for old, new in zip(own, names, strict=True):
        if new != old and counts[new] > 1:
            raise name_is_taken(place, old, new)
    return tuple(names)


def name_is_taken(place: str, old: str, new: str) -> BadInput:
    return BadInput(
        f'{place}: `rename` cannot name "{old}" "{new}", since there is a column of that name already. '
        "Choose another name, or rename that column too."
    )


def missing_keys(cells: Iterable[str], keys: Sequence[str]) -> list[str]:
    folded = set(map(fold, cells))
    return [key for key in keys if fold(key) not in folded]


def blank_column(number: int) -> str:
    return f"column_{number}"


def name_columns(cells: Sequence[str], place: str) -> tuple[str, ...]:
    """The header's cells as column names. Raises BadInput if there are too many, or one is repeated."""
    if len(cells) > MAX_COLUMNS:
        raise BadInput(f"{place}: the header has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}.")
    # Spreadsheets pad a header with blank cells. They may repeat, and no option could name them.
    names = tuple(cell if cell.strip() else blank_column(number) for number, cell in enumerate(cells, 1))
    for name, count in Counter(names).items():
        if count > 1:
            raise BadInput(f'{place}: the header has {count} columns named "{name}". Give each its own name.')
    return names


def no_key_column(
    place: str, cells: Sequence[str], keys: Sequence[str], advice: str, *, is_sure: bool = False
) -> BadInput:
    """The error for a likely header that lacks a key. It lists no cells, which may turn out to be a row's values.

    A cell that is near the key's name is suggested in place of the advice, unless that `is_sure`.
    """
    key = missing_keys(cells, keys)[0]
    near = "" if is_sure else did_you_mean(key, cells)
    return BadInput(f'{place}: no column "{key}" to match on.{near or " " + advice}')


def baseline_lacks_key(error: BadInput, places: Iterable[str], rename: Mapping[str, str]) -> BadInput | None:
    """If the error is that the baseline at these `places` lacks a key field, the same with advice that suits it.

    A baseline keeps the options that it came with, so none of those can help. This goes by the error's text, which is
    all that comes back from Spark.
    """
    found = _NO_KEY.match(str(error))
    if not found or not any(found["place"] == it or found["place"].startswith(f"{it}, ") for it in places):
        return None
    key = found["key"]
    old = next((old for old, new in rename.items() if new == key), "old name")
    return BadInput(
        f"{found[0]} This is the previous release, which keeps the names that it came with. If the key has been "
        f'renamed since, set key = {{ a = "{old}", b = "{key}" }} for one run. Otherwise check the key\'s name.'
    )


def too_many_titles(place: str, unit: str, number: int) -> BadInput:
    return BadInput(
        f"{place}: {unit} {number} holds the key names, but a header is looked for only within the limit of "
        f"{MAX_TITLE_ROWS} title rows. If that is the header, set `header_row` to {number}. "
        "If not, check the key's name."
    )


def doubts_about_header(
    place: str,
    above: Iterable[Sequence[str]],
    header: Sequence[str],
    below: Iterable[Sequence[str]],
    keys: Sequence[str],
) -> tuple[str, ...]:
    """A warning if the wrong line may be the header: a title can hold a key's name, and a row a mistyped one."""
    first_rows = list(islice(below, _ROWS_THAT_MAY_BE_THE_HEADER)) if keys else []
    if any(not missing_keys(cells, keys) for cells in first_rows):
        return (
            f"{place} is taken as the header, but a row below holds the key names too. Set `header_row` to choose.",
        )
    width = sum(map(bool, header))
    if any(1 < width <= sum(map(bool, cells)) or are_alike(cells, first_rows[:1]) for cells in above):
        return (
            f"{place} is taken as the header because it holds the key names, but full rows above it are left out. "
            "Check the key, or set `header_row` to confirm.",
        )
    return ()


def are_alike(cells: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a line starts as one of the rows does, but for its digits, and fills over half as many cells."""
    return any(
        len(cells) == len(row) > 0
        and 2 * sum(map(bool, cells)) > sum(map(bool, row))
        and _NUMBER.search(cells[0])
        and _NUMBER.sub("0", cells[0]) == _NUMBER.sub("0", row[0])
        for row in rows
    )
