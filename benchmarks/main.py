"""Times tieout beside its peers, and prints a line for each row. The exit status is 1 if a target is missed."""

import argparse
import json
import sys
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks import network, qsv
from benchmarks.cases import CASES, DELIVERIES, FREQUENT_KEY, MAIN, ROWS, SMALL, Case
from benchmarks.measure import PEERS_PYTHON, Bench

_GROWTH, _MOST_SLOWDOWN = 10, 12
_MOST_OF_CLEAN = 1.5

Verdict = tuple[str, bool | None]
"""What was measured, and whether it met its target, if it has one."""


def against_peers(case: Case, bench: Bench) -> Verdict:
    inputs = bench.inputs(case)
    commands = {
        "tieout": bench.tieout(case, inputs),
        "DuckDB": [PEERS_PYTHON, "-m", "benchmarks.duckdb_script", case.name, inputs[0].parent, bench.out],
    }
    if bench.other_version:
        commands["the other version"] = [bench.other_version, *commands["tieout"][1:]]
    for tool in ("Polars", "diffly", "DataComPy") if case.all_peers and not bench.other_version else ():
        commands[tool] = [PEERS_PYTHON, "-m", "benchmarks.frame_peers", tool, *inputs, bench.out]
    if case.name == "csv" and qsv.PROGRAM.exists() and not bench.other_version:
        commands["qsv diff"] = [qsv.PROGRAM, "diff", "--force", "--key", "id", *inputs]
    results = bench.measure(commands, inputs, {"qsv diff": partial(qsv.counts, bench.rows)})
    ours = results.pop("tieout")
    ratios = {tool: ours.seconds / result.seconds for tool, result in results.items()}
    peers = " | ".join(f"{ratios[tool]:.2f} of {tool} ({result})" for tool, result in results.items())
    return f"{ours} | {peers} | target {case.most:.2f} of DuckDB", ratios["DuckDB"] <= case.most


def against_clean(clean: Case, case: Case, bench: Bench) -> Verdict:
    inputs = {it.name: bench.inputs(it) for it in (clean, case)}
    commands = {it.name: bench.tieout(it, inputs[it.name]) for it in (clean, case)}
    counting = {clean.name: _as_whole_rows} if case.key == ("*",) else None
    usual, ours = bench.measure(commands, [path for paths in inputs.values() for path in paths], counting).values()
    ratio = ours.seconds / usual.seconds
    return f"{ours} | {ratio:.2f} of the clean file ({usual}) | target {_MOST_OF_CLEAN}", ratio <= _MOST_OF_CLEAN


def _as_whole_rows(printed: bytes) -> dict[str, int]:
    """The counts that `key = "*"` must give, under which a changed row is one deleted and one added."""
    counts = json.loads(printed)["counts"]
    return counts | {"different": 0} | {it: counts[it] + counts["different"] for it in ("in_a_only", "in_b_only")}


def in_fixed_memory(case: Case, megabytes: int, scale: float, bench: Bench) -> Verdict:
    results = []
    for rows in (round(bench.rows * scale * it) for it in (1, _GROWTH)):
        inputs = bench.inputs(case, rows)
        result = bench.measure({"tieout": bench.tieout(case, inputs, "--memory", f"{megabytes}MB")}, inputs)["tieout"]
        if sum(count for output, count in result.counts.items() if output != "in_b_only") != rows:
            sys.exit(f"The outputs do not hold A's {rows:,} rows: {result.counts}")
        results.append(result)
    few, many = results
    slowdown = many.seconds / few.seconds
    met = max(few.peak_bytes, many.peak_bytes) < megabytes * 10**6 and slowdown <= _MOST_SLOWDOWN
    return (
        f"{few} | {_GROWTH}× the rows: {many}, {slowdown:.1f}× the time | target {megabytes} MB and {_MOST_SLOWDOWN}×",
        met,
    )


def in_one_function(case: Case, bench: Bench) -> Verdict:
    inputs = bench.inputs(case, bench.rows * _GROWTH)
    command = [sys.executable, "-m", "benchmarks.as_function", *inputs, bench.out]
    result = bench.measure({"tieout": command}, inputs)["tieout"]
    size = sum(path.stat().st_size for path in inputs)
    return f"{result} | {size / 1e9:.2f} GB of input, {result.disk_bytes / 1e9:.2f} GB of temporary disk", None


def start_up(bench: Bench) -> Verdict:
    inputs = bench.inputs(SMALL, 100)
    result = bench.measure({"tieout": bench.tieout(SMALL, inputs)}, inputs)["tieout"]
    return f"{result} | target 1 s", result.seconds < 1


ROWS_OF_THE_TABLE: dict[str, Callable[[Bench], Verdict]] = {
    **{case.name: partial(against_peers, case) for case in CASES},
    **{
        case.name: partial(against_clean, clean, case)
        for clean, case in (it.cases(form) for form in ("parquet", "csv") for it in DELIVERIES)
    },
    **{f"memory-256MB-{name}": partial(in_fixed_memory, MAIN[name], 256, 1 / 3) for name in ("csv", "parquet")},
    **{
        f"memory-1GB-{case.name}": partial(in_fixed_memory, case, 1000, 1)
        for case in (MAIN["csv"], MAIN["parquet"], FREQUENT_KEY)
    },
    **{f"function-{name}": partial(in_one_function, MAIN[name]) for name in ("csv", "parquet")},
    "small": start_up,
    **network.ROWS,
}


def main() -> int:
    parser = argparse.ArgumentParser("benchmarks/run.sh", description=__doc__, epilog=" ".join(ROWS_OF_THE_TABLE))
    parser.add_argument("names", nargs="*", default=["*"], help="the rows to run, by name or pattern (default: all)")
    parser.add_argument(
        "--rows", type=int, default=ROWS, help="rows a side (default: %(default)s, as the targets assume)"
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="the time is the median of this many (default: %(default)s)"
    )
    parser.add_argument("--data", type=Path, default=Path(".tools/bench/data"), help="where inputs are made and kept")
    parser.add_argument("--against", type=Path, help="another version's tieout, to time wherever DuckDB is")
    arguments = parser.parse_args()
    for pattern in arguments.names:
        if not any(fnmatch(name, pattern) for name in ROWS_OF_THE_TABLE):
            parser.error(f'no row is named "{pattern}". The rows are: {", ".join(ROWS_OF_THE_TABLE)}')
    bench = Bench(arguments.data.resolve(), arguments.rows, arguments.runs, arguments.against)
    missed = False
    for name, run in ROWS_OF_THE_TABLE.items():
        if any(fnmatch(name, pattern) for pattern in arguments.names):
            text, met = run(bench)
            print(f"{name:32}{text}{'' if met is None else ': met' if met else ': MISSED'}", flush=True)
            missed |= met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
