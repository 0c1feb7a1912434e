"""Plays the consumer: applies a released run's changes to the tables in books.db, in one transaction.

tieout run feed.toml --json | python load.py
"""

import csv
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

TABLES = """
create table if not exists accounts (account, holder, balance, primary key (account));
create table if not exists holdings (account, fund, units, primary key (account, fund));
"""
DELETE = {
    "accounts": "delete from accounts where account = :account",
    "holdings": "delete from holdings where account = :account and fund = :fund",
}
UPSERT = {
    "accounts": "replace into accounts values (:account, :holder, :balance)",
    "holdings": "replace into holdings values (:account, :fund, :units)",
}


def load(result, database="books.db", read=lambda location: Path(location).read_bytes()):
    with closing(sqlite3.connect(database)) as books, books:
        books.executescript(TABLES)
        for name, comparison in result["comparisons"].items():
            for output, statement in (("in_a_only", DELETE), ("different", UPSERT), ("in_b_only", UPSERT)):
                lines = read(comparison["outputs"][output]).decode().splitlines()
                books.executemany(statement[name], csv.DictReader(lines))


if __name__ == "__main__":
    result = json.load(sys.stdin)
    if result["status"] == "released":
        load(result)
    print(result["date"], result["status"], result.get("skipped_because") or "")
