"""Each bundle on a Python of Lambda's version that has no packages, so that nothing missing goes unseen."""

import ast
import os
import re
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aws_cdk.aws_lambda import Architecture, Runtime

from tests.servers.programs import free_ports
from tests.support.bundles import HERE, bundle, processors, unzipped_size
from tests.support.packages import KeyPair, packed
from tests.support.tools import folder_for_bundles, lambda_python, output_of
from tieout.connectors.abilities import ReadsRows
from tieout.connectors.registry import CONNECTORS, connector_class
from tieout.errors import TooLarge
from tieout_cdk._code.functions import known_extras, platform_for
from tieout_cdk._code.wheels import find_python

pytestmark = pytest.mark.servers

LAMBDA_LIMIT = 250 * 1024 * 1024
DATABASES = [kind for kind in CONNECTORS if issubclass(connector_class(kind), ReadsRows)]


@pytest.fixture(autouse=True)
def with_bytecode(monkeypatch):
    """Bundles are at their largest when a Python of their version is there to compile them."""
    monkeypatch.setenv("PATH", str(lambda_python().parent), prepend=os.pathsep)
    find_python.cache_clear()
    yield
    find_python.cache_clear()


@pytest.fixture(scope="module")
def run_in():
    """Runs code on a bundle, which is unpacked once however many tests use it."""
    with folder_for_bundles() as tasks:

        def run(archive, folder, code, runtime="python3.13"):
            task = tasks / Path(archive.filename).parent.name
            if not task.exists():
                archive.extractall(task)
            program = f"import sys; sys.path.insert(0, {str(task)!r})\n{code}"
            return output_of(lambda_python(runtime), "-I", "-S", "-B", "-c", program, cwd=folder)

        yield run


def imports_of(module):
    """Every import statement in a connector, which imports its client only when it is used."""
    path = Path(find_spec(module).origin)
    for file in sorted(path.parent.glob("*.py")) if path.stem == "connector" else [path]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not re.search(
                "mypy_boto3|_typeshed", ast.unparse(node)
            ):
                yield ast.unparse(node)


@pytest.mark.parametrize("kind", [kind for kind in CONNECTORS if kind not in DATABASES])
def test_a_bundle_with_a_source_imports_its_client_and_fits(kind, run_in, tmp_path):
    source = connector_class(kind)
    extras = [source.extra] if source.extra else []
    architecture, runtime = (it.name for it in platform_for(extras, Architecture.custom(HERE), Runtime.PYTHON_3_13))
    if architecture != HERE:
        pytest.skip(f"This client is built only for {architecture}.")
    archive = bundle(extras=extras, architecture=architecture, runtime=runtime)
    statements = ["from tieout.handlers import check, fetch", *imports_of(source.__module__), "print('imported')"]

    assert run_in(archive, tmp_path, "\n".join(statements), runtime) == "imported\n"
    assert unzipped_size(archive) < LAMBDA_LIMIT
    assert not [name for name in archive.namelist() if name.startswith(("pyarrow", "numpy"))]


@pytest.mark.parametrize("kind", DATABASES)
def test_a_query_check_gets_as_far_as_its_database_without_pyarrow(kind, run_in, tmp_path):
    source = connector_class(kind)
    archive = bundle(extras=[source.extra] if source.extra else [], architecture=HERE)
    with closing(sqlite3.connect(tmp_path / "empty.db")) as database:
        database.execute("create table loads (day)")
    place = {"path": "empty.db"} if kind == "sqlite" else {"host": "127.0.0.1", "port": free_ports(1)[0]}
    code = f"""
import tieout.handlers.check
from {source.__module__} import {source.__name__} as Source
try:
    print(Source(type={kind!r}, secret="login", **{place!r}).first_cell("select 7", dict(user="me", password="word")))
except tieout.errors.SourceUnreachable:
    print("nothing listens")
"""
    assert run_in(archive, tmp_path, code) == ("7\n" if kind == "sqlite" else "nothing listens\n")
    assert not [name for name in archive.namelist() if name.startswith(("pyarrow", "numpy"))]


def test_the_largest_fetch_bundle_fits_and_imports_its_clients(monkeypatch, run_in, tmp_path):
    """Two sides need two clients at most. It fits only without bytecode, which would take a minute to find out."""
    monkeypatch.setattr("tieout_cdk._code.functions.find_python", lambda _: None)
    archive = bundle(compare=True, extras=["iceberg", "postgres"], architecture=HERE)
    connectors = [connector_class(kind).__module__ for kind in ("iceberg", "postgres", "sqlite")]
    statements = [statement for module in connectors for statement in imports_of(module)]
    statements += ["import tieout.handlers.fetch, tieout.formats.parquet.from_database, zstandard", "print('imported')"]

    assert run_in(archive, tmp_path, "\n".join(statements)) == "imported\n"
    assert unzipped_size(archive) < LAMBDA_LIMIT


