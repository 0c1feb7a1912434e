"""The rows of the benchmark: the data, tieout's options, the equivalent DuckDB query and the target."""

from dataclasses import dataclass, field, replace

from benchmarks.packing import KEY_VARIABLE

ROWS = 3_000_000
WIDTHS = {"id": 9, "email": 25, "name": 13, "status": 8, "country": 3, "balance": 10, "orders": 4, "score": 7}
WIDTHS |= {"verified": 6, "signup": 11, "updated_at": 20, "note": 25}
"""The columns of the datasets, and their widths in a fixed-width file."""


@dataclass(frozen=True)
class Case:
    name: str
    a: str
    b: str
    """A dataset of `datasets.py`, and a format."""
    most: float = 1.5
    """The target: tieout's time as a share of DuckDB's."""
    key: tuple[str, ...] = ("id",)
    flags: tuple[str, ...] = ()
    equal: dict[str, str] = field(default_factory=dict)
    """For DuckDB: when a column is equal, if not plainly."""
    different: str = "b.*"
    numbered: bool = False
    """DuckDB numbers the rows of each key, to pair duplicates in order."""
    scale: float = 1
    all_peers: bool = False
    output: str | None = None
    """The outputs' format, if not A's."""
    without_start_up: bool = False
    """DuckDB's time leaves out starting Python and importing it, while tieout's does not."""


def _off_the_happy_path(form: str) -> list[Case]:
    def case(name: str, a: str = "a", b: str = "b", **settings) -> Case:
        return Case(f"{form}-{name}", f"{a}.{form}", f"{b}.{form}", **settings)

    by_value = {"score": "double", "orders": "integer", "verified": "boolean"}
    return [
        case("skip", b="b_touched", flags=("--skip", "updated_at"), equal={"updated_at": "true"}),
        case("all-different", b="b_touched"),
        case("all-repriced", b="b_jittered"),
        case("text-key", key=("email", "name")),
        case("duplicates", "a_duplicates", "b_duplicates", numbered=True),
        case("line-breaks", "a_quoted", "b_quoted"),
        case(
            "fuzzy",
            b="b_respelled",
            flags=("--fuzzy",),
            equal={name: f"a.{name}::{kind} is not distinct from b.{name}::{kind}" for name, kind in by_value.items()},
        ),
        case(
            "tolerance",
            b="b_jittered",
            flags=("--tolerance", "score=0.001"),
            equal={"score": "abs(a.score::double - b.score::double) <= 0.001"},
        ),
        case(
            "mix",
            flags=("--resolve", "mix", "--mix-except", "note"),
            different="b.* replace (a.note as note)",
        ),
        case("200-columns", "a_wide", "b_wide", scale=0.1),
    ]


def _shape(name: str, a: str, b: str, **settings) -> Case:
    """An ordinary input that is not tidy, at 500,000 rows."""
    most = 3 if "_deep" in a else 2
    return Case(f"shape-{name}", a, b, most, scale=1 / 6, without_start_up=True, **settings)


_DAY_FIRST = "%d/%m/%Y %H:%M:%S"
_SHAPES = [
    _shape("csv-parts-drift", "a_drift.csv", "b_drift.csv"),
    _shape("parquet-parts-drift", "a_drift.parquet", "b_drift.parquet"),
    _shape("parquet-1000-parts", "a_parts.parquet", "b_parts.parquet"),
    _shape("timestamp-key", "a_by_time.csv", "b_by_time.parquet"),
    _shape("uuid-key", "a_by_uuid.csv", "b_by_uuid.parquet"),
    _shape(
        "date-format",
        "a.csv",
        "b_day_first.csv",
        flags=("--date-format", f"b={_DAY_FIRST}"),
        equal={"updated_at": f"a.updated_at::timestamp = strptime(b.updated_at, '{_DAY_FIRST}')"},
    ),
    _shape("json-to-parquet", "a.jsonl", "b.jsonl", output="parquet"),
    _shape("json-mix", "a.jsonl", "b_recounted.jsonl", flags=("--resolve", "mix")),
    _shape("nested-reordered", "a_deep.jsonl", "b_deep_reordered.jsonl"),
    _shape("nested-json-and-parquet", "a_deep.jsonl", "b_deep.parquet"),
    _shape(
        "nested-tolerance",
        "a_deep.jsonl",
        "b_deep_jittered.jsonl",
        flags=("--tolerance", "who.geo.lat=0.001"),
        equal={
            "who": "abs(a.who.geo.lat - b.who.geo.lat) <= 0.001 "
            "and a.who.email = b.who.email and a.who.geo.cc = b.who.geo.cc"
        },
    ),
    _shape("struct-differs", "a_deep.parquet", "b_deep_touched.parquet"),
]

