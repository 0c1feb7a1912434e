"""Columns of each kind of scalar, in every type and spelling, against the plain rules. Set TIEOUT_SEEDS for more."""

import os
from base64 import b64encode
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from random import Random
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

from tieout.comparison.keys import Keys
from tieout.comparison.options import CompareOptions
from tieout.comparison.rules import Rules
from tieout.comparison.values.json_text import dump_json, to_text
from tieout.comparison.values.spelling import Notation, Respelled, read_moment
from tieout.comparison.values.temporal import SECOND, as_nanos
from tieout.engine.column_rules.comparable import ComparableColumn
from tieout.engine.column_rules.key_hash import coarse_hashes
from tieout.engine.column_rules.value_check import ValueCheck
from tieout.formats.columnar.column import CellColumn, PickledColumn
from tieout.formats.columnar.marked_columns import column_of
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json.column import JsonColumn

SEEDS = range(int(os.environ.get("TIEOUT_SEEDS", "1")))
NULLS = ["\\N", "null", "0"]
FACTORS = ["1", "-1", "0.01", "100", "2.5", "-1.0000000000000000001"]
FORMATS = [
    *(
        "%d/%m/%Y",
        "%m/%d/%y %I:%M %p",
        "%Y%m%d",
        "%d%m%Y",
        "%Y-%d-%m",
        "%Y%m%d%H%M%S%f",
        "%Y-%j",
        "%d.%m.%Y %H:%M:%S,%f",
    ),
    *("%a, %d %b %Y %H:%M:%S %z", "%B %d, %Y %I:%M", "%d%b%Y", "%Y-%m-%dT%H:%M:%S.000Z", "%Y年%m月%d日", "%Y %U %w"),
    "%d-%m-%Y %H%M %Z",
]


def moments(random):
    start = datetime(random.choice([2024, 2024, 1969, 2068, 999]), random.choice([1, 2, 12]), 1, tzinfo=UTC)
    day = start + timedelta(random.choice([0, 1, 28, 30]))
    if random.random() < 0.2:  # The clocks change in Paris.
        day = random.choice([datetime(2026, 3, 29, 2, tzinfo=UTC), datetime(2026, 10, 25, 1, 59, 59, tzinfo=UTC)])
    return [day + timedelta(seconds=it) for it in (0, 1, 0.25, 3600, 12 * 3600, 86400, random.randrange(86400))]


def moment_texts(random, moment, date_format):
    zoned = moment.astimezone(timezone(timedelta(minutes=random.choice([0, 60, -210]))))
    bare = moment.replace(tzinfo=None)
    formatted = (zoned if "%z" in date_format else moment).strftime(date_format)
    iso = [str(bare), bare.isoformat(timespec="microseconds") + "000Z", str(zoned), bare.isoformat(timespec="minutes")]
    iso += [f"{bare} UTC", random.choice([f"{bare} BC", f"1{bare}"])]
    return [*iso, str(bare.date()), *[formatted] * 4, formatted.upper(), formatted.lstrip("0"), "infinity"]


def numbers(random):
    digits = random.randrange(10 ** random.choice([1, 3, 8, 15, 17, 19])) * random.choice([1, -1])
    base = Decimal(digits).scaleb(-random.choice([0, 0, 2, 3, 17]))
    return [base, base + Decimal("0.01"), base + 1, base.next_plus().quantize(Decimal("1e-8")), Decimal(0), Decimal(1)]


def number_texts(random, number, _):
    plain = f"{number:f}"
    forms = [plain, plain.replace(".", ","), f"{number:e}", f"{number:+.20f}", repr(float(number)), f"{number:030f}"]
    grouped = f"{abs(number):,f}".translate(random.choice([{}, {}, {44: ".", 46: ","}, {44: "\u00a0", 46: ","}]))
    signed = ["-{}", "({})", "{}-", "-${}", "\u2212{} €", "R$ ({})"] if number < 0 else ["{}", "${}", "€{}", "{} €"]
    forms += [random.choice(signed).format(grouped) for _ in range(4)]
    return [
        *forms,
        random.choice(["NaN", "-inf", "1e400", "0e-400", "1.750", "1,750", "20240229", "true", "$1.750", "0,125"]),
    ]


