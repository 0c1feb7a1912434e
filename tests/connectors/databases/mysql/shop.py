"""One test's own database on a real server."""

from dataclasses import dataclass

import pyarrow as pa

from tests.servers.mysql import PASSWORD, USER, MySqlServer
from tieout.connectors.databases.mysql.connector import MySqlConnector

READER = {"user": "reader", "password": "hunter2 ü€/@#"}
OWNER = {"user": USER, "password": PASSWORD}


@dataclass
class Shop:
    server: MySqlServer
    connection: object
    name: str

    @property
    def is_mariadb(self):
        return self.server.flavour == "mariadb"

    def run(self, *statements):
        """Runs them as the owner, and returns the last one's rows."""
        with self.connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def settings(self, **more):
        address = {"host": "localhost", "port": self.server.port, "database": self.name}
        return {"type": "mysql", **address, "ca_certificate": self.server.authority, "secret": "env:LOGIN"} | more

    def source(self, **more):
        return MySqlConnector.parse(self.settings(**more))

    def side(self, **wanted):
        return {"source": self.settings(), **wanted}

    def read(self, table=None, *, query=None, login=READER, **settings):
        with self.source(**settings).read_rows(table, query, login) as rows:
            return pa.Table.from_batches(rows.batches, rows.schema)

    def fill_large(self):
        """Makes `big`, whose 40 MB are more than the sockets' buffers hold. Returns its number of rows."""
        self.run(
            "create table ten (n int)",
            "insert into ten values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
            "create table big (id int primary key, version int, filler text)",
            "insert into big select a.n * 1000 + b.n * 100 + c.n * 10 + d.n id, 0, repeat('x', 4000) "
            "from ten a, ten b, ten c, ten d order by id",
        )
        return 10_000

    def readers(self):
        """The ids of the connections that tieout has open to this database."""
        where = f"db = '{self.name}' and user = '{READER['user']}'"
        return [id for (id,) in self.run(f"select id from information_schema.processlist where {where}")]
