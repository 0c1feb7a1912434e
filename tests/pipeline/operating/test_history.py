"""A home's history, and the command with which each failure ends."""

import getpass
import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.pipeline.operating.conftest import COMPARE
from tests.report.reading import Page

PRICES = dict.fromkeys("abcdefghij", 1)
CHECKED = '[[check]]\npath = "in/{date}.csv"\nmax_checks = 1\n' + COMPARE


def an_eventful_week(shop):
    shop.write(CHECKED)
    shop.night(2, PRICES)
    shop.night(3)
    shop.night(4, {"a": 77123})
    shop.night(4, None, "--accept", "--reason", "the vendor\nsays so")
    shop.roll_back(2)


def test_each_run_is_listed_with_its_verdict_counts_report_and_who_overruled_it(shop):
    an_eventful_week(shop)
    runs = shop.history
    assert [(run["date"][-2:], run["error"] or run["status"], run["reason"]) for run in runs] == [
        ("04", "released", "it's a bad file"),
        ("04", "released", "the vendor says so"),
        ("04", "OverLimit", None),
        ("03", "DataLate", None),
        ("02", "released", None),
    ]
    assert [run["counts"] and run["counts"]["in_a_only"] for run in runs] == [0, 9, 9, None, 0]
    assert all(Path(run["report"]).exists() for run in runs if run["counts"])
    printed = shop.tieout("history prices.toml").out
    assert f"Rolled back to 2026-03-02 by {getpass.getuser()}@" in printed
    assert f"Accepted by {runs[1]['by']}: the vendor says so" in printed
    assert "77123" not in printed.replace(str(Path.cwd()), "")
    assert len(json.loads(shop.tieout("history prices.toml --last 2 --json").out)) == 2


def test_the_ledger_still_knows_releases_whose_entries_are_gone(shop):
    an_eventful_week(shop)
    facts = ("run_id", "counts", "report", "accepted", "rolled_back_to", "by", "reason")
    released = [[run[fact] for fact in facts] for run in shop.history if run["status"] == "released"]
    shutil.rmtree("state/prices/history")
    assert [[run[fact] for fact in facts] for run in shop.history] == released


@pytest.mark.long
@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_a_run_that_is_stopped_in_a_step_is_not_recorded_and_leaves_the_command_that_repeats_it(shop, signal):
    Path("prices.toml").write_text(f'{COMPARE}[[then]]\ncommand = ["sh", "-c", "kill -{signal} $PPID"]\n')
    Path("in/2026-03-02.csv").write_text("sku,price\na,1\n")
    command = [sys.executable, "-c", "from tieout.cli import main; main()", "run", "prices.toml", "--date=2026-03-02"]
    stopped = subprocess.run(command, capture_output=True, text=True, check=False)
    (run,) = shop.history
    assert (run["error"], "may have applied" in run["cause"]) == ("Aborted", True)
    assert stopped.stderr.endswith(f"{run['next_command']}\n") == (signal == "TERM")
    shop.write(COMPARE)
    assert (shop.paste(run["next_command"]).status, shop.held) == (0, {"a": 1})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run prices.toml --reason why", "Give it with --accept or --release"),
        ("run prices.toml --accept --reason=", "--reason: write plain text of 1 to 400 characters"),
        ("history prices --home .", "Give the pipeline's file, like prices.toml"),
        ("history prices.toml --stack s", "Give its name, prices"),
    ],
)
def test_options_that_would_have_no_effect_are_refused(shop, words, message):
    refused = shop.tieout(words)
    assert (refused.status, message in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("error", "delivered", "afterwards"),
    [
        ("DataLate", None, "a,2\n"),
        ("BadInput", "no,key\n1,2\n", "a,2\n"),
        ("OverLimit", "sku,price\nb,1\n", None),
        ("DownstreamFailed", "sku,price\na,2\n", None),
    ],
)
def test_the_command_that_ends_a_failure_works_from_another_folder(shop, monkeypatch, error, delivered, afterwards):
    shop.write(CHECKED)
    shop.night(2, {"a": 1})
    home, file = Path.cwd(), Path.cwd() / "in/2026-03-03.csv"
    if delivered:
        file.write_text(delivered)
    Path("broken").touch()
    failed = shop.night(3, None, "--json")
    result = json.loads(failed.out)
    assert (result["error"], result["next_command"]) == (error, failed.err.splitlines()[-1])
    Path("broken").unlink()
    if afterwards:
        file.write_text(f"sku,price\n{afterwards}")
    monkeypatch.chdir("/")
    assert shop.paste(failed.err).out.endswith("Released prices for 2026-03-03.\n")
    monkeypatch.chdir(home)
    assert shop.held == ({"b": 1} if error == "OverLimit" else {"a": 2})


