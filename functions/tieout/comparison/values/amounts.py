"""Reads amounts as accountants write them: with grouped digits, a currency sign, brackets or a sign at the end."""

import re
from functools import cache
from typing import NamedTuple

MARKS = {",": ",", ".": ".", " ": " \u00a0\u202f\u2009", "'": "'\u2019"}
"""Each value of `thousands`, and the characters that it stands for."""

_MINUS = "\u2212"
_SPACE = f"[{MARKS[' ']}]"
# The cent sign is left out, since 5¢ is not 5.
_CURRENCY = "[A-Za-z]{0,2}[$]|[£¤¥֏؋৳฿៛\u20a0-\u20c0﷼＄￡￥￦]"
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", (_MINUS, ""): "-", ("(", ")"): "-"}
_SIGNS |= {("", "+"): "", ("", "-"): "-"}
_ONE_MARK = re.compile(r"[0-9]{1,3}[.,][0-9]{3}")


class Amount(NamedTuple):
    sign: str
    """A minus, or nothing."""
    number: str
    """The digits and marks, as they are written."""
    currency: str
    is_grouped: bool

    @property
    def is_ambiguous(self) -> bool:
        """Whether the same text is another amount where the marks are swapped, as $1.750 is."""
        return bool(_ONE_MARK.fullmatch(self.number))


@cache
def amount_pattern(thousands: str, decimal: str) -> str:
    """Matches every amount and few other texts. It treats all digits alike, and suits both `re` and RE2."""
    mark, opening = f"[{MARKS[thousands]}]", f"[-+({_MINUS}]?"
    in_lakhs = r"|[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    grouped, fraction = rf"[0-9]{{1,3}}(?:{mark}[0-9]{{3}})+{in_lakhs}", f"[{decimal}][0-9]+"
    return (
        f"({opening})(?:({_CURRENCY}){_SPACE}*({opening}))?"
        f"((?:({grouped})|[0-9]+)(?:{fraction})?|{fraction})"
        f"([-+)]?)(?:{_SPACE}?({_CURRENCY})([-+)]?))?"
    )


def read_amount(text: str, thousands: str, decimal: str) -> Amount | None:
    """None if the text is no amount, or is a plain number, which needs no `thousands`."""
    match = re.fullmatch(amount_pattern(thousands, decimal), text)
    if not match:
        return None
    opening, before, inner_opening, number, grouped, inner_closing, after, closing = match.groups("")
    signs = opening + inner_opening, inner_closing + closing
    is_plain = not (grouped or before or after or signs[1]) and opening != _MINUS
    if is_plain or signs not in _SIGNS or (before and after) or grouped.startswith("0"):  # 0,125 is a fraction.
        return None
    return Amount(_SIGNS[signs], number, (before or after).upper(), bool(grouped))