def test_lake_tables_are_pinned_and_read_with_the_libraries_of_their_functions(run_in, tmp_path):
    from deltalake import DeltaTable, write_deltalake
    from pyiceberg.catalog.sql import SqlCatalog

    rows = pa.table({"id": [1, 2], "day": ["mon", "tue"]})
    write_deltalake(tmp_path / "delta", rows, partition_by="day")
    DeltaTable(tmp_path / "delta").create_checkpoint()
    catalog = SqlCatalog("lake", uri="sqlite://", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", rows.schema)
    table.append(rows)
    pinning = f"""
import pickle, tieout.handlers.control
from tieout.engine.read.pinning import pin
from tieout.formats.options import ReadOptions
open("iceberg", "wb").write(pickle.dumps(pin({table.metadata_location.removeprefix("file://")!r}, ReadOptions())))
"""
    comparing = """
import pickle, tieout.handlers.compare
from tieout.comparison.options import CompareOptions
from tieout.engine.job import run_comparison
from tieout.engine.read.pinning import pin
from tieout.formats.options import ReadOptions
sides = pin("delta", ReadOptions()), pickle.load(open("iceberg", "rb"))
print(run_comparison(*sides, CompareOptions(key="id"), "out").counts["same"])
"""
    run_in(bundle(extras=["iceberg"], architecture=HERE), tmp_path, pinning)
    assert run_in(bundle(compare=True, architecture=HERE), tmp_path, comparing) == "2\n"


def test_without_its_extra_a_client_is_missing(run_in, tmp_path):
    statements = imports_of(connector_class("sftp").__module__)
    with pytest.raises(AssertionError, match="No module named 'paramiko'"):
        run_in(bundle(architecture=HERE), tmp_path, "\n".join(statements))


def test_the_control_and_alert_functions_load_from_bytecode_in_the_smallest_bundle(run_in, tmp_path):
    code = "import os; from tieout.handlers import alert, control; print(os.path.exists(alert.__cached__))"
    assert run_in(bundle(architecture=HERE), tmp_path, code) == "True\n"


def test_the_compare_bundle_fits_on_the_default_processor():
    archive = bundle(compare=True)
    assert processors(archive) == {"arm64"}
    assert unzipped_size(archive) < LAMBDA_LIMIT


def test_the_compare_bundle_with_pgp_fits_and_decrypts(run_in, tmp_path):
    ours = KeyPair()
    (tmp_path / "b.zip.pgp").write_bytes(packed("b.zip.pgp", "id\n1\n", ours))
    code = f"""
import os, tieout
os.environ["KEY"] = {ours.private!r}
print(tieout.compare([], dict(path="b.zip.pgp", pgp_secret="env:KEY"), "id").in_b_only)
"""
    assert run_in(bundle(compare=True, extras=["pgp"], architecture=HERE), tmp_path, code) == "[{'id': '1'}]\n"
    archive = bundle(compare=True, extras=["pgp"])
    assert processors(archive) == {"arm64"}
    assert unzipped_size(archive) < LAMBDA_LIMIT


def test_a_bundle_goes_without_bytecode_to_fit_and_past_that_is_refused(monkeypatch):
    full = bundle(architecture=HERE)
    monkeypatch.setattr("tieout_cdk._code.functions.LAMBDA_LIMIT", unzipped_size(full))
    bare = bundle(architecture=HERE)
    assert set(bare.namelist()) == {name for name in full.namelist() if not name.endswith(".pyc")}
    monkeypatch.setattr("tieout_cdk._code.functions.LAMBDA_LIMIT", unzipped_size(bare))
    with pytest.raises(TooLarge, match="unzipped, and Lambda allows"):
        bundle(architecture=HERE)


def test_every_source_fits_in_one_bundle(monkeypatch):
    monkeypatch.setattr("tieout_cdk._code.functions.find_python", lambda _: None)  # It fits only without bytecode.
    archive = bundle(
        extras=set(known_extras()) - {"calendar", "pgp", "report"}, architecture="x86_64", runtime="python3.12"
    )
    assert unzipped_size(archive) < LAMBDA_LIMIT
    assert {"pyjindo/fs.py", "paramiko/__init__.py"} <= set(archive.namelist())


def test_the_trimmed_compare_bundle_reads_and_writes_every_format(run_in, tmp_path):
    rows = pa.table({"id": ["1", "2"], "name": ["a", "x"]})
    pq.write_table(rows, tmp_path / "b.parquet", compression="zstd")
    with pa.output_stream(tmp_path / "b.csv.gz") as file:
        file.write(b"id,name\n1,a\n2,x\n")
    (tmp_path / "b.json").write_text('[{"id": "1", "name": "a"}, {"id": "2", "name": "x"}]')
    (tmp_path / "b.jsonl").write_text('{"id": "1", "name": "a"}\n{"id": "2", "name": "x"}\n')
    workbook = openpyxl.Workbook()
    for row in (["id", "name"], ["1", "a"], ["2", "x"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "b.xlsx")
    (tmp_path / "a.csv").write_text("id,name\n1,a\n2,b\n3,c\n")
    code = """
import tieout, tieout.handlers.compare
for b, written in [("parquet", "parquet"), ("csv.gz", "csv"), ("json", "json"), ("jsonl", "jsonl"), ("xlsx", "csv")]:
    counts = tieout.compare("a.csv", f"b.{b}", key="id", out=b, output_format=written).summary.counts
    print(counts["in_a_only"], counts["same"], counts["different"], counts["in_b_only"])
"""
    archive = bundle(compare=True, architecture=HERE)

    assert run_in(archive, tmp_path, code).splitlines() == ["1 1 1 0"] * 5
    assert pq.read_table(tmp_path / "parquet" / "in_a_only.parquet").to_pylist() == [{"id": "3", "name": "c"}]
    assert (tmp_path / "xlsx" / "report.html").exists()
    assert unzipped_size(archive) < LAMBDA_LIMIT
