"""Real Iceberg tables, written by pyiceberg."""

import pyarrow as pa

from tests.connectors.service_contracts import TableHarness


class IcebergHarness(TableHarness):
    many = 3
    catalog = None

    def table(self, name):
        return self.catalog.load_table(f"{self.database}.{name}")

    def create(self, table, *columns):
        schema = pa.schema([(name, pa.string()) for name in ("sku", *columns)])
        with (
            self.catalog.create_table_transaction(f"{self.database}.{table}", schema) as creation,
            creation.update_spec() as spec,
        ):
            for column in columns:
                spec.add_identity(column)

    def write(self, table, *partitions):
        table = self.table(table)
        rows = [dict(zip(table.schema().column_names, ("a", *values), strict=True)) for values in partitions]
        table.append(pa.Table.from_pylist(rows, table.schema().as_arrow()))

    def deliver_many(self):
        """A manifest is to Iceberg what a page is to a listing, and each append makes one."""
        for number in range(self.many):
            self.write("prices", ("many", str(number)))
        return self.keys("prices", "ds=many"), self.many
