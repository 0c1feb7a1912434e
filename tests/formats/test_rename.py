"""The `rename` option, for every kind of side."""

import json
import random
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import tieout
from tests.support.awkward import json_maker
from tests.support.files import encoded
from tieout import BadInput
from tieout.comparison.values.json_text import parse_json
from tieout.formats.columnar.vectors import text_array
from tieout.formats.json.renaming import with_new_member_names

OURS = [{"sku": n, "amount": 10 * n, "note": "amt"} for n in range(1, 4)]
THEIRS = [{"id": n, "amt": 10 * n + (n == 2), "note": "amt"} for n in range(2, 5)]
RENAME = {"id": "sku", "amt": "amount"}
KINDS = ["csv", "jsonl", "json", "parquet", "xlsx", "delta", "sqlite", "list", "arrow", "mixed"]


@pytest.fixture(params=KINDS)
def theirs(request, write, tmp_path):
    kind = request.param
    if kind in ("list", "arrow"):
        return {"rows": THEIRS if kind == "list" else pa.Table.from_pylist(THEIRS)}
    if kind == "delta":
        write_deltalake(tmp_path / "b", pa.Table.from_pylist(THEIRS))
    elif kind == "mixed":
        for form, row in zip(("csv", "jsonl", "parquet"), THEIRS, strict=True):
            write(f"b/part.{form}", encoded(form, [row]))
    elif kind == "sqlite":
        with closing(sqlite3.connect(tmp_path / "b.db")) as database, database:
            database.execute("create table t (id integer, amt integer, note text)")
            database.executemany("insert into t values (:id, :amt, :note)", THEIRS)
        return {"path": tmp_path / "b.db", "table": "t"}
    else:
        return {"path": write(f"b.{kind}", encoded(kind, THEIRS))}
    return {"path": tmp_path / "b"}


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_options_and_outputs_have_the_new_names(theirs, tmp_path, form):
    options = {"tolerance": {"amount": 1}, "out": tmp_path / "out", "output_format": form}
    result = tieout.compare(OURS, theirs | {"rename": RENAME}, key="sku", **options)
    assert (len(result.same), len(result.in_a_only), result.summary.schema_changes) == (2, 1, [])
    assert [{name: str(it) for name, it in row.items()} for row in result.in_b_only] == [
        {"sku": "4", "amount": "40", "note": "amt"}
    ]
    assert not [it for it in result.summary.warnings if "rename" in it]


def test_two_names_can_be_swapped(theirs):
    ours = [{"amt": row["id"], "id": row["amt"], "note": "amt"} for row in THEIRS]
    assert len(tieout.compare(ours, theirs | {"rename": {"id": "amt", "amt": "id"}}, key="amt").same) == 3


def test_an_absent_column_is_warned_of(theirs):
    result = tieout.compare(THEIRS, theirs | {"rename": {"ident": "id"}}, key="id")
    assert len(result.same) == 3
    assert [it for it in result.summary.warnings if it.startswith('B: `rename` does nothing for "ident"')]


def test_a_name_that_is_taken_is_refused(theirs):
    with pytest.raises(BadInput, match='`rename` cannot name "amt" "note"'):
        tieout.compare(THEIRS, theirs | {"rename": {"amt": "note"}}, key="id")


def test_a_key_s_old_name_is_gone(theirs):
    with pytest.raises(BadInput, match='"id" to match on'):
        tieout.compare(THEIRS, theirs | {"rename": RENAME}, key="id")


def test_a_header_s_name_may_differ_in_case_and_have_titles_above_it(compare):
    result = compare("sku,v\n1,x\n", "Report\n ID ,v\n1,x\n2,y\n", {"rename": {"id": "sku"}})
    assert (len(result.same), result.in_b_only, result.summary.warnings) == (1, [{"sku": "2", "v": "y"}], [])


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_only_some_parts_need_have_the_old_name(write, tmp_path, form):
    write(f"b/1.{form}", encoded(form, OURS[:1]))
    write(f"b/2.{form}", encoded(form, THEIRS[1:2]))
    summary = tieout.compare(OURS, {"path": tmp_path / "b", "rename": RENAME}, key="sku").summary
    assert (summary.counts["same"], summary.warnings) == (2, [])


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_key_can_lie_within_a_renamed_field(write, form):
    b = write(f"b.{form}", encoded(form, [{"who": {"who": n}} for n in range(3)]))
    ours = [{"person": {"who": n}} for n in range(3)]
    assert len(tieout.compare(ours, {"path": b, "rename": {"who": "person"}}, key="person.who").same) == 3


def test_a_folder_s_column_is_renamed(write, tmp_path):
    write("b/store=7/p.csv", "sku\n1\n")
    side = {"path": tmp_path / "b", "rename": {"store": "shop"}}
    result = tieout.compare(write("a.csv", "shop,sku\n7,1\n"), side, key=["shop", "sku"], resolve="b")
    assert (len(result.same), result.summary.warnings) == (1, [])


def test_two_folders_cannot_have_one_name(write, tmp_path):
    write("b/store=7/shop=8/p.csv", "sku\n1\n")
    with pytest.raises(BadInput, match='cannot name "store" "shop"'):
        tieout.compare(OURS, {"path": tmp_path / "b", "rename": {"store": "shop"}}, key="sku")


def test_a_dropped_json_row_is_known_by_its_new_key(write):
    a, b = write("a.jsonl", '{"id":1}\n{"id":2}\n{"end":2}\n'), write("b.jsonl", '{"id":1}\n{"id":2}\n')
    with pytest.raises(BadInput, match=r"b\.jsonl, line 2: the file looks cut short"):
        tieout.compare(*({"path": it, "skip_last": 1, "rename": {"id": "sku"}} for it in (a, b)), key="sku")


@pytest.mark.parametrize(
    ("side", "options", "message"),
    [
        ({"rows": [{"json": {"id": 1}}], "rename": RENAME}, {"items": True}, "cannot reach the fields of items"),
        ({"rows": THEIRS, "delimiter": ";"}, {}, '"delimiter" is for files'),
        ({"rows": "b.csv"}, {}, 'Give a file as "path"'),
    ],
)
def test_what_cannot_work_is_refused(side, options, message):
    with pytest.raises(BadInput, match=message):
        tieout.compare(OURS, side, key="sku", **options)


@pytest.mark.parametrize("seed", range(40))
def test_only_top_level_json_names_change(seed):
    rng = random.Random(seed)
    names = ["a", "é", ",", ":", "b", 'x"a', "a\\"][: rng.choice([5, 7])]
    rename = dict(zip(rng.sample(names, 2), rng.sample(["new", 'q"', "ü"], 2), strict=True))
    value = json_maker(rng) if seed % 2 else lambda: json.dumps(rng.choice([{"a": {"b": 1}}, "a", ["a", ":"], '"a":']))
    escapes, colon = rng.random() < 0.3, rng.choice([":", ":", ": ", " : "])
    members = (
        [json.dumps(it, ensure_ascii=escapes) + colon + value() for it in rng.sample(names, rng.randint(0, 4))]
        for _ in range(50)
    )
    lines = ["{" + ",".join(it) + "}\n" for it in members]
    renamed, found = with_new_member_names(text_array(lines), rename, "f")
    expected = [{rename.get(name, name): it for name, it in parse_json(line).items()} for line in lines]
    assert (repr(list(map(parse_json, renamed.to_pylist()))), found) == (repr(expected), set(rename))
