"""report.html in headless Chromium: on a desktop, on a phone and on paper."""

import shutil
from datetime import date

import pytest

from tests.report.rows import MARKUP, A, B, hostile
from tests.support.tools import ROOT
from tieout.report.occasion import EarlierRun

pytestmark = pytest.mark.servers

CHROMIUM = ROOT / ".tools/chromium/chromium"
PHONE, PAPER = 390, 718
"""In CSS pixels. The paper is A4 with margins of 1 cm."""
OUT_OF_VIEW = """() => [...document.querySelectorAll("main *")].filter(it => {
    const box = it.getBoundingClientRect();
    return box.left < 0 || box.right > innerWidth || getComputedStyle(it).overflow != "visible";
}).map(it => it.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = CHROMIUM if CHROMIUM.exists() else shutil.which("chromium")
        assert program, "Run tests/servers/install-chromium.sh first."
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a report, and checks that it fetched nothing and raised no complaint."""
    page = browser.new_page(offline=True)
    events = []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda it, event=event: events.append(event))

    def go(report, width=1200, **media):
        events.clear()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(**media)
        page.goto(report.path.as_uri())
        assert events == ["request"]
        return page

    yield go
    page.close()


def with_columns(report, count):
    def rows(side, ids):
        return [{"id": f"{'k' * 90}{n}"} | {f"c{it}": f"{side}{it}-{n}-value" for it in range(count)} for n in ids]

    return report(rows("a", (1, 2)), rows("b", (2, 3)))


def test_the_page_answers_in_the_readers_order(night, visit):
    earlier = [EarlierRun(date=date(2026, 3, 3), counts={"in_a_only": 2, "same": 98})]
    page = visit(night(A, B, {"fail_over": {"in_a_only": 5}}, accept_command="tieout run --accept", earlier=earlier))
    tops = [page.locator(it).bounding_box()["y"] for it in ("h1", "#command", "#counts", "#fields", "#rows", "#run")]
    assert tops == sorted(tops)
    assert tops[3] < 800
    assert [it.bounding_box()["height"] for it in page.locator(".in_a_only .chart i").all()] == pytest.approx(
        [8.8, 44], abs=0.1
    )
    page.click(".tile.different")
    assert page.url.endswith("#different")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_old_and_new_are_told_apart_by_colour(report, visit, scheme):
    page = visit(report(A, B), color_scheme=scheme)
    colours = [
        page.locator(it).first.evaluate("it => getComputedStyle(it).backgroundColor") for it in ("body", "del", "ins")
    ]
    assert len({*colours, "rgba(0, 0, 0, 0)"}) == 4
    assert (int(colours[0][4:].partition(",")[0]) < 128) == (scheme == "dark")


def test_markup_in_the_data_stays_text(report, visit):
    page = visit(hostile(report))
    assert page.title() == "Comparison · tieout"
    assert page.locator("script, img").count() == 0
    assert page.locator("#different .key").first.inner_text() == MARKUP


def test_each_value_has_its_own_direction_and_reorders_nothing_else(report, visit):
    old, new = "\u0645\u0631\u062d\u0628\u0627 1", "\u0645\u0631\u062d\u0628\u0627 2"
    page = visit(report([{"id": old, "v": old, "w": "\u202eabc"}], [{"id": old, "v": new, "w": "x"}]))
    olds, news = page.locator("#different del").all(), page.locator("#different ins").all()
    assert [it.evaluate("it => getComputedStyle(it).direction") for it in olds] == ["rtl", "ltr"]
    assert [it.inner_text() for it in olds] == [old, "\\u202eabc"]
    assert [a.bounding_box()["x"] < b.bounding_box()["x"] for a, b in zip(olds, news, strict=True)] == [True, True]


@pytest.mark.parametrize("make", [hostile, lambda it: it([], []), lambda it: with_columns(it, 6)])
def test_on_a_phone_nothing_is_off_to_the_side(make, report, visit):
    page = visit(make(report), PHONE)
    assert page.evaluate(OUT_OF_VIEW) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE


@pytest.mark.parametrize("columns", [6, 8, 40])
def test_on_paper_every_column_is_there(report, visit, columns):
    page = visit(with_columns(report, columns), PAPER, media="print")
    assert page.evaluate(OUT_OF_VIEW) == []
    printed = page.locator("#rows").inner_text()
    wanted = [f"{side}{it}-{n}-value" for side, n in ("a1", "a2", "b2", "b3") for it in range(columns)]
    assert [value for value in wanted if value not in printed] == []
