"""`fail_over`: how many rows each output may hold before a run is rejected."""

import re
from collections.abc import Mapping
from fractions import Fraction

from tieout.comparison.values.display import count_of

_SHARE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,12})?|\.[0-9]{1,12}) ?%")
_COUNT = re.compile(r"[0-9]{1,18}")


def parse_limit(value: object) -> int | str:
    """Read a limit as a count of rows, or as a percentage like "2%". Raises ValueError for anything else."""
    text = str(value).strip()
    if _COUNT.fullmatch(text):
        return int(text)
    if share := _SHARE.fullmatch(text):
        return f"{share[1]}%"
    raise ValueError(f'{value!r} is not a limit. Write a number of rows like 5000, or a share like "2%".')


def passed_limits(limits: Mapping[str, int | str], counts: Mapping[str, int], rows: Mapping[str, int]) -> list[str]:
    """One sentence for each count that is above its limit."""
    sentences = []
    for output, limit in limits.items():
        count = counts.get(output, 0)
        found = f"{output} has {count_of(count, 'row')}"
        if isinstance(limit, int):
            if count > limit:
                sentences.append(f"{found}, over the limit of {limit:,}.")
            continue
        whole, whose = _whole(output, counts, rows)
        allowed = Fraction(limit.removesuffix("%"))
        if count * 100 > allowed * whole:
            share = _percentage_above(Fraction(count * 100, whole), allowed)
            sentences.append(f"{found}, {share} of {whose} {whole:,}, over the limit of {limit}.")
    return sentences


def _whole(output: str, counts: Mapping[str, int], rows: Mapping[str, int]) -> tuple[int, str]:
    """The count that an output's percentage is of, and whose rows those are."""
    if output == "error":
        return rows["a"] + rows["b"] + counts.get("error", 0), "both sides'"
    return (rows["b"], "B's") if output == "in_b_only" else (rows["a"], "A's")


def _percentage_above(share: Fraction, limit: Fraction) -> str:
    """The share as text, with enough decimals that it does not read as equal to the limit."""
    places = next((places for places in range(1, 15) if round(share, places) > limit), 15)
    return f"{float(share):.{places}f}".removesuffix(".0") + "%"
