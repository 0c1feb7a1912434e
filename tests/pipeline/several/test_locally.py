"""Several comparisons under `tieout run`: one verdict, one overview, and baselines that outlast edits of the file."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.pipelines import four_counts
from tieout.pipeline.steps.compare import compare_request

SHARED = '[compare_defaults]\na = "previous"\nb = "in/{date}/{name}.csv"\nkey = "id"\nfail_over = { in_a_only = 1 }\n'
SINGLE = '[compare]\na = "previous"\nb = "in/{date}/orders.csv"\nkey = "id"\n'


def tables(*names, **more):
    return SHARED + "".join(f'[[compare]]\nname = "{name}"\n{more.get(name, "")}\n' for name in names)


@pytest.fixture
def run(tieout):
    """Runs a day in March with this pipeline file, after a delivery of files with these ids, or this text."""

    def run(day, text, flags="", **files):
        Path("shop.toml").write_text(text)
        for name, ids in files.items():
            path = Path(f"in/2026-03-{day:02}/{name}.csv")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(ids if "\n" in ids else "id\n" + "".join(f"{it}\n" for it in ids))
        return json.loads(tieout(f"run shop.toml --json --date 2026-03-{day:02} {flags}").out)

    return run


def counts(result):
    assert result["status"] == "released", result
    return {name: four_counts(it) for name, it in result["comparisons"].items()}


def links_of(report):
    return [(Path(report).parent / link).resolve() for link in re.findall('href="(.*?)"', Path(report).read_text())]


def published(day):
    return sorted(str(path.parents[1]) for path in Path("results/shop").rglob(f"run_date=2026-03-{day:02}/*"))


BOTH = tables("orders", "lines")


def test_the_result_has_the_totals_and_each_comparisons_own(run):
    run(2, BOTH, orders="abc", lines="xy")
    result = run(3, BOTH, orders="abd", lines="xyz")
    assert (counts(result), four_counts(result)) == ({"orders": (1, 2, 0, 1), "lines": (0, 2, 0, 1)}, (1, 4, 0, 2))
    lines = result["comparisons"]["lines"]
    assert set(lines) == {"counts", "outputs", "summary", "report"}
    assert Path(lines["outputs"]["in_b_only"]).read_text() == "id\nz\n"
    assert Path("results/shop/lines/in_b_only/run_date=2026-03-03/in_b_only.csv").read_text() == "id\nz\n"
    assert links_of(result["report"]) == [Path(it["report"]) for it in result["comparisons"].values()]
    kept = links_of("results/shop/report/run_date=2026-03-03/report.html")
    assert [path.exists() and "results" in path.parts for path in kept] == [True, True]


@pytest.mark.parametrize(
    ("orders", "error", "cause"),
    [
        ("a", "OverLimit", "in_a_only has 2 rows"),
        ("key\na\n", "BadInput", 'no column "id"'),
        (None, "BadInput", "orders.csv"),
    ],
)
def test_one_bad_file_stops_the_release_and_the_others_still_run(run, orders, error, cause):
    run(2, BOTH, orders="abc", lines="xy")
    stopped = run(3, BOTH, lines="xyz", **({"orders": orders} if orders else {}))
    assert (stopped["error"], four_counts(stopped["comparisons"]["lines"])) == (error, (0, 2, 0, 1))
    assert re.match(f"1 of 2 comparisons did not pass.\n- orders: .*{cause}", stopped["cause"])
    assert "Nothing was released: 1 of 2 did not pass" in Path(stopped["report"]).read_text()
    assert all(folder.endswith(("report", "summary")) and "lines" not in folder for folder in published(3))
    assert counts(run(4, BOTH, orders="abc", lines="xyz")) == {"orders": (0, 3, 0, 0), "lines": (0, 2, 0, 1)}


def test_accept_lets_through_just_the_files_that_were_seen(run):
    run(2, BOTH, orders="abc", lines="xyz")
    assert run(3, BOTH, orders="a", lines="xyz")["error"] == "OverLimit"
    assert "no longer those that were rejected" in run(3, BOTH, "--accept", lines="x")["cause"]
    assert "in_a_only has 2 rows" in run(3, BOTH)["cause"]
    assert counts(run(3, BOTH, "--accept")) == {"orders": (2, 1, 0, 0), "lines": (2, 1, 0, 0)}


def test_a_refused_accept_is_refused_again(run):
    run(2, BOTH, orders="abc", lines="xyz")
    run(3, BOTH, orders="a", lines="xyz")
    assert run(3, BOTH, "--accept", orders="b", lines="x")["status"] == "failed"
    assert run(3, BOTH, "--accept")["status"] == "failed"


def test_accept_does_not_cover_a_comparison_that_had_no_report(run):
    run(2, BOTH, orders="abc", lines="xyz")
    assert run(3, BOTH, orders="a")["error"] == "BadInput"
    assert "- lines: " in run(3, BOTH, "--accept", lines="x")["cause"]


def test_nor_any_when_none_had_a_report(run):
    run(2, BOTH, orders="abc", lines="xyz")
    assert run(3, BOTH)["error"] == "BadInput"
    assert run(3, BOTH, "--accept", orders="a", lines="x")["error"] == "OverLimit"


def after_comparing(monkeypatch, name, action):
    def compare_then_act(request, **more):
        summary = compare_request(request, **more)
        if request.out.endswith(name):
            action()
        return summary

    monkeypatch.setattr("tieout.pipeline.steps.compare.compare_request", compare_then_act)


def test_files_of_two_deliveries_are_not_released_together(run, monkeypatch):
    def send_again():
        Path("in/2026-03-02/lines.csv").write_text("id\nz\n")
        Path("_DONE").write_text("again")

    Path("_DONE").touch()
    after_comparing(monkeypatch, "orders", send_again)
    stopped = run(2, BOTH + '[[check]]\npath = "_DONE"\nmax_checks = 1', orders="abc", lines="xy")
    assert "_DONE: it changed after its check had passed" in stopped["cause"]


def test_a_file_that_is_replaced_before_it_is_kept_leaves_nothing_published(run, monkeypatch):
    after_comparing(monkeypatch, "lines", lambda: Path("in/2026-03-02/lines.csv").write_text("id\nz\n"))
    assert (run(2, BOTH, orders="abc", lines="xy")["error"], published(2)) == ("BadInput", [])


def test_an_older_day_is_held_as_a_whole(run):
    run(3, tables("orders"), orders="abc")
    assert run(2, BOTH, orders="ab", lines="xy")["status"] == "held"
    assert counts(run(4, BOTH, orders="abc", lines="xy")) == {"orders": (0, 3, 0, 0), "lines": (0, 0, 0, 2)}


def test_each_keeps_its_own_number_of_deliveries(run):
    for day in range(2, 7):
        run(day, tables("orders", "lines", orders="keep = 2", lines="keep = 3"), orders="abc", lines="xy")
    assert sorted(path.name for path in Path("state").rglob("*.csv")) == ["lines.csv"] * 3 + ["orders.csv"] * 2


class TestEditingTheFile:
    def test_a_pipeline_that_grows_keeps_its_baseline(self, run):
        run(2, SINGLE, orders="abc")
        assert json.loads(Path("state/shop/ledger.json").read_text())["schema_version"] == 1
        grown = tables("lines", "orders")
        assert run(3, grown, orders="a", lines="x")["error"] == "OverLimit"
        assert counts(run(4, grown, orders="abd", lines="x")) == {"orders": (1, 2, 0, 1), "lines": (0, 0, 0, 1)}
        assert counts(run(5, grown, orders="abd", lines="x")) == {"orders": (0, 3, 0, 0), "lines": (0, 1, 0, 0)}

    def test_and_so_does_one_that_shrinks(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        assert four_counts(run(3, SINGLE, orders="abd")) == (1, 2, 0, 1)

    def test_a_comparison_that_is_renamed_keeps_its_baseline(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        renamed = tables("sales", "lines", sales='b = "in/{date}/orders.csv"')
        assert counts(run(3, renamed, orders="abd", lines="xy"))["sales"] == (1, 2, 0, 1)

    @pytest.mark.parametrize(("continues", "expected"), [('"[compare]"', (1, 2, 0, 1)), ("false", (0, 0, 0, 3))])
    def test_where_the_files_do_not_tell_the_run_asks(self, run, continues, expected):
        run(2, SINGLE, orders="abc")
        assert 'set continues = "[compare]"' in run(3, tables("sales"), sales="abd")["cause"]
        answered = tables("sales", sales=f"continues = {continues}")
        assert counts(run(3, answered))["sales"] == expected
        assert counts(run(4, answered, sales="abd"))["sales"] == (0, 3, 0, 0)

    def test_continuing_what_never_was_is_refused(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        assert 'Did you mean "orders"?' in run(3, tables("sales", sales='continues = "order"'), sales="a")["cause"]

    def test_a_comparison_that_is_put_back_carries_on_from_its_last_release(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        for day in (3, 4, 5):
            run(day, tables("orders", orders="keep = 2"), orders="abc")
        assert counts(run(6, BOTH, orders="abc", lines="xz"))["lines"] == (1, 1, 0, 1)

    def test_even_under_another_name(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        run(3, tables("orders"), orders="abc")
        back = tables("orders", "items", items='b = "in/{date}/lines.csv"')
        assert counts(run(4, back, orders="abc", lines="xz"))["items"] == (1, 1, 0, 1)

    def test_an_old_name_that_is_used_again_does_not_bring_back_its_baseline_unasked(self, run):
        run(2, tables("orders", "v2"), orders="abc", v2="abc")
        run(3, tables("v2"), v2="abcd")
        assert 'set continues = "v2"' in run(4, tables("orders"), orders="abc")["cause"]
        assert counts(run(4, tables("orders", orders='continues = "v2"')))["orders"] == (1, 3, 0, 0)

    def test_names_can_be_swapped(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        sides = {"orders": 'b = "in/{date}/lines.csv"', "lines": 'b = "in/{date}/orders.csv"'}
        assert "its baseline is in doubt" in run(3, tables(*sides, **sides), orders="abc", lines="xy")["cause"]
        told = {
            name: f'{sides[name]}\ncontinues = "{other}"' for name, other in zip(sides, reversed(sides), strict=True)
        }
        for day in (3, 4):
            result = run(day, tables(*told, **told), orders="abc", lines="xy")
            assert counts(result) == {"orders": (0, 2, 0, 0), "lines": (0, 3, 0, 0)}

    def test_one_comparison_can_start_afresh(self, run):
        run(2, BOTH, orders="abc", lines="xy")
        afresh = tables("orders", "lines", lines="continues = false")
        assert counts(run(3, afresh, orders="abc", lines="xy")) == {"orders": (0, 3, 0, 0), "lines": (0, 0, 0, 2)}
        assert counts(run(4, afresh, orders="abc", lines="xy"))["lines"] == (0, 2, 0, 0)

    def test_a_path_that_only_ends_alike_takes_no_baseline(self, run):
        run(2, SINGLE, orders="abc")
        Path("orders.csv").write_text("id\nz\n")
        assert "its baseline is in doubt" in run(3, tables("orders", orders='b = "orders.csv"'))["cause"]

    def test_a_home_that_has_moved_still_grows(self, run, tmp_path, tmp_path_factory, monkeypatch):
        run(2, SINGLE, orders="abc")
        monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved") / "home"))
        assert counts(run(3, BOTH, orders="abc", lines="x"))["orders"] == (0, 3, 0, 0)

    def test_a_failed_rerun_leaves_the_report_from_before_the_pipeline_grew(self, run):
        report = Path(run(2, SINGLE, orders="abc")["report"]).read_text()
        assert run(2, BOTH)["status"] == "failed"
        assert Path("results/shop/report/run_date=2026-03-02/report.html").read_text() == report
