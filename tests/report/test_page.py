"""The report's fields, rows and facts."""

import re
from datetime import UTC, datetime

import pytest

import tieout
from tests.report.reading import Page
from tests.report.rows import A, B, hostile


def test_values_names_and_paths_are_escaped(report):
    page = hostile(report).source
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page


def test_with_no_samples_the_page_holds_no_values(report):
    rows = [{"id": "secret key", "boat": "secret boat", "fee": 987654}] * 2 + [{"id": "secret too"}]
    changed = [{"id": "secret key", "boat": "secret yacht", "fee": 1}, {"id": "secret too"}, {"id": "secret new"}]
    assert {"secret", "987"} == set(re.findall("secret|987", report(rows, changed).text("#fields")))
    page = report(rows, changed, samples=0)
    assert "secret" not in page.source
    assert "987" not in page.text("#fields")
    assert page.texts("#fields b") == ["boat", "fee"]


def test_a_field_has_examples_commonest_changes_and_totals(report):
    page = report(A, [*B[:39], B[39] | {"fee": -5}, *B[40:]])
    assert page.text(".field .about") == "fee 40 rows 44.4% of those matched"
    assert len(page.all(".examples dd")) >= 3
    assert page.text(".commonest dl") == "39 ×10 → 12"
    assert (
        page.text(".totals") == "Total over the 40 changed rows only: 400 → 463 (+63) Largest gap: -15 at 49: 10 → -5"
    )


def test_with_no_samples_the_names_inside_a_value_are_not_shown(report):
    a, b = ([{"id": 1, "visits": {"ann@example.com": count}}] for count in (1, 2))
    assert "ann@example.com" in report(a, b).text("#fields")
    page = report(a, b, samples=0)
    assert "ann@" not in page.source
    assert page.texts("#fields b") == ["visits"]


def test_totals_say_what_they_leave_out(report):
    a, b = ([{"id": n, "v": it} for n, it in enumerate(side)] for side in ([5, 7, "?"], [6, float("nan"), None]))
    assert report(a, b).texts(".totals span")[:3:2] == [
        "Total over 2 of the 3 changed rows only: 12 → 6 (-6)",
        "Left out as not numbers: 2 values",
    ]


def test_a_long_key_looks_the_same_all_over_the_page_and_like_no_other(report):
    page = report(*([{"id": "k" * 2500 + end, "v": it} for end in "ab"] for it in (1, 2)))
    assert page.texts(".examples dt") == page.texts("#different .key")
    assert len(set(page.texts(".examples dt"))) == 2


def test_a_common_change_that_is_cut_claims_nothing_of_the_rest(report):
    a, b = ([{"id": n, "v": it} for n in range(3)] for it in (f"a\xa0b {'.' * 900} old", f"a b {'.' * 900} new"))
    assert report(a, b).text(".commonest small") == "Only the part around the first difference is shown"


def test_long_binary_values_are_in_hexadecimal_too(report):
    page = report(*([{"id": 1, "v": b"\xff" * 3000 + end}] for end in (b"a", b"b")))
    assert page.text(".examples ins").endswith("ffff62")


def test_a_field_that_changed_only_late_in_the_file_has_its_example(report):
    a = [{"id": n, "often": 0, "once": "old"} for n in range(3000)]
    b = [row | {"often": 1, "once": "new" if row["id"] == 2900 else "old"} for row in a]
    assert report(a, b).text("#field-2 .examples dl") == "2900old → new"


def test_sample_rows_come_from_all_over_the_file(report):
    a, b = ([{"id": n, "v": side} for n in range(100)] for side in "ab")
    assert report(a, b, samples=4).texts("#different .key") == ["0", "25", "50", "75"]


def test_a_count_that_is_an_estimate_says_so(report):
    a, b = ([{"id": n, "tags": {f"t{n}": side}} for n in range(600)] for side in "ab")
    assert re.match(r"tags\.\* about \d+ rows", report(a, b, samples=1).texts(".about")[0])


