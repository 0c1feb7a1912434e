"""Makes report.png from two weeks of a vendor's prices, of which a quarter come in cents on the last night.

Run `bash tests/servers/install-chromium.sh`, and then `.venv/bin/python docs/images/make_report.py`.
"""

import random
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tieout.comparison.options import CompareOptions
from tieout.connectors.locations import files_at
from tieout.engine.job import RunLabels, run_comparison
from tieout.engine.task import Side
from tieout.report.occasion import EarlierRun, Occasion

HERE = Path(__file__).resolve().parent
DAYS = [date(2026, 3, 2) + timedelta(days) for days in range(15)]
OPTIONS = CompareOptions.parse({"key": "sku", "fail_over": {"in_a_only": "2%", "different": "10%"}})


def deliveries():
    """Writes each day's file, and yields the day with the file's name."""
    chance, items = random.Random(1), {}
    for day in DAYS:
        for sku in chance.sample(sorted(items), chance.randint(5, 30)) if items else ():
            del items[sku]
        for _ in range(chance.randint(8, 40) if items else 5000):
            items[f"SKU-{chance.randrange(10**5, 10**6)}"] = [chance.randrange(199, 9999), "in stock"]
        for sku in chance.sample(sorted(items), chance.randint(60, 190)):
            items[sku][0] += chance.randint(5, 90)
        for sku in chance.sample(sorted(items), 40):
            items[sku][1] = chance.choice(["in stock", "low stock", "low stock", "sold out"])
        in_cents = sorted(items)[::4] if day == DAYS[-1] else ()
        name = f"prices_{day:%Y%m%d}.csv"
        rows = (f"{sku},{n if sku in in_cents else f'{n / 100:.2f}'},{status}\n" for sku, (n, status) in items.items())
        Path(name).write_text("sku,price,status\n" + "".join(rows))
        yield day, name


def last_report():
    previous, earlier = (), []
    for day, name in deliveries():
        occasion = Occasion(
            previous_date=earlier[-1].date if earlier else None,
            accept_command=f"tieout start prices --at {day}T02:00:00Z --accept --stack tieout --region eu-west-2",
            earlier=earlier,
        )
        a, b = Side("previous", previous, is_released=True), Side(name, files_at(name))
        labels = RunLabels(pipeline="prices", date=str(day))
        summary = run_comparison(a, b, OPTIONS, "out", labels=labels, occasion=occasion, enforce_limits=bool(previous))
        previous = b.files
        earlier.append(EarlierRun(date=day, counts=summary.counts))
    return Path("out/report.html").resolve()


with TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=HERE.parents[1] / ".tools/chromium/chromium")
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
    page.goto(last_report().as_uri())
    fields = page.locator("#fields").bounding_box()
    clip = {"x": 0, "y": 0, "width": 1200, "height": fields["y"] + fields["height"] + 16}
    page.screenshot(path=HERE / "report.png", full_page=True, clip=clip)
