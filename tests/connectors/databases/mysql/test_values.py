import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.connectors.databases.mysql.shop import READER
from tieout.connectors.databases.text_columns import MARK
from tieout.errors import SourceMisconfigured

pytestmark = pytest.mark.servers

WIDE = "-" + "9" * 35 + "." + "0" * 29 + "1"
FLOAT = struct.unpack("f", struct.pack("f", 1.2345678))[0]
POINT = struct.pack("<IBIdd", 0, 1, 1, 1.0, 2.0)
ZERO = "0000-00-00 00:00:00"
# For each type: its Arrow type or its mark, and what each literal must arrive as.
TYPES = {
    "tinyint": (pa.int8(), {"-128": -128}),
    "tinyint unsigned": (pa.uint8(), {"255": 255}),
    "smallint": (pa.int16(), {"-32768": -32768}),
    "mediumint": (pa.int32(), {"-8388608": -8388608}),
    "int(6) zerofill": (pa.uint32(), {"42": 42, "4294967295": 2**32 - 1}),
    "bigint": (pa.int64(), {"-9223372036854775808": -(2**63)}),
    "bigint unsigned": (pa.uint64(), {"18446744073709551615": 2**64 - 1}),
    "boolean": ("cell", {"true": "1", "false": "0", "-7": "-7"}),
    "bit(1)": ("cell", {"1": "1", "0": "0"}),
    "bit(12)": (pa.uint64(), {"300": 300, "48": 48}),
    "bit(64)": (pa.uint64(), {"18446744073709551614": 2**64 - 2}),
    "year": (pa.uint16(), {"2026": 2026, "0": 0}),
    "decimal(10,2)": (pa.decimal128(10, 2), {"-99999999.99": Decimal("-99999999.99")}),
    "decimal(4,4)": (pa.decimal128(4, 4), {"-0.9999": Decimal("-0.9999")}),
    "decimal(5,1) zerofill": (pa.decimal128(5, 1), {"4.2": Decimal("4.2"), "9999.9": Decimal("9999.9")}),
    "decimal(38,0)": (pa.decimal128(38, 0), {"9" * 38: Decimal("9" * 38)}),
    "decimal(65,30)": ("number", {WIDE: WIDE}),
    "float": (pa.float32(), {"1.2345678": FLOAT, "16777215": 16777215.0}),
    "double": (pa.float64(), {"0.1e0 + 0.2e0": 0.1 + 0.2, "5e-324": 5e-324}),
    "date": ("cell", {f"'{it}'": it for it in ("2026-03-02", "0000-00-00", "2026-00-00", "2026-02-30", "0001-01-01")}),
    "datetime": ("cell", {f"'{it}'": it for it in ("9999-12-31 23:59:59", "2026-03-02 00:00:00", ZERO)}),
    "datetime(6)": ("cell", {"'2026-03-02 01:02:03.000456'": "2026-03-02 01:02:03.000456", "0": f"{ZERO}.000000"}),
    "timestamp(2) null": ("cell", {"from_unixtime(1.5)": "1970-01-01 00:00:01.50+00:00", "0": f"{ZERO}.00"}),
    "time": ("cell", {f"'{it}'": it for it in ("-838:59:59", "100:00:00", "24:00:00", "00:00:00", "09:05:01")}),
    "time(4)": ("cell", {"'-00:00:00.0012'": "-00:00:00.0012"}),
    "char(5)": (pa.string(), {"'ab'": "ab", "''": ""}),
    "varchar(9) character set latin1": (pa.string(), {"'é€ '": "é€ "}),
    "text collate utf8mb4_bin": (pa.string(), {"'😀\\0'": "😀\0", "repeat('é', 200)": "é" * 200}),
    "varchar(9) character set utf16": (pa.string(), {"'😀'": "😀"}),
    "enum('a','b')": (pa.string(), {"'b'": "b"}),
    "set('a','b')": (pa.string(), {"'b,a'": "a,b", "''": ""}),
    "json": ("json", {"""'{"a": [1, null]}'""": '{"a": [1, null]}', "'null'": "null"}),
    "binary(3)": (pa.binary(), {"x'ff'": b"\xff\0\0"}),
    "longblob": (pa.binary(), {"''": b"", "x'fbfcfdfe'": b"\xfb\xfc\xfd\xfe", "repeat('a', 70000)": b"a" * 70000}),
    "geometry": (pa.binary(), {"point(1, 2)": POINT}),
}
UUID = "123e4567-e89b-12d3-a456-426614174000"
ONLY_IN = {
    "mariadb": {"uuid": (pa.string(), {f"'{UUID}'": UUID}), "inet6": (pa.string(), {"'2001:DB8::1'": "2001:db8::1"})},
    "mysql": {"vector(2)": (pa.binary(), {"string_to_vector('[1,2]')": struct.pack("<2f", 1, 2)})},
}


