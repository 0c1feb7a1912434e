"""The read options that say what a sender promises about a delivery, such as its count of rows."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from pydantic import Field, field_validator

from tieout.settings import Settings

Template = Annotated[str, Field(min_length=1)]

DIGESTS = ("sha256", "md5")
OF_STORED_BYTES = (*DIGESTS, "bytes")
"""The placeholders that describe a file as it was delivered, which that file itself cannot hold."""

_TOKEN = re.compile(r"\{\{|\}\}|\*\*|\{[^{}]*\}|[{}*]|[^{}*]+")
_SLOT = re.compile(
    r"\{(?:(?P<kind>rows|bytes|sha256|md5|\*(?=:))|sum:(?P<field>.+?))(?::(?P<width>[1-9][0-9]{0,3}))?\}"
)
_DATE = re.compile(r"\{(?:date|time)(?:[+:-].*)?\}")
_DIGEST_WIDTHS = {"sha256": 64, "md5": 32}


@dataclass(frozen=True)
class Slot:
    """A placeholder in a template, or a `*`."""

    text: str
    """As the template spells it."""
    kind: str
    """One of "rows", "sum", "sha256", "md5", "bytes", "date" and "*"."""
    field: str = ""
    width: int | None = None
    """How many characters it takes, if that is fixed."""

    @property
    def is_open_number(self) -> bool:
        """Whether it is a number that ends only where its digits do."""
        return self.kind in ("rows", "sum", "bytes") and self.width is None


def parse_template(template: str) -> list[str | Slot]:
    """A template's literal texts and slots, in order. Raises ValueError if it is malformed or ambiguous."""
    pieces = [_piece(token) for token in _TOKEN.findall(template)]
    for first, second in pairwise(pieces):
        if isinstance(first, Slot) and first.is_open_number and isinstance(second, Slot) and second.text != "*":
            raise ValueError(
                f"nothing shows where {first.text} ends and {second.text} begins. Put the separator between them, or "
                f"give the first one's width in characters, like {first.text[:-1]}:9}}."
            )
    return pieces


def slots_in(template: str) -> list[Slot]:
    return [piece for piece in parse_template(template) if isinstance(piece, Slot)]


def _piece(token: str) -> str | Slot:
    if token in ("{{", "}}", "**"):
        return token[0]
    if token == "*":
        return Slot(token, "*")
    if token[0] not in "{}":
        return token
    if _DATE.fullmatch(token):
        return Slot(token, "date")
    slot = _SLOT.fullmatch(token)
    if not slot or (slot["kind"] in DIGESTS and slot["width"]):
        raise ValueError(
            f'"{token}" is not a placeholder. Use {{rows}}, {{sum:FIELD}}, {{date}} or *, and in a control file also '
            "{sha256}, {md5} or {bytes}. Double a brace or a * that is part of the text."
        )
    kind = slot["kind"] or "sum"
    return Slot(token, kind, slot["field"] or "", int(slot["width"]) if slot["width"] else _DIGEST_WIDTHS.get(kind))


class ControlFile(Settings):
    path: Annotated[str, Field(min_length=1)]
    holds: Template

    @field_validator("holds")
    @classmethod
    def _be_a_template(cls, template: str) -> str:
        parse_template(template)
        return template


class PromiseOptions(Settings):
    first_line: Template | None = None
    trailer: Template | None = None
    control: ControlFile | None = None

    @property
    def promised_lines(self) -> dict[str, str]:
        """The templates of the lines that each file must have, by their option."""
        return {option: template for option in ("first_line", "trailer") if (template := getattr(self, option))}

    @property
    def templates(self) -> dict[str, str]:
        """Every template that is set, by its option. Empty if nothing is promised."""
        return self.promised_lines | ({"control": self.control.holds} if self.control else {})

    @field_validator("first_line", "trailer")
    @classmethod
    def _be_a_line(cls, template: str | None) -> str | None:
        if template is not None and (not template.strip() or "\n" in template or "\r" in template):
            raise ValueError('it must be one line of text, like "TRL,{rows}".')
        for slot in slots_in(template or ""):
            if slot.kind in OF_STORED_BYTES:
                raise ValueError(
                    f"{slot.text} is of the whole file, so only a control file can hold it. Use `control`."
                )
        return template


def no_lines_in(format_name: str, option: str) -> str:
    """The sentence that refuses `first_line` or `trailer` for a binary format."""
    return (
        f"a {format_name} file has no lines, so it cannot have a `{option}`. "
        "Leave it out, set it for just the other side, or use a `control` file."
    )
