"""Keeps a password that was typed in the wrong place out of the error that quotes that argument."""

import re
import sys
from typing import Any

from typer.core import TyperGroup

# Wider than `guards.holds_password`, which refuses input: here a false alarm only shortens a message.
_LOGIN = re.compile(r"(?:://[^/:]*|^[^/:]*(?!://))(:.*@)", re.S)
_PARAMETER = re.compile(r"((?:password|pwd)\s*=).+", re.I | re.S)


def without_passwords(message: str) -> str:
    """The message with "…" for each password in the command's arguments."""
    for argument in sys.argv[1:]:
        hidden = {found[1]: ":…@" for found in _LOGIN.finditer(argument)}
        hidden |= {found[0]: f"{found[1]}…" for found in _PARAMETER.finditer(argument)}
        for text in sorted(hidden, key=len, reverse=True):
            for as_quoted in (text, repr(text)[1:-1], re.sub("/+", "/", text)):  # A Path drops repeated slashes.
                message = message.replace(as_quoted, hidden[text])
    return message


class DiscreetCommands(TyperGroup):
    """Hides passwords in usage errors, which typer prints itself."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "message"):  # The class of a usage error differs between versions of typer.
                error.message = without_passwords(str(error.message))
            raise
