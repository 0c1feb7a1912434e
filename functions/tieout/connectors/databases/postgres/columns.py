"""Chooses the form in which each column travels. It goes by the type alone, so two copies of a table always agree."""

from dataclasses import dataclass
from typing import Literal

from tieout.connectors.databases.postgres.session import PostgresSession
from tieout.connectors.databases.text_columns import TextKind

Form = Literal[
    "bool", "int16", "int32", "int64", "uint32", "float32", "float64",
    "date", "time", "timestamp", "timestamptz", "binary", "string",
]  # fmt: skip

# By OID, which is fixed for the built-in types. These are sent in PostgreSQL's binary form, which no setting changes.
_AS_THEY_ARE: dict[int, Form] = {
    16: "bool",
    21: "int16",
    23: "int32",
    20: "int64",
    26: "uint32",
    700: "float32",
    701: "float64",
    1082: "date",
    1083: "time",
    1114: "timestamp",
    1184: "timestamptz",
    17: "binary",
    19: "string",
    25: "string",
    114: "string",
    1042: "string",
    1043: "string",
}
_JSON, _INTERVAL, _TIMESTAMPTZ, _NUMERIC, _RECORD, _UUID, _JSONB = 114, 1186, 1184, 1700, 2249, 2950, 3802
# Even a numeric(12, 2) can hold NaN, which a decimal cannot.
_MARKS: dict[int, TextKind] = {_NUMERIC: "number", _JSON: "json", _JSONB: "json", _INTERVAL: "cell"}
_CAST_KEEPS_SPELLING = (_NUMERIC, _JSONB, _UUID)
_INNER_TYPES = f"""
    with recursive within(root, part) as (
        select it, it from pg_catalog.unnest($1::pg_catalog.oid[]) as it
        union
        select root, inner_type from within join pg_catalog.pg_type t on t.oid = part, lateral (
            values (t.typelem), (t.typbasetype)
            union all select atttypid from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0
            union all select rngsubtype from pg_catalog.pg_range r
                where t.oid::text in (rngtypid::text, pg_catalog.to_jsonb(r) ->> 'rngmultitypid')
        ) as found(inner_type)
    )
    select root, typcategory = 'A', pg_catalog.bool_or(part in ({_TIMESTAMPTZ}, {_RECORD}))
    from within join pg_catalog.pg_type t on t.oid = root group by 1, 2"""


@dataclass(frozen=True)
class PostgresColumn:
    name: str
    expression: str
    """What is selected, where the query's columns are called c0, c1 and so on."""
    form: Form = "string"
    mark: TextKind | None = None
    changes_zone: bool = False


def columns_for(session: PostgresSession, described: list[tuple[str, int]]) -> list[PostgresColumn]:
    others = {str(kind) for _, kind in described if kind not in _AS_THEY_ARE and kind not in _CAST_KEEPS_SPELLING}
    facts = session.rows(_INNER_TYPES, "{" + ",".join(others) + "}") if others else []
    arrays = {int(str(kind)) for kind, is_array, _ in facts if is_array == "t"}
    zoned = {int(str(kind)) for kind, _, holds_instants in facts if holds_instants == "t"}
    zone = session.rows("select pg_catalog.quote_literal(pg_catalog.current_setting('TimeZone'))")[0][0]

    def column(name: str, kind: int, cell: str) -> PostgresColumn:
        mark = "cell" if kind in arrays else _MARKS.get(kind)
        if kind in _AS_THEY_ARE:
            return PostgresColumn(name, cell, _AS_THEY_ARE[kind], mark)
        if kind in _CAST_KEEPS_SPELLING:
            return PostgresColumn(name, f"{cell}::pg_catalog.text", mark=mark)
        # Unlike a cast, concat spells a value as COPY does. Unlike IS NULL, num_nulls does not look inside a composite.
        text = f"case when pg_catalog.num_nulls({cell}) = 0 then pg_catalog.concat({cell}) end"
        if kind in zoned and zone not in ("'UTC'", "'Etc/UTC'"):
            return PostgresColumn(name, _in_utc(text, str(zone)), mark=mark, changes_zone=True)
        return PostgresColumn(name, text, mark=mark)

    return [column(name, kind, f"c{place}") for place, (name, kind) in enumerate(described)]


def _in_utc(text: str, zone: str) -> str:
    """The expression, worked out in UTC. The session keeps its zone, which decides what `current_date` means."""
    there, back = (f"pg_catalog.set_config('TimeZone', {it}, true)" for it in ("'UTC'", zone))
    return f"(array[{there}, {text}, {back}])[2]"
