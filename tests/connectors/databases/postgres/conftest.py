"""One server for all these tests. Each starts with an empty `public` schema, and no PG* variable but the password."""

import os

import pytest

from tests.servers.postgres import PASSWORD, USER, Postgres


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def server(postgres_server, set_secret, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    set_secret(**postgres_server.secret)
    yield postgres_server
    postgres_server.run(
        f"drop schema public cascade; create schema public; alter role {USER} reset all;"
        f"alter role {USER} connection limit -1 nobypassrls"
    )
