"""Every relative link, anchor and backticked repository path in the manual leads somewhere."""

import re

import pytest

from tests.support.tools import ROOT

PAGES = sorted(page for pattern in ("*.md", "docs/*.md", "*/README.md") for page in ROOT.glob(pattern))
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
# Text in backticks counts as a path if it starts with one of these. Other paths are the user's, such as `runs/`.
FOLDERS = (".ci", "benchmarks", "docs", "emulator", "events", "examples", "functions", "infra", "requirements", "tests")


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors_of(target))):
            yield link


def missing_paths(page):
    """A path is from the repository's root or the page's folder. `*` and `<placeholder>` stand for any name."""
    for word in " ".join(re.findall(r"`([^`]+)`", prose_of(page))).split():
        if "/" in word and word.partition("/")[0] in FOLDERS:
            pattern = re.sub(r"<\w+>", "*", word.partition("::")[0])
            if not any(any(folder.glob(pattern)) for folder in (ROOT, page.parent)):
                yield word


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_exist(page):
    assert [*broken_links(page), *missing_paths(page)] == []


def test_what_is_broken_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c?\n[1](#a-b-c) [2](page.md#d) [3](gone.md) `docs/*.md` `pytest tests/gone.py` `runs/x`")
    assert [*broken_links(page), *missing_paths(page)] == ["page.md#d", "gone.md", "tests/gone.py"]
