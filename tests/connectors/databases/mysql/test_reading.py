import pyarrow as pa
import pytest

from tests.connectors.databases.mysql.shop import OWNER, READER
from tests.servers.programs import wait_until
from tieout.errors import SourceMisconfigured, SourceUnreachable

pytestmark = pytest.mark.servers


@pytest.fixture
def orders(shop):
    shop.run("create table orders (id int, name text)", "insert into orders values (1, 'Ada'), (2, 'Bob'), (3, 'Cy')")
    return shop


@pytest.mark.parametrize(
    ("created", "written"),
    [
        ("`order`", "order"),
        ("`a b; drop table t -- 100%s`", "a b; drop table t -- 100%s"),
        ("`a``b`", "a`b"),
        ("`v1.a``b`", "`v1.a``b`"),
        ("`größe`", "{}.größe"),
        ("`v1.t`", "`{}`.`v1.t`"),
    ],
)
def test_table_names_are_quoted(shop, created, written):
    shop.run(f"create table {created} select 7 id")
    assert shop.read(written.format(shop.name)).to_pylist() == [{"id": 7}]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ("order", {}, "order' doesn't exist.* Did you mean \"orders\""),
        ("zzz", {}, "The tables are: orders"),
        ("a.b.c", {}, "Write the table like"),
        ("`open", {}, "Write the table like"),
        ("orders", {"database": None}, 'Set "database"'),
        ("orders", {"database": "absent"}, "absent"),
        ("mysql.user", {}, "denied"),
    ],
)
def test_a_table_that_cannot_be_read(orders, table, settings, message):
    with pytest.raises(SourceMisconfigured, match=message):
        orders.read(table, **settings)


def test_the_server_s_limits_shorten_nothing(orders):
    orders.run("create view names as select name from orders")
    assert orders.read("orders").num_rows == orders.read("names").num_rows == 3
    query = "/* all */ -- of them\n(select group_concat(name order by id) v from orders);"
    assert orders.read(query=query)["v"].to_pylist() == ["Ada,Bob,Cy"]

    limit = "max_statement_time = {}" if orders.is_mariadb else "max_execution_time = {} * 1000"
    orders.run("set global " + ("max_statement_time = 0.2" if orders.is_mariadb else "max_execution_time = 200"))
    try:
        assert orders.read(query="select sleep(0.1) v from orders")["v"].to_pylist() == [0, 0, 0]
    finally:
        orders.run("set global " + limit.format(0))


def test_a_result_that_the_server_cut_short_is_refused(orders):
    cut = {"select repeat(name, 20000000) from orders": "max_allowed_packet"}
    if orders.is_mariadb:
        cut["select * from orders limit rows examined 1"] = "incomplete"
        cut["with recursive n(i) as (select 1 union select i + 1 from n where i < 2000) select * from n"] = "incomplete"
    else:
        cut["select /*+ set_var(group_concat_max_len = 4) */ group_concat(name) from orders"] = "GROUP_CONCAT"
    for query, message in cut.items():
        with pytest.raises(SourceMisconfigured, match=f"cannot be trusted.*{message}"):
            orders.read(query=query)


def test_no_error_or_warning_quotes_a_row(orders):
    orders.run(
        "create function shout(name text) returns int deterministic "
        "begin signal sqlstate '45000' set message_text = name, mysql_errno = 1146; return 1; end"
    )
    for query in ("select shout(name) from orders", "select cast(name as signed) from orders"):
        for attempt in (
            lambda it: orders.read(query=it, login=OWNER),
            lambda it: orders.source().first_cell(it, OWNER),
        ):
            with pytest.raises(SourceMisconfigured, match=r"error 1146|warning 1292") as refusal:
                attempt(query)
            assert "Ada" not in str(refusal.value)


def test_a_query_cannot_write_even_with_every_privilege(orders):
    orders.run("create function wipe() returns int deterministic begin delete from orders; return 1; end")
    file = orders.server.folder / orders.name
    for query in (
        "delete from orders",
        "delete from orders returning id",
        "drop table orders",
        "optimize table orders",
        "select 1; delete from orders",
        "/*! delete from orders where id in */ (select 1)",
        "with one as (select 1 id) delete from orders where id in (select id from one)",
        "select wipe()",
        f"select * from orders into outfile '{file}'",
        f"select 1 /*! into dumpfile '{file}' */",
        "select ?",
    ):
        with pytest.raises(SourceMisconfigured):
            orders.read(query=query, login=OWNER)
        with pytest.raises(SourceMisconfigured):
            orders.source().first_cell(query, OWNER)
    assert orders.run("select count(*) from orders") == ((3,),)
    assert not file.exists()


def test_what_is_not_read_or_not_a_snapshot_is_warned_of(shop):
    shop.run("create table old (id int, code int invisible) engine = MyISAM", "insert into old values (1)")
    with shop.source().read_rows("old", None, READER) as rows:
        invisible, engine = rows.warnings
        assert ('"code"' in invisible, "MyISAM" in engine, rows.expected_rows) == (True, True, 1)


def test_a_large_table_is_one_snapshot_and_can_be_left_or_lost_part_way(shop):
    count = shop.fill_large()
    shop.run("begin", "update big set version = 1 where id = 0")
    with shop.source().read_rows("big", None, READER) as rows:
        assert not rows.warnings
        batches = iter(rows.batches)
        first = next(batches)
        shop.run("update big set version = 1", "delete from big where id > 9000", "commit")
        shop.run("do sleep(1.5)")  # Longer than the server's net_write_timeout.
        table = pa.Table.from_batches([first, *batches])
    assert first.nbytes < 4e6
    assert table["id"].to_pylist() == list(range(count))
    assert table["version"].unique().to_pylist() == [0]

    wait_until(lambda: not shop.readers(), "the reader to leave")
    with pytest.raises(SourceUnreachable), shop.source().read_rows("big", None, READER) as rows:
        shop.run(f"kill {shop.readers()[0]}")
        list(rows.batches)

    wait_until(lambda: not shop.readers(), "the reader to leave")
    with pytest.raises(SourceUnreachable, match="interrupted"), shop.source().read_rows("big", None, READER) as rows:
        shop.run(f"kill query {shop.readers()[0]}")
        list(rows.batches)

    endless = "select a.id, b.filler from big a, big b"
    with pytest.raises(KeyboardInterrupt), shop.source().read_rows(None, endless, READER) as rows:
        next(iter(rows.batches))
        raise KeyboardInterrupt
    wait_until(lambda: not shop.readers(), "the server to stop sending", seconds=30)


def test_a_query_may_be_silent_for_longer_than_the_timeout_but_a_lock_may_not_be_held(orders):
    assert orders.read(query="select sleep(1.2) v", timeout="1s").num_rows == 1
    orders.run("lock tables orders write")
    with pytest.raises(SourceUnreachable):
        orders.read("orders", timeout="1s")
