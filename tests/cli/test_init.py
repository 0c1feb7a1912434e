"""`tieout init`: the file is valid, and the command that it prints releases the sample."""

import gzip
import hashlib
import io
import os
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support.files import encoded
from tests.support.files import write as write
from tests.support.pasting import pasted
from tests.support.workbooks import workbook

ROWS = [{"price": n + 0.5, "sku": f"secret{n}", "kind": "tool"} for n in range(10)]
CSV = encoded("csv", ROWS)


@pytest.fixture
def released(tieout):
    """Runs init, and then its command. Returns the file's settings."""

    def run(*arguments):
        done = tieout("init", *arguments)
        assert done.status == 0, done.err
        command = pasted(done.out)
        assert tieout("validate", *command[1:]).status == 0
        ran = tieout(*command)
        assert (ran.status, "Released" in ran.out) == (0, True), ran.err
        text = Path(command[1]).read_text("utf-8")
        assert "secret" not in text + done.out + done.err
        return tomllib.loads(text)

    return run


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("rows.csv", content)
    return packed.getvalue()


@pytest.mark.long
def test_the_next_days_are_released_or_rejected(tieout, released, write):
    write("in/prices_20260302.csv", CSV)
    released("in/prices_20260302.csv")
    changed = [*ROWS[1:], ROWS[0] | {"price": 99.5}]
    days = [(ROWS, 1), (ROWS[:5], 1), ([*changed, ROWS[1]], 2), ([it | {"more": 1} for it in changed], 1), (changed, 0)]
    for day, (rows, status) in enumerate(days, 3):
        write(f"in/prices_2026030{day}.csv", encoded("csv", rows))
        assert tieout("run", "prices.toml", "--date", f"2026-03-0{day}").status == status


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ('a b/it\'s {x} "q" $y #_2026-03-02.csv', CSV),
        ("[1]*?/-é\n\\_2026-03-02.csv", CSV),
        ("p_20260302_013000.csv.gz", gzip.compress(CSV)),
        ("p_20260302.zip", zipped(CSV)),
        ("p_2026-03.parquet", encoded("parquet", ROWS)),
        ("p.jsonl", encoded("jsonl", ROWS)),
        ("p_20260302.xlsx", workbook([["Prices"], [], list(ROWS[0]), *(list(it.values()) for it in ROWS)])),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
@pytest.mark.long
def test_names_and_formats(released, write, name, content):
    write(name, content)
    assert released(name)["compare"]["key"] == "sku"


@pytest.mark.parametrize("name", ["a.b", 'say "x" \\', "id\n[evil]\r\x7f\u2028", "a=b"])
@pytest.mark.long
def test_a_column_s_name_stays_text(released, write, name):
    rows = [{name: f"secret{n}", f"{name}2": f"secret{n}", f"{name}3": "2026-03-02"} for n in range(3)]
    write("p_20260302.jsonl", encoded("jsonl", rows))
    settings = released("p_20260302.jsonl")
    assert (settings["compare"]["key"], list(settings)) == (name, ["schedule", "timezone", "check", "compare"])


@pytest.mark.long
def test_a_folder_waits_for_its_marker_and_may_have_the_key_in_its_names(released, write):
    for shop in "EW":
        write(f"stock/dt=2026-03-02/shop={shop}/part-0.csv", "sku,n\nsecret1,5\nsecret2,5\n")
    write("stock/dt=2026-03-02/_SUCCESS", "")
    settings = released("stock/dt=2026-03-02")
    assert settings["check"][0]["path"] == "stock/dt={date}/_SUCCESS"
    assert (settings["compare"]["b"], settings["compare"]["key"]) == ("stock/dt={date}/", ["sku", "shop"])


@pytest.mark.long
def test_digits_that_tell_a_day_s_files_apart_are_no_time(released, write):
    write("p_20260302_0001.csv", CSV)
    write("p_20260302_0002.csv", CSV)
    assert released("p_20260302_0001.csv")["compare"]["b"] == "p_{date:%Y%m%d}_0001.csv"


@pytest.mark.parametrize("end", ["p.csv", "*.csv"])
@pytest.mark.long
def test_a_sample_outside_the_current_folder(released, write, monkeypatch, end):
    sample = write("drop/2026/03/02/p.csv", CSV)
    monkeypatch.chdir(write("work/notes", "").parent)
    assert released(sample.parent / end)["compare"]["b"].endswith("{date:%Y/%m/%d}/" + end)


@pytest.mark.long
def test_a_sample_on_s3(released, s3, bucket):
    s3.put_object(Bucket=bucket, Key="in/p_20260302.csv", Body=CSV)
    assert released(f"s3://{bucket}/in/p_20260302.csv")["compare"]["b"] == f"s3://{bucket}/in/p_{{date:%Y%m%d}}.csv"


def test_read_options_land_in_the_file(tieout, released, write):
    content = "secret1\té\t5\nsecret2\té\t5\nTRL,20260302,2\n".encode("cp1252")
    write("p_20260302.txt", content)
    write("p_20260302.md5", hashlib.md5(content).hexdigest())
    flags = "--format csv --encoding cp1252 --delimiter tab --columns i.d,a,n --null - --scale n:0.01 --rename a:b"
    promises = "--trailer TRL,{date:%Y%m%d},{rows} --control p_20260302.md5 --control-holds {md5}"
    settings = released("p_20260302.txt", *flags.split(), *promises.split())
    side = settings["compare"]["b"]
    assert (side["encoding"], side["columns"], side["rename"]) == ("cp1252", ["i.d", "a", "n"], {"a": "b"})
    assert side["control"]["path"] == settings["check"][1]["path"] == "p_{date:%Y%m%d}.md5"
    assert (
        "does not match" in tieout("init", "p_20260302.txt", *flags.split(), "--trailer", "END", "--out", "q.toml").err
    )


