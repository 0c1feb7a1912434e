"""The stored numbers and footers here are those that Spark 3.5 writes with its rebase modes set to LEGACY."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from tests.support.lakes import field
from tieout.errors import BadInput

STORED = {
    date(1, 1, 1): -719164,
    date(100, 2, 28): -682947,
    date(100, 3, 1): -682945,
    date(1000, 1, 1): -354280,
    date(1582, 10, 4): -141428,
    date(1582, 10, 15): -141427,
    date(1899, 12, 31): -25568,
    None: None,
}
LEGACY = {"version": "3.5.6", "legacyDateTime": "", "legacyINT96": "", "timeZone": "Etc/UTC"}
KEY, DAY, MOMENT = field("k", "long"), field("v", "date"), field("v", "timestamptz")
DAYS = pa.array(STORED.values(), pa.date32())
MOMENTS = pa.array([days and (days * 86_400 + 3600) * 10**6 for days in STORED.values()], pa.timestamp("us", "UTC"))


def file_of(values, footer):
    notes = {f"org.apache.spark.{name}": text for name, text in footer.items()}
    return pa.table({"k": range(len(values)), "v": values}).replace_schema_metadata(notes)


def test_a_delta_table_has_the_dates_that_spark_was_given(table, read):
    lists = pa.ListArray.from_arrays([0, len(DAYS)], DAYS)
    files = file_of(lists, LEGACY), file_of(lists, {"version": "2.4.8"}).set_column(0, "k", [[1]])
    found = read(table([KEY, field("v", "list", None, DAY)], *files, kind="delta"))
    assert found["v"].to_pylist() == [list(STORED)] * 2


@pytest.mark.parametrize("values", [MOMENTS, MOMENTS.cast(pa.timestamp("us"))], ids=["int64", "int96"])
def test_times_that_were_written_in_utc_are_converted(table, read, values):
    side = table(
        [KEY, MOMENT], file_of(values, LEGACY), kind="delta", use_deprecated_int96_timestamps=not values.type.tz
    )
    assert read(side)["v"].to_pylist() == [it and datetime(it.year, it.month, it.day, 1, tzinfo=UTC) for it in STORED]


@pytest.mark.parametrize(
    ("column", "values", "footer", "kind"),
    [
        (DAY, DAYS, {"version": "3.5.6"}, "delta"),
        (field("v", "timestamp"), MOMENTS.cast(pa.timestamp("us")), LEGACY, "delta"),
        (DAY, DAYS[5:], LEGACY, "glue"),
    ],
)
def test_other_values_stay_as_they_are(table, read, column, values, footer, kind):
    assert read(table([KEY, column], file_of(values, footer), kind=kind))["v"].combine_chunks() == values


@pytest.mark.parametrize(
    ("column", "values", "footer", "kind", "year"),
    [
        (MOMENT, MOMENTS[6:], LEGACY | {"timeZone": "America/Los_Angeles"}, "delta", 1900),
        (field("v", "timestamp"), MOMENTS[6:].cast(pa.timestamp("us")), {"version": "3.0.1"}, "glue", 1900),
        (DAY, DAYS, LEGACY, "iceberg", 1582),
    ],
)
def test_what_readers_take_differently_is_refused(table, read, column, values, footer, kind, year):
    with pytest.raises(BadInput, match=f'"v" has values from before {year} in Spark\'s legacy calendar'):
        read(table([KEY, column], file_of(values, footer), kind=kind))
