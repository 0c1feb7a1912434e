"""The `mysql` source, for MySQL and MariaDB."""

from collections.abc import Iterator
from contextlib import contextmanager

from tieout.connectors.abilities import RowStream, Secret
from tieout.connectors.base import Address
from tieout.connectors.databases.mysql.url import read_url
from tieout.connectors.databases.server import DatabaseServer


class MySqlConnector(DatabaseServer):
    extra = "mysql"
    default_port = 3306

    @classmethod
    def address_in(cls, url: str) -> Address | None:
        if url.partition("://")[0].lower() not in ("mysql", "mariadb"):
            return None
        return read_url(url, cls)

    def first_cell(self, query: str, secret: Secret) -> object:
        from tieout.connectors.databases.mysql.session import logged_in

        with logged_in(self, secret) as session:
            return session.first_cell(query)

    @contextmanager
    def read_rows(self, table: str | None, query: str | None, secret: Secret) -> Iterator[RowStream]:
        from tieout.connectors.databases.mysql.rows import rows_of
        from tieout.connectors.databases.mysql.session import logged_in

        with logged_in(self, secret) as session:
            yield rows_of(session, table, query)
