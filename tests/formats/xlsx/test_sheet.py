import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from tests.support.workbooks import workbook
from tieout.errors import BadInput
from tieout.formats.blocks import Reading
from tieout.formats.options import ReadOptions
from tieout.formats.parts import Opening, open_part
from tieout.formats.xlsx import workbook as xlsx

TABLE = [["id", "v"], [1, "x"]]


@pytest.fixture
def opened(stored):
    """Gives a workbook's column names, its rows with their numbers, and its warnings."""

    def read(content, **options):
        part = open_part(stored("a.xlsx", content), Opening(ReadOptions(**options), ["id"], 1, 10**6))
        if not part:
            return (), [], ()
        blocks = [it for read in part.blocks(part.shape, Reading("a.xlsx", [], 10**6)) if len((it := read()).data)]
        rows = [pair for it in blocks for pair in zip(it.row_numbers.tolist(), part.shape.rows(it.data), strict=True)]
        return part.shape.titles, [(number, list(row.values())) for number, row in rows], part.warnings

    return read


def test_cells_keep_their_types(opened):
    row = [7, "007", 1.5, True, None, date(2026, 3, 2), time(9, 30), 0, False]
    _, rows, _ = opened(workbook([["id", *"abcdefghi"], [*row, timedelta(hours=30, seconds=5)]]))
    assert repr(rows) == repr([(2, [*row, "30:00:05"])])


def test_errors_and_formulas_that_were_never_worked_out_are_text(opened):
    cells = ["#N/A", "#DIV/0!", "=1+1", '=IF(A1<2,"a&b")', None, 'say t="e"']
    _, rows, _ = opened(workbook([["id", "v"], *enumerate(cells)]))
    assert [row[1] for _, row in rows] == cells


def test_a_formula_gives_its_saved_value_even_an_empty_one(opened):
    original, book = (
        zipfile.ZipFile(io.BytesIO(workbook([["id", "v"], [1, "=1+1"], [2, "=X"], [3, "#N/A"]]))),
        io.BytesIO(),
    )
    with zipfile.ZipFile(book, "w") as saved:
        for name in original.namelist():
            xml = re.sub(rb"1\+1</f><v(?: ?/|></v)>", b"1+1</f><v>2</v>", original.read(name))
            saved.writestr(name, xml.replace(b"><f>X</f>", b' t="str"><f>X</f>'))
    assert [row[1] for _, row in opened(book.getvalue())[1]] == [2, None, "#N/A"]


def test_midnight_stays_a_timestamp_among_timestamps(opened):
    moments = [datetime.fromisoformat("2026-03-02T00:00"), datetime.fromisoformat("2026-03-02T09:30")]
    _, rows, _ = opened(workbook([["id"], *([moment] for moment in moments)]))
    assert [row[0] for _, row in rows] == moments


@pytest.mark.parametrize("options", [{}, {"header_row": 5}])
@pytest.mark.parametrize("title", ["A1", "C3", "H2"])
def test_a_table_is_found_below_and_beside_a_title(opened, title, options):
    cells = {title: "Prices", "C5": "ID", "D5": 2026, "C6": 1, "D6": 2, "C8": 3}
    assert opened(workbook(cells=cells), **options) == (("ID", "2026"), [(6, [1, 2]), (8, [3, None])], ())


def test_the_first_visible_sheet_is_read_unless_one_is_named(opened):
    book = workbook(Old=[["x"]], March=TABLE, April=[["id"], [2]], hidden=["Old"])
    _, rows, warnings = opened(book)
    assert rows == [(2, [1, "x"])]
    assert '"March", is read. Set `sheet`' in warnings[0]
    assert opened(book, sheet="April") == (("id",), [(2, [2])], ())


def test_empty_workbooks_have_no_rows(opened):
    assert opened(b"") == opened(workbook()) == ((), [], ())
    assert opened(workbook([["id", "y"]])) == (("id", "y"), [], ())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (workbook(TABLE), {"sheet": "Dta"}, 'no sheet "Dta". Did you mean "Data"'),
        (workbook([["ids"], [1]]), {}, 'sheet "Data": no column "id" to match on. Did you mean "ids"'),
        (workbook([["id", "v", "v"]]), {}, 'row 1: the header has 2 columns named "v"'),
        (workbook(TABLE), {"header_row": 7}, "that row is empty"),
        (workbook(TABLE)[:-30], {}, "cut short"),
        (b"id,v\n1,x\n", {}, "not .xlsx"),
        (workbook(TABLE, cells={"XFD1048576": 1}), {}, "spans 17,179,869,184 cells"),
    ],
    ids=range(7),
)
def test_a_bad_workbook_is_explained(opened, content, options, message):
    with pytest.raises(BadInput, match=message):
        opened(content, **options)


def test_the_limit_is_on_the_unpacked_size(opened, monkeypatch):
    book = workbook([["id"], *[[1]] * 1000])
    monkeypatch.setattr(xlsx, "MAX_WORKBOOK_BYTES", len(book) * 2)
    with pytest.raises(BadInput, match="unpacks to"):
        opened(book)
