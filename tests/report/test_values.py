"""How the report shows one value, key or change."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieout.report.view.values import shown_change, shown_key, shown_value
from tieout.report.view.word_diff import edits_between

SENTENCE = "The harbour board reviews its annual budget in March. "
PERSIAN = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"


def text_of(pieces):
    return "".join(f"[{it.text}]" if it.is_changed else it.text for it in pieces)


def marks_of(pieces):
    return [it.text for it in pieces if it.is_changed]


@pytest.mark.parametrize(
    ("x", "y", "shown"),
    [
        (10.5, 12.5, ("10.5", "12.5")),
        ("Port of Oslo", "Port of Bergen", ("Port of [Oslo]", "Port of [Bergen]")),
        ("a red boat", "a big red boat", ("a red boat", "a [big ]red boat")),
        ("山田\u3000太郎", "山田\u3000次郎", ("山田\u3000[太]郎", "山田\u3000[次]郎")),
        (f"{PERSIAN} 1", f"{PERSIAN} 2", (f"{PERSIAN} [1]", f"{PERSIAN} [2]")),
        ("1", 1, ('"1"', "1")),
        ("", None, ("empty", "null")),
    ],
)
def test_changed_words_are_marked(x, y, shown):
    change = shown_change(x, y)
    assert (text_of(change.a), text_of(change.b)) == shown


def test_changes_far_apart_in_a_long_text_are_all_marked():
    a = "".join(f"{SENTENCE}{n}. " for n in range(2000)) + "The end"
    change = shown_change(a, a.replace(" 7. ", " seven. ").replace(" 1000. ", " many. ") + " too")
    assert (marks_of(change.a), marks_of(change.b)) == (["7", "1000"], ["seven", "many", " too"])
    assert len(text_of(change.b)) < 300


def test_changes_past_the_most_that_are_shown_are_spoken_of():
    change = shown_change(SENTENCE * 50, SENTENCE.replace("March", "May") * 50)
    assert (marks_of(change.b), change.note) == (["May"] * 12, "Only the first 12 changes in this text are shown")


@given(*[st.lists(st.sampled_from(["a", "b", " ", ",", "\n", "語", "x" * 150]), max_size=25).map("".join)] * 2)
def test_edits_add_up_to_both_texts(a, b):
    edits = list(edits_between(a, b))
    assert ("".join(it.kept + it.old for it in edits), "".join(it.kept + it.new for it in edits)) == (a, b)
    if a != b:
        change = shown_change(a, b)
        assert change.a != change.b


@pytest.mark.parametrize(
    ("x", "y", "note"),
    [
        ("caf\xe9", "cafe\u0301", "composed and decomposed letters (decomposed in B)"),
        ("Pa", "P\u0430", "look-alike characters (A has U+0061 latin small letter a, B has U+0430 cyrillic small"),
        ("\u0639\u0644\u06cc", "\u0639\u0644\u064a", "look-alike characters (A has U+06CC arabic letter farsi yeh"),
        ("a b", "a  b", "doubled spaces"),
        ("a", "a ", "spaces at the start or end"),
        ("1 kg", "1\xa0kg", "kinds of space (A has U+0020 space, B has U+00A0 no-break space)"),
        (PERSIAN, PERSIAN.replace("\u200c", ""), "invisible characters (A has U+200C zero width non-joiner)"),
        ("\uff21", "A", "full-width or other forms"),
        ("a\nb", "a\r\nb", "line endings"),
        ("\xe9 b", "e\u0301  b", "composed and decomposed letters and doubled spaces"),
        ("1", 1, "type (text in A, number in B)"),
    ],
)
def test_a_difference_that_cannot_be_seen_is_named(x, y, note):
    assert shown_change(x, y).note.startswith(f"Differs only in {note}")


@pytest.mark.parametrize(("x", "y"), [("cafe", "caf\xe9"), ("a b", "ab"), ("Oslo", "oslo"), (10, 11), ("1", "7")])
def test_a_plain_difference_gets_no_note(x, y):
    assert shown_change(x, y).note is None


@pytest.mark.parametrize(
    ("text", "escapes"),
    [(PERSIAN, []), ("👩\u200d🔬", []), ("a\u200cb", ["\\u200c"]), ("\u202e" + PERSIAN, ["\\u202e"]), ("\\n", [])],
)
def test_only_what_is_no_part_of_ordinary_writing_is_escaped(text, escapes):
    assert [it.text for it in shown_value(text) if it.kind == "escape"] == escapes


@pytest.mark.parametrize("around", [["x" * 50], ["x" * 5000], list("abcdefgh" * 9)], ids=["long", "huge", "wide"])
def test_keys_that_differ_only_in_the_middle_can_be_told_apart(around):
    keys = [[around[0] + it + around[0]] if len(around) == 1 else [*around, it, *around] for it in "12"]
    first, second = ("".join(map(text_of, shown_key(key))) for key in keys)
    assert first != second
    assert len(first) < 200
