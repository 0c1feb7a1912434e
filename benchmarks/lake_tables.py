"""Delta and Iceberg tables beside their own bare Parquet files: python -m benchmarks.lake_tables [ROWS]

The target is 1.2 times. It needs `make bench` to have run once.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.cases import MAIN, ROWS
from benchmarks.measure import Bench

MOST = 1.2
LAYOUTS = ("plain", "partitioned", "changed")
"""A changed table has had one row in 50 deleted, and then a column added. Its bare files still have those rows."""
_FILES = 6
_DELETED_ONE_IN = 50


def write_delta(source: Path, folder: Path, layout: str) -> tuple[Path, Path]:
    """The table's path, and the folder of its bare files. Libraries are imported late, to keep the parent small."""
    from deltalake import DeltaTable, Field, write_deltalake

    from tests.support.delta import HandWritten, protocol, remove

    for rows in _in_parts(source):
        write_deltalake(folder, rows, mode="append", partition_by="country" if layout == "partitioned" else None)
    if layout == "changed":
        DeltaTable(folder).alter.add_columns([Field("added", "string")])
    DeltaTable(folder).create_checkpoint()
    if layout == "changed":  # deltalake writes no deletion vectors.
        table = HandWritten(folder)
        table.version, actions = DeltaTable(folder).version(), [protocol("deletionVectors", "timestampNtz")]
        for action in (json.loads(line) for path in table.log.glob("*.json") for line in path.read_text().splitlines()):
            if "add" in action:
                deleted = _deleted_in(folder / action["add"]["path"])
                actions += [remove(action), table.with_vector(action, deleted)]
        table.commit(*actions)
    return folder, folder


def write_iceberg(source: Path, folder: Path, layout: str) -> tuple[Path, Path]:
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.types import StringType

    from tests.support.iceberg import data_files, delete_positions, local

    folder.mkdir()
    catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri())
    catalog.create_namespace("shop")
    parts = _in_parts(source)
    table = catalog.create_table("shop.people", parts[0].schema)
    if layout == "partitioned":
        table.update_spec().add_identity("country").commit()
    for rows in parts:
        table.append(rows)
    shutil.copytree(local(table.location()) / "data", folder / "bare")  # Files of deletes will join the others.
    if layout == "changed":
        for file in data_files(table):
            delete_positions(table, [(file, it) for it in _deleted_in(local(file.file_path))], bounded=True)
        table.update_schema().add_column("added", StringType()).commit()
    return local(table.metadata_location), folder / "bare"


def _in_parts(source: Path) -> list:
    import pyarrow.parquet as pq

    rows = pq.read_table(source)
    step = -(-len(rows) // _FILES)
    return [rows.slice(start, step) for start in range(0, len(rows), step)]


def _deleted_in(file: Path) -> list[int]:
    import numpy as np
    import pyarrow.parquet as pq

    return np.flatnonzero(pq.read_table(file, columns=["id"])["id"].to_numpy() % _DELETED_ONE_IN == 0).tolist()


WRITERS: dict[str, Callable[[Path, Path, str], tuple[Path, Path]]] = {"delta": write_delta, "iceberg": write_iceberg}


def measure(bench: Bench, runs: int, kind: str, layout: str) -> float:
    """Prints one row, and gives the table's time as a share of the bare files'."""
    case = MAIN["parquet"]
    with tempfile.TemporaryDirectory(dir=bench.data) as scratch:
        folders = [Path(scratch, side).absolute() for side in "ab"]
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            tables, bare = zip(*writer.map(WRITERS[kind], bench.inputs(case), folders, [layout] * 2), strict=True)
        commands = {"table": bench.tieout(case, tables), "bare": bench.tieout(case, bare, "--format", "parquet")}
        files = [path for path in Path(scratch).rglob("*") if path.is_file()]
        turns = [{name: bench.measure({name: it}, files)[name] for name, it in commands.items()} for _ in range(runs)]
    table, plain = (sum(turns[0][name].counts.values()) for name in commands)
    # A few of the highest ids are on neither side, so the deleted share is not exact.
    if not (abs(1 - table / plain - 1 / _DELETED_ONE_IN) < 0.001 if layout == "changed" else table == plain):
        sys.exit(f"{kind}, {layout}: the table gave {table:,} rows, and its bare files {plain:,}.")
    seconds = {name: statistics.median(turn[name].seconds for turn in turns) for name in commands}
    peaks = {name: max(turn[name].peak_bytes for turn in turns) for name in commands}
    ratio = seconds["table"] / seconds["bare"]
    figures = " | ".join(f"{name} {seconds[name]:.2f} s, {peaks[name] / 1e9:.2f} GB" for name in commands)
    print(f"{kind}, {layout} | {figures} | {ratio:.2f}×{' MISSED' * (ratio > MOST)}", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=ROWS)
    parser.add_argument("--kinds", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(".tools/bench/data"))
    arguments = parser.parse_args()

    bench = Bench(arguments.data, arguments.rows, runs=1)
    bench.inputs(MAIN["parquet"])
    ratios = [measure(bench, arguments.runs, kind, layout) for kind in arguments.kinds for layout in arguments.layouts]
    sys.exit(max(ratios) > MOST)


if __name__ == "__main__":
    main()
