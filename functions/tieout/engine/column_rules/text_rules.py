"""Trims, folds and recognises text as the rules do, for a whole array at once."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.comparison.options import CompareOptions
from tieout.formats.columnar.vectors import Mask, flags, lengths, matching, patched, take, text_array

_LONGEST_PLAIN_INTEGER = 38
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
POINT_NUMBER = r"[+-]?(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?"
MOMENT_OR_SPAN = r"[+-]?\d{4,}-\d\d-\d\d(?:[Tt ].*)?|(?:-?\d+ days?,? )?-?\d+:\d\d(?::[\d.]+)?"
"""Matches every text that spells a timestamp, date, time or duration, and few others."""


def trimmed(texts: pa.Array, options: CompareOptions) -> pa.Array:
    return pc.utf8_trim(texts, _SPACES) if options.trim else texts


def case_folded(texts: pa.Array, options: CompareOptions) -> pa.Array:
    if not options.ignore_case:
        return texts
    rows = np.flatnonzero(~flags(pc.string_is_ascii(texts)))
    return patched(pc.ascii_lower(texts), rows, text_array(map(str.casefold, take(texts, rows).to_pylist())))


def plain_digits(texts: pa.Array) -> Mask:
    """True for digits alone, and so few that `canonical_number` would only drop their leading zeros."""
    return flags(pc.ascii_is_decimal(texts)) & (lengths(texts) <= _LONGEST_PLAIN_INTEGER)


def may_be_times(texts: pa.Array) -> Mask:
    return matching(texts, f"^(?:{MOMENT_OR_SPAN})$")


def may_be_dates(texts: pa.Array, date_format: str | None) -> Mask:
    """True for every text that `date_format` can read, and for few others."""
    return matching(texts, _outline(date_format)) if date_format else np.zeros(len(texts), np.bool_)


@cache
def _outline(date_format: str) -> str:
    """A loose regular expression for the texts that `date_format` can read."""

    def loosely(token: re.Match[str]) -> str:
        if re.fullmatch(r"%[dmyYHIMSfj]", token[0]):
            return r"[\p{Nd} ]+"
        return re.escape(token[0]) if token[0] in "/-.:," else ".+"

    return "(?s)^" + re.sub(r"%.|\s+|.", loosely, date_format, flags=re.DOTALL) + "$"
