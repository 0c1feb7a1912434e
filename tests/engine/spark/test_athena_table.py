"""The manual's table over a CSV output, read by Hive's OpenCSVSerde, which Athena's reader follows."""

import json
import re
import subprocess

import pytest

import tieout
from tests.engine.spark.real_spark import BIN, environment
from tests.support.tools import ROOT

pytestmark = pytest.mark.servers

NAMES = ["C:\\new\\table", 'a \\"b\\", c', "ends in \\", '5" nail', '"', "a,b", " é ", ""]
READ = """
import json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
spark.sql(sys.argv[1])
spark.sql("MSCK REPAIR TABLE prices_different")
print(json.dumps(sorted(spark.sql("SELECT sku, name FROM prices_different WHERE sku <> 'sku'").collect())))
"""


def test_every_cell_reads_back_as_it_was_written(tmp_path, monkeypatch):
    a, b = ([{"sku": n, "name": name, "price": price} for n, name in enumerate(NAMES)] for price in (1, 2))
    monkeypatch.setattr("tieout.engine.write.compression.PIECE_BYTES", 20)
    for day, compression in ((2, None), (3, "gzip")):  # One table reads the days before and after a change.
        result = tieout.compare(a, b, "sku", out=tmp_path / "out", output_format="csv", compression=compression)
        written, folder = tmp_path / result.summary.outputs["different"], tmp_path / f"table/run_date=2026-03-0{day}"
        folder.mkdir(parents=True)
        written.rename(folder / written.name)
    (create,) = re.findall(r"CREATE EXTERNAL TABLE prices_different[^;]*", (ROOT / "docs/operations.md").read_text())
    create = re.sub(r"s3://[^']*", f"file://{tmp_path}/table", create)

    command = [BIN / "python", "-c", READ, create]
    done = subprocess.run(command, env=environment(tmp_path, master="local"), cwd=tmp_path, capture_output=True)

    assert done.returncode == 0, done.stderr.decode()[-3000:]
    assert json.loads(done.stdout.splitlines()[-1]) == sorted(2 * [[str(n), name] for n, name in enumerate(NAMES)])
