"""The report that Spark writes tells of the whole of both sides, as the other engine's does."""

import tieout
from tests.report.reading import Page


def test_both_engines_report_the_same_fields_and_unreadable_lines(on_spark, tmp_path):
    def line(n):
        return f"{n},x,y,z\n" if n % 3 == 0 else f"{n},12,{'late' if n == 199 else 'ok'}\n"

    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    a.write_text("k,fee,note\n" + "".join(f"{n},10,ok\n" for n in range(200)))
    b.write_text("k,fee,note\n" + "".join(map(line, range(200))))
    on_spark(str(a), str(b), key="k", on_error="continue", out=tmp_path / "spark")
    tieout.compare(a, b, "k", on_error="continue", out=tmp_path / "arrow")
    spark, arrow = (Page(tmp_path / engine / "report.html") for engine in ("spark", "arrow"))

    assert spark.text("h1") == "67 of 200 rows in B could not be read"
    assert spark.texts("#error b") == [f"line {n + 2}" for n in range(0, 150, 3)]
    assert spark.text(".commonest dl") == "133 ×10 → 12"
    assert "1,330 → 1,596 (+266)" in spark.text(".totals")
    assert spark.text("#field-2 .examples dl") == "199ok → late"
    for part in ("#verdict", "#counts", "#error", ".about"):
        assert spark.texts(part) == arrow.texts(part)
    assert [(tmp_path / "spark" / link).exists() for link in spark.links("#outputs")] == [True] * 5
