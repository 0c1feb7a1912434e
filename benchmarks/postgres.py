"""Two PostgreSQL tables, read directly, beside exports with psql and reladiff: python -m benchmarks.postgres [ROWS...]

It needs tests/servers/install-postgres.sh and `make bench` to have run once. The server is on this machine, with TLS.
"""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from benchmarks.cases import MAIN, ROWS
from benchmarks.measure import PEERS_PYTHON, Bench, Command
from tests.servers.postgres import DATABASE, PASSWORD, USER, Postgres

CASE = MAIN["csv"]
BASELINE = "COPY, then tieout"
COLUMNS = """
    id bigint, email text, name text, status text, country text, balance numeric(12, 2), orders integer,
    score double precision, verified boolean, signup date, updated_at timestamp, note text"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[ROWS])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(".tools/bench/data"))
    parser.add_argument("--no-reladiff", action="store_true", help="leave out reladiff, which takes minutes")
    arguments = parser.parse_args()

    os.environ["PGPASSWORD"] = PASSWORD
    missed = False
    for rows in arguments.rows:
        bench = Bench(arguments.data, rows, arguments.runs)
        with Postgres(shared_buffers="1GB", wal_level="minimal", max_wal_senders=0) as server:
            _load(server, bench.inputs(CASE), with_keys=not arguments.no_reladiff)
            with tempfile.TemporaryDirectory() as exports:
                results = bench.measure(_with_tieout(bench, server, Path(exports)), [])
            if not arguments.no_reladiff:
                results |= Bench(arguments.data, rows, 1).measure(_with_reladiff(server), [])
        if any(result.counts != results[BASELINE].counts for result in results.values()):
            raise SystemExit(f"The tools disagree on the counts: {results}")
        for tool, result in results.items():
            print(f"{rows:,} rows | {tool} | {result} | {result.seconds / results[BASELINE].seconds:.2f}×", flush=True)
        missed |= results["tieout"].seconds > results[BASELINE].seconds
    raise SystemExit(missed)


def _load(server: Postgres, files: list[Path], with_keys: bool) -> None:
    with server.connect() as connection:
        for table, path in zip("ab", files, strict=True):
            with connection.transaction(), path.open("rb") as file:
                connection.execute(f"create table {table} ({COLUMNS})")
                with connection.cursor().copy(f"copy {table} from stdin (format csv, header, freeze)") as copy:
                    while data := file.read(1 << 20):
                        copy.write(data)
            if with_keys:
                connection.execute(f"alter table {table} add primary key (id)")
        connection.execute("analyze; checkpoint")


def _with_tieout(bench: Bench, server: Postgres, exports: Path) -> dict[str, Command]:
    direct = (CASE, [server.url, server.url], "--table", "a=a", "--table", "b=b")
    files = [exports / "a.csv", exports / "b.csv"]
    libraries = f"LD_LIBRARY_PATH={server.environment['LD_LIBRARY_PATH']}"
    first, second = (
        shlex.join(["env", libraries, *server.psql_command(rf"\copy {file.stem} to '{file}' csv header")])
        for file in files
    )
    compare = shlex.join(map(str, bench.tieout(CASE, files)))
    return {
        "tieout": bench.tieout(*direct),
        "tieout --memory 512MB": bench.tieout(*direct, "--memory", "512MB"),
        BASELINE: ["sh", "-c", f"{first} && {second} && exec {compare}"],
        "both COPYs at once, then tieout": ["sh", "-c", f"{first} & {second}; wait; exec {compare}"],
    }


def _with_reladiff(server: Postgres) -> dict[str, Command]:
    """Its join works only within one database. Its checksums are how it compares two."""
    url = f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{server.port}/{DATABASE}"
    script = [PEERS_PYTHON, "-m", "benchmarks.reladiff_script", url]
    return {"reladiff, joined in the server": [*script, "joindiff"], "reladiff, by checksums": [*script, "hashdiff"]}


if __name__ == "__main__":
    main()
