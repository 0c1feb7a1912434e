"""Words the error for a comparison that was given no key, with the keys that would work."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from tieout.comparison.keys import EVERY_COLUMN
from tieout.comparison.options import CompareOptions, KeyPair
from tieout.comparison.values.display import count_of, printable
from tieout.connectors.registry import address_in, is_database
from tieout.engine.key_search.candidates import MOST_FIELDS_IN_A_KEY
from tieout.engine.key_search.scanning import ScanLimit
from tieout.engine.key_search.search import FoundKey, KeySearch, search_keys
from tieout.engine.key_search.traits import Trait
from tieout.engine.read.given import pinned_sides
from tieout.engine.read.pipes import pipe_at
from tieout.engine.task import Side
from tieout.errors import BadInput, TieoutError
from tieout.formats.registry import is_package

Given = Side | Mapping[str, Any]

LIMIT = ScanLimit(rows=1_000_000, size=200_000_000)
"""An error should come quickly, so it reads no more of a side than this."""
WHOLE_ROWS = (KeyPair(a=EVERY_COLUMN, b=EVERY_COLUMN),)
_CAUTIONS = {
    Trait.ROW_NUMBER: "only numbers the rows, so it shifts when one is added or removed",
    Trait.AMOUNT: "holds an amount, so it may be unique by chance",
    Trait.TIME: "holds a time, so it may be unique by chance",
}


@dataclass(frozen=True)
class KeyWording:
    """How the command or the library writes what the error suggests."""

    key: Callable[[Sequence[KeyPair]], str]
    last_line: Callable[[Sequence[KeyPair], Mapping[str, int]], str] | None = None
    """From the best key, and each side's `header_row` if that key needs one, what to do next."""
    can_name: Callable[[KeyPair], bool] = lambda _: True


def _as_argument(key: Sequence[KeyPair]) -> str:
    fields = [pair.a if pair.a == pair.b else pair.model_dump() for pair in key]
    return f"key={fields if len(fields) > 1 else fields[0]!r}"


IN_PYTHON = KeyWording(_as_argument)


def missing_key(given: Sequence[Given], options: CompareOptions, wording: KeyWording = IN_PYTHON) -> BadInput:
    """The error to raise. `given` is as for `pinned_sides`, and the options' own key is not used."""
    example = wording.key([KeyPair(a="id", b="id")])
    plain = f"Say which field identifies a row, like {example}, or match whole rows with {wording.key(WHOLE_ROWS)}."
    try:
        if reason := next(filter(None, map(_why_not_read, "AB", given)), None):
            return BadInput(f"{plain} No key was looked for, since {reason}.")
        with pinned_sides(given) as sides:
            if sum(file.size for side in sides for file in side.files if is_package(file.location)) > LIMIT.size:
                return BadInput(f"{plain} No key was looked for, since large files would have to be unpacked first.")
            a, b = map(_rereadable, sides)
            search = search_keys(a, b, options, LIMIT)
    except TieoutError as error:
        return BadInput(f"{plain} The search for a key stopped at this:\n{error}")
    search.keys = [key for key in search.keys if all(map(wording.can_name, key.fields))]
    if not any(search.rows.values()):
        return BadInput(f"{plain} Neither side has a row to find a key in.")
    if not search.keys and not search.shares_fields:
        pair = wording.key([KeyPair(a="id", b="user_id")])
        return BadInput(f"Say which field identifies a row. The sides share no name, so give both, like {pair}.")
    return BadInput("\n".join(_lines(search, wording)))


def caution_about(key: FoundKey) -> str:
    """Why a poor key is one, as the end of a sentence about it. Empty for any other."""
    return _CAUTIONS[max(key.traits)] if key.is_poor else ""


def _lines(search: KeySearch, wording: KeyWording) -> Iterator[str]:
    a, b = search.rows.values()
    read = f"all of A's {count_of(a, 'row')} and B's {b:,}"
    if not search.is_whole:
        read = f"the first {count_of(a, 'row')} of A and {b:,} of B (the rest were not read)"
    if search.keys:
        yield f"Say which field identifies a row. These are unique and never empty in {read}:"
        texts = [wording.key(key.fields) for key in search.keys]
        for text, key in zip(texts, search.keys, strict=True):
            caution = f", but {caution_about(key)}" if key.is_poor else ""
            yield f"  {text:<{max(map(len, texts))}}  pairs {count_of(key.pairs, 'row')}{caution}"
    else:
        yield (
            f"Say which field identifies a row. No key of up to {MOST_FIELDS_IN_A_KEY} fields was found that is unique "
            f"and never empty in {read}. {wording.key(WHOLE_ROWS)} matches whole rows."
        )
    used = search.keys[0].fields if search.keys else ()
    for name, (fault, side) in search.passed_over().items():
        yield f'"{printable(name)}" is no key, since it {fault} in {side.upper()}.'
    yield from search.warnings
    if wording.last_line:
        yield wording.last_line(used or WHOLE_ROWS, {} if used else search.header_rows)


def _why_not_read(name: str, given: Given) -> str | None:
    if isinstance(given, Side):
        return None
    path = given.get("path") or ""
    if given.get("source") or address_in(path):
        return f"{name} would have to be fetched from its server"
    if is_database(path) and (given.get("table") or given.get("query")):
        return f"{name} would have to be copied out of its database"
    return f"{name} is a pipe, which can be read only once" if pipe_at(path) else None


def _rereadable(side: Side) -> Side:
    """The side with a caller's stream replaced by its first rows, since the search reads those several times."""
    if side.table is None or isinstance(side.table, list):
        return side
    stream, batches = pa.RecordBatchReader.from_stream(side.table), []
    rows = size = 0
    for batch in stream:
        batches.append(batch)
        if rows >= LIMIT.rows or size >= LIMIT.size:  # One batch beyond the limit shows that there is more.
            break
        rows, size = rows + len(batch), size + batch.nbytes
    return replace(side, table=pa.Table.from_batches(batches, stream.schema))
