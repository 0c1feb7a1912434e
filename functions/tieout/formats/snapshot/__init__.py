"""Turns the rows in a lake table's Parquet files into the table's rows, as its `Snapshot` describes them."""
