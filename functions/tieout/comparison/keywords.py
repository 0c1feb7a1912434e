"""The options of a comparison as typed keyword arguments, for `tieout.compare()` and the `Compare` construct."""

from collections.abc import Mapping, Sequence, Set
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict

from tieout.comparison.options import Compression, OutputFormat

KeyField = str | Mapping[str, str]
Names = str | Sequence[str] | Set[str]
Tolerances = Mapping[str, float | Decimal | str | timedelta | Mapping[str, Any]]


class CompareKeywords(TypedDict, total=False):
    """What an editor completes and checks. Passing None is the same as leaving an option out."""

    matches: Literal["first", "all"] | None
    """Pair the rows of a repeated key one to one ("first", the default), or give every pair ("all")."""
    on_duplicate: Literal["warn", "fail"] | None
    """What to do about a side that repeats a key. Default: "warn"."""
    skip: Names | None
    """Fields that are not checked."""
    only: Names | None
    """The only fields that are checked."""
    tolerance: Tolerances | None
    """The gap allowed in each field, like `{"lat": 1e-5, "price": "0.1%", "at": "5s"}`."""
    trim: bool | None
    """Ignore outer white space in text. Default: False."""
    ignore_case: bool | None
    """Ignore upper and lower case in text. Default: False."""
    fuzzy: bool | None
    """Let values of different types be equal, like 4.5 and "4.50". Default: False."""
    dot_notation: bool | None
    """Read a name like "a.b" as a path into a nested value. Default: True."""
    resolve: Literal["a", "b", "mix", "both"] | None
    """What a Different row holds: A's row, B's row (the default), a mix of their fields, or both rows."""
    prefer: Literal["a", "b"] | None
    """The side that wins in a mix. Default: "b"."""
    mix_except: Names | None
    """The fields in which the other side wins in a mix."""
    items: bool | None
    """Read each row as `{"json": …, "binary": …}`, and compare only its "json". Default: False."""
    on_error: Literal["stop", "continue", "port"] | None
    """At an unreadable row: raise ("stop", the default), skip it ("continue"), or put it in `error` ("port")."""
    fail_over: Mapping[str, int | str] | None
    """The most rows in each output before the result is rejected, like `{"in_a_only": "2%", "different": 5000}`."""
    on_schema_change: Literal["warn", "fail"] | None
    """With "fail", a result whose columns changed is rejected. Default: "warn"."""
    on_unchanged: Literal["allow", "fail"] | None
    """With "fail", a result in which nothing changed is rejected. Default: "allow"."""
    output_format: OutputFormat | None
    """The format of the files in `out`. Default: A's."""
    write: Names | None
    """The outputs to write, like `["in_a_only", "different", "in_b_only"]`. The others are counted. Default: all."""
    compression: Compression | None
    """How text outputs are compressed. Default: not at all."""
    escape_formulas: bool | None
    """Make CSV and TSV outputs safe to open in a spreadsheet. Default: False."""
    samples: int | None
    """How many rows of each output the report shows, up to 1,000. Default: 20."""
    memory: float | str | None
    """Spill to disk to stay under this size, in bytes or like "1GB". Default: 2 GB, or the Lambda function's."""
    concurrency: int | None
    """The most threads and transfers at once. Default: 10."""
    engine: Literal["arrow", "spark", "auto"] | None
    """What does the work. "spark" needs `out`, and "auto" chooses only in a pipeline. Default: "arrow"."""
