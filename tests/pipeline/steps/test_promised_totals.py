"""Control totals in a pipeline: a broken promise releases nothing, and its sums reach only people."""

import hashlib
import json
from pathlib import Path

import pytest

from tests.support.pipelines import NIGHTLY, deploy, events_of, four_counts, march

LINES = 'first_line = "HDR,{date:%Y%m%d},*", trailer = "TRL,{rows},{sum:price}"'
ROWS = "sku,price\na,7000\nb,654\n"


def framed(day, total=7654):
    return f"HDR,2026030{day},shop\n{ROWS}TRL,2,{total}\n"


@pytest.fixture
def night(tieout):
    def run(day, text, read=LINES, flags=""):
        Path("p.toml").write_text(f'[compare]\na = "previous"\nb = {{ path = "{{date}}.csv", {read} }}\nkey = "sku"\n')
        Path(f"2026-03-0{day}.csv").write_text(text)
        done = tieout(f"run p.toml --date 2026-03-0{day} --json {flags}")
        done.result = json.loads(done.out)
        return done

    return run


def test_a_mismatch_is_never_released_and_the_baseline_stays(night):
    assert night(2, framed(2)).result["status"] == "released"
    for flags in ("", "--accept"):
        refused = night(3, framed(3, 7655), flags=flags)
        assert (refused.status, refused.result["error"]) == (2, "BadInput")
        assert "  promised  7,655\n  found     7,654" in refused.err
        assert "7,65" not in refused.out
    report = Path(refused.result["cause"].rpartition(" ")[2])
    assert "7,655" in report.read_text()
    assert sorted(path.name for path in report.parent.iterdir()) == ["_request.json", "report.html"]
    assert not list(Path("results").rglob("*2026-03-03*"))
    assert four_counts(night(4, framed(4)).result) == (0, 2, 0, 0)


def test_yesterdays_file_under_todays_name_is_refused(night):
    assert 'the first line does not match "HDR,20260303,*"' in night(3, framed(2)).result["cause"]


def test_a_baseline_is_read_as_it_was_delivered_when_the_options_change(night):
    assert night(2, ROWS, 'format = "csv"').status == 0
    for day, text, read in (
        (3, framed(3), LINES),
        (4, framed(4), "skip_last = 1, header_row = 2"),
        (5, framed(5), LINES),
        (6, ROWS, 'format = "csv"'),
    ):
        result = night(day, text, read).result
        assert four_counts(result) == (0, 2, 0, 0)
        assert json.loads(Path(result["summary"]).read_text())["warnings"] == []


def test_a_control_file_is_needed_only_on_its_own_day(night):
    read = 'control = { path = "{date}.md5", holds = "{md5} {date}" }'
    assert "2026-03-02.md5: this control file is missing" in night(2, ROWS, read).result["cause"]
    for day in (2, 3):
        Path(f"2026-03-0{day}.md5").write_text(f"{hashlib.md5(ROWS.encode()).hexdigest()} 2026-03-0{day}\n")
        assert night(day, ROWS, read).result["status"] == "released"
        Path(f"2026-03-0{day}.md5").unlink()


def test_the_file_refuses_a_malformed_template(night):
    assert '"{count}" is not a placeholder' in night(2, ROWS, 'trailer = "TRL,{count}"').result["cause"]


@pytest.mark.long
def test_deployed_the_sums_are_only_in_the_report(cloud):
    control = {"path": "totals/{date}.txt", "holds": "{sum:price}"}
    b = {"path": NIGHTLY["compare"]["b"], "trailer": "TRL,{rows},*", "control": control}
    deploy(cloud, **NIGHTLY | {"compare": NIGHTLY["compare"] | {"b": b}})
    for day, total in ((2, "7654.125"), (3, "7655.125")):
        cloud.advance(march(day))
        cloud.put(f"incoming/prices_2026030{day}.csv", "sku,price\na,7000.125\nb,654\nTRL,2,7654.125\n")
        cloud.put(f"totals/2026-03-0{day}.txt", total)
        run = cloud.fire(march(day)).wait()
    assert (run.error, len(events_of(cloud, "RunFailed"))) == ("BadInput", 1)
    assert b"7,655.125" in cloud.get(run.message.splitlines()[0].rpartition(" ")[2])
    history = cloud.client("stepfunctions").get_execution_history(executionArn=run.arn)
    told = str([cloud.messages, events_of(cloud, "RunFailed"), cloud.logs, history["events"]])
    assert "promises a sum" in told
    assert not any(digits in told for digits in ("654.125", "655.125"))