def spans(random):
    base = timedelta(days=random.choice([0, 0, 0, 1, -3]), seconds=random.choice([0, random.randrange(80_000)]))
    return [base + timedelta(seconds=it) for it in (0, 1, 0.5, 3600)]


def span_texts(_, span, __):
    clock = str(span - timedelta(span.days))
    return [to_text(span), f"0{clock}", f"-0{clock}", f"{span.days} days", f"{span.days} days +{clock}", clock[:-3]]


def blobs(random):
    return [b"", random.randbytes(random.randrange(6)), random.randbytes(16), b"\xd7\x6d\xf8", b"\xb6\xbb\x9e"]


def blob_texts(_, blob, __):
    return [b64encode(blob).decode(), f"\\x{blob.hex()}", f"0x{blob.hex().upper()}", f"X'{blob.hex()}'", blob.hex()]


def ticks(kind, tick):
    return lambda values: pa.array([None if it is None else as_nanos(it) // tick for it in values], kind)


def cast(kind, convert):
    return lambda values: pa.array([None if it is None else convert(it) for it in values], kind)


def near_1970(kind):
    return cast(kind, lambda it: as_nanos(it) if it.year > 1900 else 1)


KINDS = {
    "moments": (
        moments,
        moment_texts,
        [ticks(pa.timestamp("s"), SECOND), ticks(pa.timestamp("us", "UTC"), 1000), near_1970(pa.timestamp("ns"))],
        [cast(pa.date32(), datetime.date), ticks(pa.date64(), 10**6)],
    ),
    "numbers": (
        numbers,
        number_texts,
        [cast(pa.float64(), float), cast(pa.float32(), float), cast(pa.int64(), lambda it: int(it) % 2**63)],
        [
            cast(pa.decimal128(38, 3), lambda it: round(it, 3)),
            cast(pa.decimal128(38, 18), Decimal),
            cast(pa.decimal256(60, 25), Decimal),
        ],
    ),
    "spans": (
        spans,
        span_texts,
        [ticks(pa.duration("ms"), 10**6), ticks(pa.duration("ns"), 1)],
        [cast(pa.time64("us"), lambda it: as_nanos(it) // 1000 % 86_400_000_000)],
    ),
    "truths": (
        lambda _: [True, False],
        lambda _, it, __: [str(it), str(it).lower(), str(int(it)), str(it)[0], str(it)[0].lower(), f"{it:.1f}"],
        [cast(pa.bool_(), bool)],
        [cast(pa.int8(), int), cast(pa.float64(), float)],
    ),
    "blobs": (blobs, blob_texts, [cast(pa.binary(), bytes)], [cast(pa.large_binary(), bytes)]),
    "uuids": (
        lambda random: [UUID(int=random.getrandbits(128)) for _ in range(2)],
        lambda _, it, __: [str(it), str(it).upper(), it.hex, "İß\n" + it.hex, "i̇SS\n" + it.hex],
        [cast(pa.uuid(), lambda it: it.bytes)],
        [],
    ),
}


def damaged(random, text):
    """Mostly the text itself, and now and then with a slip in it."""
    if random.random() < 0.75:
        return text
    place = random.randrange(len(text) + 1)
    slip = text[:place] + random.choice(["", "", *"00136999 .,-٣"]) + text[place + random.randrange(2) :]
    return random.choice([slip, slip, slip, f" {text} ", "", *NULLS])


def random_column(random, kind, values, date_format):
    _, spell, some, more = KINDS[kind]
    holder = random.choice(["cell", "cell", "json", "text", "marked", "dated", *some, *more])
    if callable(holder):
        return column_of(holder([None if random.random() < 0.05 else it for it in values]).slice(1))
    texts = [damaged(random, random.choice(spell(random, value, date_format))) for value in values[1:]]
    if holder == "cell":
        return CellColumn(text_array(texts))
    if holder == "json":
        bare = [to_text(it) if isinstance(it, Decimal | bool) else "null" for it in values[1:]]
        return JsonColumn(
            text_array(random.choice([dump_json(text), it, it or None]) for text, it in zip(texts, bare, strict=True))
        )
    array = text_array(None if random.random() < 0.05 else text for text in texts)
    mark = {"marked": "cell", "dated": "dated"}.get(holder)
    return column_of(
        pa.ExtensionArray.from_storage(pa.opaque(pa.large_string(), mark, "tieout"), array) if mark else array
    )


def random_rules(random, kind, date_format):
    options = {name: random.random() < 0.3 for name in ("fuzzy", "trim", "ignore_case")}
    if random.random() < 0.3:
        options["tolerance"] = {
            "v": random.choice(["1s", "250ms", "1d"] if kind in ("moments", "spans") else ["0", "0.01", "1%"])
        }
    formats = [None, date_format, date_format if kind == "moments" else None, random.choice(FORMATS)]
    a, b = (random_notation(random, kind, random.choice(formats)) for _ in "ab")
    return Rules(CompareOptions.parse({"key": "k"} | options), a, random.choice([a, b, b, b]))


def random_notation(random, kind, date_format):
    def sometimes(suited, *choices):
        return random.choice(choices) if random.random() < (0.5 if kind == suited else 0.1) else None

    decimal = random.choice("..,")
    return Notation(
        decimal,
        date_format,
        thousands=sometimes("numbers", *(", " if decimal == "." else ". ")),
        timezone=sometimes("moments", "Europe/Paris", "Europe/Paris", "UTC", "America/St_Johns"),
        null=frozenset(random.sample(NULLS, random.choice([0, 0, 1, 2]))),
        factor=sometimes("numbers", *map(Decimal, FACTORS)),
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_checks_and_hashes_follow_the_rules(kind, seed):
    random = Random(f"{kind} {seed}")
    for _ in range(12):
        date_format = random.choice(FORMATS)
        pools = [KINDS[kind][0](random) for _ in range(10)]
        pairs = [(it, random.choice([it, random.choice(pool)])) for pool in pools for it in pool]
        x, y = (random_column(random, kind, values, date_format) for values in zip(*pairs, strict=True))
        rules = random_rules(random, kind, date_format)
        check = ValueCheck(rules, partial(rules.field_equal, "v"), tolerance := rules.tolerances.get("v"))
        setting = rules.options.model_dump(exclude_defaults=True), rules.notations
        tolerated = check.tolerated(x, y) if tolerance else np.zeros(len(x), np.bool_)
        for p, q, differs, within in zip(x.values(), y.values(), check.differs(x, y), tolerated, strict=True):
            assert differs != rules.field_equal("v", p, q), (p, q, setting)
            assert not within or rules.within(tolerance, p, q), (p, q, setting)
        for column, side in ((x, "a"), (y, "b")):
            whole, one_by_one = (coarse_hashes([it], rules, side) for it in (column, PickledColumn.of(column.values())))
            assert column.take(np.flatnonzero(whole != one_by_one)).values() == [], (side, setting)
        apart = (coarse_hashes([x], rules, "a") != coarse_hashes([y], rules, "b")) & x.present() & y.present()
        for p, q in zip(*(it.take(np.flatnonzero(apart)).values() for it in (x, y)), strict=True):
            assert not rules.keys.match(rules.keys.from_values([p], "a"), rules.keys.from_values([q], "b")), (
                p,
                q,
                setting,
            )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("date_format", FORMATS)
def test_a_date_format_reads_just_what_strptime_reads(date_format, seed):
    random, notation = Random(f"{date_format} {seed}"), Notation(date_format=date_format)
    spelled = [text for _ in range(5) for it in moments(random) for text in moment_texts(random, it, date_format)]
    texts = [damaged(random, damaged(random, text)) for text in spelled]
    column = ComparableColumn(CellColumn(text_array(texts)), notation, CompareOptions.parse({"key": "k"}))
    for row, read in enumerate(map(notation.respell, texts)):
        assert column.respelled[row] == isinstance(read, Respelled), texts[row]
        if column.dated[row]:
            nanos = int(column.times.seconds[row]) * SECOND + int(column.times.nanos[row])
            assert nanos == as_nanos(read_moment(read)), texts[row]


NOON = datetime.fromisoformat("2026-03-02T12:00:00.250")
NOONS = pa.array([NOON, None, NOON])
IDS = [UUID(int=2**127 + it) for it in (10, 11)]
EVERYDAY = {
    "timestamps": (["2026-03-02 12:00:00.25", "", "2026-03-02T12:00:00.250000001Z"], NOONS, {}),
    "zones": (["2026-03-02T13:00:00.250+01:00", "", "N/A"], NOONS.cast(pa.timestamp("ns", "UTC")), {}),
    "dates": (["2026-03-02", "", "2026-03-03"], pa.array([NOON.date(), None, NOON.date()]), {}),
    "times": (["12:00:00.25", "", "12:00"], pa.array([NOON.time(), None, NOON.time()]), {}),
    "durations": (["1 day, 0:00:00", "3 days", "-0:00:01"], pa.array(map(timedelta, (1, 3, 0))), {}),
    "month names": (
        ["2 Mar 2026 12:00:00.25 PM", "", "2 Mar 2026 12:00:00.25 AM"],
        NOONS,
        {"date_format": "%d %b %Y %I:%M:%S.%f %p"},
    ),
    "two notations": (
        ["02032026", "1234567", "03022026"],
        ["2026-03-02", "1234567", "2026-03-02"],
        {"date_format": "%d%m%Y"},
    ),
    "commas": (["1,50", "v1.2", "1,25"], ["1.5", "v1.2", "1.5"], {"decimal": ","}),
    "uuids": (
        [str(IDS[0]).upper(), "", str(IDS[1])],
        pa.array([IDS[0].bytes, None, IDS[0].bytes], pa.uuid()),
        {"ignore_case": True},
    ),
    "long integers": ([str(2**62), "+007", str(2**62 + 1)], pa.array([2**62, 7, 2**62]), {}),
    "doubles": (["3.0000000000000004E-1", "NaN", "0.10000000000000001"], pa.array([0.1 + 0.2, np.nan, 0.1]), {}),
    "singles": (["0.1", "1e10", "0.3"], pa.array([0.1, 1e10, 0.2], pa.float32()), {}),
    "wide decimals": (
        ["-123456.78", "0E-18", "1"],
        pa.array([Decimal("-123456.78"), 0, Decimal("1.000000000000000001")], pa.decimal128(38, 18)),
        {},
    ),
    "booleans": (["TRUE", "f", "1"], pa.array([True, False, False]), {}),
    "binary": (["b3g=", "\\x6f78", "b3k="], pa.array([b"ox"] * 3), {}),
}


@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday_columns_are_checked_and_hashed_without_python(name, monkeypatch):
    texts, other, options = EVERYDAY[name]
    notation = {it: options[it] for it in options.keys() & {"decimal", "date_format"}}
    rules = Rules(CompareOptions.parse({"key": "k", "ignore_case": "ignore_case" in options}), Notation(**notation))
    x, y = CellColumn(text_array(texts)), CellColumn(text_array(other)) if isinstance(other, list) else column_of(other)
    for owner, method in ((Notation, "respell"), (Keys, "coarse")):
        monkeypatch.setattr(owner, method, lambda _, value: pytest.fail(f"{value} went one by one"))
    check = ValueCheck(rules, lambda *values: pytest.fail(f"{values} went one by one"))
    assert check.differs(x, y).tolist() == [False, False, True]
    assert (coarse_hashes([x], rules, "a") == coarse_hashes([y], rules, "b")).tolist() == [True, True, False]


def test_a_column_of_infinities_asks_the_rules_once():
    asked = []
    check = ValueCheck(Rules(CompareOptions.parse({"key": "k"})), lambda *values: not asked.append(values))
    typed = column_of(pa.array([2**63 - 1] * 50, pa.timestamp("us")))
    assert not check.differs(CellColumn(text_array(["infinity"] * 50)), typed).any()
    assert len(asked) == 1
