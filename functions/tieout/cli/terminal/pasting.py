"""Writes commands that work when they are pasted into a shell."""

import os
import shlex
import sys

from tieout.cli.terminal.passwords import without_passwords


def pasteable(*arguments: str) -> str:
    """The `tieout` command with these arguments."""
    return f"tieout {shell_words(*arguments)}"


def typed_again(*more: str) -> str:
    """The command that is running, with more options, and with "…" for any password."""
    typed = list(map(without_passwords, sys.argv[1:]))
    end = typed.index("--") if "--" in typed else len(typed)
    return pasteable(*typed[:end], *more, *typed[end:])


def shell_words(*arguments: str) -> str:
    return " ".join(map(_quoted, arguments))


def _quoted(argument: str) -> str:
    """A character that a terminal would obey or hide is written as bytes, in the $'…' that bash and zsh read."""
    if argument.isprintable():
        return shlex.quote(argument)
    pieces = (
        char if char.isprintable() and char not in "\\'!" else "".join(f"\\x{byte:02x}" for byte in os.fsencode(char))
        for char in argument
    )
    return f"$'{''.join(pieces)}'"
