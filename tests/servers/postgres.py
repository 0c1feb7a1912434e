"""A real PostgreSQL on loopback, with TLS and passwords. The tests, the examples and the benchmark share it."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import trustme

from tests.servers.programs import free_ports, installed, running, wait_until

OWNER = "owner"
"""The superuser. It needs no password on the socket."""
USER, PASSWORD = "reader", "pg-s3cret-word"
"""A role that may read every table."""
DATABASE = "shop"


class Postgres(ExitStack):
    """Use it in a `with`, which starts the server. Keywords are its settings, like `max_connections=5`."""

    def __init__(self, **settings):
        super().__init__()
        (self.port,) = free_ports(1)
        self._authority = trustme.CA()
        self._settings = {"fsync": "off", "ssl": "on", "shared_buffers": "32MB", "timezone": "UTC"} | settings
        # The server refuses to run as root.
        self._account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

    def __enter__(self):
        # Not pytest's folder, which another account cannot enter, and whose name is too long for a socket.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    @property
    def ca_certificate(self):
        """The PEM text of the authority that signed the server's certificate, which names only 127.0.0.1."""
        return self._authority.cert_pem.bytes().decode()

    @property
    def url(self):
        """For the reader, without its password."""
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{DATABASE}"

    @property
    def source(self):
        """The keys of a [source.NAME] table, apart from `secret`."""
        address = {"host": "127.0.0.1", "port": self.port, "database": DATABASE}
        return {"type": "postgres", **address, "ca_certificate": self.ca_certificate}

    @property
    def secret(self):
        return {"user": USER, "password": PASSWORD}

    def connect(self, database=DATABASE):
        """A connection of the superuser's that commits each statement."""
        address = {"host": str(self.folder), "hostaddr": "", "port": self.port, "dbname": database}
        return psycopg.connect(**address, user=OWNER, autocommit=True, client_encoding="UTF8")

    def run(self, statements, database=DATABASE):
        """Runs SQL as the superuser, and returns the rows of its first statement, if that gives any."""
        with self.connect(database) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None

    def psql(self, *commands, database=DATABASE):
        """Runs each command in PostgreSQL's own client, as the reader."""
        subprocess.run(self.psql_command(*commands, database=database), env=self.environment, check=True)

    def psql_command(self, *commands, database=DATABASE):
        url = self.url.removesuffix(DATABASE) + database
        return [self._program("psql"), url, "-Xq", "-vON_ERROR_STOP=1", *(f"--command={it}" for it in commands)]

    @property
    def environment(self):
        libraries = (
            str(it) for pattern in ("usr/lib/*-linux-gnu", "lib/*-linux-gnu") for it in self._root.glob(pattern)
        )
        return {"LD_LIBRARY_PATH": ":".join(libraries), "PGPASSWORD": PASSWORD, "PATH": os.defpath}

    def _program(self, name):
        return str(self._root / "usr/lib/postgresql/15/bin" / name)

    def _start(self):
        self._root = installed("postgres").resolve()
        self._authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        (self.folder / "server.pem").chmod(0o600)
        if self._account:
            for path in (self.folder, self.folder / "server.pem"):
                os.chown(path, self._account["user"], self._account["group"])
            if subprocess.run(["test", "-x", self._program("postgres")], **self._account).returncode:
                self._root = shutil.copytree(self._root, self.folder / "programs", symlinks=True)
        options = {"env": self.environment, "cwd": self.folder, **self._account}
        logins = ["--auth-local=trust", "--auth-host=scram-sha-256", f"--username={OWNER}"]
        create = [self._program("initdb"), "--pgdata=data", "--no-sync", "--encoding=UTF8", "--locale=C", *logins]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **options)
        settings = self._settings | {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": self.folder,
            "ssl_cert_file": self.folder / "server.pem",
            "ssl_key_file": self.folder / "server.pem",
        }
        serve = [self._program("postgres"), "-Ddata", *(f"--{name}={value}" for name, value in settings.items())]
        process = self.enter_context(running(serve, self.port, self.folder / "log", **options))
        # Its children have process groups of their own, so only it can end them, and free its shared memory.
        self.callback(process.wait, 30)
        self.callback(process.send_signal, signal.SIGQUIT)
        wait_until(lambda: "ready to accept" in (self.folder / "log").read_text(), "PostgreSQL")
        self.run(f"create database {DATABASE}", "postgres")
        self.run(f"create role {USER} login password '{PASSWORD}' in role pg_read_all_data")
