"""The `sqlite` source: a database that is one file, local or on S3."""

from collections.abc import Iterator
from contextlib import contextmanager

from tieout.connectors.abilities import RowStream, Secret
from tieout.connectors.base import Connector
from tieout.connectors.databases.sqlite.session import opened


class SqliteConnector(Connector):
    path: str

    def check_target(self, target: str) -> None:
        """Only the database can tell whether a table or query is right."""

    def first_cell(self, query: str, secret: Secret) -> object:
        with opened(self.path) as session:
            row = session.execute(query).fetchone()
        return row[0] if row else None

    @contextmanager
    def read_rows(self, table: str | None, query: str | None, secret: Secret) -> Iterator[RowStream]:
        from tieout.connectors.databases.sqlite.rows import rows_of

        with opened(self.path) as session:
            yield rows_of(session.execute(query or 'select * from "{}"'.format(str(table).replace('"', '""'))))
