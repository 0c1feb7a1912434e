import sqlite3
from contextlib import closing


def save_prices(path, prices, table="prices"):
    """Makes or replaces a table of (sku, price) in a SQLite file."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"drop table if exists {table}")
        database.execute(f"create table {table} (sku text, price integer)")
        database.executemany(f"insert into {table} values (?, ?)", prices.items())
