"""After a rollback the consumer has that date's data, and later runs carry on from there."""

import json
import os
import random
from pathlib import Path

import pytest

from tests.pipeline.operating.conftest import COMPARE
from tests.support.pipelines import as_csv

GOOD = dict.fromkeys("abcdefghij", 1)
BAD = {"a": 900, "z": 5}


def accept_a_bad_file(shop):
    assert shop.night(2, GOOD).status == 0
    rejected = shop.night(3, BAD)
    assert (rejected.status, shop.paste(rejected.err).status, shop.held) == (1, 0, BAD)
    return rejected.err


def test_the_steps_get_the_changes_that_undo_a_bad_file_and_the_next_night_starts_from_there(shop):
    accept_a_bad_file(shop)
    for file in Path("in").iterdir():
        file.unlink()
    result = json.loads(shop.roll_back(2, "--json").out)
    assert (result["status"], result["date"], result["rolled_back_to"]) == ("released", "2026-03-03", "2026-03-02")
    assert result["counts"] == {"in_a_only": 1, "same": 0, "different": 1, "in_b_only": 9, "error": 0}
    assert shop.held == GOOD
    assert json.loads(shop.night(4, GOOD | {"b": 2}, "--json").out)["counts"]["same"] == 9
    assert shop.held == GOOD | {"b": 2}


def test_the_old_alert_does_not_release_the_bad_file_again_and_a_corrected_one_goes_through(shop):
    alert = accept_a_bad_file(shop)
    assert shop.roll_back(2).out.endswith("Rolled prices back to the delivery of 2026-03-02.\n")
    assert ("was rolled back" in shop.paste(alert).err, shop.held) == (True, GOOD)
    assert (shop.night(3, GOOD | {"k": 1}).status, shop.held) == (0, GOOD | {"k": 1})


def test_a_file_that_was_rolled_back_and_is_still_there_goes_out_again_only_with_release(shop):
    shop.write(COMPARE.replace("{date}", "latest"))
    for day in (2, 3, 4):
        Path("in/latest.csv").write_text(f"sku,price\na,{day}\n")
        shop.night(day)
    shop.roll_back(3)
    shop.roll_back(2)
    assert (shop.night(4).status, shop.night(5).status, shop.held) == (2, 2, {"a": 2})
    assert (shop.night(5, None, "--release").status, shop.held) == (0, {"a": 4})


def test_a_date_that_ended_with_a_rollback_is_not_taken_for_its_bad_file_once_later_runs_are_released(shop):
    accept_a_bad_file(shop)
    shop.roll_back(2)
    shop.night(4, GOOD | {"a": 900})
    _, undone, accepted, *_ = (run["run_id"] for run in shop.history)
    refused = shop.roll_back(3)
    assert (refused.status, undone in refused.err, accepted in refused.err) == (2, True, True)
    assert (shop.roll_back(undone).status, shop.held) == (0, GOOD)


def test_undoing_a_file_that_repeated_its_rows_deletes_none_of_their_keys(shop):
    shop.night(2, GOOD)
    Path("in/2026-03-03.csv").write_text(as_csv(GOOD) + "a,900\nb,1\nz,5\n")
    assert shop.night(3).status == 0
    shop.write(f'{COMPARE}on_duplicate = "fail"\n')
    assert (shop.roll_back(2).status, shop.held) == (0, GOOD)
    shop.write(COMPARE)
    assert (shop.night(3, GOOD).status, shop.held) == (0, GOOD), "nor does the vendor's going back to the same file"


def test_a_rollback_can_be_undone_and_one_to_where_things_stand_starts_no_step(shop):
    accept_a_bad_file(shop)
    shop.roll_back(2)
    again = shop.roll_back(2)
    assert (again.status, "Nothing to undo" in again.out, "loaded" in again.err) == (0, True, False)
    assert (shop.roll_back(3).status, shop.held) == (0, BAD)


def test_a_run_id_reaches_the_delivery_that_a_correction_replaced(shop):
    shop.night(2, GOOD)
    shop.night(2, GOOD | {"a": 900})
    assert (shop.roll_back(shop.history[-1]["run_id"]).status, shop.held) == (0, GOOD)


def test_a_rejection_from_before_a_rollback_cannot_be_accepted_against_the_new_baseline(shop):
    shop.night(2, GOOD)
    shop.night(3, GOOD | {"k": 1})
    shop.night(3, BAD)
    shop.roll_back(2)
    assert "no longer those that were rejected" in shop.night(3, None, "--accept").err
    assert shop.held == GOOD


def test_a_failed_rollback_is_not_recorded_and_ends_with_the_command_that_repeats_it(shop):
    accept_a_bad_file(shop)
    Path("broken").touch()
    failed = shop.roll_back(2)
    assert (failed.status, shop.held) == (2, BAD)
    Path("broken").unlink()
    assert (shop.paste(failed.err).status, shop.held) == (0, GOOD)
    assert shop.history[0]["reason"] == "it's a bad file"


