"""What every format must do. To run it, subclass `FormatContract` with a `name` and an `encode`."""

import gzip
from pathlib import Path

import pyarrow as pa
import pytest

import tieout
from tests.engine.spark.conftest import OneProcessCluster
from tests.support.datasets import read_rows
from tieout.comparison.options import CompareOptions
from tieout.engine.job import compare_in_memory
from tieout.engine.read.pinning import pin
from tieout.engine.task import Side
from tieout.errors import BadInput
from tieout.formats.options import ReadOptions
from tieout.formats.registry import FORMATS

TEXTS = ["007", 'a "big", flat\tfile', "två\nrader 日本", " back\\slash ", "a=b&c;d|e"]
PACKERS = {"gz": gzip.compress, "zst": lambda data: pa.compress(data, "zstd", asbytes=True)}


def rows_of(count, start=0):
    """Their keys are in no order, so that sorting would show."""
    return [{"k": f"k{n * 7919 % 10007}", "v": TEXTS[n % len(TEXTS)]} for n in range(start, start + count)]


ROWS = rows_of(10)


class FormatContract:
    name: str
    """The format's name in the registry."""

    def encode(self, rows: list[dict[str, str]]) -> bytes:
        """The bytes of a file that holds these rows. There is at least one, and all have the same fields."""
        raise NotImplementedError

    @pytest.fixture
    def declared(self):
        return FORMATS[self.name]

    @pytest.fixture
    def save(self, tmp_path, declared):
        """Saves rows or bytes under a name, in which {} stands for the format's extension, and gives the path."""

        def save(content, name="a.{}"):
            path = tmp_path / name.format(declared.extensions[0])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else self.encode(content))
            return path

        return save

    def test_rows_come_back_whole_and_in_order(self, save):
        result = tieout.compare(save(ROWS), ROWS, "k")
        assert (result.same, result.summary.differences, result.summary.warnings) == (ROWS, 0, [])

    def test_each_extension_is_known_in_any_case(self, save, declared):
        for extension in declared.extensions:
            assert tieout.compare(save(ROWS, f"a.{extension.upper()}"), ROWS, "k").same == ROWS

    @pytest.mark.parametrize("name", ["a", "a.dat", "a.pq", "a.csv"])
    def test_the_format_option_overrides_the_name(self, save, name):
        assert tieout.compare({"path": save(ROWS, name), "format": self.name}, ROWS, "k").same == ROWS

    @pytest.mark.parametrize("packing", PACKERS)
    def test_a_file_may_be_compressed(self, save, packing):
        assert tieout.compare(save(PACKERS[packing](self.encode(ROWS)), f"a.{{}}.{packing}"), ROWS, "k").same == ROWS

    def test_parts_are_read_in_name_order(self, save):
        save(ROWS[4:], "in/2.{}")
        assert tieout.compare(save(ROWS[:4], "in/1.{}").parent, ROWS, "k").same == ROWS

    def test_parts_may_be_of_other_formats(self, save):
        save(b"v,k\nx,last\n", "in/2.csv")
        rows = [*ROWS, {"k": "last", "v": "x"}]
        assert tieout.compare(save(ROWS, "in/1.{}").parent, rows, "k").same == rows

    def test_a_partition_folder_is_a_column(self, save, tmp_path):
        save(ROWS, "in/shop=north/1.{}")
        rows = [row | {"shop": "north"} for row in ROWS]
        assert tieout.compare(tmp_path / "in", rows, ["shop", "k"]).same == rows

    def test_a_file_of_zero_bytes_is_an_empty_side(self, save):
        empty = save(b"")
        forth, back = tieout.compare(ROWS, empty, "k"), tieout.compare(empty, ROWS, "k")
        assert forth.in_a_only == back.in_b_only == ROWS
        assert any("has no rows" in warning for warning in forth.summary.warnings)

    def test_a_part_of_zero_bytes_is_never_passed_over_in_silence(self, save, declared):
        save(ROWS, "in/1.{}")
        folder = save(b"", "in/2.{}").parent
        if declared.is_binary:
            with pytest.raises(BadInput, match=r"in/2\..*: this part has zero bytes"):
                tieout.compare(folder, ROWS, "k")
        else:
            (warning,) = tieout.compare(folder, ROWS, "k").summary.warnings
            assert "in/2." in warning and "this part is empty" in warning

    def test_other_content_is_refused_by_name(self, save):
        path = save(b"\xff\x00\xfe not a file of any format\n" * 20)
        with pytest.raises(BadInput, match=path.name):
            tieout.compare(path, ROWS, "k")

    def test_a_mistyped_key_gets_a_hint(self, save):
        with pytest.raises(BadInput, match='Did you mean "code"'):
            tieout.compare(save([{"code": "x", "v": "y"}]), [], "cod")

    def test_skip_last_drops_the_last_rows_of_each_part(self, save):
        trailer = {"k": "END", "v": "TOTAL"}
        save([*ROWS[4:], trailer], "in/2.{}")
        side = {"path": save([*ROWS[:4], trailer], "in/1.{}").parent, "skip_last": 1}
        result = tieout.compare(side, ROWS, "k")
        assert (result.same, result.summary.differences) == (ROWS, 0)

    def test_a_file_that_is_replaced_after_it_was_listed_is_refused(self, save):
        side = pin(str(save(ROWS)), ReadOptions())
        save(rows_of(20))
        with pytest.raises(BadInput, match="replaced"):
            compare_in_memory(side, Side("B", table=ROWS), CompareOptions.parse({"key": "k"}))

    def test_it_compares_with_another_format_and_gives_its_outputs_theirs(self, save, declared, tmp_path):
        a = save([{"k": "1", "v": "gone"}, {"k": "2", "v": "old"}, {"k": "3", "v": "kept"}])
        b = save(b"k,v\n3,kept\n2,new\n", "b.csv")
        summary = tieout.compare(a, b, "k", out=tmp_path / "out").summary
        assert {Path(location).suffix for location in summary.outputs.values()} == {f".{declared.written_as}"}
        values = {name: [row["v"] for row in read_rows(location)] for name, location in summary.outputs.items()}
        assert values == {"in_a_only": ["gone"], "same": ["kept"], "different": ["new"], "in_b_only": []}

    def test_a_tiny_memory_budget_changes_nothing(self, save):
        rows = rows_of(60)
        a, b = (pin(str(save(some, name)), ReadOptions()) for some, name in ((rows, "a.{}"), (rows[:9:-1], "b.{}")))
        options = CompareOptions.parse({"key": "k"}).model_copy(update={"memory": 50_000})
        outputs = compare_in_memory(a, b, options)[1]
        assert (outputs["in_a_only"], outputs["same"]) == (rows[:10], rows[10:])

    def test_spark_gives_the_same_rows_or_refuses_the_format(self, save, declared, tmp_path, monkeypatch):
        monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
        rows = rows_of(40)
        save(rows[20:], "in/2.{}")
        a, b = save(rows[:20], "in/1.{}").parent, save(rows[5:], "b.{}")
        if declared.spark_refusal:
            with pytest.raises(BadInput, match="Spark cannot read"):
                tieout.compare(a, b, "k", engine="spark", out=tmp_path / "out")
            return
        result = tieout.compare(a, b, "k", engine="spark", out=tmp_path / "out")
        assert result.summary.differences == 5
        assert sorted(tuple(row.items()) for row in result.same) == sorted(tuple(row.items()) for row in rows[5:])
