import re

import pytest

import tieout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": None}, "Say which field identifies a row."),
        ({"key": []}, "name the fields to match rows on"),
        ({"key": ["k", " "]}, "a field's name cannot be blank."),
        ({"key": [("id", "user_id")]}, "name the fields to match rows on"),
        ({"key": {"a": "id"}}, "b: this is required."),
        ({"skipp": "v"}, 'unknown key "skipp". Did you mean "skip"?'),
        ({"skip": 5}, "a field's name or a list of names"),
        ({"resolve": "newest"}, "resolve: Input should be 'a', 'b', 'mix' or 'both'"),
        ({"mix_except": "v"}, 'mix_except applies only with resolve = "mix"'),
        ({"prefer": "a"}, 'prefer applies only with resolve = "mix"'),
        ({"tolerance": 0.1}, "give each field its own tolerance"),
        ({"tolerance": {"v": -1}}, '"-1" is not a tolerance'),
        ({"tolerance": {"v": float("nan")}}, '"nan" is not a tolerance'),
        ({"tolerance": {"k": 1}}, '"k" is a key'),
        ({"only": "k"}, "no value would be checked"),
        ({"fail_over": {"diferent": 1}}, 'Did you mean "different"?'),
        ({"fail_over": {"different": 0.02}}, "0.02 is not a limit"),
        ({"memory": 512}, "512 bytes is too little"),
        ({"concurrency": 0}, "concurrency: Input should be greater than or equal to 1"),
        ({"samples": 1001}, "samples: Input should be less than or equal to 1000"),
        ({"escape_formulas": True}, "escape_formulas applies to CSV and TSV outputs, not jsonl"),
        ({"write": ["diferent"]}, 'write: there is no output "diferent". Did you mean "different"?'),
        ({"write": ["error"]}, 'It is written whenever on_error = "port"'),
        ({"write": False}, "list the outputs to write"),
        ({"write": [], "compression": "gzip"}, "`write` lists none"),
        ({"compression": "zip"}, "compression: Input should be 'gzip' or 'zstd'"),
        ({"items": True, "output_format": "csv"}, "items do not fit in csv outputs"),
    ],
)
def test_a_faulty_option_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(tieout.BadInput, match=re.escape(message)):
        tieout.compare([{"k": 1}], [{"k": 1}], **{"key": "k"} | options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


# Of A's 100 rows, 10 are gone and 5 changed. B has 200 readable rows and 3 others.
A = [{"k": n, "v": 0} for n in range(100)]
B = [{"k": n, "v": int(n < 15)} for n in range(10, 210)] + ["broken"] * 3


@pytest.mark.parametrize(
    ("output", "enough", "too_little", "sentence"),
    [
        ("different", 5, 4, "different has 5 rows, over the limit of 4."),
        ("different", "5%", "4.99%", "different has 5 rows, 5% of A's 100, over the limit of 4.99%."),
        ("in_a_only", "10%", "0%", "in_a_only has 10 rows, 10% of A's 100, over the limit of 0%."),
        ("in_b_only", "55%", "54.9%", "in_b_only has 110 rows, 55% of B's 200, over the limit of 54.9%."),
        ("error", "1%", "0.99%", "error has 3 rows, 1% of both sides' 303, over the limit of 0.99%."),
    ],
)
def test_a_limit_is_passed_only_above_it(output, enough, too_little, sentence):
    within, over = (
        tieout.compare(A, B, "k", on_error="continue", fail_over={output: limit}) for limit in (enough, too_little)
    )
    assert (within.summary.status, within.summary.over_limit) == ("accepted", [])
    assert (over.summary.status, over.summary.over_limit) == ("rejected", [sentence])
    assert over.different == within.different != []


def test_a_share_of_an_empty_side_is_never_passed():
    assert tieout.compare([], [], "k", fail_over={"in_a_only": "0%", "error": "0%"}).summary.status == "accepted"