def test_it_waits_for_no_file_ignores_days_off_and_leaves_the_bad_file_stale(shop):
    check = '[[check]]\npath = "in/latest.csv"\nfresh = true\nmax_checks = 1\n'
    settings = check + COMPARE.replace("{date}", "latest") + 'on_unchanged = "fail"\n'
    shop.write(settings)
    for day, text in ((2, "sku,price\na,1\n"), (3, "sku,price\na,900\n")):
        Path("in/latest.csv").write_text(text)
        os.utime("in/latest.csv", (day * 1000, day * 1000))
        assert shop.night(day).status == 0
    shop.write(f"holidays = [2026-03-03]\n{settings}")
    assert (shop.roll_back(2).status, shop.held) == (0, {"a": 1})
    assert "DataLate" in shop.night(4).err
    Path("in/latest.csv").write_text("sku,price\na,2\n")
    os.utime("in/latest.csv", (4000, 4000))  # It came before the rollback.
    assert (shop.night(4).status, shop.held) == (0, {"a": 2})


def test_it_crosses_a_renamed_key_and_a_dated_first_line(shop):
    dated = COMPARE.replace('"in/{date}.csv"', '{ path = "in/{date}.csv", first_line = "HDR,{date},{rows}" }')
    for day, key, text in ((2, '"sku"', "sku,price\na,1\n"), (3, '{ a = "sku", b = "id" }', "id,price\na,900\n")):
        shop.write(dated.replace('"sku"', key))
        Path(f"in/2026-03-0{day}.csv").write_text(f"HDR,2026-03-0{day},1\n{text}")
        assert shop.night(day).status == 0
    assert (shop.roll_back(2).status, shop.held) == (0, {"a": 1})


@pytest.mark.parametrize(
    ("to", "message"),
    [
        (2, "its delivery is no longer kept (see `keep`). These are kept: 2026-03-05, 2026-03-04."),
        (3, "no delivery was released for it"),
        ("yesterday", 'yesterday: write a date like "2026-03-02", or the id of a run'),
    ],
)
def test_a_date_with_no_kept_delivery_is_refused(shop, to, message):
    shop.write(f"{COMPARE}keep = 2\n")
    for day in (2, 4, 5):
        shop.night(day, GOOD | {"a": day})
    shop.write(COMPARE)  # Raising keep brings nothing back.
    refused = shop.roll_back(to)
    assert (refused.status, message in refused.err, shop.held["a"]) == (2, True, 5)


def test_only_a_pipeline_that_keeps_deliveries_can_roll_back(shop):
    shop.write(COMPARE.replace('"previous"', '"in/{date-1d}.csv"'))
    assert "keeps no deliveries" in shop.roll_back(2).err


def test_several_comparisons_roll_back_together_or_not_at_all(shop):
    table = '[[compare]]\nname = "{0}"\na = "previous"\nb = "in/{0}.csv"\nkey = "sku"\n'
    for day, names in ((2, "x"), (3, "xy"), (4, "xy")):
        Path("prices.toml").write_text("".join(map(table.format, names)))
        for name in names:
            Path(f"in/{name}.csv").write_text(f"sku,price\n{name},{day}\n")
        assert shop.night(day).status == 0
    assert "y has no part in the delivery of 2026-03-02" in shop.roll_back(2).err
    for name, result in json.loads(shop.roll_back(3, "--json").out)["comparisons"].items():
        assert Path(result["outputs"]["different"]).read_text().split() == ["sku,price", f"{name},3"]


@pytest.mark.parametrize(("before", "after"), [("xy", "x"), ("x", "z")], ids=["taken out", "renamed"])
def test_an_edit_of_the_comparisons_does_not_put_kept_deliveries_out_of_reach(shop, before, after):
    table = '[[compare]]\nname = "{0}"\na = "previous"\nb = "in/latest.csv"\nkey = "sku"\n'
    Path("prices.toml").write_text("".join(map(table.format, before)))
    for day in (2, 3):
        Path("in/latest.csv").write_text(f"sku,price\na,{day}\n")
        shop.night(day)
    Path("prices.toml").write_text(table.format(after) + 'continues = "x"\n' * (after == "z"))
    result = json.loads(shop.roll_back(2, "--json").out)["comparisons"][after]
    assert Path(result["outputs"]["different"]).read_text().split() == ["sku,price", "a,2"]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_any_mixture_of_nights_corrections_failures_and_rollbacks_keeps_the_consumer_in_step(shop, seed):
    chance, day, released = random.Random(seed), 1, {}
    shop.write(COMPARE.replace('"30%"', '"100%"'))
    for _ in range(25):
        action = chance.choice(["night", "night", "correct", "roll back", "fail"]) if released else "night"
        if action == "roll back":
            to = chance.choice(list(released))
            run_id, prices = released[to]
            assert (shop.roll_back(to if to == max(released) else run_id).status, shop.held) == (0, prices)
            continue
        day += action != "correct"
        prices = {sku: chance.randrange(3) for sku in chance.sample("abcdef", 4)}
        if action == "fail":
            Path("broken").touch()
            assert shop.night(day, prices).status == 2
            Path("broken").unlink()
        else:
            assert (shop.night(day, prices).status, shop.held) == (0, prices)
            released[day] = shop.history[0]["run_id"], prices
