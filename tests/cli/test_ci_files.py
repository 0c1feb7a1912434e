"""`--junit` and `--markdown`: the files agree with how the command ended, as real parsers read them."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
import typer
from junitparser import JUnitXml
from markdown_it import MarkdownIt

import tieout
from tieout.cli import main
from tieout.cli.ci_files import ci_files, remove_files_named_in
from tieout.errors import BadInput, DataLate, DownstreamFailed, OverLimit, TieoutError, suggest

A = [{"berth": 1, "boat": "Heron"}, {"berth": 2, "boat": "Tern"}]
B = [{"berth": 2, "boat": "Petrel"}, {"berth": 3, "boat": "Auk"}]
AWKWARD = [
    "a|b",
    r"a\|b\\|c\ ".strip(),
    "`x` ``y`` ```",
    "<img src=x> </td> <!-- ]]> &amp;",
    "@octocat #12 :tada: $x$",
    "[link](http://example.com) www.example.com me@example.com",
    "**bold** _it_ ~~gone~~",
    "日本語",
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary_of(a=A, b=B, **options):
    return tieout.compare(a, b, key="berth", **options).summary


@cache
def some_differences():
    return summary_of()


def both(subject="prices", **others):
    return ci_files("ci/junit.xml", "ci/comment.md", subject, **others)


def junit():
    (suite,) = JUnitXml.fromfile("ci/junit.xml")
    return suite


def results():
    found = {case.name: "".join(type(it).__name__ for it in case.result) or "Passed" for case in junit()}
    counted = [list(found.values()).count(it) for it in ("Failure", "Error", "Skipped")]
    assert [junit().tests, junit().failures, junit().errors, junit().skipped] == [len(found), *counted]
    return found


def markdown():
    return Path("ci/comment.md").read_text("utf-8")


def tokens():
    blocks = MarkdownIt("gfm-like").parse(markdown())
    return [token for block in blocks for token in block.children or [block]]


def texts(*kinds):
    return [token.content for token in tokens() if token.type in kinds]


def test_differences_that_fail_the_command():
    with pytest.raises(typer.Exit), both("a.csv against b.csv") as ci:
        ci.compared(some_differences(), "diff")
        raise typer.Exit(1)
    assert results() == {"compare": "Failure"}
    assert next(iter(junit())).result[0].message == "3 differences: 1 in A only, 1 different, 1 in B only."
    assert markdown() == (
        "<!-- Written by tieout. -->\n\n### ❌ Failed: `a.csv against b.csv`\n\n"
        "3 differences: 1 in A only, 1 different, 1 in B only.\n\n"
        "| In A only | Same | Different | In B only |\n| --: | --: | --: | --: |\n| 1 | 0 | 1 | 1 |\n\n"
        "| Changed field | Rows |\n| --- | --: |\n| `boat` | 1 |\n\n"
        "| Example key | Field | A | B |\n| --- | --- | --- | --- |\n| `2` | `boat` | `Tern` | `Petrel` |\n\n"
        "The report is `diff/report.html`\n"
    )


def test_differences_within_the_limits_pass():
    with both() as ci:
        ci.compared(summary_of(fail_over={"different": 5}))
    assert results() == {"compare": "Passed"}
    assert "✅ Passed" in markdown()
    assert sorted(os.listdir("ci")) == ["comment.md", "junit.xml"]


def test_several_comparisons_with_those_that_failed_first():
    with pytest.raises(OverLimit), both() as ci:
        for name, summary in {"boats": some_differences(), "fees": summary_of(fail_over={"different": 0})}.items():
            ci.comparing(name)
            ci.compared(summary)
        ci.comparing("tides")
        error = OverLimit("2 of 3 comparisons did not pass.\n- fees: over.")
        suggest(error, "Accept it", "tieout run 'my prices.toml' --accept")
        raise error
    assert results() == {
        "compare boats": "Passed",
        "compare fees": "Failure",
        "compare tides": "Failure",
        "run": "Failure",
    }
    assert texts("code_inline")[1:4] == ["fees", "tides", "boats"]
    assert "different has 1 row, over the limit of 0." in texts("code_inline")
    assert texts("fence") == [
        "OverLimit: 2 of 3 comparisons did not pass.\n- fees: over.\n",
        "tieout run 'my prices.toml' --accept\n",
    ]
    assert list(junit())[-1].result[0].text.endswith("\nNext: tieout run 'my prices.toml' --accept")


@pytest.mark.parametrize(
    ("status", "result", "word"),
    [("released", "Passed", "Passed"), *((it, "Skipped", it.title()) for it in ("skipped", "held", "duplicate"))],
)
def test_a_run_with_no_comparison(status, result, word):
    with both() as ci:
        ci.ended(status, "That is why.")
    assert results() == {"run": result}
    assert texts("text")[0].endswith(f" {word}: ")
    assert texts("fence") == ["That is why.\n"]


@pytest.mark.parametrize("has_compared", [False, True])
@pytest.mark.parametrize(
    ("error", "result", "said"),
    [
        (DataLate("It had not come."), "Failure", "DataLate: It had not come."),
        (BadInput("No such column."), "Error", "BadInput: No such column."),
        (DownstreamFailed("load.py gave 3."), "Error", "DownstreamFailed: load.py gave 3."),
        (KeyError("a row's value"), "Error", "InternalError: KeyError. Standard"),
        (KeyboardInterrupt(), "Error", "Stopped: "),
        (SystemExit(143), "Error", "Stopped: "),
    ],
)
def test_a_failure_before_or_after_comparing(error, result, said, has_compared):
    with pytest.raises(type(error)), both() as ci:
        if has_compared:
            ci.compared(some_differences())
        raise error
    assert results() == ({"compare": "Passed"} if has_compared else {}) | {"run": result}
    assert texts("text")[0] == ("❌ Failed: " if result == "Failure" else "❌ Could not finish: ")
    assert texts("fence")[0].startswith(said)
    assert "a row's value" not in markdown() + Path("ci/junit.xml").read_text()


def test_an_earlier_run_s_files_are_gone_while_this_one_works():
    with both() as ci:
        ci.compared(some_differences())
    with both() as ci:
        assert os.listdir("ci") == []
        ci.ended("held", "Held.")
    assert results() == {"run": "Skipped"}


def test_a_usage_error_removes_an_earlier_run_s_files_and_no_others():
    with both() as ci:
        ci.compared(some_differences())
    Path("ci/notes.md").write_text("mine")
    remove_files_named_in(["--junit", "ci/junit.xml", "--markdown=ci/comment.md", "--markdown", "ci/notes.md"])
    assert os.listdir("ci") == ["notes.md"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("a.csv", "not a file that --markdown wrote"),
        ("link.md", "not a file that --markdown wrote"),
        ("empty.csv", "part of the input empty.csv"),
        ("parts/c.md", "part of the input parts"),
        ("day-1.md", r"part of the input day-\*"),
        ("a.csv/c.md", "is not a folder"),
        ("ci/../ci/junit.xml", "the same file"),
        *((it, "the path of a local file") for it in ("parts", "new/", "pipe", "-", "", "s3://bucket/c.md")),
    ],
)
def test_a_path_is_refused_before_the_work_and_the_other_file_says_so(path, cause):
    Path("a.csv").write_text("berth\n1\n")
    Path("empty.csv").touch()
    Path("link.md").symlink_to("a.csv")
    os.mkdir("parts")
    os.mkfifo("pipe")
    inputs = ["empty.csv", "parts", "day-*", None, "s3://bucket/b.csv"]
    with pytest.raises(BadInput, match=cause), ci_files("ci/junit.xml", path, "prices", inputs):
        pytest.fail("The work began.")
    assert results() == {"run": "Error"}
    assert (Path("a.csv").read_text(), Path("empty.csv").read_text(), os.listdir("parts")) == ("berth\n1\n", "", [])


def test_an_empty_file_is_replaced_through_its_link():
    Path("step-summary").touch()
    Path("link.md").symlink_to("step-summary")
    with ci_files(None, "link.md", "prices") as ci:
        ci.compared(some_differences())
    assert "Passed" in Path("step-summary").read_text("utf-8")


@pytest.mark.parametrize(("error", "raised"), [(None, BadInput), (DataLate("Late."), DataLate)])
def test_if_one_file_cannot_be_written_in_the_end_neither_stands(error, raised):
    with pytest.raises(raised), both() as ci:
        ci.compared(some_differences())
        Path("ci/comment.md").write_text("an output")
        if error:
            raise error
    assert (os.listdir("ci"), markdown()) == (["comment.md"], "an output")


def test_users_text_stays_text():
    with suppress(TieoutError), both("\n# <b>@all</b>") as ci:
        for number, text in enumerate(AWKWARD):
            ci.comparing(f"c{number}")
            summary = summary_of([{"berth": text, text: text}], [{"berth": text, text: "new"}], dot_notation=False)
            ci.compared(summary.model_copy(update={"warnings": [text]}), text)
        raise BadInput("```\n@all <b>\n" + "`" * 300)
    assert {token.type.partition("_")[0] for token in tokens()} <= {
        *("html", "heading", "paragraph", "text", "code", "fence", "strong", "inline"),
        *("table", "thead", "tbody", "tr", "th", "td", "bullet", "list"),
    }
    assert texts("html_block", "html_inline") == ["<!-- Written by tieout. -->\n"]
    assert not set("@#<$|`\\") & set("".join(texts("text")))
    for text, case in zip(AWKWARD, junit(), strict=False):
        assert texts("code_inline").count(text) >= 4
        assert f"Warning: {text}\n" in case.system_out


def test_characters_that_xml_cannot_hold_are_spelled_out():
    text, spelled = "a\x00\x1b\ufffe\udc80\rb", r"a\x00\x1b\ufffe\udc80\rb"
    with suppress(BadInput), both(text) as ci:
        ci.comparing(text)
        ci.compared(some_differences().model_copy(update={"fields": {text: 1}, "warnings": [text]}))
        raise BadInput(text)
    assert junit().name == list(junit())[-1].result[0].message == spelled
    assert spelled in texts("code_inline")


def test_no_values_with_no_samples():
    rows = [{"berth": "Quay-9", "boat": "Heron"}] * 2
    for samples, is_shown in ((20, True), (0, False)):
        with both() as ci:
            ci.compared(summary_of(rows, [{"berth": "Quay-9", "boat": "Petrel"}], samples=samples))
        for text in (markdown(), Path("ci/junit.xml").read_text()):
            assert [value in text for value in ("Quay-9", "Heron", "Petrel")] == [is_shown] * 3


def test_no_password(monkeypatch):
    url = "postgresql://me:hunter2@erp/shop"
    monkeypatch.setattr(sys, "argv", ["tieout", "compare", url, "b.csv"])
    with suppress(BadInput), both(f"{url} against b.csv"):
        suggest(error := BadInput(f"{url} is wrong."), "Try again", f"tieout compare {url} b.csv")
        raise error
    assert markdown().count("me:…@erp") == 3
    assert "hunter2" not in markdown() + Path("ci/junit.xml").read_text()


def test_markdown_fits_in_a_comment_and_still_lists_every_comparison():
    long = "𠮷" * 3_000
    large = some_differences().model_copy(
        update={"warnings": [long] * 50, "fields": {f"{n}{long}": 1 for n in range(50)}}
    )
    with suppress(BadInput), ci_files(None, "ci/comment.md", long) as ci:
        for number in range(60):
            ci.comparing(f"table-{number}")
            ci.compared(large)
        raise BadInput(long * 10)
    assert len(markdown().encode()) < 65_536
    assert {f"table-{number}" for number in range(60)} <= set(texts("code_inline"))
    assert texts("text")[-1].startswith("The rest is left out")


@pytest.mark.parametrize(("b", "status", "result"), [("1,x", 0, "Passed"), ("1,y", 1, "Failure")])
def test_a_reader_that_has_gone_changes_no_verdict(monkeypatch, b, status, result):
    Path("a.csv").write_text("id,v\n1,x\n")
    Path("b.csv").write_text(f"id,v\n{b}\n")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed, monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.setattr(sys, "stdout", closed)
        patch.setattr(sys, "argv", ["tieout", "compare", "a.csv", "b.csv", "--key=id", "--junit=ci/junit.xml"])
        main()
    assert (ending.value.code, results()) == (status, {"compare": result})