def test_an_ambiguous_date_gives_a_command_for_each_reading(tieout, released, write):
    write("p_02-03-2026.csv", CSV)
    refused = tieout("init", "p_02-03-2026.csv")
    assert refused.status == 2
    assert "For 2 March 2026:" in refused.err
    assert released(*pasted(refused.err)[1:])["compare"]["b"] == "p_{date:%m-%d-%Y}.csv"


def test_what_is_assumed_is_said(tieout, write):
    write("p.csv", "id,price\n1,1.5\n1,2.5\n")
    done = tieout("init", "p.csv")
    for said in ("No date was found", '"id" is no key, since it repeats', "may be unique by chance"):
        assert said in done.err
        assert said in Path("p.toml").read_text()
    assert tomllib.loads(Path("p.toml").read_text())["check"][0]["fresh"]


@pytest.mark.long
def test_a_file_that_lost_its_last_few_rows_is_rejected(tieout, released, write):
    lines = ["sku,n\n", *(f"secret{n},5\n" for n in range(100))]
    write("p_20260302.csv", "".join(lines))
    write("p_20260303.csv", "".join(lines[:-3]))
    released("p_20260302.csv")
    ran = tieout("run p.toml --date 2026-03-03")
    assert (ran.status, "OverLimit" in ran.err) == (1, True)


@pytest.mark.long
def test_the_command_step_works_once_uncommented(tieout, write):
    write("p_20260302.csv", CSV)
    write("load.py", "open('loaded', 'w')")
    command = pasted(tieout("init", "p_20260302.csv").out)
    write("p.toml", Path("p.toml").read_text().replace("# [[then]]\n# command", "[[then]]\ncommand"))
    assert (tieout(*command).status, os.path.exists("loaded")) == (0, True)


@pytest.mark.parametrize("stamp", ["2026-03-02 01:30", "20260302"])
def test_an_export_s_time_is_pointed_out(tieout, write, stamp):
    write("p_20260302.csv", f"sku,as_of\na,{stamp}\nb,{stamp}\n")
    assert '"as_of" looks like the time of the export' in tieout("init", "p_20260302.csv").err


def test_a_given_key(released, write):
    write("p_20260302.csv", CSV)
    assert released("p_20260302.csv", "--key", "PRICE", "--key", "kind")["compare"]["key"] == ["PRICE", "kind"]
    write("q_20260302.csv", "a,n\nx,1\nx,1\n")
    assert released("q_20260302.csv", "--key", "*")["compare"]["on_duplicate"] == "warn"


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        (CSV, "--key kind", "repeated in 9 rows"),
        (CSV, "--key skew", 'no column "skew"'),
        ("id,n\n1,5\n,5\n", "--key id", '"id" is empty in some rows'),
        ("id,n\n1,5\n1,5\n", "", "--key '*'"),
        ("id,n\n", "", "no rows"),
        ("id,n\n", "--key id", "no rows"),
        ("1,secret\n2,secret\n", "", "--header-row, --columns"),
        ("id,n\n1,secreté\n".encode("cp1252"), "", "--encoding"),
        ("id,n\n1,5\n2,5\nsecret\n", "", "--skip-last"),
        (CSV, "--out my.prices.toml", "cannot name a pipeline"),
        (CSV, "--out no/p.toml", "No such file"),
        (CSV, "--encoding a=cp1252", "no side A"),
        (CSV, "--home elsewhere", "not inside"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_refusal_writes_nothing(tieout, write, content, flags, said):
    write("p_20260302.csv", content)
    refused = tieout("init", "p_20260302.csv", *flags.split())
    assert (refused.status, os.listdir()) == (2, ["p_20260302.csv"])
    assert said in refused.err
    assert "secret" not in refused.err


@pytest.mark.parametrize(
    ("sample", "said"),
    [
        ("sftp://me:hunter2@127.0.0.1:9/p.csv", "must be files"),
        ("shop.db", "must be files"),
        ("pipe.csv", "A pipe"),
        ("", "path is empty"),
        ("p\udcff.csv", "not UTF-8"),
        ("missing.csv", "no such file"),
        ("p_20990101.csv", "still to come"),
    ],
)
def test_samples_that_give_no_pipeline(tieout, write, sample, said):
    os.mkfifo("pipe.csv")
    write("p_20990101.csv", CSV)
    refused = tieout("init", sample)
    assert refused.status == 2
    assert said in refused.err
    assert "hunter2" not in refused.err


def test_it_never_overwrites(tieout, write):
    write("p_20260302.csv", CSV)
    write("p.toml", "mine")
    os.symlink("nowhere", "q.toml")
    for flags in ((), ("--out", "q.toml")):
        assert "exists already" in tieout("init", "p_20260302.csv", *flags).err
    assert (Path("p.toml").read_text(), os.path.exists("nowhere")) == ("mine", False)
