"""Both engines give the same rows. `make test` runs these without Spark, and `make test-servers` on it."""

import gzip
import json
import os
import pickle
import signal
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tieout
from tests.support import changes as defined
from tests.support.database_values import MARKED, PLAIN
from tests.support.datasets import Dataset, random_case, read_rows
from tests.support.drift import drifting_case
from tests.support.files import encoded
from tests.support.tools import ROOT
from tests.support.workbooks import workbook
from tieout.errors import BadInput, InternalError, SourceMisconfigured, SourceUnreachable

pytestmark = [pytest.mark.slow, pytest.mark.long]

CASES = json.loads((ROOT / "tests" / "comparison" / "cases.json").read_text("utf-8"))
FORMATS = ("csv", "jsonl", "parquet")
ROWS = "".join(f"{n},v{n}\n" for n in range(100))


def content_of(files):
    """The rows in any order, and the header or schema that each file has."""
    rows = Counter(repr(row) for file in files for row in read_rows(file))
    layouts = {
        ".parquet": lambda file: pq.read_schema(file).to_string(show_schema_metadata=False),
        ".csv": lambda file: file.read_bytes().splitlines()[:1],
    }
    return rows, {repr(layouts.get(file.suffix, lambda file: None)(file)) for file in files}


@pytest.fixture
def agree(on_spark, tmp_path):
    def compare(a, b, **options):
        try:
            alone = tieout.compare(a, b, out=tmp_path / "alone", **options).summary
        except BadInput as refusal:
            with pytest.raises(BadInput) as on_both:
                on_spark(a, b, out=tmp_path / "spark", **options)
            assert str(on_both.value) == str(refusal)
            assert not [path for path in tmp_path.glob("spark/**/*") if path.is_file()]
            return None
        spread = on_spark(a, b, out=tmp_path / "spark", **options)
        facts = {"status", "rows", "counts", "fields", "duplicate_keys", "over_limit", "schema_changes"}
        assert spread.model_dump(include=facts) == alone.model_dump(include=facts)
        assert spread.outputs == {name: f"{tmp_path}/spark/{name}/" for name in alone.outputs}
        for name, folder in spread.outputs.items():
            assert content_of(list(Path(folder).iterdir())) == content_of([Path(alone.outputs[name])]), name
        assert Counter(warning[:25] for warning in spread.warnings) == Counter(it[:25] for it in alone.warnings)
        return spread

    return compare


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_conformance_case(agree, tmp_path, case):
    a, b = (Dataset("jsonl", {}, case[side]).write(tmp_path, side) for side in "ab")
    assert (agree(a, b, parameters=case["parameters"]) is None) == case.get("refused", False)


@pytest.mark.parametrize(("a", "b", "output_format"), list(product(FORMATS, repeat=3)))
def test_random_case(agree, tmp_path, a, b, output_format):
    def run(seed):
        case = random_case(f"{seed} {output_format}", a, b, rows=80)
        sides = case.a.write(tmp_path, "a"), case.b.write(tmp_path, "b")
        return agree(*sides, output_format=output_format, **case.options)

    assert any(map(run, range(3)))  # A case that both engines refuse does not count.


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_parts_that_differ(agree, tmp_path, seed):
    a, b, options = drifting_case(seed, tmp_path)
    assert agree(a, b, **options)


def test_duplicate_keys_pair_in_input_order_across_slices_and_files(agree, file, tmp_path):
    rows = [f"{n % 3},{n}\n" for n in range(300)]
    for part in range(3):
        file(f"a/{part}.csv", "k,v\n" + "".join(rows[part * 100 : part * 100 + 100]))
    summary = agree(tmp_path / "a", file("b.csv", "k,v\n" + "".join(rows[:-10])), key="k")
    assert (summary.counts["same"], summary.counts["in_a_only"]) == (290, 10)
    assert agree(tmp_path / "a", tmp_path / "b.csv", key="k", on_duplicate="fail") is None


