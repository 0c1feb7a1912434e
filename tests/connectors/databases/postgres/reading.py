"""Short ways to read from the test server."""

import pyarrow as pa

from tieout.connectors.databases.postgres.connector import PostgresConnector


def source_for(server, **settings):
    return PostgresConnector.model_validate(server.source | {"secret": "env:LOGIN"} | settings)


def read(server, table=None, query=None, **settings):
    with source_for(server, **settings).read_rows(table, query, server.secret) as rows:
        return pa.Table.from_batches(list(rows.batches), rows.schema)


def side(server, **wanted):
    """A side for `tieout.compare`."""
    return {"source": server.source | {"secret": "env:LOGIN"}, **wanted}


def sessions(server, condition="true"):
    """The process ids of tieout's own connections."""
    found = server.run(f"select pid from pg_stat_activity where application_name = 'tieout' and {condition}")
    return [pid for (pid,) in found]
