import json
import subprocess
import sys

import pytest

from tests.connectors.contract import expect

pytestmark = pytest.mark.servers

WITHOUT_ARROW = "import sys; sys.modules.update(pyarrow=None, numpy=None); from tieout.cli import main; main()"


def test_cells_of_each_type(shop):
    shop.run(
        "create table t (id int, d decimal(5,2), b bit(1), w bit(16), f float, day date, at time, flag char(5))",
        "insert into t values (0, 0, 0, 0, 0, 0, 0, '0'), (1, 0.01, 1, 256, 1e-30, 20260302, 1, 'Y')",
        "insert into t (id, flag) values (2, 'N')",
    )
    source = shop.source()
    for cell in ("id", "d", "b", "max(b)", "(select b)", "w", "f", "day", "at", "flag"):
        expect("not yet", source, {"query": f"select {cell} from t where id = 0"})
        expect("ready", source, {"query": f"select {cell} from t where id = 1"})
    expect("not yet", source, {"query": "select d from t where id = 2"})
    expect("not yet", source, {"query": "select 1 from t where id = 3"})
    expect("not yet", source, {"query": "select id, 1 from t order by id limit 3"})
    expect("misconfigured", source, {"query": "select flag from t where id = 2"})


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select count(*) from absent", "absent' doesn't exist"),
        ("select absent", "Unknown column"),
        ("select from", "syntax"),
        ("select 'done' = 0", "cannot be trusted"),
    ],
)
def test_a_wrong_query_is_misconfigured(shop, query, message):
    assert message in expect("misconfigured", shop.source(), {"query": query})


def test_a_slow_query_is_given_up_and_never_passes(shop):
    assert '"timeout" of 1s' in expect("unreachable", shop.source(timeout="1s"), {"query": "select sleep(60)"})


def test_a_pipeline_waits_for_the_day_s_load_without_pyarrow(shop, tmp_path):
    shop.run("create table loads (day date, note text)")
    source = "".join(f"{key} = {json.dumps(value)}\n" for key, value in shop.settings().items())
    (tmp_path / "loads.toml").write_text(
        f'[source.erp]\n{source}[[check]]\nsource = "erp"\nmax_checks = 1\n'
        "query = \"select note from loads where day = '{date}' and note like '%a'\""
    )

    def tieout(*arguments):
        command = [sys.executable, "-c", WITHOUT_ARROW, *arguments, "loads.toml", "--date", "2026-03-02"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert tieout("check", "--pipeline").stdout.startswith("not yet")
    shop.run("insert into loads values ('2026-03-02', 'Ada')")
    done = tieout("run")
    assert done.returncode == 0, done.stderr
    assert "is ready" in done.stdout + done.stderr
    assert "Ada" not in done.stdout + done.stderr
