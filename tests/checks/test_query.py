from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from tests.checks.scripted import ScriptedFiles
from tests.connectors.contract import Run, expect
from tests.connectors.files.folders import login
from tieout.checks.spec import CheckSpec
from tieout.cli import app
from tieout.connectors import registry
from tieout.connectors.base import Connector
from tieout.errors import BadInput, DataLate, SourceMisconfigured, SourceUnreachable

QUERY = {"query": "select done from loads"}


class ScriptedDatabase(Connector):
    type: str = "scripted"
    show: Callable = lambda query: int("'2026-03-02' and tags = '{}'" in query)

    def read_rows(self, table, query, secret):
        raise NotImplementedError

    def first_cell(self, query, secret):
        return self.show(query)


def giving(cell):
    return ScriptedDatabase(show=lambda _: cell)


@pytest.mark.parametrize(
    "cell",
    [1, -1, True, 1e-300, Decimal("1E-400"), b"\1", b"\1\0", "1", "0.01", "Y", "done", date(2026, 3, 2), timedelta(1)],
)
def test_any_other_cell_is_ready(cell):
    expect("ready", giving(cell), QUERY)


@pytest.mark.parametrize(
    "cell",
    [
        *(None, 0, False, -0.0, Decimal("0.00"), timedelta(0), b"\0", memoryview(b"\0\0"), b"0"),
        *("0", " 0.00", "-0", "0E-8", "FALSE", '"false"', "0000-00-00 00:00:00"),
    ],
)
def test_null_zero_and_false_are_not(cell):
    expect("not yet", giving(cell), QUERY)


@pytest.mark.parametrize("cell", ["", " ", b"", "f", "N", b"N", "No", "null", float("nan"), Decimal("NaN")])
def test_a_cell_that_may_mean_no_stops_the_check(cell):
    assert "select status = 'done'" in expect("misconfigured", giving(cell), QUERY)


@pytest.mark.parametrize("cell", ["{}", "[]", "{f}", "{NULL}", "(0,0)", "[0]", '{"ready":\n false}', b"[false]"])
def test_so_does_an_array_a_record_or_a_json_structure(cell):
    assert "a list or a record" in expect("misconfigured", giving(cell), QUERY)


def test_it_waits_until_the_cell_changes_and_never_shows_it():
    cells = iter([0, "Ada Lovelace"])
    run = Run(ScriptedDatabase(show=lambda _: next(cells)), QUERY)
    decisions = [run.poll(), run.poll()]
    assert [decision.outcome for decision in decisions] == ["wait", "ready"]
    assert "Ada" not in repr(decisions)


def test_giving_up_names_the_query_on_one_line():
    run = Run(
        giving(0), {"query": "select done\n  from loads" + " " * 500 + "where 1" + " and 1" * 500, "max_checks": 1}
    )
    with pytest.raises(
        DataLate, match=r'^query "select done from loads where 1 .*…" on it was not ready .* or false\.$'
    ):
        run.poll()


@pytest.mark.parametrize(
    ("error", "kind"),
    [(SourceUnreachable, "unreachable"), (SourceMisconfigured, "misconfigured"), (BadInput, "misconfigured")],
)
def test_a_failure_is_an_answer_without_the_password(monkeypatch, error, kind):
    def show(_):
        raise error("refused hunter2")

    source = ScriptedDatabase(show=show, secret=login(monkeypatch, password="hunter2"))
    assert expect(kind, source, QUERY).endswith("refused …")


@pytest.mark.parametrize(
    ("keys", "source", "message"),
    [
        (QUERY | {"path": "/a"}, giving(1), "exactly one of"),
        ({"query": " \n"}, giving(1), "blank"),
        (QUERY | {"min_count": 2}, giving(1), "Put the condition in its SQL"),
        (QUERY | {"partition": "ds=1"}, giving(1), "go together"),
        ({"table": "loads"}, giving(1), "wait on a query"),
        ({"table": "loads", "partition": "ds=1"}, giving(1), 'takes "query", not "table". In a database, wait on'),
        (QUERY, ScriptedFiles(show=list), 'takes "path", not "query"'),
        (QUERY | {"source": None}, registry.DEFAULT_SOURCE, "a query needs a source"),
    ],
)
def test_bad_checks(keys, source, message):
    with pytest.raises((BadInput, ValueError), match=message):
        CheckSpec.parse({"source": "erp", "max_checks": 1} | keys).check_fits(source)


def test_the_commands_fill_in_the_date(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "connector_class", lambda _: ScriptedDatabase)
    monkeypatch.setitem(registry.CONNECTORS, "scripted", "")
    monkeypatch.setattr("tieout.pipeline.state.clock.now", lambda: datetime(2026, 3, 9, tzinfo=UTC))
    pipeline = tmp_path / "loads.toml"
    pipeline.write_text(
        'source.erp.type = "scripted"\n[[check]]\nsource = "erp"\nmax_checks = 1\n'
        "query = \"select 1 from loads where day = '{date}' and tags = '{{}}'\""
    )

    def tieout(*arguments, day):
        return CliRunner().invoke(app, [*arguments, str(pipeline), "--date", day, "--home", str(tmp_path)])

    assert "day = '2026-03-02' and tags = '{}'\" on erp" in tieout("validate", day="2026-03-02").output
    assert tieout("check", "--pipeline", day="2026-03-02").exit_code == 0
    assert tieout("check", "--pipeline", day="2026-03-03").exit_code == 1