def test_a_nested_change_is_shown_at_its_leaf_and_a_skipped_leaf_is_not(report):
    a, b = ([{"id": 1, "to": {"seen": n, "city": city}}] for n, city in ((111, "Oslo"), (222, "Bergen")))
    page = report(a, b, skip="to.seen")
    assert (page.text(".field h3"), page.text(".examples dd")) == ("to.city", "Oslo → Bergen")
    assert page.text("#different dl") == "to.cityOslo → Bergen"


def test_every_change_of_a_wide_row_can_be_found(report):
    names = [f"c{n:02}" for n in range(80)]
    page = report(*([{"id": 1} | {name: f"{name}{side}" for name in names}] for side in "ab"))
    assert page.texts("#different ins") == page.texts("#fields dd ins") == [f"{name}b" for name in names]
    assert page.texts(".field h3") + page.texts("#other-fields b") == names


def test_the_page_is_bounded_and_says_what_it_left_out(report, monkeypatch):
    monkeypatch.setattr("tieout.report.view.sizes._BYTES_OF_A_SECTION", 3000)
    monkeypatch.setattr("tieout.report.view.rows._MOST_COLUMNS", 10)
    a, b = ([{"id": n} | {f"c{it}": "x" * 5000 + side for it in range(40)} for n in range(3)] for side in "ab")
    page = report(a, b[:2])
    shown = len(page.all(".field") + page.all("#other-fields b"))
    assert f"Left out, to keep this page small: {40 - shown} fields" in page.text("#fields")
    assert "a sample of 1 of 2 rows" in page.text("#different h3")
    assert "31 more columns not shown" in page.text("#in_a_only h3")
    assert len(page.source) < 60_000


def test_unmatched_keys_that_look_the_same_are_named(report):
    page = report([{"id": "Jos\xe9"}, {"id": "Ann"}], [{"id": "Jose\u0301"}])
    assert page.texts("#in_a_only .unseen") == [
        "A key in B differs from this one only in composed and decomposed letters (decomposed in B)"
    ]


def test_text_that_utf8_cannot_hold_is_shown_as_an_escape(report):
    assert report([{"id": "\ud800"}], []).text("#in_a_only .escape") == "\\ud800"


def test_the_time_and_each_sides_read_options_are_given(report, tmp_path):
    (tmp_path / "a.csv").write_text("id;v\n1;2,5\n")
    a = {"path": tmp_path / "a.csv", "decimal": ",", "rename": {"v": "w"}}
    before = datetime.now(UTC).replace(microsecond=0)
    page = report(a, [{"id": 1, "w": 2.5}], tolerance={"w": 1})
    facts = dict(zip(page.texts("#run dt"), map(str.strip, page.texts("#run dd")), strict=True))
    assert facts["Read options of A"] == 'rename = { v = "w" } decimal = ","'
    assert (facts["Read options of B"], facts["Compare options"]) == ("the defaults", 'tolerance = { w = "1" }')
    assert before <= datetime.fromisoformat(facts["Compared at"][:19] + "Z") <= datetime.now(UTC)


def test_a_comparisons_links_move_with_its_folder(report, tmp_path):
    links = report(A, B, write=["different"]).links("#outputs")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert [(moved / link).exists() for link in links] == [True, True]


def test_a_runs_links_work_wherever_its_report_is_copied(night, tmp_path):
    results = {"different": f"{tmp_path}/results #1/"}
    assert night(A, B, {"write": ["different"]}, results=results).links("#outputs") == [
        (tmp_path / name).as_uri() for name in ("run/different.jsonl", "results #1", "run/summary.json")
    ]


@pytest.mark.parametrize("is_aws", [True, False])
def test_on_s3_the_links_go_to_the_console_if_there_is_one(s3, bucket, tmp_path, monkeypatch, is_aws):
    if is_aws:
        monkeypatch.setattr("tieout.report.view.setup._AWS_HOSTS", ("127.0.0.1",))
    tieout.compare(A, B, "id", out=f"s3://{bucket}/a b", write=["different"])
    s3.download_file(bucket, "a b/report.html", str(tmp_path / "report.html"))
    console = f"https://console.aws.amazon.com/s3/object/{bucket}?region={s3.meta.region_name}&prefix=a%20b/"
    links = [f"{console}different.jsonl", f"{console}summary.json"]
    assert Page(tmp_path / "report.html").links("#outputs") == links * is_aws
