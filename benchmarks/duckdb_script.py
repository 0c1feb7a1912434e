"""The script that a careful engineer would write: python -m benchmarks.duckdb_script CASE FOLDER OUT.

It writes the four outputs, in any order of rows, and prints their counts.
"""

import json
import sys
import time
from pathlib import Path

import duckdb

from benchmarks.cases import CASES, Case
from benchmarks.datasets import FORMATS


def split(case: Case, folder: Path, out: Path) -> dict[str, int]:
    out.mkdir(parents=True, exist_ok=True)
    paths = {"a": folder / case.a, "b": folder / case.b}
    db = duckdb.connect()
    db.sql("set enable_progress_bar = false")
    db.sql(f"set preserve_insertion_order = {case.numbered}")
    for side, path in paths.items():
        settings = ", all_varchar = true" * all(it.suffix == ".csv" for it in paths.values())
        settings += ", union_by_name = true" * ("_drift" in path.name)
        files = path / "*" if path.is_dir() else path
        db.sql(f"create table {side} as from read_{FORMATS[path.suffix]}('{files}'{settings})")
    db.sql("set preserve_insertion_order = false")

    columns = [name for name in db.table("a").columns if name not in case.key]
    equal = " and ".join(case.equal.get(name, f'a."{name}" is not distinct from b."{name}"') for name in columns)
    key, a, b, leave_out = ", ".join(case.key), "a", "b", ""
    if case.numbered:
        for side in paths:
            numbered = f"select *, row_number() over (partition by {key} order by rowid) as n from {side}"
            db.sql(f"create table numbered_{side} as {numbered}; drop table {side}")
        key, a, b, leave_out = f"{key}, n", "numbered_a a", "numbered_b b", " exclude (n)"
    queries = {
        "in_a_only": f"select a.*{leave_out} from {a} anti join {b} using ({key})",
        "same": f"select a.*{leave_out} from {a} join {b} using ({key}) where {equal}",
        "different": f"select {case.different}{leave_out} from {a} join {b} using ({key}) where not ({equal})",
        "in_b_only": f"select b.*{leave_out} from {b} anti join {a} using ({key})",
    }
    suffix = f".{case.output}" if case.output else paths["a"].suffix
    return {
        name: db.execute(f"copy ({query}) to '{out / name}{suffix}' (format {FORMATS[suffix]})").fetchall()[0][0]
        for name, query in queries.items()
    }


if __name__ == "__main__":
    (chosen,) = (case for case in CASES if case.name == sys.argv[1])
    started = time.perf_counter()
    result = {"counts": split(chosen, Path(sys.argv[2]), Path(sys.argv[3]))}
    print(json.dumps(result | ({"seconds": time.perf_counter() - started} if chosen.without_start_up else {})))
