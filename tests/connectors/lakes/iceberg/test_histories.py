"""Whatever has been done to a table, each of its snapshots has the rows that pyiceberg's own scan gives."""

import random
from itertools import count

import pyarrow as pa
import pytest
from pyiceberg import types

from tests.support.iceberg import append, data_files, delete_positions, rows_of, side_of

pytestmark = pytest.mark.long

NAMES = ["a", "b", "c", "A b"]


def steps(table, dice, numbers):
    """What could be done next."""

    def rows():
        values = {"string": ["x", "y", "", None], "int": [-1, 7, None], "long": [2**40, 7, None]}
        others = table.schema().fields[1:]
        return [
            {"id": next(numbers), **{it.name: dice.choice(values[str(it.field_type)]) for it in others}}
            for _ in range(5)
        ]

    def delete_by_position(file):
        positions = dice.sample(range(file.record_count), dice.randint(1, file.record_count))
        delete_positions(table, [(file, n) for n in positions], file.partition, bounded=dice.random() < 0.5)

    ever_partitioned = {field.source_id for spec in table.specs().values() for field in spec.fields}
    column = dice.choice(table.schema().fields[1:])
    taken = {field.name for fields in (table.schema(), *table.specs().values()) for field in fields.fields}
    unused = [name for name in NAMES if name not in taken]
    files = [it for it in data_files(table) if it.spec_id == table.spec().spec_id]
    yield from [lambda: append(table, *rows())] * 2
    yield lambda: table.delete(f"id = {dice.randrange(next(numbers))}")
    yield lambda: table.update_schema().move_after(column.name, "id").commit()
    if files:
        yield from [lambda: delete_by_position(dice.choice(files))] * 2
    if unused:
        kind = dice.choice([types.StringType(), types.IntegerType()])
        yield lambda: table.update_schema().add_column(dice.choice(unused), kind).commit()
        yield lambda: table.update_schema().rename_column(column.name, dice.choice(unused)).commit()
    if column.field_id not in ever_partitioned:
        yield lambda: table.update_spec().add_identity(column.name).commit()
        if len(table.schema().fields) > 2:
            yield lambda: table.update_schema().delete_column(column.name).commit()
        if column.field_type == types.IntegerType():
            yield lambda: table.update_schema().update_column(column.name, types.LongType()).commit()
    if table.spec().fields:
        yield lambda: table.update_spec().remove_field(table.spec().fields[0].name).commit()


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
@pytest.mark.parametrize("seed", range(6))
def test_every_snapshot_is_what_pyiceberg_scans(catalog, seed):
    dice, numbers = random.Random(seed), count(1)
    table = catalog.create_table("shop.t", pa.schema({"id": pa.int64(), "a": pa.string(), "b": pa.int32()}))
    append(table, {"id": 0, "a": "x", "b": 1})
    for _ in range(14):
        dice.choice(list(steps(table, dice, numbers)))()
    for version in (None, *(snapshot.snapshot_id for snapshot in table.snapshots())):
        expected = table.scan(snapshot_id=version).to_arrow().sort_by("id").to_pylist()
        assert rows_of(side_of(table, table_version=version)) == expected
