"""The terminal's summary is as true as the page."""

from pathlib import Path


def test_unreadable_rows_are_set_apart_and_the_first_is_placed(tieout):
    Path("a.csv").write_text("id,v\n1,x\n")
    Path("b.csv").write_text("id,v\n1,x\n2,x,y\n")
    done = tieout("compare a.csv b.csv --key id --on-error continue")
    assert done.out.startswith("A has 1 readable row and B has 1.")
    assert "B's first unreadable row is b.csv, line 3: 3 cells where the header has 2." in done.err


def test_examples_that_look_the_same_are_told_apart(tieout):
    key = "k" * 50
    Path("a.csv").write_text(f"id,v\n{key}1{key},caf\xe9\n{key}2{key},山田\u3000太郎\n", "utf-8")
    Path("b.csv").write_text(f"id,v\n{key}1{key},cafe\u0301\n{key}2{key},山田\u3000次郎\n", "utf-8")
    lines = [line for line in tieout("compare a.csv b.csv --key id").out.splitlines() if " -> " in line]
    keys, _, changes = zip(*(line.partition("  v  ") for line in lines), strict=True)
    assert len(set(keys)) == 2
    assert sorted(changes) == [
        "caf\xe9 -> cafe\u0301  [composed and decomposed letters (decomposed in B)]",
        "山田\u3000太郎 -> 山田\u3000次郎",
    ]


def test_an_example_shows_the_leaf_that_changed_and_not_one_that_is_skipped(tieout):
    Path("a.jsonl").write_text('{"id":1,"who":{"seen":1,"city":"Oslo"}}')
    Path("b.jsonl").write_text('{"id":1,"who":{"seen":2,"city":"Lima"}}')
    assert "  1  who  city: Oslo -> city: Lima\n" in tieout("compare a.jsonl b.jsonl --key id --skip who.seen").out


def test_a_first_run_is_not_said_to_be_over_its_limits(tieout):
    Path("b.csv").write_text("id\n1\n")
    Path("p.toml").write_text('[compare]\na = "previous"\nb = "b.csv"\nkey = "id"\nfail_over = { in_b_only = "5%" }\n')
    done = tieout("run p.toml --date 2026-03-02")
    assert (done.status, "First run" in done.err, "over the limit" in done.err) == (0, True, False)