def test_accept_is_repeated_after_a_failed_step_but_not_for_a_file_that_nobody_has_seen(shop):
    shop.night(2, PRICES)
    shop.night(3, {"a": 1})
    Path("broken").touch()
    assert " --accept '--reason=$(it is) real' " in shop.night(3, None, "--accept", "--reason", "$(it is) real").err
    assert "--accept" not in shop.night(3, {"b": 1}, "--accept").err.splitlines()[-1]


def test_an_old_alert_does_not_accept_a_file_that_came_after_its_date_was_released(shop):
    shop.night(2, PRICES)
    alert = shop.night(3, {"a": 1}).err
    assert shop.night(3, PRICES | {"k": 1}).status == 0
    Path("in/2026-03-03.csv").write_text("sku,price\nz,1\n")
    rejected = shop.paste(alert)
    assert (rejected.status, shop.held) == (1, PRICES | {"k": 1})
    assert (shop.paste(rejected.err).status, shop.held) == (0, {"z": 1})


def test_accept_is_not_repeated_for_a_file_that_has_yet_to_come(shop):
    shop.write(CHECKED)
    assert "--accept" not in shop.night(2, None, "--accept").err.splitlines()[-1]


def test_a_fault_in_the_file_ends_with_the_command_as_it_was_typed(shop):
    shop.write(f"typo = 1\n{COMPARE}")
    failed = shop.night(2, PRICES)
    shop.write(COMPARE)
    assert (shop.paste(failed.err).status, shop.held) == (0, PRICES)


def test_the_files_for_ci_follow_the_exit_status_and_hold_the_next_command(shop):
    def night(day, prices):
        done = shop.night(day, prices, "--junit", "run.xml", "--markdown", "run.md")
        faults = [it for it in ElementTree.parse("run.xml").iter() if it.tag in ("failure", "error")]
        assert bool(faults) == bool(done.status)
        return done, Path("run.md").read_text()

    assert "Released prices for 2026-03-02" in night(2, PRICES)[1].replace("\\", "")
    rejected, page = night(3, {"a": 1})
    assert (rejected.status, rejected.err.splitlines()[-1] in page) == (1, True)
    Path("broken").touch()
    assert "DownstreamFailed" in night(4, PRICES)[1]


def test_the_overview_of_several_comparisons_has_the_command_that_ends_the_failure(shop):
    Path("prices.toml").write_text(COMPARE.replace("[compare]", '[[compare]]\nname = "x"'))
    shop.night(2, PRICES)
    result = json.loads(shop.night(3, {"a": 1}, "--json").out)
    for report in (result["report"], result["comparisons"]["x"]["report"]):
        assert Page(Path(report)).text("#command") == result["next_command"]


def test_accept_still_needs_no_rejection_first_and_can_be_repeated_for_the_same_files(shop):
    shop.night(2, PRICES)
    assert (shop.night(2, {"a": 1}, "--accept").status, shop.held) == (0, {"a": 1})
    shop.write(COMPARE.replace('"previous"', '"in/{date-1d}.csv"'))
    assert shop.night(3, {"b": 1}).status == 1
    assert [shop.night(3, None, "--accept").status for _ in range(2)] == [0, 0]
