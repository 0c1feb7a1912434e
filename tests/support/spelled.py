"""Seeded pairs of datasets whose sides spell their values differently, with the read options to match."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

from tests.support.definition import ABSENT, Definition, Untyped
from tests.support.files import encoded

_AMOUNTS = [Decimal(it) for it in ("0", "5", "-5", "5.01", "1234", "-1234.5", "123456.78", "1.234", "500")]
_AROUND = [datetime(2026, 3, 29, tzinfo=UTC), datetime(2026, 10, 25, tzinfo=UTC)]
_MOMENTS = [it + timedelta(minutes=minutes) for it in _AROUND for minutes in (-60, 0, 30, 90, 150, 3000)]
_ODD = ["\\N", "NULL", "", "1,23", "0,500", "n/a", "12 kg", "2026-03-29", "2026-03-29 02:30:00"]
_TYPES = {"n": pa.decimal128(20, 6), "m": pa.float64(), "at": pa.timestamp("us"), "word": pa.string()}


@dataclass
class SpelledCase:
    sides: list
    """As the library takes them."""
    rows: list
    options: dict
    reads: tuple

    def expected(self):
        return Definition(**self.options, reads=self.reads).split(*self.rows)


def spelled_case(seed, formats, folder):
    rng = random.Random(f"{seed} {formats}")
    reads = (first := _read_options(rng), rng.choice([first, _read_options(rng), _read_options(rng)]))
    pools = {"n": _AMOUNTS, "m": _AMOUNTS, "at": _MOMENTS, "word": ["ox", "OX", "NULL", "(5)", None]}
    records = [{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(25)]
    others = [it for it in records for _ in range(rng.choice([0, 1, 1, 1, 2]))]
    others = [it | {(name := rng.choice([*pools])): rng.choice([it[name]] * 20 + pools[name])} for it in others]
    rng.shuffle(others)
    sides, rows = [], []
    for name, format, read, some in zip("ab", formats, reads, (records + records[:3], others), strict=True):
        rows.append([_row(rng, record, format, read) for record in some])
        path = folder / f"{name}{seed}.{format}"
        table = pa.Table.from_pylist(rows[-1], pa.schema(_TYPES)) if format == "parquet" else rows[-1]
        path.write_bytes(encoded(format, table))
        sides.append({"path": str(path), **read})
    options = {"key": rng.choice([["*"], ["*"], ["n"], ["at"], ["word", "n"], ["at", "m"]])}
    loose = {name: amount for name, amount in (("m", "0.01"), ("at", "1h")) if name not in options["key"]}
    chances = {"fuzzy": True, "trim": True, "ignore_case": True, "skip": ["word"], "tolerance": loose}
    options |= {name: value for name, value in chances.items() if rng.random() < 0.25}
    return SpelledCase(sides, rows, options, reads)


def _read_options(rng):
    chances = {
        "null": rng.choice([["\\N"], ["\\N", "NULL"]]),
        "thousands": rng.choice(",,' "),
        "timezone": rng.choice(["Europe/Paris", "Europe/Paris", "Asia/Kolkata", "UTC"]),
        "scale": {rng.choice("nm"): rng.choice(["0.01", "-1", "2.5"])},
    }
    return {name: value for name, value in chances.items() if rng.random() < 0.6}


def _row(rng, record, format, read):
    """The record as a side with these options would have it, now and then with a slip."""
    row = dict(record)
    for name in "nm":
        row[name] /= Decimal(read.get("scale", {}).get(name, 1))
    row["at"] = row["at"].astimezone(ZoneInfo(read.get("timezone", "UTC"))).replace(tzinfo=None)
    if format == "parquet":
        return row | {"m": float(row["m"])} | ({rng.choice([*row]): None} if rng.random() < 0.1 else {})
    row |= {name: _amount(rng, row[name], read.get("thousands"), format) for name in "nm"}
    row["at"] = rng.choice([str(row["at"]), str(row["at"]), record["at"].isoformat()])
    if rng.random() < 0.2:
        row[rng.choice([*row])] = rng.choice([*_ODD, None])
    if format == "csv":
        return {name: Untyped(it or "") for name, it in row.items()}
    row["word"] = rng.choice([row["word"], ABSENT]) if row["word"] is None else row["word"]
    return {name: it for name, it in row.items() if it is not ABSENT}


def _amount(rng, number, thousands, format):
    if format == "jsonl" and rng.random() < 0.5:
        return json.loads(f"{number:f}")
    if not thousands and rng.random() < 0.9:
        return f"{number:f}"
    grouped = f"{abs(number):,f}".replace(",", thousands or ",").replace("123,456", rng.choice(["123,456", "1,23,456"]))
    forms = ["-{}", "({})", "{}-", "-${}", "(€{})"] if number < 0 else ["{}", "{}", "${}", "{} €", "{}+"]
    return rng.choice(forms).format(grouped)
