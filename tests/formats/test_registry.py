import subprocess
import sys
from typing import get_args

import pytest

from tieout.comparison.options import OutputFormat
from tieout.errors import BadInput
from tieout.formats.options import InputFormat, ReadOptions
from tieout.formats.registry import FORMATS


def test_the_types_for_editors_name_just_the_registered_formats():
    assert get_args(InputFormat) == tuple(FORMATS)
    assert set(get_args(OutputFormat)) == {name for name, it in FORMATS.items() if it.encoder}


def test_no_extension_is_claimed_twice_and_every_declared_option_exists():
    extensions = [extension for it in FORMATS.values() for extension in it.extensions]
    assert len(extensions) == len(set(extensions))
    assert {option for it in FORMATS.values() for option in it.options} <= set(ReadOptions.model_fields)


@pytest.mark.parametrize("name", ["avro", "CSV", "", 3, ["csv"]], ids=repr)
def test_an_unknown_format_is_told_the_known_ones(name):
    with pytest.raises(BadInput) as refusal:
        ReadOptions.parse({"format": name})
    assert str(refusal.value) == "format: Input should be 'csv', 'tsv', 'jsonl', 'json', 'parquet' or 'xlsx'"


def test_the_json_schema_lists_the_formats():
    choices = ReadOptions.model_json_schema()["properties"]["format"]["anyOf"]
    assert choices == [{"enum": list(FORMATS), "type": "string"}, {"type": "null"}]


def test_the_declarations_load_without_the_compare_libraries():
    heavy = {"pyarrow", "numpy", "python_calamine"}
    code = f"import sys, tieout.formats.options; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