def test_an_untidy_csv_file_is_cut_between_its_records(agree, file):
    rows = "".join(f'{n};"one\n{n};""two""\n";5" nail\r\n' + "\r\n" * (n % 2) for n in range(60))
    a = file("a.csv", f"\ufeffA title\r\n\r\nK;v;w\r\n{rows}1;too;many;cells\r\n{rows}END\r\nOF FILE" + "\r\n" * 300)
    b = file("b.csv", "k;W;v\n" + rows)
    assert agree({"path": a, "skip_last": 2}, b, key="k", on_error="port").counts["error"] == 1


@pytest.mark.parametrize("on_error", ["stop", "continue", "port"])
def test_a_failed_row_keeps_its_file_and_line(agree, file, on_error):
    lines = "".join(f'{{"k":{n}}}\n\n' for n in range(80))
    summary = agree(file("a.csv", "k,v\n" + ROWS), file("b.jsonl", f"{lines}[1]\n{lines}"), key="k", on_error=on_error)
    assert summary is None if on_error == "stop" else summary.counts["error"] == 1


def test_files_that_cannot_be_cut_are_read_whole(agree, file, tmp_path):
    file("a/1.csv.gz", gzip.compress(f"k,v\n{ROWS}".encode()))
    file("a/2.csv", gzip.compress(f"k,v\n{ROWS}".encode()))
    file("a/3.csv", f"k,v\n{ROWS}".replace("\n", "\r"))
    file("a/4.json", json.dumps([{"k": n, "w": [n]} for n in range(50)], indent=1))
    file("a/5.csv", "")
    b = {"path": file("b.tsv", f"k,v\n{ROWS}1,é\n".replace(",", "\t").encode("utf-16")), "encoding": "utf-16"}
    assert agree(tmp_path / "a", b, key="k", output_format="csv").rows == {"a": 350, "b": 101}


def test_a_side_has_its_own_notation(agree, file):
    a = file("a.csv", "k,v\n" + "".join(f"2026-03-{day:02},{day}.5\n" for day in range(1, 29)))
    b = file("b.csv", "k;v\n" + "".join(f"{day:02}/03/2026;{day},5\n" for day in range(1, 29)))
    assert agree(a, {"path": b, "decimal": ",", "date_format": "%d/%m/%Y"}, key="k").counts["same"] == 28


def test_keys_in_a_notation_meet_their_typed_partners(agree, file, tmp_path):
    rows = "".join(f"2 Mar 2026 01:{n:02} PM;{n},50;{2**62 + n};\\x{n:02x};t\n" for n in range(40))
    typed = {
        "at": pa.array([1772456400 + 60 * n for n in range(40)], pa.timestamp("s", "UTC")),
        "price": pa.array([f"{n}.5" for n in range(40)]).cast(pa.decimal128(38, 18)),
        "id": [2**62 + n for n in range(40)],
        "blob": [bytes([n]) for n in range(40)],
        "paid": [n > 0 for n in range(40)],
    }
    pq.write_table(pa.table(typed), tmp_path / "b.parquet")
    a = {"path": file("a.csv", ";".join(typed) + "\n" + rows), "decimal": ",", "date_format": "%d %b %Y %I:%M %p"}
    summary = agree(a, tmp_path / "b.parquet", key=["at", "price", "id", "blob"])
    assert (summary.counts["same"], summary.counts["different"]) == (39, 1)


def test_fewer_outputs_and_compressed(on_spark, file, tmp_path):
    a, b = file("a.csv", f"k,v\n{ROWS}"), file("b.csv", f"k,v\n{ROWS.replace('v1', 'w1')}")
    for compression in ("zstd", "gzip"):  # The second run replaces the first one's parts.
        options = {"key": "k", "write": ["different", "in_b_only"], "compression": compression}
        alone = tieout.compare(a, b, out=tmp_path / "alone", **options).summary
        spread = on_spark(a, b, out=tmp_path / "spark", **options)
        assert (spread.counts, list(spread.outputs)) == (alone.counts, ["different", "in_b_only"])
        both = tieout.compare(alone.outputs["different"], spread.outputs["different"], "k").summary
        assert (both.counts["same"], both.differences) == (11, 0)
    assert {path.suffix for path in tmp_path.glob("spark/*/*")} == {".gz"}
    assert gzip.decompress((tmp_path / "spark/in_b_only/part-00000.csv.gz").read_bytes()) == b"k,v\n"


