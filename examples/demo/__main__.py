"""`make demo`: plays five nights of a pipeline and a rollback, on an AWS emulator with a fast clock."""

import argparse
import csv
import io
import logging
import os
import shlex
import sys
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout
from datetime import timedelta
from pathlib import Path
from unittest import mock

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from emulator.cloud import Cloud
from emulator.environment import isolate
from emulator.server import moto_server
from emulator.template import ACCOUNT, REGION
from examples.demo.stack import PIPELINE_FILE, demo_template
from examples.demo.vendor import as_csv, botched, price_lists
from tieout.cli import app

_OUTPUTS = {"in_a_only": "removed", "same": "unchanged", "different": "changed", "in_b_only": "new"}
_SECONDS_A_LINE = 0.3

# The emulator redirects sys.stdout while a handler runs, so keep hold of the real one.
console = Console(file=sys.stdout, highlight=False, markup=False)


class Nights:
    """Plays one night at a time: the vendor uploads a file, the schedule fires, and each event is printed."""

    def __init__(self, cloud):
        self._cloud = cloud
        self._first = cloud.now
        self._states = cloud.deployment.one("AWS::StepFunctions::StateMachine").definition["States"]
        self.shop = {}
        """The price of each product, kept up by the pipeline's step from the changes alone."""
        cloud.downstream(f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:load-prices", self._load)

    def play(self, number, title, products, arrives=timedelta(minutes=-20), *, step_by_step=False):
        cloud, due = self._cloud, self._first + timedelta(days=number - 1)
        _heading(f"Night {number}: {title}")
        cloud.now = due - timedelta(hours=1)
        cloud.at(due + arrives, lambda: self._deliver(products, due))
        cloud.advance(due)
        cloud.state_hooks[:] = [self._show_state] if step_by_step else []
        run = cloud.fire().wait()
        cloud.state_hooks.clear()
        if run.error:
            self._say(f"The run failed with {run.error}, and nothing was released. The alert says:", "red")
            cause, _links, advice = cloud.messages[-1]["Message"].split("\n\n")
            self._quote(f"{cause}\n{advice}")
        return run

    def type(self, command, *, after):
        """Runs a tieout command against the emulated stack, and prints it with its answer."""
        self._cloud.advance(after)
        self._say(f"$ {command}", "bold")
        with redirect_stdout(io.StringIO()) as answer, redirect_stderr(answer):
            status = app(shlex.split(command)[1:], standalone_mode=False)
        lines = answer.getvalue().splitlines()
        self._quote("\n".join(line for line in lines if not line.strip().startswith(("https://", "Report: "))))
        if status:
            sys.exit(status)

    def _deliver(self, products, due):
        key = f"incoming/prices_{due:%F}.csv"
        self._cloud.put(key, as_csv(products, self._cloud.now))
        self._say(f"The vendor uploads {key}, with {len(products):,} rows", "cyan")

    def _load(self, result):
        gone, changed, new = (
            prices_in(csv.DictReader(self._cloud.get(result["outputs"][output]).decode().splitlines()))
            for output in ("in_a_only", "different", "in_b_only")
        )
        self.shop = {sku: price for sku, price in self.shop.items() if sku not in gone} | changed | new
        free = list(self.shop.values()).count("0.00")
        state = f"The shop has {len(self.shop):,} products" + (f", and {free} are free" if free else "")
        applied = len(gone) + len(changed) + len(new)
        self._say(f"load-prices applies {applied:,} rows. {state}", "red" if free else "green")

    def _quote(self, text):
        console.print(textwrap.indent(self._short(text), " " * 9), style="dim", soft_wrap=True)

    def _show_state(self, _, name, given):
        check = given.get("check", {})
        if name.startswith("Is ") and name not in self._states:
            self._say(f"Check: {self._short(check['note'])}")
            if check["waiting"]:
                self._say(f"Wait {check['wait_seconds'] // 60} minutes", "yellow")
        elif self._states.get(name, {}).get("Type") in ("Task", "Succeed"):
            if given.get("result", {}).get("counts") and given["result"]["status"] == "running":
                _show_counts(given["result"]["counts"])
            self._say(name)

    def _short(self, text):
        return text.replace(f"s3://{self._cloud.deployment.bucket}/", "")

    def _say(self, text, style=""):
        console.print(Text.assemble((f"  {self._cloud.now:%H:%M}  ", "dim"), (text, style)), soft_wrap=True)
        if console.is_terminal:
            time.sleep(_SECONDS_A_LINE)


def _show_counts(counts):
    table = Table.grid("", "", "", padding=(0, 2))
    table.columns[1].justify = "right"
    for output, meaning in _OUTPUTS.items():
        table.add_row(output, Text(f"{counts[output]:,}", "bold"), Text(meaning, "dim"))
    console.print(Padding(table, (0, 0, 0, 11), expand=False))


def _heading(text):
    console.print(f"\n{text}", style="bold")


def prices_in(products):
    return {product["sku"]: product["price"] for product in products}


def _save(cloud, report, folder):
    """Saves the files of a run's folder, and returns the address of its report."""
    folder.mkdir(parents=True, exist_ok=True)
    for key in cloud.keys(report.removesuffix("report.html")):
        if not (name := key.rpartition("/")[2]).startswith("_"):
            (folder / name).write_bytes(cloud.get(key))
    return (folder / "report.html").resolve().as_uri()


def _tell_the_story(cloud, folder):
    nights, lists = Nights(cloud), price_lists()
    nights.play(1, "the first delivery becomes the baseline", next(lists))
    nights.play(2, "the file is late", next(lists), timedelta(minutes=24), step_by_step=True)
    nights.play(3, "all is well", next(lists))
    last_good = nights.play(4, "all is well", good := next(lists)).output["date"]
    nights.play(5, "the vendor's export goes wrong", botched(next(lists)))
    alert = next(event["detail"] for event in cloud.events if event["detail-type"] == "RunFailed")
    report = _save(cloud, alert["report"], folder)

    _heading("Somebody accepts it without reading the report")
    nights.type(f"{alert['next_command']} --reason 'probably a clearance' --wait", after=timedelta(minutes=15))
    _heading("In the morning, it is undone")
    nights.type(f"tieout rollback prices --to {last_good} --reason 'the export was broken'", after=timedelta(hours=6))
    if nights.shop != prices_in(good):
        sys.exit("The shop should have the prices of night 4 again.")
    nights.type("tieout history prices", after=timedelta(minutes=1))
    console.print(f"\nThe shop has night 4's prices again. Night 5's files are in {folder}/.", soft_wrap=True)
    console.print(f"Open the report that would have told: {report}", soft_wrap=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo-output"), help="where to put the rejected run's files")
    folder = parser.parse_args().out
    isolate()
    logging.getLogger("werkzeug").disabled = True
    console.print(f"The pipeline, {os.path.relpath(PIPELINE_FILE)}:", style="bold", soft_wrap=True)
    console.print(Padding(PIPELINE_FILE.read_text().replace("\n\n", "\n"), (0, 0, 0, 2), expand=False), style="dim")
    console.print("Synthesizing it, to run on moto, an AWS emulator. No account is used.")
    template = demo_template()
    with moto_server() as url, Cloud(url) as cloud:
        os.environ["AWS_ENDPOINT_URL"] = url
        cloud.deploy(template)
        with mock.patch("tieout.pipeline.hosts.deployed.time", cloud):  # So that a command waits on the fast clock.
            _tell_the_story(cloud, folder)


if __name__ == "__main__":
    main()
