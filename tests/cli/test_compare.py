"""`tieout compare`, through the command's own entry point."""

import inspect
import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.files import write as write
from tieout.cli import main
from tieout.cli.compare import compare
from tieout.comparison.options import CompareOptions
from tieout.formats.options import ReadOptions


@pytest.fixture
def run(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("a.csv", "berth,boat,fee\n1,Heron,10\n2,Tern,20\n3,Skua,30\n")
    write("b.csv", "berth,boat,fee\n2,Tern,20\n3,Petrel,35\n4,Auk,40\n")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["tieout", "compare", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=end.value.code, out=out, err=err)

    return command


def test_the_summary_in_the_terminal(run):
    result = run("a.csv b.csv --key berth --out out")
    assert (result.status, result.err) == (1, "")
    assert result.out == (
        "A has 3 rows and B has 3.\n\n"
        "  In A only   1\n  Same        1\n  Different   1\n  In B only   1\n\n"
        "Fields that changed\n  boat  1\n  fee   1\n\n"
        "For example\n  3  boat  Skua -> Petrel\n  3  fee   30 -> 35\n\n"
        "The outputs and report.html are in out/\n"
    )
    assert Path("out/different.csv").read_text() == "berth,boat,fee\n3,Petrel,35\n"


def test_without_out_nothing_is_left_behind(run, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert run("a.csv b.csv --key berth").out.endswith("add --out DIR.\n")
    assert sorted(os.listdir()) == ["a.csv", "b.csv"]


def test_json_is_alone_on_standard_output(run, write):
    write("b.csv", "berth,boat,fee\n1,HERON,10\n")
    result = run("a.csv b.csv --key berth --out out --json")
    assert json.loads(result.out) == json.loads(Path("out/summary.json").read_text())
    assert result.err.startswith('Warning: "boat" differs only in upper and lower case')


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("a.csv a.csv --key berth", 0, ""),
        ("a.csv b.csv --key berth --fail-over different=1 --fail-over in_a_only=34%", 0, ""),
        ("a.csv b.csv --key berth --fail-over in_a_only=33%", 1, "OverLimit: in_a_only has 1 row, 33.3% of A's 3"),
        ("a.csv b.csv", 2, "Say which field identifies a row"),
        ("a.csv b.cvs --key berth", 2, 'Did you mean "b.csv"?'),
        ("a.csv b.csv --key birth", 2, 'Did you mean "berth"?'),
        ("a.csv b.csv --key berth=", 2, "cannot be blank"),
        ("a.csv b.csv --key berth --tolerance 0.1", 2, "--tolerance takes a name and a value"),
        ("a.csv b.csv --key berth --resolve newest", 2, "resolve: Input should be"),
        ("a.csv b.csv --key berth --encoding b=klingon", 2, 'b.csv: encoding: "klingon" is not a text encoding'),
        ("a.csv b.csv --key berth --engine spark", 2, "Give one with --out"),
        ("a.csv b.csv --key berth --frobnicate", 2, "--frobnicate"),
        ("a.csv s3://bucket/b.csv --key berth", 2, "SourceUnreachable: s3://bucket/b.csv"),
    ],
)
def test_exit_status(line, status, message, run, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    result = run(line)
    assert result.status == status
    assert message in result.err if message else result.err == ""
    assert (result.out == "") == (status == 2)


def test_every_option_has_a_flag(run):
    flags = (
        "--key berth=berth --resolve mix --prefer a --mix-except fee --fuzzy --no-dot-notation --skip fee --only boat "
        "--matches all --concurrency 2 --on-error port --tolerance fee=1% --trim --ignore-case --on-duplicate fail "
        "--fail-over same=9 --output-format tsv --escape-formulas --samples 3 --memory 1GB --engine auto "
        "--on-schema-change fail --on-unchanged fail --write in_b_only,same --write different --compression zstd "
        "--out out"
    )
    options = json.loads(run(f"a.csv b.csv --json {flags}").out)["options"]
    assert options.keys() == CompareOptions.model_fields.keys()
    assert options == {
        "key": [{"a": "berth", "b": "berth"}],
        "resolve": "mix",
        "prefer": "a",
        "on_schema_change": "fail",
        "on_unchanged": "fail",
        "mix_except": ["fee"],
        "fuzzy": True,
        "dot_notation": False,
        "skip": ["fee"],
        "only": ["boat"],
        "matches": "all",
        "concurrency": 2,
        "on_error": "port",
        "tolerance": {"fee": "1%"},
        "trim": True,
        "ignore_case": True,
        "items": False,  # It cannot go with a TSV output, and has the test below.
        "on_duplicate": "fail",
        "fail_over": {"same": 9},
        "output_format": "tsv",
        "write": ["same", "different", "in_b_only"],
        "compression": "zstd",
        "escape_formulas": True,
        "samples": 3,
        "memory": 10**9,
        "engine": "auto",
    }


def test_it_says_what_was_not_written(run):
    shown = run("a.csv b.csv --key berth --out out --write different,in_b_only").out
    assert shown.endswith("report.html are in out/\nCounted and not written: In A only, Same.\n")
    assert "\nreport.html is in out/\n" in run("a.csv b.csv --key berth --out out/ --write none").out
    assert "--compression applies to the files in --out" in run("a.csv b.csv --key berth --compression gzip").err


def test_every_read_option_has_a_parameter_of_its_name():
    """The command picks its read options by name, so it would silently ignore a parameter that was renamed."""
    assert ReadOptions.model_fields.keys() <= inspect.signature(compare).parameters.keys()


def test_a_nodes_parameters_on_items(run, write):
    node = {"mergeByFields": {"values": [{"field1": "id", "field2": "no"}]}, "options": {"fuzzyCompare": True}}
    write("node.json", json.dumps({"type": "compare_datasets", "parameters": node}))
    write("a.json", '[{"json": {"id": 1}, "binary": {"scan": "AA=="}}]')
    write("b.json", '[{"json": {"no": "1"}}]')
    assert run("a.json b.json --parameters node.json --items").status == 0
    assert run("a.json b.json --parameters node.json --items --no-fuzzy").status == 1


def test_read_options_go_to_one_side_or_both(run, write):
    write("a.dat", "id,eur,on\n1,4.5,2026-03-02\nEND\n")
    Path("b.dat").write_bytes("Café\nid;eur;on\n1;4,5;02.03.2026\nEND\nEND\n".encode("cp1252"))
    b_only = "--encoding b=cp1252 --delimiter b=; --header-row b=2 --decimal b=, --date-format b=%d.%m.%Y"
    result = run(f"a.dat b.dat --key id --format csv --skip-last b=2 --skip-last 1 {b_only}")
    assert (result.status, result.err) == (0, "")


def test_data_cannot_steer_the_terminal_and_hidden_differences_show(run, write):
    write("a.jsonl", '{"k":"\\u001b[2J","[red]x":"ox","n":7,"gone":null}\n')
    write("b.jsonl", '{"k":"\\u001b[2J","[red]x":"ox\\u200b","n":"7"}\n')
    assert [line.split() for line in run("a.jsonl b.jsonl --key k").out.splitlines() if "->" in line] == [
        ["\\x1b[2J", "[red]x", "ox", "->", "ox\\u200b"],
        ["\\x1b[2J", "gone", "null", "->", "(absent)"],
        ["\\x1b[2J", "n", "7", "->", '"7"'],
    ]


def test_a_small_local_comparison_loads_nothing_it_does_not_need(run):
    command = [sys.executable, "-X", "importtime", "-c", "from tieout.cli import main; main()"]
    done = subprocess.run([*command, "compare", "a.csv", "a.csv", "--key", "berth"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "pyarrow" in loaded) == (0, True)
    assert not loaded & {
        "boto3",
        "aws_lambda_powertools",
        "tieout.pipeline",
        "python_calamine",
        "rich.progress",
        "jinja2",
        "pyarrow.parquet",
    }


SLOW_WORK = """
import sys
from tieout.cli.terminal import progress
progress._QUIET_SECONDS = 0
with progress.progress_bar("Comparing") as report:
    report(0.42)
    sys.stdin.read()
"""


def test_the_progress_bar_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    command, environment = [sys.executable, "-c", SLOW_WORK], {"TERM": "xterm", "PYTHONUTF8": "1"}
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal, env=environment),
        open(screen, "rb") as shown,
    ):
        os.close(terminal)
        seen = b""
        while b"42%" not in seen and len(seen) < 20_000:
            seen += shown.read1()
    assert b"Comparing" in seen
    assert b"42%" in seen


def test_the_progress_bar_stays_out_of_logs():
    assert subprocess.run([sys.executable, "-c", SLOW_WORK], input=b"", capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("a.csv a.csv --on-unchanged fail", 1),
        ("a.csv b.csv --on-unchanged fail", 0),
        ("a.csv a.csv --on-schema-change fail", 0),
        ("a.csv c.csv --fail-over different=100%", 0),
        ("a.csv c.csv --fail-over different=100% --on-schema-change fail", 1),
        ("a.csv b.csv --only fees", 2),
        ("x y", 1),
        ("x y --no-partitions", 0),
    ],
)
def test_the_exit_status_of_the_guards(run, write, line, status):
    write("c.csv", "berth,boat\n1,Heron\n")
    write("x/pier=1/p.csv", "berth\n1\n")
    write("y/pier=2/p.csv", "berth\n1\n")
    assert run(f"{line} --key berth").status == status
