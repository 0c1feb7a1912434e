"""What every table connector does with a table's name and a partition spec."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from tieout.errors import BadInput, SourceMisconfigured, did_you_mean


def parse_partition(value: object) -> object:
    """A `partition` setting as a dict, from a table or from text like "ds=20260302/hh=01"."""
    if isinstance(value, dict):
        return {column: str(text) if type(text) in (int, date) else text for column, text in value.items()}
    if not isinstance(value, str):
        return value
    # A separator counts only before the next "column=", since a value such as {date:%Y/%m} may hold one.
    levels = [level.partition("=") for level in re.split(r"[/,]\s*(?=\w+\s*=)", value.strip("/ "))]
    partition = {column.strip(): text.strip(" '\"") for column, _, text in levels}
    if len(partition) < len(levels) or not all(column and text for column, text in partition.items()):
        raise ValueError(f'"{value}" is not a partition. Write it like "ds={{date:%Y%m%d}}/hh=01", each column once.')
    return partition


def wanted_values(table: str, columns: Sequence[str], spec: Mapping[str, str]) -> dict[str, str]:
    """The spec in the table's own spelling and order. A spec that could never match is refused, not waited for."""
    if not columns:
        raise SourceMisconfigured(f"{table} is not partitioned, so it has no `partition` to check or to read.")
    spelling = {column.casefold(): column for column in columns} | {column: column for column in columns}
    values = {}
    for name, value in spec.items():
        column = spelling.get(name) or spelling.get(name.casefold())
        if column is None:
            hint = did_you_mean(name, columns) or f" It is partitioned by {', '.join(columns)}."
            raise SourceMisconfigured(f'{table} has no partition column "{name}".{hint}')
        values[column] = value
    return {column: values[column] for column in columns if column in values}


def integer_columns(types: Mapping[str, str]) -> set[str]:
    """The columns whose SQL type, such as "bigint" or "INT NOT NULL", is a whole number."""
    return {column for column, kind in types.items() if re.match(r"(tiny|small|big)?int(eger)?\b", kind.lower())}


def agrees(partition: Mapping[str, str], wanted: Mapping[str, str], integers: Collection[str] = ()) -> bool:
    """True if the partition has the wanted values. In `integers`, 06 is 6, since catalogs keep either."""
    return all(
        partition.get(column) == value
        or (column in integers and plain_integer(partition.get(column, "")) == plain_integer(value))
        for column, value in wanted.items()
    )


def plain_integer(text: str) -> str:
    """A whole number without its leading zeros. Other text, such as a catalog's word for null, stays as it is."""
    return re.sub(r"^(-?)0+(?=[0-9]+$)", r"\1", text)


def partition_name(partition: Mapping[str, str]) -> str:
    return "/".join(f"{column}={value}" for column, value in partition.items())


def no_such_partition(table: str, spec: Mapping[str, str]) -> BadInput:
    return BadInput(
        f"{table} has no partition {partition_name(spec)}. Check the value, or wait for it with a [[check]]."
    )


def database_and_table(name: str) -> tuple[str, str]:
    database, _, table = name.rpartition(".")
    if not database or not table:
        raise ValueError(f'write the table as "database.table", not "{name}".')
    return database, table
