"""Writes one input: python -m benchmarks.datasets ROWS PATH, where the file's name is a dataset and a format.

B is A shuffled, with 1% of the rows deleted, 1% added and 2% changed. A dataset of several parts is a folder.
"""

import shutil
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb

from benchmarks.cases import WIDTHS

FORMATS = {".csv": "csv", ".parquet": "parquet", ".jsonl": "json"}

_PEOPLE = """
    select
        i as id,
        'user' || hash(i, 1) % 100000000 || '@example.com' as email,
        substr(md5(i::varchar), 1, 12) as name,
        ['active', 'churned', 'trial', 'paused'][1 + (hash(i, 2) % 4)::int] as status,
        ['US', 'DE', 'JP', 'BR', 'IN'][1 + (hash(i, 3) % 5)::int] as country,
        (hash(i, 4) % 10000000 / 100)::decimal(12, 2) as balance,
        (hash(i, 5) % 1000)::int as orders,
        hash(i, 6) % 100000 / 1000 as score,
        hash(i, 7) % 2 = 0 as verified,
        date '2015-01-01' + (hash(i, 8) % 4000)::int as signup,
        timestamp '2026-01-01' + to_seconds((hash(i, 9) % 30000000)::bigint) as updated_at,
        'note ' || substr(md5((i + 1)::varchar), 1, 20) as note
    from numbers"""
_EXTRA_COLUMNS = (
    "(hash(id, {0}) % 100000)::int",
    "hash(id, {0}) % 10000 / 100",
    "'w' || hash(id, {0}) % 5000",
    "hash(id, {0}) % 2 = 0",
)
_LATER = "updated_at + interval 1 second"
_NESTED = """
    id, {{'email': email, 'name': name, 'country': country}} as person, [status, country] as tags,
    balance, orders, score, verified, {{'signup': signup, 'updated_at': {}, 'note': note}} as meta"""
_DEEP = "id, balance, {{{}}} as who, [{{'sku': name, 'n': orders}}] as lines"
_GEO = "'geo': {'lat': score, 'cc': country}"
_VARIANTS = {
    "": "*",
    "touched": f"* replace ({_LATER} as updated_at)",
    "duplicates": "* replace (id - (id % 10 = 9)::int as id)",
    "quoted": """* replace (note[:10] || chr(10) || 'said "' || note[11:] || '", twice' as note)""",
    "respelled": """* replace (
        printf('%.4f', score) as score, printf('%04d', orders) as orders, upper(verified::varchar) as verified)""",
    "jittered": "* replace (round(score + 0.0004, 4) as score)",
    "wide": "*, " + ", ".join(f"{_EXTRA_COLUMNS[n % 4].format(100 + n)} as c{n}" for n in range(188)),
    "by_time": "* replace (timestamp '2020-01-01' + to_seconds(id) as id)",
    "by_uuid": "* replace (md5(id::varchar)::uuid as id)",
    "day_first": "* replace (strftime(updated_at, '%d/%m/%Y %H:%M:%S') as updated_at)",
    "nulls": "* replace (if(id % 3 = 0, null, orders) as orders, if(id % 5 = 0, null, note) as note)",
    "null_words": r"* replace (if(id % 3 = 0, '\N', orders::varchar) as orders, if(id % 5 = 0, '\N', note) as note)",
    "grouped": "* replace ('$' || format('{:,.2f}', balance::double) as balance)",
    "in_tokyo": "* replace (updated_at + interval 9 hours as updated_at)",
    "in_cents": "* replace ((balance * 100)::bigint as balance)",
    "renamed": "* rename (balance as amt)",
    "recounted": "* replace (orders + 1 as orders)",
    "deep": _DEEP.format(f"'email': email, {_GEO}"),
    "deep_reordered": _DEEP.format(f"{_GEO}, 'email': email"),
    "deep_jittered": _DEEP.format("'email': email, 'geo': {'lat': score + 1e-5, 'cc': country}"),
    "deep_touched": _DEEP.format(f"'email': email || 'x', {_GEO}"),
}
_PARTS = {
    "drift": ["from rows where id % 10 > 0", "select *, 'x' as extra from rows where id % 10 = 0"],
    "parts": [f"from rows where rowid >= {n} * {{0}} // 1000 and rowid < {n + 1} * {{0}} // 1000" for n in range(1000)],
}


def _fixed(line: str) -> str:
    return "".join(map(str.ljust, line.split(","), WIDTHS.values()))


def _trailer(rows: list[str]) -> str:
    place = list(WIDTHS).index("balance")
    return f"TRL,{len(rows)},{sum(Decimal(row.split(',')[place]) for row in rows)}"


_LAYOUTS: dict[str, Callable[[list[str]], list[str]]] = {
    "no_header": lambda lines: lines[1:],
    "fixed": lambda lines: list(map(_fixed, lines[1:])),
    "escaped": lambda lines: [line.replace("@", "\\@") for line in lines],
    "long_delimiter": lambda lines: [line.replace(",", "~|~") for line in lines],
    "trailer": lambda lines: [*lines, _trailer(lines[1:])],
}
"""Datasets that are the clean CSV file with its lines rewritten."""


def write(rows: int, path: Path) -> None:
    side, _, variant = path.stem.partition("_")
    variants = (
        _VARIANTS
        | dict.fromkeys([*_PARTS, *_LAYOUTS], "*")
        | {"nested": _NESTED.format("updated_at" if side == "a" else _LATER)}
    )
    if side == "a":
        numbers, people = f"from range({rows}) t(i)", _PEOPLE
    else:
        numbers = f"from range({rows + rows // 100}) t(i) where hash(i, 10) % 100 <> 0 order by hash(i, 12)"
        changed = "(balance + (hash(id, 11) % 100 < 2)::int)::decimal(12, 2) as balance"
        people = f"select * replace ({changed}) from ({_PEOPLE})"
    partial = path.with_name(f".{path.name}")
    db = duckdb.connect()
    db.sql("set enable_progress_bar = false")
    db.sql(f"create table numbers as {numbers}")
    query = f"select {variants[variant]} from ({people})"
    files = {partial: query}
    if variant in _PARTS:
        db.sql(f"create table rows as {query}")
        count = len(db.table("rows"))
        files = {partial / f"{n:04}{path.suffix}": it.format(count) for n, it in enumerate(_PARTS[variant])}
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
    for file, query in files.items():
        db.sql(f"copy ({query}) to '{file}' (format {FORMATS[path.suffix]})")
    if variant in _LAYOUTS:
        partial.write_text("\n".join([*_LAYOUTS[variant](partial.read_text().splitlines()), ""]))
    partial.replace(path)


if __name__ == "__main__":
    write(int(sys.argv[1]), Path(sys.argv[2]))
