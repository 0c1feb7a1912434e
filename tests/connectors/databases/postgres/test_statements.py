"""Names, queries, and what the server may not be made to do or say."""

import pytest

import tieout
from tests.connectors.databases.postgres.reading import read, side, source_for
from tests.servers.postgres import USER
from tieout.connectors.databases.postgres.queries import without_ending
from tieout.errors import SourceMisconfigured

servers = pytest.mark.servers
ENDED = {
    "select 1 as n;": 1,
    "select 1 as n ; ; -- done; really\n/* a /* nested; */ one */ ;\n": 1,
    "select 1 as n -- it's done": 1,
    "select ';--' as n": ";--",
    "select 'a\\' as n; -- '": "a\\",
    "select e'\\';--' as n;": "';--",
    "select $x$ $$ ;-- $x$ as n;": " $$ ;-- ",
    'select n from (select 1 as a$$, 2 as n) as ";--"; -- $$': 2,
    "select 1 -- ; /*\n + 2 as n -- */": 3,
    "with w(n) as (values (4 % 3)) table w": 1,
}


def test_only_what_follows_the_last_word_is_removed():
    assert without_ending("select ';' /* a */ -- b\n, 2; -- c") == "select ';' /* a */ -- b\n, 2"
    assert without_ending("select 'a\\';--'; -- c", has_standard_strings=False) == "select 'a\\';--'"
    assert without_ending("select 1; /* open") == "select 1; /* open"


@servers
def test_a_query_may_end_in_a_semicolon_or_a_comment(server):
    assert {query: read(server, query=query)["n"][0].as_py() for query in ENDED} == ENDED


@servers
@pytest.mark.parametrize(
    "query",
    [
        "delete from t returning *",
        "commit; delete from t",
        "select 1; commit; begin read write; delete from t; commit",
        "with gone as (delete from t returning *) select * from gone",
        "select 1) as x; commit; delete from t; select * from (select 1",
        "select * into u from t",
        "select * from t for update",
        "select wipe()",
        "select nextval('s')",
        "select set_config('transaction_read_only', 'off', true), wipe()",
        "do $$ begin commit; delete from t; end $$",
        "commit",
        "-- nothing",
        "select 1\0; delete from t",
        "select $1::int",
    ],
)
def test_a_query_changes_nothing_even_for_a_role_that_could(server, query):
    server.run(f"""
        create table t as select 1 as id; create sequence s; grant all on t, s to {USER};
        grant all on schema public to {USER};
        create function wipe() returns int language sql as 'delete from t returning id'""")
    with pytest.raises(SourceMisconfigured):
        read(server, query=query)
    with pytest.raises(SourceMisconfigured):
        source_for(server).first_cell(query, server.secret)
    assert server.run("select id, to_regclass('u'), is_called from t, s") == [(1, None, False)]


@servers
def test_a_name_is_taken_letter_for_letter_and_then_as_sql(server):
    tables = [
        '"Orders"',
        "orders",
        "plain",
        '"a.b"',
        '"q""; drop table plain; --"',
        '"select"',
        '"Ünï 1"',
        '"My.S"."T"',
    ]
    server.run(
        'create schema "My.S";' + "".join(f"create table {it} as select {n} as n;" for n, it in enumerate(tables))
    )
    server.run("create view seen as select 8 as n; create materialized view kept as select 9 as n")
    meanings = {
        "Orders": 0,
        '"Orders"': 0,
        "public.Orders": 0,
        "orders": 1,
        "ORDERS": 1,
        "PUBLIC.Plain": 2,
        "a.b": 3,
        "public.a.b": 3,
        'q"; drop table plain; --': 4,
        "select": 5,
        "Ünï 1": 6,
        "My.S.T": 7,
        '"My.S"."T"': 7,
        "seen": 8,
        "kept": 9,
    }
    try:
        assert {name: read(server, name)["n"][0].as_py() for name in meanings} == meanings
        with pytest.raises(SourceMisconfigured, match=r'no table or view "T"\. Did you mean "My.S.T"\?'):
            read(server, "T")
    finally:
        server.run('drop schema "My.S" cascade')


@servers
def test_a_wrong_or_ambiguous_name_says_what_to_write(server):
    server.run('create table orders (); create table "public.orders" ()')
    with pytest.raises(SourceMisconfigured, match='Did you mean "orders"'):
        read(server, "ordres")
    with pytest.raises(SourceMisconfigured, match=r'could mean "public"."orders" or "public"."public.orders"'):
        read(server, "public.orders")


@servers
@pytest.mark.parametrize(("query", "said"), [("select 1 as a, 2 as a", 'named "a"'), ("select 1, 2", "with no name")])
def test_columns_need_names_of_their_own(server, query, said):
    with pytest.raises(SourceMisconfigured, match=f"2 columns {said}"):
        read(server, query=query)


@servers
def test_the_servers_words_are_passed_on_only_where_they_cannot_quote_a_row(server):
    server.run("""
        create table t as select 'Lovelace' as name;
        create function tell(code text) returns int stable language plpgsql as $$
        begin raise notice '%', (table t); raise '%', (table t) using errcode = code; end $$""")
    with pytest.raises(SourceMisconfigured, match=r'column "nam" does not exist .* "t.name"'):
        read(server, query="select nam from t")
    for query in ("select name::int from t", "select name::regclass from t", "select 1 where 1 = tell('42703')"):
        for attempt in (source_for(server).first_cell, lambda query, _: read(server, query=query)):
            with pytest.raises(SourceMisconfigured, match="SQLSTATE") as failure:
                attempt(query, server.secret)
            assert "lovelace" not in str(failure.value).lower()


@servers
def test_rows_that_a_policy_hides_are_never_left_out_in_silence(server):
    server.run("""
        create table t as select generate_series(1, 4) as id;
        alter table t enable row level security; create policy few on t using (id < 3)""")
    with pytest.raises(SourceMisconfigured, match=r"Row-level security .* BYPASSRLS"):
        read(server, "t")
    result = tieout.compare(side(server, query="select * from t"), [{"id": 1}, {"id": 2}], key="id")
    assert len(result.same) == 2 and "Row-level security" in " ".join(result.summary.warnings)
    server.run(f"alter role {USER} bypassrls")
    assert len(read(server, "t")) == 4


@servers
def test_a_table_that_the_role_may_not_read(server):
    with pytest.raises(SourceMisconfigured, match="Grant it SELECT"):
        server.run(
            "create table t (id int); create role stranger; create view v as table t; alter view v owner to stranger"
        )
        read(server, "v")
