"""The top of the report: its headline, counts and chart."""

import re
from datetime import date

import pytest

from tests.report.reading import Page
from tests.report.rows import A, B
from tieout.comparison.summary import Summary
from tieout.report.occasion import EarlierRun
from tieout.report.overview import OverviewRow, render_overview

ACCEPT = "tieout run 'a&b.toml' --date 2026-03-04 --accept"
LIMITS = {"fail_over": {"in_a_only": "2%", "different": 39, "in_b_only": 5}}


def test_a_rejected_run_says_what_broke_which_limit_and_what_to_type(night):
    page = night(A, B, LIMITS, accept_command=ACCEPT, previous_date=date(2026, 3, 3))
    assert page.text("h1") == "Rejected: nothing was released"
    assert page.texts("#limits li") == [
        "10 rows were removed: 10% of the previous delivery's 100. The limit is 2%.",
        "40 rows changed. The limit is 39.",
    ]
    assert page.text("#command") == ACCEPT
    assert page.texts(".over .keyed") == ["Removed", "Changed"]
    assert "the delivery of 2026-03-03" in page.text(".sides")


def test_a_plain_comparison_speaks_of_no_release(report):
    page = report(A, B, fail_over={"in_a_only": "2%"})
    assert page.text("#verdict") == "Rejected 10 rows of A are missing from B: 10% of A's 100. The limit is 2%."
    assert page.texts(".tile strong") == ["10", "50", "40", "1"]


@pytest.mark.parametrize(
    ("a", "b", "options", "title", "tone"),
    [
        (A, A, {}, "No differences", "good"),
        (A, B, {}, "51 differences", "neutral"),
        (A, B, {"fail_over": {"different": 40}}, "Within its limits, with 51 differences", "good"),
        ([], [], {}, "Both sides are empty, so nothing was compared", "notice"),
        (A, [], {"fail_over": {"different": 0}}, "B is empty", "notice"),
        ([], B, {}, "A is empty", "notice"),
        (A, A, {"on_unchanged": "fail"}, "Rejected", "bad"),
    ],
)
def test_the_headline(report, a, b, options, title, tone):
    page = report(a, b, **options)
    assert (page.text("h1"), page.all("#verdict")[0].get("class")) == (title, f"verdict {tone}")


def test_a_rejection_still_says_that_a_side_was_empty(report):
    assert report(A, [], fail_over={"in_a_only": 0}).texts("#limits li")[1:] == ["B is empty."]


def test_an_accepted_run_says_who_and_why_and_claims_no_release(night):
    page = night(A, B, LIMITS, False, accept_command=ACCEPT, by="ana", reason="New <list>", comparison="lines")
    assert page.text("h1") == "Accepted over its limits"
    assert len(page.texts("#limits li")) == 2
    who, caution = page.texts("#verdict p")
    assert who == "Accepted by ana: “New <list>”"
    assert re.search("does not show whether they released it.*other comparisons must pass too", caution)
    assert not page.all("#command")


@pytest.mark.parametrize(
    ("a", "occasion", "title"),
    [
        (None, {"is_first_run": True}, "First run: 91 rows, and nothing yet to compare with"),
        (A, {"rollback_to": date(2026, 3, 2), "by": "ana"}, "Rollback to the delivery of 2026-03-02"),
    ],
)
def test_no_limit_is_spoken_of_where_none_applies(night, a, occasion, title):
    page = night(a, B, LIMITS, False, **occasion)
    assert page.text("h1") == title
    assert page.all("#limits") + page.all(".limit") == []


@pytest.mark.parametrize("samples", [20, 0])
def test_unreadable_rows_head_the_page_with_their_lines_and_causes(report, tmp_path, samples):
    good = "id,v\n" + "".join(f"{n},x\n" for n in range(10))
    (tmp_path / "a.csv").write_text(good)
    (tmp_path / "b.csv").write_text(good + "secret,x,y\n" * 70)
    page = report(tmp_path / "a.csv", tmp_path / "b.csv", on_error="continue", samples=samples)
    assert page.text("h1") == "70 of 80 rows in B could not be read"
    assert page.text("#error h3") == "Unreadable the first 50 of 70 rows"
    lines = page.texts("#error .list div")
    assert lines == [f"line {n} 3 cells where the header has 2{'secret,x,y' * bool(samples)}" for n in range(12, 62)]
    assert ("secret" in page.source) == bool(samples)


def test_no_share_is_over_100_percent(report):
    b = [{"id": 1, "v": n} for n in range(4)]
    page = report(b[:1], b, matches="all", fail_over={"different": "50%"})
    assert page.text("#limits") == "3 rows differ: more than A's 1. The limit is 50%."
    assert max(map(float, re.findall(r"([\d.]+)%", page.text("main")))) == 75


def test_the_chart_is_not_flattened_by_the_first_release(night):
    def release(day, removed, same, added, **more):
        counts = {"in_a_only": removed, "same": same, "different": 0, "in_b_only": added}
        return EarlierRun(date=date(2026, 3, day), counts=counts, **more)

    page = night(A, B, earlier=[release(1, 0, 0, 100), release(2, 1, 99, 4, was_accepted=True), release(3, 2, 98, 2)])
    bars = {
        output: [(it.get("class"), float(it.get("style")[8:-1])) for it in page.all(f".{output} .chart i")]
        for output in ("in_a_only", "in_b_only")
    }
    assert bars["in_a_only"] == [("first", 0), ("accepted", 10), ("earlier", 20), ("now", 100)]
    assert bars["in_b_only"] == [("first", 100), ("accepted", 100), ("earlier", 50), ("now", 25)]
    assert page.texts("#counts .in_b_only small")[-1] == "Earlier: 2 to 4"
    assert not night(A, B).all(".chart")


def test_the_overview_gives_plain_causes_and_the_next_command(report, tmp_path):
    def overview(**options):
        summary = Summary.model_validate_json(report(A, B, **options).path.with_name("summary.json").read_bytes())
        rows = [OverviewRow("orders", "orders/report.html", summary)]
        (tmp_path / "all.html").write_bytes(render_overview("shop", "2026-03-04", rows, ACCEPT))
        return Page(tmp_path / "all.html")

    page = overview(fail_over={"different": 1})
    assert (page.text("#causes"), page.text("#command")) == ("orders: 40 rows differ. The limit is 1.", ACCEPT)
    page = overview()
    assert (page.text("h1"), page.all("#command")) == ("Every comparison passed", [])
