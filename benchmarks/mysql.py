"""Two MySQL tables, read directly, beside exports with the mysql client: python -m benchmarks.mysql [ROWS...]

It needs tests/servers/install-mariadb.sh, or with --server mysql, install-mysql.sh. The server is on this machine.
"""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from benchmarks.cases import MAIN
from benchmarks.measure import Bench, Command
from tests.servers.mysql import PASSWORD, USER, MySqlServer, mysql_server

CASE = MAIN["csv"]
BASELINE = "mysql --batch, then tieout"
COLUMNS = """
    id bigint primary key, email varchar(80), name varchar(80), status enum('new', 'active', 'closed'),
    balance decimal(12, 2), orders int, score double, verified boolean, signup date,
    updated_at timestamp null, note text"""
VALUES = """
    n, concat('user', n, '@example.com'), left(md5(n), 14), 1 + n % 3, n % 100000 / 7, n % 50, rand(n), n % 2,
    date '2020-01-01' + interval n % 2000 day, from_unixtime(1700000000 + n), if(n % 5, null, md5(-n))"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--server", choices=["mariadb", "mysql"], default="mariadb")
    arguments = parser.parse_args()

    os.environ["MYSQL_PWD"] = PASSWORD
    for rows in arguments.rows:
        with (
            tempfile.TemporaryDirectory() as folder,
            mysql_server(arguments.server, Path(folder), "--innodb-buffer-pool-size=1G") as server,
        ):
            _load(server, rows)
            bench = Bench(Path(folder), rows, arguments.runs)
            results = bench.measure(_commands(bench, server), [])
        for tool, result in results.items():
            print(f"{rows:,} rows | {tool} | {result} | {result.seconds / results[BASELINE].seconds:.2f}×", flush=True)


def _load(server: MySqlServer, rows: int) -> None:
    with server.connect() as connection, connection.cursor() as cursor:
        cursor.execute("create database shop character set utf8mb4")
        cursor.execute("use shop")
        cursor.execute("create table steps (step int primary key)")
        cursor.executemany("insert into steps values (%s)", range(10_000))
        cursor.execute(f"create table a ({COLUMNS})")
        cursor.execute("create table b like a")
        for start in range(0, rows, 10_000):
            numbers = f"(select {start} + step n from steps where step < {rows - start}) numbers"
            cursor.execute(f"insert into a select {VALUES} from {numbers}")
            cursor.execute(f"insert into b select * from a where id >= {start} and id % 100 != 1")
            cursor.execute(f"update b set balance = balance + 1 where id >= {start} and id % 50 = 0")


def _commands(bench: Bench, server: MySqlServer) -> dict[str, Command]:
    url = f"mysql://{USER}@127.0.0.1:{server.port}/shop?ssl-mode=REQUIRED"
    direct = (CASE, [url, url], "--table", "a=a", "--table", "b=b")
    files = [server.folder / "a.tsv", server.folder / "b.tsv"]
    export = shlex.join([*server.client, "--batch", "--quick", "shop"])
    steps = [f"{export} -e 'select * from {file.stem}' > {shlex.quote(str(file))}" for file in files]
    steps.append("exec " + shlex.join(map(str, bench.tieout(CASE, files))))
    return {
        "tieout": bench.tieout(*direct),
        "tieout --memory 512MB": bench.tieout(*direct, "--memory", "512MB"),
        BASELINE: ["sh", "-c", " && ".join(steps)],
    }


if __name__ == "__main__":
    main()
