"""What the readers notice in one slice of a file reaches the summary on Spark too."""

import pytest

import tieout
from tests.report.reading import Page
from tests.support.delta import HandWritten, column, metadata, protocol
from tieout import BadInput

ROWS = "".join(f"{n},v{n}\n" for n in range(100))


@pytest.fixture
def compare(on_spark, tmp_path):
    def run(a, b, read_a=None, read_b=None):
        (tmp_path / "a.csv").write_text(a)
        (tmp_path / "b.csv").write_text(b)
        sides = (
            {"path": str(tmp_path / name), **(read or {})} for name, read in (("a.csv", read_a), ("b.csv", read_b))
        )
        return on_spark(*sides, key="k", out=tmp_path / "out")

    return run


@pytest.mark.parametrize(
    ("quote", "cell", "standard"), [("none", '"a', '"""a"'), ("'", "'\"\n1,''\n'", '"""\n1,\'\n"')]
)
def test_a_file_is_cut_by_its_own_quote(compare, quote, cell, standard):
    a, b = ("k,v\n" + "".join(f"{n},{text}\n" for n in range(100)) for text in (standard, cell))
    summary = compare(a, b, {"quote": '"'}, {"quote": quote})
    assert (summary.counts["same"], summary.differences, summary.warnings) == (100, 0, [])


def test_swallowed_rows_in_several_slices_share_one_warning(compare):
    swallowed = '200,"big\n201,ok\n202,12"\n'
    warnings = compare("k,v\n" + ROWS, "k,v\n" + ROWS + swallowed + ROWS + swallowed).warnings
    assert sum("b.csv, line 102 and 1 more: a quoted cell holds lines" in warning for warning in warnings) == 1


WORDS = "".join(f"{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]},v\n" for n in range(100))


@pytest.mark.parametrize(
    ("whole", "cut", "proof"),
    [
        (ROWS + "END\n", ROWS, "line 101: .* is a full row"),
        (ROWS + "END,100\n", ROWS + "100,new\n", "line 102: .* spelled like every row's"),
        *((WORDS + "END,100\n", WORDS[: 5 * rows], f"line {rows + 1}: .* that of a row in A") for rows in (70, 71, 72)),
        (ROWS + "END\n", "", "ends before"),
    ],
    ids=range(6),
)
def test_a_file_that_is_cut_short_is_refused(compare, tmp_path, whole, cut, proof):
    with pytest.raises(BadInput, match=rf"b\.csv.*{proof}"):
        compare("k,v\n" + whole, "k,v\n" + cut, {"skip_last": 1}, {"skip_last": 1})
    assert not [path for path in tmp_path.glob("out/**/*") if path.is_file()]


def test_each_dropped_line_is_reported_once(compare, tmp_path):
    text = f"A title\nk,v\n{ROWS}SUM,4950\n" + "\n" * 500 + "END\n"
    summary = compare(text, text, {"skip_last": 2}, {"skip_last": 2})
    assert (summary.counts["same"], summary.dropped_lines, summary.warnings) == (100, {"a": 3, "b": 3}, [])
    assert (tmp_path / "out/report.html").read_text().count("<td>SUM,4950</td>") == 2


def test_both_engines_report_the_same_fields_and_unreadable_lines(on_spark, tmp_path):
    def line(n):
        return f"{n},x,y,z\n" if n % 2 == 0 else f"{n},12,{'late' if n == 119 else 'ok'}\n"

    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    a.write_text("k,fee,note\n" + "".join(f"{n},10,ok\n" for n in range(120)))
    b.write_text("k,fee,note\n" + "".join(map(line, range(120))))
    on_spark(str(a), str(b), key="k", on_error="continue", out=tmp_path / "spark")
    tieout.compare(a, b, "k", on_error="continue", out=tmp_path / "arrow")
    spark, arrow = (Page(tmp_path / engine / "report.html") for engine in ("spark", "arrow"))

    assert spark.text("h1") == "60 of 120 rows in B could not be read"
    assert spark.texts("#error b") == [f"line {n + 2}" for n in range(0, 100, 2)]
    assert spark.text(".commonest dl") == "60 ×10 → 12"
    assert "600 → 720 (+120)" in spark.text(".totals")
    assert spark.text("#field-2 .examples dl") == "119ok → late"
    for part in ("#verdict", "#counts", "#error", ".about"):
        assert spark.texts(part) == arrow.texts(part)
    assert [(tmp_path / "spark" / link).exists() for link in spark.links("#outputs")] == [True] * 5


def test_an_option_that_does_nothing_is_warned_of(compare):
    (warning,) = compare("k,v\n" + ROWS, "k,v\n" + ROWS, read_b={"sheet": "Data"}).warnings
    assert warning.startswith("B: `sheet` does nothing for csv files.")


@pytest.mark.parametrize(("name", "text"), [("a.csv", "k,v\n1,x\n"), ("a.jsonl", '{"k":1,"v":"x"}\n')])
def test_a_task_does_not_open_a_file_to_see_if_it_could_read_it_again(without_spark, tmp_path, monkeypatch, name, text):
    """A task sends its rows away, so only the one-process engine gains from that."""
    monkeypatch.setattr("tieout.formats.text_chunks.text_start", lambda *_: pytest.fail("opened once more"))
    (tmp_path / name).write_text(text)
    assert without_spark(tmp_path / name, tmp_path / name, key="k", out=tmp_path / "out").counts["same"] == 1


def test_a_delta_table_with_deleted_rows_and_changed_columns(on_spark, write, tmp_path):
    table = HandWritten(tmp_path / "t")
    columns = column("k", "long", 1), column("added", "string", 2), column("day", "integer", 3)
    schema = metadata(*columns, partitioned=["day"], settings={"delta.columnMapping.mode": "name"})
    table.commit(protocol("deletionVectors", "columnMapping"), schema)
    files = [table.add({"col-1": range(n, 600, 6)}, {"col-3": str(n)}, row_group_size=30) for n in range(6)]
    table.commit(*(table.with_vector(file, range(5, 100, 10)) for file in files))
    rows = write("b.csv", "k,added,day\n" + "".join(f"{k},,{k % 6}\n" for k in range(600) if k // 6 % 10 != 5))

    summary = on_spark(str(table.folder), str(rows), key="k", out=str(tmp_path / "out"))
    assert (summary.counts["same"], summary.differences, len(summary.tables["a"].delete_files)) == (540, 0, 6)
    empty = on_spark({"path": str(table.folder), "table_version": 0}, str(rows), key="k", out=str(tmp_path / "out"))
    assert (empty.counts["in_b_only"], empty.schema_changes) == (540, [])