@pytest.mark.parametrize("output_format", ["csv", "parquet", "json"])
def test_every_part_has_the_columns_and_types_of_the_whole(agree, file, output_format):
    rows = [{"k": n, "v": n} for n in range(60)] + [{"k": 60, "v": "text", "rare": {"x": 1.5}}, {"v": 0}]
    a = file("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    b = file("b.jsonl", "".join(json.dumps(row | {"late": None}) + "\n" for row in rows[30:]))
    assert agree(a, b, key="k", output_format=output_format, resolve="mix").counts["different"] == 31


def test_parquet_types_survive_the_shuffle(agree, tmp_path):
    names = pa.array([f"name {n % 7}" for n in range(90)]).dictionary_encode()
    columns = {
        "k": names,
        "at": pa.array(range(0, 90_000, 1000), pa.timestamp("ns", "Asia/Tokyo")),
        "inner": pa.StructArray.from_arrays([names], ["name"]),
        "view": names.dictionary_decode().cast(pa.string_view()),
        "photo": [bytes([255, n]) for n in range(90)],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=20)
    pq.write_table(pa.table(columns)[10:], tmp_path / "b.parquet")
    assert agree(tmp_path / "a.parquet", {"path": tmp_path / "b.parquet", "skip_last": 1}, key="k").counts["different"]


def test_the_remaining_options_act_as_in_one_process(agree, file):
    a, b = file("a.csv", f"k,v\n{ROWS}=1,=2\n"), file("b.csv", "k,v,w\n" + ROWS.replace("\n", ",\n"))
    options = {"escape_formulas": True, "memory": "1MB", "concurrency": 1, "samples": 3, "fail_over": {"different": 5}}
    summary = agree(a, b, key="k", **options)
    assert summary.status == "rejected"
    assert {change.field for change in summary.examples} == {"w"}


@pytest.mark.parametrize("a", ["k,v\n", ""], ids=["header", "zero bytes"])
def test_empty_sides_still_leave_one_part_of_each_output(agree, file, a):
    summary = agree(file("a.csv", a), file("b.jsonl", ""), key="k", on_error="port")
    assert [len(os.listdir(folder)) for folder in summary.outputs.values()] == [1] * 5


def test_a_key_that_only_the_last_row_has_is_found(agree, file):
    lines = '{"other":1}\n' * 100
    assert agree(file("a.jsonl", lines + '{"k":1}\n'), file("b.jsonl", '{"k":1}\n'), key="k").counts["same"] == 1


def test_a_mistyped_key_leaves_an_earlier_run_alone(on_spark, file, tmp_path):
    a = file("a.jsonl", '{"sku":1}\n')
    on_spark(a, a, key="sku", out=tmp_path / "out")
    with pytest.raises(BadInput, match='Did you mean "sku"'):
        on_spark(a, a, key="sk", out=tmp_path / "out")
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["counts"]["same"] == 1


def test_parts_of_a_killed_run_go_and_other_files_stay(without_spark, file, tmp_path):
    a, stale = file("a.csv", "k\n1\n"), tmp_path / "out" / "same" / "part-00077.csv"
    stale.parent.mkdir(parents=True)
    stale.write_text("k\n2\n")
    without_spark(a, a, key="k", out=tmp_path / "out")
    assert not stale.exists()
    notes = file("out/same/notes.txt", "mine")
    with pytest.raises(BadInput, match=r"notes\.txt"):
        without_spark(a, a, key="k", out=tmp_path / "out")
    assert os.path.exists(notes)


def test_a_folder_that_executors_do_not_share_with_the_driver_fails_the_run(without_spark, file, tmp_path, monkeypatch):
    monkeypatch.setattr("tieout.engine.write.outputs.FileOutputs.commit", lambda *_: None)
    a = file("a.csv", "k\n1\n")
    with pytest.raises(BadInput, match="every machine shares"):
        without_spark(a, a, key="k", out=tmp_path / "out")


def test_workbooks_and_rows_in_memory_are_refused(without_spark, file, tmp_path):
    file("a/1.xlsx", workbook([["k"], [1]]))
    b = file("b.csv", "k\n1\n")
    with pytest.raises(BadInput, match=r"1\.xlsx: Spark cannot read workbooks"):
        without_spark(tmp_path / "a", b, key="k", out=tmp_path / "out")
    with pytest.raises(BadInput, match="A: Spark reads only files"):
        without_spark([{"k": 1}], b, key="k", out=tmp_path / "out")


@pytest.mark.servers
class TestOnS3:
    @pytest.fixture(autouse=True)
    def inputs(self, s3, bucket, driver, spark_s3):
        s3.put_object(Bucket=bucket, Key="a.csv", Body=f"k,v\n{ROWS}")
        s3.put_object(Bucket=bucket, Key="b.csv", Body=f"k,v\n{ROWS}".replace("v7", "w7"))
        home = f"s3://{bucket}"
        self.run = lambda: driver.compare(f"{home}/a.csv", f"{home}/b.csv", key="k", out=f"{home}/out")
        self.written = lambda: [
            it["Key"] for it in s3.list_objects_v2(Bucket=bucket, Prefix="out/").get("Contents", [])
        ]
        yield
        spark_s3.heal()

    def assert_right(self, s3, bucket):
        assert self.run().counts == {"in_a_only": 0, "same": 89, "different": 11, "in_b_only": 0, "error": 0}
        parts = [s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in self.written() if "/same/" in key]
        rows = [row for part in parts for row in part.decode().splitlines()[1:]]
        assert sorted(rows) == sorted(row for row in ROWS.splitlines() if "v7" not in row)

    def test_spark_repeats_a_task_that_s3_failed(self, s3, bucket, spark_s3):
        faults = [(503, "SlowDown")]
        spark_s3.fault = lambda request: faults.pop() if faults and "/different/part" in request.path else None
        self.assert_right(s3, bucket)
        assert not faults

    @pytest.mark.parametrize(
        ("fault", "error"), [((403, "AccessDenied"), SourceMisconfigured), ((503, "SlowDown"), SourceUnreachable)]
    )
    def test_a_lasting_failure_keeps_its_name_and_leaves_nothing(self, spark_s3, fault, error):
        spark_s3.fault = lambda request: fault if "/different/part-00001" in request.path else None
        with pytest.raises(error, match=fault[1]):
            self.run()
        assert self.written() == []

    def test_an_input_that_is_replaced_fails_the_run(self, s3, bucket, spark_s3):
        def replace_b(request):
            if request.path.endswith("/a.csv"):
                s3.put_object(Bucket=bucket, Key="b.csv", Body="k,v\n")

        spark_s3.fault = replace_b
        with pytest.raises(BadInput, match=r"b\.csv: it was replaced"):
            self.run()
        assert self.written() == []

    def test_both_executors_work_and_the_loss_of_one_changes_nothing(self, s3, bucket, driver, spark_s3):
        self.run()
        assert [count > 0 for count in driver.ask("finished_tasks").values()] == [True, True]
        doomed = [driver.ask("executor_process")]
        spark_s3.fault = lambda request: (
            os.kill(doomed.pop(), signal.SIGKILL) if doomed and request.method == "PUT" else None
        )
        self.assert_right(s3, bucket)
        assert not doomed


@pytest.mark.servers
def test_an_unexpected_failure_leaves_without_its_text(driver):
    with pytest.raises(InternalError, match="ValueError on a Spark executor") as failure:
        driver.ask("fail_with", text="a row's value")
    assert "row's value" not in str(failure.value)


@pytest.mark.parametrize("format", FORMATS)
def test_partition_folders_and_an_empty_part(agree, file, tmp_path, format):
    for side, shop, start in (("a", 1, 0), ("a", 2, 50), ("b", 1, 0), ("b", "__HIVE_DEFAULT_PARTITION__", 50)):
        file(f"{side}/shop={shop}/p.{format}", encoded(format, [{"k": k, "v": "x"} for k in range(start, start + 50)]))
    assert agree(tmp_path / "a", tmp_path / "b", key="k").fields == {"shop": 50}
    assert agree(tmp_path / "a", tmp_path / "b", key=["shop", "k"]).counts["in_b_only"] == 50
    file("b/shop=3/p.jsonl", "")
    summary = agree(file("flat.jsonl", '{"k":1,"v":"x"}'), tmp_path / "b", key="k")
    assert (summary.counts["same"], len(summary.warnings)) == (1, 2)


def test_the_guards_see_the_last_slice_of_a_file(agree, file):
    rows = [{"k": k, "at": "2026-03-02T12:00:00"} for k in range(100)]
    a = file("a.jsonl", encoded("jsonl", rows))
    b = file("b.jsonl", encoded("jsonl", [*rows[:-1], {"k": 99, "at": "2026-03-02T12:00:05", "new": 1}]))
    assert agree(a, b, key="k", on_schema_change="fail").status == "rejected"
    assert agree(a, b, key="k", only="new").counts["different"] == 1
    assert agree(a, b, key="k", skip="new", tolerance={"at": "5s"}, on_unchanged="fail").status == "rejected"


@pytest.mark.parametrize("options", [{"only": "nwe"}, {"tolerance": {"at": 5}}])
def test_an_option_that_would_do_nothing_is_refused(agree, file, options):
    a = file("a.jsonl", encoded("jsonl", [{"k": k, "at": "2026-03-02T12:00:00"} for k in range(100)]))
    assert agree(a, a, key="k", **options) is None


@pytest.mark.parametrize("names", [("number", "csv"), ("json", "text"), ("cell", "moment"), ("mixed", "numbers")])
def test_a_database_s_marked_columns_as_keys_and_as_values(names, agree, tmp_path):
    columns = [(MARKED | PLAIN)[name] for name in names]
    a, b = (column.write(tmp_path / side, column.values) for side, column in zip("ab", columns, strict=True))
    assert agree(a, b, key="v", skip="n", matches="all").counts["same"]
    assert agree(a, b, key="n", resolve="both").counts["different"]


@pytest.mark.parametrize("engine", ["without_spark", pytest.param("driver", marks=pytest.mark.servers)])
def test_buckets_add_up_to_the_same_changes(engine, request, tmp_path):
    running = request.getfixturevalue(engine)
    rows = defined.random_sides(Random(5), 60, nested=True)
    a, b = (defined.stored(tmp_path, *it) for it in zip("ab", rows, ("parquet", "jsonl"), strict=True))
    options = defined.OPTIONS | {"out": str(tmp_path / "out")}

    if engine == "driver":
        changes, pairs = pickle.loads(bytes.fromhex(running.ask("changes", a=a, b=b, **options)))
    else:
        tally = defined.compared(a, b, engine="spark", **options)[1]
        changes, pairs = tally.changes, tally.changed_pairs

    alone = defined.compared(a, b, **defined.OPTIONS)[1]
    defined.assert_as_defined(changes, *rows)
    assert [(it.path, it.count, it.commonest) for it in changes] == [
        (it.path, it.count, it.commonest) for it in alone.changes
    ]
    assert sorted(pairs, key=lambda pair: pair[0]["k"]) == alone.changed_pairs
    assert len(changes) > 5
