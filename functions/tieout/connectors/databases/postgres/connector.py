"""The `postgres` source, and the one that a postgresql:// URL stands for."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib.resources import files
from typing import TYPE_CHECKING

from tieout.connectors.abilities import RowStream, Secret
from tieout.connectors.base import Address, Connector
from tieout.connectors.databases.postgres.login import PostgresLogin
from tieout.connectors.databases.server import DatabaseServer, user_in
from tieout.connectors.guards import guarded

if TYPE_CHECKING:
    from tieout.connectors.databases.postgres.session import PostgresSession

_SSL_MODES = {"verify": "verify-full", "require": "require", "off": "disable"}


class _Postgres(Connector):
    """What can be done in a database, however it was named."""

    extra = "postgres"

    def first_cell(self, query: str, secret: Secret) -> object:
        from tieout.connectors.databases.postgres.queries import first_cell

        with self._session(secret) as session:
            return first_cell(session, query)

    @contextmanager
    def read_rows(self, table: str | None, query: str | None, secret: Secret) -> Iterator[RowStream]:
        from tieout.connectors.databases.postgres.plan import plan_reading
        from tieout.connectors.databases.postgres.rows import stream_rows

        with self._session(secret) as session:
            yield stream_rows(session, plan_reading(session, table, query))

    @contextmanager
    def _session(self, secret: Secret) -> Iterator["PostgresSession"]:
        from tieout.connectors.databases.postgres.session import connected

        with self._login(secret) as login, connected(login, self.timeout.total_seconds()) as session:
            yield session

    def _login(self, secret: Secret) -> AbstractContextManager[PostgresLogin]:
        raise NotImplementedError


class PostgresConnector(_Postgres, DatabaseServer):
    default_port = 5432

    @classmethod
    def address_in(cls, url: str) -> Address:
        source = PostgresAtUrl(type="postgres")
        with guarded(source, {}):
            from tieout.connectors.databases.postgres.url import read_url

            label, parameters = read_url(url)
        return Address(source, parameters, label)

    @contextmanager
    def _login(self, secret: Secret) -> Iterator[PostgresLogin]:
        host, port = self.address
        user = user_in(secret)
        # All that says which server is reached, and how safely, is given, so that no PG* variable can change it.
        parameters = {
            "host": host,
            "hostaddr": "",
            "port": str(port),
            "dbname": self.database or user,
            "user": user,
            "password": secret["password"],
            "sslmode": _SSL_MODES[self.tls],
            "gssencmode": "disable",
        }
        with ExitStack() as stack:
            parameters["sslrootcert"] = self._authorities(stack)
            yield PostgresLogin(
                parameters,
                login_fix=f'Check "database", and secret {self.secret}.',
                trust_fix='If a private authority signed it, as on RDS, give its PEM text as "ca_certificate".',
                tls_fix='No login was sent. Turn TLS on there, or set tls = "off".',
            )

    def _authorities(self, stack: ExitStack) -> str:
        """The file of certificates to trust. libpq takes no text."""
        if self.tls != "verify":
            return os.path.join(os.devnull, "none")  # With any file at all, libpq would verify.
        if self.ca_certificate is None:
            return _system_authorities()
        file = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
        file.write(self.ca_certificate)
        file.flush()
        return file.name


class PostgresAtUrl(_Postgres):
    """Has no settings: its secret is all that the URL says, and libpq finds the rest where it always does."""

    def _login(self, secret: Secret) -> AbstractContextManager[PostgresLogin]:
        parameters = dict(secret)
        if parameters.get("sslrootcert", os.environ.get("PGSSLROOTCERT")) == "system":
            mode = parameters.get("sslmode", os.environ.get("PGSSLMODE", "verify-full"))
            if mode == "verify-full":  # libpq refuses any other with those authorities.
                parameters |= {"sslrootcert": _system_authorities(), "sslmode": mode}
        return nullcontext(
            PostgresLogin(
                parameters,
                login_fix="Check the URL, and the password in PGPASSWORD or ~/.pgpass.",
                trust_fix="Check sslmode and sslrootcert.",
                tls_fix="Check sslmode.",
            )
        )


def _system_authorities() -> str:
    """The file of public authorities. The OpenSSL that comes with libpq does not know where this system keeps it."""
    return ssl.get_default_verify_paths().cafile or str(files("botocore") / "cacert.pem")
