"""[[compare]] and [compare_defaults], as the file is read."""

import pytest

from tieout.errors import BadInput
from tieout.pipeline.spec.file import load_pipeline
from tieout.pipeline.spec.model import MOST_COMPARISONS, PipelineSpec

DEFAULTS = """
[source.erp]
type = "sqlite"
path = "erp.db"

[compare_defaults]
a = { source = "erp", table = "{name}" }
b = { path = "lake/{name}/{date}.csv", delimiter = ";" }
key = "id"
fail_over = { in_a_only = 0, different = 0 }
"""


def named(name, more=""):
    return f'[[compare]]\nname = "{name}"\n{more}\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "shop.toml").write_text(text)
        return load_pipeline(tmp_path / "shop.toml")

    return load


def test_each_comparison_gets_the_defaults_with_its_own_name(load):
    orders, lines = load(DEFAULTS + named("orders") + named("lines", 'key = ["id", "line"]')).comparisons
    assert (orders.a.table, orders.b.path, orders.b.delimiter) == ("orders", "lake/orders/{date}.csv", ";")
    assert ([it.a for it in orders.key], [it.a for it in lines.key], lines.a.table) == (["id"], ["id", "line"], "lines")


def test_a_limit_of_its_own_leaves_the_shared_ones_in_force(load):
    (orders,) = load(DEFAULTS + named("orders", "fail_over = { different = 5 }")).comparisons
    assert orders.fail_over == {"in_a_only": 0, "different": 5}


def test_a_side_of_its_own_keeps_the_shared_source_and_read_options(load):
    (one,) = load(DEFAULTS + named("one", 'a = { query = "select 1" }\nb = "{{name}}.csv"')).comparisons
    assert (one.a.source, one.a.table, one.a.query) == ("erp", None, "select 1")
    assert (one.b.path, one.b.delimiter) == ("{{name}}.csv", ";")
    assert load(DEFAULTS + named("one", 'a = "previous"')).uses_previous


def test_a_shared_keep_goes_only_where_it_applies_and_widths_are_replaced_whole(load):
    shared = (
        '[compare_defaults]\na = "previous"\nb = { path = "b.txt", widths = { id = 1, v = 2 } }\nkey = "id"\nkeep = 5\n'
    )
    kept, plain = load(shared + named("kept") + named("plain", 'a = "a.csv"\nb.widths = { w = 3, id = 1 }')).comparisons
    assert (kept.keep, list(plain.b.widths)) == (5, ["w", "id"])


def test_the_functions_read_the_same_settings(load):
    spec = load("holidays = [2026-12-24]\n" + DEFAULTS + named("orders") + named("lines", 'a = "previous"\nkeep = 2'))
    again = PipelineSpec.model_validate_json(spec.to_json())
    assert (again.comparisons, again.holidays) == (spec.comparisons, spec.holidays)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DEFAULTS + "[[compare]]\n", "#1.name: this is required"),
        (DEFAULTS + named("orders") + named("Orders"), 'tables are named "orders"'),
        (DEFAULTS + named("same"), 'a folder "same" of its own'),
        (DEFAULTS + named("a/b"), "cannot name a comparison"),
        (DEFAULTS + named("x") + named("y", "skipp = 1"), '#2: unknown key "skipp". Did you mean "skip"?'),
        (DEFAULTS + "skipp = 1\n" + named("x"), 'compare_defaults: unknown key "skipp". Did you mean "skip"?'),
        (DEFAULTS + 'name = "x"\n[[compare]]\n', "compare_defaults: each comparison has its own name"),
        (DEFAULTS + 'continues = "y"\n' + named("x"), "each comparison has its own continues"),
        ("compare = []" + DEFAULTS, "the list is empty"),
        (DEFAULTS + named("x", 'b = "../x.csv"'), "compare x.b.path:"),
        (DEFAULTS + named("x", 'continues = "y"'), 'continues applies only with a = "previous"'),
        (DEFAULTS + named("x", 'a = "previous"\ncontinues = true'), "give the comparison's former name"),
        (DEFAULTS + '[compare]\na = "a"\nb = "b"\nkey = "k"', "Move its keys to [compare]"),
        ('[compare]\nname = "x"\na = "a"\nb = "b"\nkey = "k"', "with two brackets"),
        (DEFAULTS + "".join(named(f"t{n}") for n in range(MOST_COMPARISONS + 1)), "Split them between pipelines"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes(load, text, message):
    with pytest.raises(BadInput) as refusal:
        load(text)
    assert message in str(refusal.value)
