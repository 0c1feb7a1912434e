import itertools

import pytest

from tests.connectors.databases.mysql.shop import READER, Shop
from tests.servers.mysql import mysql_server

# Settings that would each change what a careless client reads.
_AWKWARD = (
    "--default-time-zone=+05:30",
    "--character-set-server=latin1",
    "--sql-mode=TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES,NO_BACKSLASH_ESCAPES",
    "--transaction-isolation=READ-UNCOMMITTED",
    "--group-concat-max-len=4",
    "--net-write-timeout=1",
    "--max-allowed-packet=40M",
)
_numbers = itertools.count()


@pytest.fixture(scope="package", params=["mariadb", "mysql"])
def server(request, tmp_path_factory):
    with mysql_server(request.param, tmp_path_factory.mktemp(request.param), *_AWKWARD) as server:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("create user %s identified by %s", (READER["user"], READER["password"]))
            cursor.execute("set global sql_select_limit = 2")
        yield server


@pytest.fixture
def shop(server, set_secret):
    set_secret(**READER)
    with server.connect() as connection:
        shop = Shop(server, connection, f"shop{next(_numbers)}")
        shop.run(
            f"create database {shop.name} character set utf8mb4",
            f"use {shop.name}",
            f"grant select on {shop.name}.* to {READER['user']}",
            "set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00', sql_select_limit = 1000000000",
        )
        yield shop
