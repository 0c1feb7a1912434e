"""Random sides whose parts differ in their columns, types, order, delimiter, folders and format."""

import csv
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

NOON = datetime.fromisoformat("2026-03-02T12:00")
_POINT = pa.struct([pa.field("x", pa.int64(), nullable=False)])
KEYS = [(pa.int64(), int), (pa.int64(), int), (pa.int32(), int), (pa.float64(), float), (pa.string(), str)]
FIELDS = {
    "n": [
        (pa.int32(), [1, 2, 0]),
        (pa.int64(), [1, 2, 2**60]),
        (pa.float64(), [1.0, 2.5, 1e22, -0.0]),
        (pa.float32(), [1.0, 0.1]),
        (pa.decimal128(9, 2), [Decimal("1.00"), Decimal("2.50")]),
        (pa.decimal128(12, 4), [Decimal("1.0000"), Decimal("2.5001")]),
        (pa.string(), ["1", "2.5", "n/a"]),
        (pa.null(), [None]),
    ],
    "at": [
        (pa.timestamp("ms"), [NOON, NOON.replace(microsecond=5000)]),
        (pa.timestamp("ns"), [NOON, NOON.replace(microsecond=5)]),
        (pa.timestamp("us", "UTC"), [NOON.replace(tzinfo=UTC)]),
        (pa.date32(), [date(2026, 3, 2)]),
    ],
    "text": [
        (pa.string(), ["", "ox", 'a "b", c;\n', "é", "=1"]),
        (pa.large_string(), ["", "ox", " OX"]),
        (pa.dictionary(pa.int32(), pa.string()), ["ox", "yak"]),
    ],
    "point": [
        (_POINT, [{"x": 1}, {"x": 2}]),
        (pa.struct([("x", pa.int32()), ("y", pa.string())]), [{"x": 1, "y": None}, {"x": 1, "y": "ox"}]),
    ],
    "tags": [(pa.list_(pa.int64()), [[], [1, None]]), (pa.list_(pa.string()), [[], ["1"]])],
    "token": [(pa.uuid(), [UUID(int=7).bytes]), (pa.binary(), [b"ox"])],
    "shop": [(pa.int64(), [1]), (pa.string(), ["1"])],
    "flag": [(pa.bool_(), [True, False])],
}
OPTIONS = [
    {"fuzzy": True},
    {"trim": True, "ignore_case": True},
    {"tolerance": {"n": "0.01"}},
    {"skip": ["text"]},
    {"skip": ["point.y"]},
    {"only": ["n", "point.x", "flag"]},
    {"resolve": "both"},
    {"resolve": "a"},
    {"resolve": "mix"},
    {"resolve": "mix", "prefer": "b", "mix_except": ["n", "flag"]},
    {"matches": "all"},
    {"key": ["id", "flag"]},
    {"key": ["id", "point.x"]},
    {"escape_formulas": True},
]


def drifting_case(seed, folder):
    """Writes two sides into the folder. Returns their paths, and options to compare them with."""
    rng = Random(seed)
    names = rng.sample(list(FIELDS), rng.randint(2, 5))
    usual = {name: rng.choice(FIELDS[name]) for name in names}
    formats = rng.choice([["csv"], ["parquet"], ["parquet"], ["csv", "parquet"], ["csv", "jsonl", "parquet"]])
    for side in "ab":
        ids = [*rng.sample(range(24), 20), 3]
        count = rng.choice([1, 2, 3, 6])
        for number in range(count):
            fields = {it: rng.choice(FIELDS[it]) if rng.random() < 0.2 else usual[it] for it in names}
            fields = {name: field for name, field in fields.items() if rng.random() < 0.85}
            table = _table(rng, ids[number::count] if rng.random() < 0.9 else [], fields)
            inside = "shop=1" if "shop" in names and rng.random() < 0.4 else ""
            _write(rng, table, folder / side / inside / f"{number}.{rng.choice(formats)}")
    options = {"key": ["id"], "output_format": rng.choice(["csv", "jsonl", "parquet"])}
    for some in rng.sample(OPTIONS, rng.choice([0, 1, 1, 2])):
        options |= some
    return str(folder / "a"), str(folder / "b"), options


def _table(rng, ids, fields):
    kind, convert = rng.choice(KEYS)
    columns = [("id", pa.array(map(convert, ids), kind))]
    for name, (kind, values) in fields.items():
        pool = values if name == "shop" else [*values, None]
        columns.append((name, pa.array([(Random(it) if rng.random() < 0.9 else rng).choice(pool) for it in ids], kind)))
    if rng.random() < 0.3:
        rng.shuffle(columns)
    return pa.table(dict(columns))


def _write(rng, table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".jsonl":
        style = rng.choice([{}, {"separators": (",", ":"), "ensure_ascii": False}])
        rows = (
            {name: it for name, it in row.items() if name == "id" or rng.random() < 0.9} for row in table.to_pylist()
        )
        path.write_text("".join(json.dumps(row, default=str, **style) + "\n" for row in rows), "utf-8")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
            writer = csv.writer(file, delimiter=rng.choice(",,,;"), quoting=quoting)
            writer.writerows([table.column_names, *(row.values() for row in table.to_pylist())])


def outcome_of(result):
    """All that a comparison has said and written, apart from its times and places."""
    facts = result.summary.model_dump(exclude={"outputs", "timings"})
    for name, path in result.summary.outputs.items():
        if path.endswith(".parquet"):
            table = pq.read_table(path)
            facts[f"{name} file"] = str(table.schema), repr(table.to_pylist())
        elif path.endswith((".csv", ".jsonl")):
            with open(path, "rb") as file:
                facts[f"{name} file"] = file.read()
    return facts
