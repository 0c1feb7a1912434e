"""Deliveries that must not be released, though their counts are within the limits."""

import json
from pathlib import Path

import pytest

from tests.support.pipelines import NIGHTLY, Consumer, deploy, four_counts, march, night

GUARDS = 'on_schema_change = "fail"\non_unchanged = "fail"\n'


@pytest.fixture
def nightly(tieout):
    """Runs a `previous` pipeline on a day's folder, after these files have been put in it."""

    def run(day, files, options="", flags=""):
        Path("p.toml").write_text(f'[compare]\na = "previous"\nb = "in/{{date}}/"\nkey = "k"\n{options}')
        for name, text in ({"p.csv": files} if isinstance(files, str) else files).items():
            path = Path(f"in/2026-03-0{day}", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        done = tieout(f"run p.toml --date 2026-03-0{day} --json {flags}")
        return done.status, json.loads(done.out)

    return run


def test_a_dropped_column_is_rejected_until_it_is_accepted(nightly):
    assert nightly(2, "k,v,w\n1,a,x\n", GUARDS)[0] == 0
    status, result = nightly(3, "k,v\n1,a\n", GUARDS)
    assert (status, result["error"]) == (1, "OverLimit")
    assert 'only A has "w"' in result["cause"]
    assert nightly(3, {}, GUARDS, "--accept")[1]["status"] == "released"
    assert four_counts(nightly(4, "k,v\n1,a\n2,b\n", GUARDS)[1]) == (0, 1, 0, 1)


def test_an_old_file_under_todays_name_is_rejected(nightly):
    for day, value in ((2, "a"), (3, "b"), (4, "c")):
        assert nightly(day, f"k,v\n1,{value}\n", GUARDS)[0] == 0
    status, result = nightly(5, "k,v\n1,a\n", GUARDS)
    assert status == 1
    assert "B has the same bytes as the delivery of 2026-03-02" in result["cause"]
    assert "No row was added, removed or changed" in nightly(5, "v,k\nc,1\n", GUARDS)[1]["cause"]
    assert nightly(5, {}, GUARDS, "--accept")[0] == 0


def test_repeating_a_released_run_is_not_a_resent_file(nightly):
    for day, value in ((2, "a"), (2, "a"), (3, "b"), (3, "b")):
        assert nightly(day, f"k,v\n1,{value}\n", GUARDS)[1]["status"] == "released"


def test_a_row_that_moved_to_another_partition_is_a_change(nightly):
    nightly(2, {"shop=1/p.csv": "k,v\n1,a\n"}, GUARDS)
    status, result = nightly(3, {"shop=2/p.csv": "k,v\n1,a\n"}, GUARDS)
    assert (status, Path(result["outputs"]["different"]).read_text()) == (0, "k,v,shop\n1,a,2\n")


def test_an_old_folder_is_known_under_other_file_names_and_skipped_folders(nightly):
    options = GUARDS + 'skip = "dt"'
    assert nightly(2, {"dt=2/a.csv": "k,v\n1,x\n", "dt=2/b.csv": "k,v\n2,x\n"}, options)[0] == 0
    assert nightly(3, {"dt=3/a.csv": "k,v\n1,y\n", "dt=3/b.csv": "k,v\n2,y\n"}, options)[0] == 0
    result = nightly(4, {"dt=4/f.csv": "k,v\n1,x\n", "dt=4/0.csv": "k,v\n2,x\n"}, options)[1]
    assert "the same bytes as the delivery of 2026-03-02" in result["cause"]


def test_a_partition_that_went_or_was_renamed_is_a_change_of_schema(nightly):
    nightly(2, {"shop=1/p.csv": "k,v\n1,a\n"}, GUARDS)
    assert 'only A has "shop"' in nightly(3, "k,v\n1,b\n", GUARDS)[1]["cause"]
    assert 'only B has "store"' in nightly(4, {"store=1/p.csv": "k,v\n1,b\n"}, GUARDS)[1]["cause"]
    assert nightly(5, {"p.csv": "k,v,shop\n1,b,1\n"}, GUARDS)[0] == 0


def test_an_empty_part_releases_nothing_and_the_baseline_stays(nightly):
    nightly(2, {"a.csv": "k\n1\n", "b.csv": "k\n2\n"})
    status, result = nightly(3, {"a.csv": "k\n1\n", "b.csv.gz": ""})
    assert (status, result["error"]) == (2, "BadInput")
    assert four_counts(nightly(4, "k\n1\n2\n")[1]) == (0, 2, 0, 0)


def test_a_mistyped_only_fails_from_the_first_run(nightly):
    status, result = nightly(2, "k,amt\n1,5\n", 'only = "amount"')
    assert (status, result["error"]) == (2, "BadInput")


def test_deployed_a_resent_file_starts_no_step_and_alerts(cloud):
    deploy(cloud, **NIGHTLY | {"compare": NIGHTLY["compare"] | {"on_unchanged": "fail", "on_schema_change": "fail"}})
    consumer = Consumer(cloud)
    endings = [night(cloud, day, {"a": price}).error for day, price in ((2, 1), (3, 2), (4, 1))]
    assert (endings, consumer.prices) == ([None, None, "OverLimit"], {"a": 2})
    assert "the same bytes as the delivery of 2026-03-02" in cloud.messages[-1]["Message"]
    cloud.run({"scheduled_time": march(4).isoformat(), "rerun": True, "accept": True})
    assert consumer.prices == {"a": 1}
