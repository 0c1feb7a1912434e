"""Hive's column types, as the Glue Data Catalog spells them."""

import re

from tieout.connectors.lakes.faults import unsupported_type
from tieout.connectors.lakes.snapshot import TableField

_PLAIN = {
    **{name: name for name in ("boolean", "int", "float", "double", "string", "binary", "date", "timestamp")},
    "tinyint": "byte",
    "smallint": "short",
    "integer": "int",
    "bigint": "long",
    "decimal": "decimal(10,0)",
}
_ROLES = {"array": ("element",), "map": ("key", "value")}


def hive_column(what: str, name: str, declared: str) -> TableField:
    try:
        return _field(name, declared)
    except ValueError:
        raise unsupported_type(what, name, declared or "(none)") from None


def _field(name: str, declared: str) -> TableField:
    """Raises ValueError for a type that is unknown or ill-formed."""
    outer, _, inner = declared.strip().partition("<")
    kind = "".join(outer.lower().split())
    if not inner and kind in _PLAIN:
        return TableField(name=name, type=_PLAIN[kind])
    if not inner and re.fullmatch(r"varchar(\(\d+\))?|char\(\d+\)", kind):
        return TableField(name=name, type="string")
    if not inner and (decimal := re.fullmatch(r"decimal\((\d+)(?:,(\d+))?\)", kind)):
        return TableField(name=name, type=f"decimal({decimal[1]},{decimal[2] or 0})")
    if not inner.endswith(">") or kind not in ("struct", *_ROLES):
        raise ValueError
    parts = _split(inner[:-1])
    if kind == "struct":
        named = [re.fullmatch(r"\s*(?:`([^`]+)`|([^:`]+?))\s*:(.+)", part, re.DOTALL) for part in parts]
        members = [_field(found[1] or found[2], found[3]) for found in named if found]
    else:
        members = [_field(role, part) for role, part in zip(_ROLES[kind], parts, strict=True)]
    if len(members) != len(parts):
        raise ValueError
    return TableField(name=name, type="list" if kind == "array" else kind, members=tuple(members))


def _split(text: str) -> list[str]:
    """The parts between the commas that are outside brackets and quoted names."""
    parts, depth = [""], 0
    for piece in re.findall(r"`[^`]*`|.", text, re.DOTALL):
        depth += (piece in ("<", "(")) - (piece in (">", ")"))
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
