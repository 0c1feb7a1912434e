"""What every database says about the names of its tables and of a query's columns."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tieout.errors import SourceMisconfigured, did_you_mean

_MOST_NAMES = 20


def no_such_table(name: str, known: Sequence[str]) -> SourceMisconfigured:
    return SourceMisconfigured(f'There is no table or view "{name}".{tables_like(name, known)}')


def tables_like(name: str, known: Sequence[str]) -> str:
    """A sentence, with a leading space, that suggests one of the known tables or else lists them."""
    for other in known:
        if f".{other}".casefold().endswith(f".{name}".casefold()):  # In another case, or another schema.
            return f' Did you mean "{other}"?'
    shown = ", ".join(known[:_MOST_NAMES]) + ", …" * (len(known) > _MOST_NAMES)
    return did_you_mean(name, known) or (f" The tables are: {shown}." if known else " No table can be seen there.")


def refuse_repeated_columns(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            which = "with no name" if name == "?column?" else f'named "{name}"'  # PostgreSQL's word for none.
            raise SourceMisconfigured(f"The query gives {count} columns {which}. Give each its own name, with AS.")
