"""Converts between JSON text and values, and keeps every number's spelling."""

import json
from base64 import b64encode
from datetime import timedelta
from decimal import Decimal, InvalidOperation
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any

from tieout.comparison.values.kinds import MISSING, Document, Kind, Number, content_of, kind_of
from tieout.comparison.values.temporal import Span, as_nanos

_LONGEST_INT = 600  # Python refuses to convert between int and much longer text.
_DEEPEST_DOCUMENT = 200
_WRITTEN_AS_TEXT = frozenset({Kind.BYTES, Kind.TIMESTAMP, Kind.DATE, Kind.TIME, Kind.DURATION, Kind.OTHER})


def _read_fraction(text: str) -> float | Number:
    number = float(text)
    return number if repr(number) == text else Number(text)


def _read_integer(text: str) -> int | Number:
    return int(text) if len(text) < _LONGEST_INT and text != "-0" else Number(text)


_decode = json.JSONDecoder(parse_float=_read_fraction, parse_int=_read_integer).decode


def parse_json(text: str | bytes) -> Any:
    """Parse one JSON value. Raises ValueError, with a cause that quotes none of the text."""
    try:
        return _decode(text if isinstance(text, str) else text.decode())
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})") from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except InvalidOperation:
        raise ValueError("a number's exponent is out of range") from None


def document_of(text: str) -> Document:
    try:
        value = parse_json(text)
    except ValueError:
        return Document(text, MISSING)
    may_be_deep = text.count("[") + text.count("{") > _DEEPEST_DOCUMENT
    return Document(text, MISSING if may_be_deep and nests_deeper(value, _DEEPEST_DOCUMENT) else value)


def nests_deeper(value: Any, levels: int) -> bool:
    level = [value]
    for _ in range(levels + 1):
        containers = {id(it): it for it in level if isinstance(it, dict | list | tuple)}.values()
        if not containers:
            return False
        level = [item for it in containers for item in (it.values() if isinstance(it, dict) else it)]
    return True


def _quote(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:  # JSON can spell half a surrogate pair; UTF-8 cannot.
            return encode_basestring_ascii(text)
    return encode_basestring(text)


def dump_json(value: Any) -> str:
    """Compact JSON. Bytes become base64 text, and dates and times ISO 8601 text."""
    if isinstance(value, str):
        return _quote(value)
    if value is None:
        return "null"
    if isinstance(value, dict):
        return "{" + ",".join([f"{_quote(to_text(name))}:{dump_json(item)}" for name, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join([dump_json(item) for item in value]) + "]"
    if isinstance(value, int | float | Decimal):
        return to_text(value)
    return dump_json(content_of(value)) if isinstance(value, Document) else _quote(to_text(value))


def to_text(value: Any) -> str:
    """A value as a CSV cell holds it."""
    if isinstance(value, str):
        return value
    if value is None or value is MISSING:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return float.__repr__(value) if value - value == 0 else json.dumps(value)
    if isinstance(value, int) and value.bit_length() > _LONGEST_INT:
        return format(Decimal(value), "f")
    if isinstance(value, Number):
        return value.text
    if isinstance(value, Decimal):
        return format(value, "f") if abs(value.adjusted()) < 100 else str(value)
    if isinstance(value, dict | list | tuple):
        return dump_json(value)
    if isinstance(value, bytes | bytearray):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return str(Span(as_nanos(value)))
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def retyped(value: Any, model: Any) -> Any:
    """`value` with each text that is just what tieout writes for the same place in `model` replaced by that original.

    This gives back the types that JSON lacks: dates, times, binary values and the like, and map keys that are not text.
    """
    if isinstance(value, dict) and isinstance(model, dict):
        typed_names = {to_text(name): name for name in model if not isinstance(name, str) and name not in value}
        members = ((name if name in model else typed_names.get(name, name), item) for name, item in value.items())
        return {name: retyped(item, model.get(name)) for name, item in members}
    if isinstance(value, list | tuple) and isinstance(model, list | tuple):
        return [*map(retyped, value, model), *value[len(model) :]]
    return model if isinstance(value, str) and kind_of(model) in _WRITTEN_AS_TEXT and value == to_text(model) else value