CASES = [
    Case("csv", "a.csv", "b.csv", 1 / 3, all_peers=True),
    Case("jsonl", "a.jsonl", "b.jsonl", 1 / 2, all_peers=True),
    Case("parquet", "a.parquet", "b.parquet", 1 / 1.5, all_peers=True),
    *_off_the_happy_path("csv"),
    *_off_the_happy_path("parquet"),
    Case("csv-against-parquet", "a.csv", "b.parquet"),
    Case("parquet-against-csv", "a.parquet", "b.csv"),
    Case(
        "jsonl-nested-skip",
        "a_nested.jsonl",
        "b_nested.jsonl",
        3,
        flags=("--skip", "meta.updated_at"),
        equal={
            "meta": "a.meta.signup is not distinct from b.meta.signup and a.meta.note is not distinct from b.meta.note"
        },
    ),
    *_SHAPES,
]


@dataclass(frozen=True)
class Delivery:
    """B as a vendor sends it. Its time is judged against that of the clean CSV file, with the same A."""

    name: str
    b: str
    """A dataset of `datasets.py`."""
    flags: tuple[str, ...] = ()
    clean: str = "b.csv"
    """The same values, needing no option."""
    side: str = "a"
    key: tuple[str, ...] = ("id",)

    def cases(self, form: str) -> tuple[Case, Case]:
        """The clean case and this one, at a million rows, against an A of this format."""
        clean = Case("clean", f"{self.side}.{form}", self.clean, scale=1 / 3)
        return clean, replace(clean, name=f"read-{self.name}-{form}", b=self.b, flags=self.flags, key=self.key)


DELIVERIES = [
    Delivery("null", "b_null_words.csv", ("--null", "b=\\N"), clean="b_nulls.csv", side="a_nulls"),
    Delivery("thousands", "b_grouped.csv", ("--thousands", "b=,")),
    Delivery("timezone", "b_in_tokyo.csv", ("--timezone", "b=Asia/Tokyo")),
    Delivery("scale", "b_in_cents.csv", ("--scale", "b=balance:0.01")),
    Delivery("whole-rows", "b.csv", key=("*",)),
    Delivery("no-header", "b_no_header.csv", ("--columns", f"b={','.join(WIDTHS)}")),
    Delivery("fixed-width", "b_fixed.csv", ("--widths", "b=" + ",".join(f"{it}:{WIDTHS[it]}" for it in WIDTHS))),
    Delivery("escape", "b_escaped.csv", ("--escape", "b=\\")),
    Delivery("long-delimiter", "b_long_delimiter.csv", ("--delimiter", "b=~|~")),
    Delivery("rename", "b_renamed.csv", ("--rename", "b=amt:balance")),
    Delivery("trailer", "b_trailer.csv", ("--trailer", "b=TRL,{rows},{sum:balance}")),
    Delivery("zip", "b.csv.zip"),
    Delivery("pgp", "b.csv.pgp", ("--pgp-secret", f"b=env:{KEY_VARIABLE}")),
]
MAIN = {case.name: case for case in CASES if case.all_peers}
FREQUENT_KEY = replace(MAIN["csv"], name="frequent-key", key=("country",))
SMALL = replace(MAIN["csv"], name="small")
