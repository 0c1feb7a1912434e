"""What a comparison should find out about each changed leaf, in plain Python, and random sides to try it on."""

import csv
import json
from collections import Counter, defaultdict
from decimal import Decimal, localcontext
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

import tieout
from tieout.comparison.values.kinds import MISSING
from tieout.engine.diff.changes.digest import Digest

OPTIONS = {"key": "k", "skip": ["who.seen"], "tolerance": {"who.geo.lat": 0.5}}
_VALUES = {
    "price": [0.1, 0.2, 19.99, -1234.5, 1e-7, 3e12, None],
    "units": [0, 1, 7, 2**62, 2**62 + 1, -(2**62), None],
    "state": ["new", "open", "shut", "12", None],
    "city": ["Oslo", "Lima", None],
    "seen": [1, 2],
    "lat": [1.0, 1.25, 9.75],
    "n": [1, 2, 3],
}


def compared(a, b, **options):
    """The summary and the tally."""
    tallies, into = [], Digest.into
    with patch.object(Digest, "into", lambda *given: tallies.append(into(*given)) or tallies[-1]):
        return tieout.compare(a, b, **options).summary, tallies[-1]


def random_sides(random, count, nested):
    def row(key):
        pick = {name: random.choice(values) for name, values in _VALUES.items()}
        who = {"city": pick["city"], "seen": pick["seen"], "geo": {"lat": pick["lat"]}}
        lines = [{"n": random.choice(_VALUES["n"])} for _ in range(random.choice([2, 2, 2, 1]))]
        flat = {"k": key} | {name: pick[name] for name in ("price", "units", "state")}
        return flat | ({"who": who if random.random() < 0.9 else None, "lines": lines} if nested else {})

    a, share = [row(key) for key in range(count)], random.choice([0.05, 0.5, 1])
    b = [old | {name: it for name, it in row(old["k"]).items() if random.random() < share} for old in a]
    return a, random.sample(b, count)


def stored(folder, name, rows, form):
    """The rows as a side. "parts" is a folder whose two files hold them in different types."""
    path = folder / f"{name}.{form}"
    if form == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif form == "csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    elif form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=50)
    elif form == "parts":
        path.mkdir()
        stored(path, "1", rows[: len(rows) // 2], "parquet")
        table = pa.Table.from_pylist(rows[len(rows) // 2 :])
        units = table["units"].cast(pa.decimal128(30, 0))
        pq.write_table(table.set_column(table.column_names.index("units"), "units", units), path / "2.parquet")
    return rows if form == "dicts" else str(path)


def changed_leaves(a, b):
    """For each path, the key and the two values of each change, in A's order."""

    def walk(path, x, y):
        if isinstance(x, dict) and isinstance(y, dict):
            for name in x | y:
                yield from walk(f"{path}.{name}".lstrip("."), x.get(name, MISSING), y.get(name, MISSING))
        elif isinstance(x, list) and isinstance(y, list) and len(x) == len(y):
            for items in zip(x, y, strict=True):
                yield from walk(f"{path}[]", *items)
        elif x != y and path != "who.seen" and not (path == "who.geo.lat" and abs(x - y) <= 0.5):
            yield path, x, y

    partners, found = {row["k"]: row for row in b}, defaultdict(list)
    for row in a:
        for path, x, y in walk("", row, partners[row["k"]]):
            found[path].append((row["k"], x, y))
    return found


def spelled(value):
    """One text for a value, whichever format held it."""
    if isinstance(value, dict | list):
        return json.dumps(value)
    return "" if value is None else str(value) if (number := _number(value)) is None else f"{number.normalize():f}"


def _number(value):
    try:
        return Decimal(str(value))
    except ArithmeticError:
        return None


def assert_as_defined(changes, a, b):
    expected = changed_leaves(a, b)
    counts = {path: len({key for key, _, _ in some}) for path, some in expected.items()}
    assert [(it.path, it.count) for it in changes] == sorted(counts.items(), key=lambda it: (-it[1], it[0]))
    for found in changes:
        cells = [(key, spelled(x), spelled(y)) for key, x, y in expected[found.path]]
        examples = [(int(*it.key), spelled(it.a), spelled(it.b)) for it in found.examples]
        assert len({key for key, _, _ in examples}) == min(5, found.count)
        assert set(examples) <= set(cells)

        shared = Counter(cell[1:] for cell in set(cells))
        assert all(it.is_exact for it in found.commonest) or len(shared) > 100
        if all(it.is_exact for it in found.commonest):
            assert [it.count for it in found.commonest] == [n for _, n in shared.most_common(10) if n > 1]
        for it in found.commonest:
            actual = shared[spelled(it.a), spelled(it.b)]
            assert it.count == actual if it.is_exact else it.count <= actual
        with localcontext(prec=100):
            _assert_totals(found.totals, cells)


def _assert_totals(totals, cells):
    numbers = [(key, _number(x), _number(y)) for key, x, y in cells]
    texts = [text for cell in cells for text in cell[1:] if text]
    count = sum(_number(text) is not None for text in texts)
    if not count or 2 * count < len(texts):
        assert totals is None
        return
    assert (totals.a, totals.b) == tuple(sum(it[side] or 0 for it in numbers) for side in (1, 2))
    assert totals.pairs == len({key for key, *both in numbers if both != [None, None]})
    gaps = [(key, y - x) for key, x, y in numbers if None not in (x, y)]
    assert totals.largest_gap == max((gap for _, gap in gaps), key=lambda gap: (abs(gap), gap), default=None)
    assert not gaps or (int(*totals.largest_at.key), totals.largest_gap) in gaps
