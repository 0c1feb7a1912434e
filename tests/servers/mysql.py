"""Real MySQL and MariaDB servers on loopback, each with a new data folder and a certificate for "localhost"."""

import getpass
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pymysql
import trustme

from tests.servers.programs import free_ports, installed, running

USER, PASSWORD = "owner", "s3cret pässword@/#"
# Small and never flushed, so that a server starts in a moment.
_QUICK = (
    "--innodb-buffer-pool-size=64M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=OFF",
    "--innodb-use-native-aio=OFF",
    "--performance-schema=OFF",
    "--skip-log-bin",
)


@dataclass(frozen=True)
class MySqlServer:
    flavour: str
    port: int
    folder: Path
    """The only place where the server may write exports."""
    authority: str
    client: list[str]
    """The command of the server's own client, aimed at it."""

    def connect(self, database=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=USER,
            password=PASSWORD.encode(),
            database=database,
            autocommit=True,
            ssl_disabled=True,
        )


@contextmanager
def mysql_server(flavour, folder, *more, tls=True):
    """Starts "mysql" or "mariadb". `more` are options for the server."""
    (port,), root = free_ports(1), installed(flavour)
    (folder / "data").mkdir()
    (folder / "exports").mkdir()
    (folder / "start.sql").write_text(
        f"set names utf8mb4;\ncreate user if not exists {USER} identified by '{PASSWORD}';\n"
        f"grant all on *.* to {USER} with grant option;\n",
        encoding="utf-8",
    )
    program, client = (_mysql if flavour == "mysql" else _mariadb)(root, folder)
    authority = trustme.CA()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.pem"]
    command = [
        *program,
        *(f"--port={port}", "--bind-address=127.0.0.1", "--socket=server.sock", "--skip-name-resolve"),
        *(f"--init-file={folder}/start.sql", f"--secure-file-priv={folder}/exports"),
        *(certificate if tls else ["--tls-version=" if flavour == "mysql" else "--skip-ssl"]),
        *more,
    ]
    client += ["--no-defaults", "--protocol=tcp", "--host=127.0.0.1", f"--port={port}", f"--user={USER}"]
    client += [f"--password={PASSWORD}", "--default-character-set=utf8mb4"]
    with running(command, port, folder / "log"):
        server = MySqlServer(flavour, port, folder / "exports", (folder / "ca.pem").read_text(), client)
        server.connect().close()  # It listens before it has run start.sql, and answers only after.
        yield server


def _common(folder):
    return ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", f"--user={getpass.getuser()}", *_QUICK]


def _mysql(root, folder):
    program = [f"{root}/bin/mysqld", *_common(folder), "--mysqlx=OFF", "--innodb-redo-log-capacity=16M"]
    subprocess.run([*program, "--initialize-insecure"], check=True, capture_output=True)
    return program, [f"{root}/bin/mysql"]


def _mariadb(root, folder):
    libraries = ["env", f"LD_LIBRARY_PATH={os.pathsep.join(map(str, root.glob('**/lib/*-linux-gnu')))}"]
    share = root / "usr/share/mysql"
    program = [*libraries, f"{root}/usr/sbin/mariadbd", *_common(folder), f"--basedir={root}/usr"]
    program += [f"--lc-messages-dir={share}", "--innodb-log-file-size=16M"]
    tables = "create database mysql;\nuse mysql;\n" + (share / "mysql_system_tables.sql").read_text()
    subprocess.run([*program, "--bootstrap"], input=tables.encode(), check=True, capture_output=True)
    return program, [*libraries, f"{root}/usr/bin/mariadb"]
