"""The `sqlite` source: a database that is one file, local or on S3."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import Field

from tieout.connectors.abilities import NotThere, RowStream, Secret
from tieout.connectors.base import Connector, Permission
from tieout.connectors.databases.sqlite.file import grants_for, on_disk
from tieout.connectors.databases.sqlite.session import opened
from tieout.errors import BadInput


class SqliteConnector(Connector):
    path: str = Field(min_length=1)

    def idle_settings(self) -> Iterator[str]:
        for name in ("secret", "endpoint"):
            if getattr(self, name):
                yield f'"{name}" has no effect: a SQLite file is read with the credentials of the pipeline itself.'

    def permissions(self, target: str) -> Sequence[Permission]:
        return grants_for(self.path)

    def read_permissions(self, target: str) -> Sequence[Permission]:
        return grants_for(self.path)

    def first_cell(self, query: str, secret: Secret) -> object:
        try:
            with on_disk(self.path) as file, opened(file, self.path, self.timeout) as session:
                return session.first_cell(query, self.timeout)
        except NotThere:
            raise NotThere(f"{self.path} is missing or empty") from None

    @contextmanager
    def read_rows(self, table: str | None, query: str | None, secret: Secret) -> Iterator[RowStream]:
        from tieout.connectors.databases.sqlite.rows import rows_of

        try:
            with on_disk(self.path) as file, opened(file, self.path, self.timeout) as session:
                yield rows_of(session, session.query_for(table) if table else str(query))
        except NotThere as missing:
            raise BadInput(str(missing)) from None