def kind_of(field):
    return field.metadata[MARK].decode() if field.metadata else field.type


def test_every_type_arrives_exact_among_nulls_and_the_schema_ignores_the_rows(shop):
    types = TYPES | ONLY_IN[shop.server.flavour]
    shop.run(f"create table t (id int primary key, {', '.join(f'`{name}` {name}' for name in types)})")
    empty = shop.read("t")
    chance = random.Random(1)
    rows = [[chance.choice([*values.items(), ("null", None)]) for _, values in types.values()] for _ in range(60)]
    literals = (f"({id}, {', '.join(literal for literal, _ in row)})" for id, row in enumerate(rows))
    shop.run(f"insert into t values {', '.join(literals)}")

    table = shop.read("t")
    assert table.schema.equals(empty.schema, check_metadata=True)
    for place, (name, (kind, values)) in enumerate(types.items()):
        assert len({row[place] for row in rows}) == len(values) + 1
        assert kind_of(table.schema.field(name)) == kind, name
        assert table[name].to_pylist() == [row[place][1] for row in rows], name


def test_expressions(shop):
    shop.run("create table t (d decimal(4,2), day date)", "insert into t values (99.99, 0), (99.99, 0)")
    query = "select sum(d) total, avg(d) mean, null nothing, count(*) > 1 many, '100%s' text, max(day) day from t"
    assert shop.read(query=query).to_pylist() == [
        {
            "total": Decimal("199.98"),
            "mean": Decimal("99.99"),
            "nothing": None,
            "many": 1,
            "text": "100%s",
            "day": "0000-00-00",
        }
    ]


def test_json_is_known_under_another_name_and_other_text_is_not_json(shop):
    shop.run("create table t (doc json, note longtext)", "insert into t values ('[1]', '[1]')")
    shop.run(f"revoke select on {shop.name}.* from reader", "grant select on t to reader")
    schema = shop.read(query="select doc as note, note as doc from t as other order by rand()").schema
    assert [kind_of(field) for field in schema] == ["json", pa.string()]
    shop.run("create view v as select * from t", "grant select on v to reader")
    assert kind_of(shop.read("v").schema.field("doc")) == (pa.string() if shop.is_mariadb else "json")


@pytest.mark.parametrize("size", [2**24 - 8, 2**24 - 7, 2**24 + 5])
def test_a_row_that_fills_a_packet_or_more(shop, size):
    query = f"select repeat('a', n) v from (select 1 n union all select {size} union all select 2) sizes"
    assert shop.read(query=query)["v"].to_pylist() == ["a", "a" * size, "aa"]


def test_a_bit_expression_is_never_misread_from_its_digits(shop):
    shop.run("create table t (b bit(12), yes bit(1), no bit(1))", "insert into t values (300, 1, 0)")
    shop.run("create view plain as select b from t", "create view computed as select coalesce(b) b from t")
    for query in ("select (select b from t)", "select coalesce(b) from t", "select * from computed"):
        with pytest.raises(SourceMisconfigured, match=r'Add "\+ 0"'):
            shop.read(query=query)
    assert shop.read("plain").to_pylist() == [{"b": 300}]
    query = "select coalesce(b) + 0 b, coalesce(yes) yes, coalesce(no) no from t"
    assert shop.read(query=query).to_pylist() == [{"b": 300, "yes": "1", "no": "0"}]


def test_text_that_is_not_unicode_is_refused_without_being_quoted(shop):
    shop.run("create table t (name varchar(9) character set ucs2)", "insert into t values (x'004100640061d800')")
    with pytest.raises(SourceMisconfigured, match='Column "name" holds') as refusal:
        shop.read("t")
    assert "Ada" not in str(refusal.value)
    with pytest.raises(SourceMisconfigured, match="not valid Unicode"):
        shop.source().first_cell("select name from t", READER)


def test_repeated_names_are_refused(shop):
    with pytest.raises(SourceMisconfigured, match='2 columns named "id"'):
        shop.read(query="select 1 id, 2 id")
