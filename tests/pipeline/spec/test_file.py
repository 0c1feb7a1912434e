"""Reading pipeline files."""

import json
import re
from pathlib import Path

import pytest

from tieout.errors import BadInput
from tieout.pipeline.spec.file import load_pipeline
from tieout.pipeline.spec.model import PipelineSpec

ROOT = Path(__file__).parents[3]
CHECK = '[[check]]\npath = "a.csv"\nmax_checks = 1\n'
COMPARE = '[compare]\na = "a.csv"\nb = "b.csv"\nkey = "id"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, name="prices.toml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_pipeline(tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a [[check]] table, a [compare] table, or both"),
        ("[[check]\n", "line 1"),
        (CHECK.encode("utf-16"), "Save it as UTF-8"),
        (f'shedule = "x"\n{CHECK}', 'unknown key "shedule". Did you mean "schedule"?'),
        (f'{CHECK}{CHECK}evry = "1m"', 'check #2: unknown key "evry". Did you mean "every"?'),
        (f'schedule = "rate(1 day)"\n{CHECK}', "schedule: rate(…) has no fixed firing times"),
        (f'schedule = "cron(0 2 * * *)"\n{CHECK}', "cron(0 2 * * ? *)"),
        (f'timezone = "Europe/Londn"\n{CHECK}', 'Did you mean "Europe/London"?'),
        (f'notify = "oncall"\n{CHECK}', "not an email address"),
        (f'decrypt_with = "alias/vendor"\n{CHECK}', "decrypt_with #1: give the key's ARN"),
        (f'{CHECK}source = "vendor"', "Add a [source.vendor] table"),
        (CHECK.replace("a.csv", "../a.csv"), "a path inside the pipeline's home"),
        (CHECK.replace("a.csv", "{day}.csv"), '"{day}" is not a placeholder'),
        (CHECK.replace("a.csv", "{date:%Y%M%d}"), "months are %m"),
        (CHECK.replace("a.csv", "{date:YYYYMMDD}"), "strftime codes"),
        (CHECK.replace("= 1", "= 500"), "24 hours"),
        (f'timeout = "1h"\n{CHECK.replace("= 1", "= 48")}', "check #1: it may wait 3h55m, and the run's timeout is 1h"),
        (COMPARE.replace("b.csv", "**/b.csv"), "the copies that tieout keeps"),
        (f'timezone = "localtime"\n{CHECK}', 'no time zone "localtime"'),
        (f'{CHECK}[[then]]\nsqs = "my queue"', "sqs takes a name, or an ARN"),
        (COMPARE.replace("a.csv", "Previous"), 'write a = "previous", exactly so'),
        (COMPARE.replace("b.csv", "previous"), 'only a can be "previous"'),
        (COMPARE.replace("a.csv", "previous") + "keep = 1", "compare.keep"),
        (f'{COMPARE}memory = "8GB"', "raise memory under [function]"),
        (COMPARE.replace("b.csv", "b.xlsx") + 'engine = "spark"', "Spark"),
        (f'{COMPARE}parameters = "node.json"', "node.json: no such file"),
        (f'{CHECK}[[then]]\nlambda = "f"\nsns = "t"', "then #1: a step takes exactly one of"),
        (f'{CHECK}[[then]]\nsqs = "https://queue.example/1/q"', "sqs takes a name, or an ARN"),
        (f'{CHECK}[source.v]\ntype = "ftp"\nhost = "h"\npassword = "hunter2"', "does not belong in a pipeline file"),
    ],
)
def test_a_mistake_is_named_with_its_file_place_and_fix(load, text, message):
    with pytest.raises(BadInput) as refusal:
        load(text)
    assert message in str(refusal.value)
    assert re.search(r"prices\.toml|node\.json", str(refusal.value))
    assert "hunter2" not in str(refusal.value)


def test_a_file_saved_on_windows(load):
    assert load("\ufeff" + CHECK.replace("\n", "\r\n")) == load(CHECK)


def test_the_files_name_is_the_pipelines(load):
    assert load(CHECK, "eu_prices-2.toml").name == "eu_prices-2"
    with pytest.raises(BadInput, match="cannot name a pipeline"):
        load(CHECK, "my prices.toml")


def test_a_nodes_json_gives_the_options_and_the_table_wins(load, tmp_path):
    node = {"parameters": {"mergeByFields": {"values": [{"field1": "id", "field2": "no"}]}, "resolve": "mix"}}
    (tmp_path / "node.json").write_text(json.dumps(node))
    compare = load('[compare]\na = "a.csv"\nb = "b.csv"\nparameters = "node.json"\nresolve = "both"').compare
    assert (compare.key[0].b, compare.resolve) == ("no", "both")


def test_resolve_beside_a_node_drops_the_nodes_settings_for_a_mix(load, tmp_path):
    node = {"mergeByFields": {"values": [{"field1": "id", "field2": "id"}]}, "resolve": "mix", "exceptWhenMix": "v"}
    (tmp_path / "node.json").write_text(json.dumps(node | {"preferWhenMix": "input1"}))
    compare = load('[compare]\na = "a.csv"\nb = "b.csv"\nparameters = "node.json"\nresolve = "a"').compare
    assert (compare.resolve, list(compare.mix_except)) == ("a", [])


def documented():
    pages = ("README.md", "docs/pipelines.md", "docs/several-comparisons.md")
    return re.findall(r"```toml\n(.*?)```", "".join((ROOT / page).read_text() for page in pages), re.DOTALL)


@pytest.mark.parametrize("text", documented(), ids=range(len(documented())))
def test_documented_files_load_and_reach_the_functions_whole(load, text):
    spec = load(text if "[[check]]" in text or "[compare]" in text else f"{text}\n{COMPARE}")
    sent = PipelineSpec.parse(json.loads(spec.to_json()))
    assert sent.model_dump(exclude={"notify", "then"}) == spec.model_dump(exclude={"notify", "then"})
