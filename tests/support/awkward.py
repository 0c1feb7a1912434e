"""Seeded JSON texts and Arrow arrays that are hard to write: every spelling, escape, type and gap."""

import json
import struct
from decimal import Decimal
from uuid import UUID

import pyarrow as pa

TEXTS = [
    "",
    "ox",
    "a,b",
    'say "hi"',
    "two\r\nlines",
    "\t=1",
    "-1.5",
    "@x",
    "é/ü",
    "😀",
    "\\u0041\\",
    "\0\x1f\x7f",
    "{[:",
]
_STRINGS = [
    *(json.dumps(text, ensure_ascii=escaped) for text in TEXTS for escaped in (True, False)),
    *(r'"\/"', r'"\u001F\u000a"', r'"\uD83D\uDE00"', r'"\\ud800"'),
]
_HALF_PAIRS = [r'"\ud800"', r'"é\udc00\ud800x"', r'"\ud83d\\ude00"']
_INTEGERS = ["0", "7", "-12", "123456789012345", "1234567890123456", "9007199254740993", "-9223372036854775808"]
_FRACTIONS = ["0.0", "-0", "-0.0", "1.50", "-123.456", "0.30000000000000004", "1e5", "1E-7", "2.5e+20", "0.000", "0e5"]
_EXTREMES = [
    *("9223372036854775807", "9223372036854775808", "-9223372036854775809", "10000000000000000000000", "1" * 40),
    *("0.1234567890123456789", "12345678901234567.5", "1e400", "1e-400", "5e-324", "4e-324", "1" * 80, "1e-60"),
    *("NaN", "Infinity", "-Infinity", "1e99999999999", "0.000000000000000000", "100000000000000000"),
]
_NAMES = ['"a"', '"b"', '"c"', r'"\u0061"', '"é"', r'"q\"\n"', '"0"', '"a.b"', '""']


def json_maker(rng, depth=0):
    """A function that gives the JSON texts of one field, which are mostly of one kind."""
    kind = rng.choice(
        ["text", "integer", "fraction", "extreme", "double", "flag", *["list", "object", "any"] * (depth < 3)]
    )
    comma = rng.choice([",", ",", ", ", "  ,\t "])
    if kind == "object":
        make = object_maker(rng, depth + 1)
    elif kind in ("list", "any"):
        first, second = json_maker(rng, depth + 1), json_maker(rng, depth + 1)

        def make():
            if kind == "any":
                return rng.choice([first, second])()
            return "[" + (comma.join(first() for _ in range(rng.randrange(4))) or comma.replace(",", "")) + "]"
    else:
        choices = {
            "text": _STRINGS + _HALF_PAIRS * rng.randrange(2),
            "integer": rng.sample(_INTEGERS, 3),
            "fraction": rng.sample(_FRACTIONS + _INTEGERS, 3),
            "extreme": rng.sample(_EXTREMES, rng.randint(1, 2)) + rng.sample(_FRACTIONS + _INTEGERS, rng.randrange(3)),
            "double": [json.dumps(_double(rng)) for _ in range(9)],
            "flag": ["true", "false"],
        }[kind]

        def make():
            return rng.choice(choices)

    nulls = rng.choice([0, 0, 0.2, 0.9])
    return lambda: "null" if rng.random() < nulls else make()


def object_maker(rng, depth=0):
    """A function that gives JSON objects, which may lack members, reorder them or repeat them."""
    members = [
        (name, json_maker(rng, depth)) for name in [*_NAMES[: rng.randrange(3)], *rng.sample(_NAMES, rng.randrange(3))]
    ]
    gaps, is_shuffled = rng.choice([0, 0, 0.3]), rng.random() < 0.2
    comma, colon = rng.choice([(",", ":"), (",", ":"), (", ", ": "), (" , ", " :  ")])

    def make():
        chosen = rng.sample(members, len(members)) if is_shuffled else members
        return "{" + comma.join(name + colon + value() for name, value in chosen if rng.random() >= gaps) + "}"

    return make


def _double(rng):
    any_bits = struct.unpack("d", rng.randbytes(8))[0]
    round_one = float(f"{rng.choice([1, -15, 123456])}e{rng.randint(-12, 22)}")
    return rng.choice([any_bits, round_one, rng.random() * 10 ** rng.randint(-8, 18), -0.0, rng.random()])


def _ticks(rng):
    return rng.choice(
        [0, 1, -1, 1000, 86_400, 36 * 10**12, 10**9, rng.getrandbits(rng.randint(1, 62)) * rng.choice([1, -1])]
    )


_SCALARS = [
    (pa.string(), lambda rng: rng.choice(TEXTS)),
    (pa.large_string(), lambda rng: rng.choice(TEXTS)),
    (pa.int64(), _ticks),
    (pa.uint8(), lambda rng: rng.randrange(3)),
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    (pa.float64(), lambda rng: rng.choice([_double(rng)] * 6 + [float("nan"), float("inf"), float("-inf")])),
    (pa.float32(), lambda rng: rng.random() * 10 ** rng.randint(-8, 18)),
    (pa.decimal128(30, 10), lambda rng: Decimal(_ticks(rng)).scaleb(-10)),
    (pa.binary(), lambda rng: rng.randbytes(rng.randrange(6))),
    (pa.binary(2), lambda rng: rng.randbytes(2)),
    (pa.uuid(), lambda rng: UUID(int=rng.getrandbits(128)).bytes),
    (pa.date32(), lambda rng: _ticks(rng) % 10**7 - 10**6),
    (pa.time32("ms"), lambda rng: _ticks(rng) % 86_400_001),
    (pa.time64("ns"), lambda rng: _ticks(rng) % (86_400 * 10**9)),
    *((kind, _ticks) for kind in (pa.timestamp("ns"), pa.timestamp("us", "UTC"), pa.timestamp("ms"))),
    *((pa.duration(unit), _ticks) for unit in ("s", "ns")),
    (pa.null(), lambda _: None),
]


def array_maker(rng, depth=0):
    """A function that gives arrays of any length, all of one random type."""
    shape = rng.choice(["scalar", "scalar", *["list", "struct", "map"] * (depth < 2)])
    kind, value = rng.choice(_SCALARS)
    inner = [array_maker(rng, depth + 1) for _ in range(0 if shape == "scalar" else rng.randint(1, 3))]
    nulls, keys = rng.choice([0, 0.3]), rng.choice([["a", "b", "c", '"'], [0, 1, 2]])

    def make(count):
        mask = pa.array([rng.random() < nulls for _ in range(count)], pa.bool_())
        if shape == "scalar":
            values = [None if null else value(rng) for null in mask.to_pylist()]
            return pa.array(values, getattr(kind, "storage_type", kind)).cast(kind)
        if shape == "struct":
            return pa.StructArray.from_arrays([it(count) for it in inner], list("abé")[: len(inner)], mask=mask)
        offsets = [0]
        for null in mask.to_pylist():
            offsets.append(offsets[-1] + (0 if null else rng.randrange(3)))
        if shape == "list":
            return pa.ListArray.from_arrays(offsets, inner[0](offsets[-1]), mask=mask)
        names = pa.array([keys[0], *rng.choices(keys, k=offsets[-1])])[1:]
        return pa.MapArray.from_arrays(offsets, names, inner[0](offsets[-1]), mask=mask)

    return make
