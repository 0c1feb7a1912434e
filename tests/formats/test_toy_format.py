"""A new format is one module and one line."""

import pytest

import tieout
from tests.formats.contract import FormatContract
from tests.formats.toy_format import PAIRS, encode_pairs
from tieout.formats.registry import FORMATS


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(FORMATS, "pairs", PAIRS)


class TestPairs(FormatContract):
    name = "pairs"

    def encode(self, rows):
        return encode_pairs(rows)


def test_its_text_equals_typed_values_and_its_declaration_is_heeded(write):
    a = {"path": write("a.pairs", "sku=1&name=caf\xe9\nsku=2&name=tea\n".encode("cp1252")), "encoding": "cp1252"}
    result = tieout.compare(a | {"sheet": "Data"}, [{"sku": 1, "name": "café"}, {"sku": 2, "name": "chai"}], "sku")
    assert (result.same, result.summary.fields) == ([{"sku": "1", "name": "café"}], {"name": 1})
    assert [warning.partition(". ")[0] for warning in result.summary.warnings] == [
        "A: `sheet` does nothing for pairs files"
    ]
