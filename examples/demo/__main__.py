"""`make demo`: runs a pipeline for three nights on an AWS emulator with a fast clock, and prints what happens."""

import argparse
import logging
import os
import sys
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from emulator.cloud import Cloud
from emulator.environment import isolate
from emulator.server import moto_server
from emulator.template import ACCOUNT, REGION
from examples.demo.stack import PIPELINE_FILE, demo_template
from examples.demo.vendor import as_csv, price_lists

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
        cloud.downstream(f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:load-prices", self._load)

    def play(self, number, title, products, arrives, *, step_by_step):
        cloud, due = self._cloud, self._first + timedelta(days=number - 1)
        console.print(f"\nNight {number}: {title}", style="bold")
        cloud.now = due - timedelta(hours=1)
        cloud.at(due + arrives, lambda: self._deliver(products, due))
        cloud.advance(due)
        cloud.state_hooks[:] = [self._show_state] if step_by_step else []
        run = cloud.fire().wait()
        if run.error:
            self._say(f"The run failed with {run.error}, and nothing was released. The alert says:", "red")
            *advice, _links = cloud.messages[-1]["Message"].split("\n\n")
            console.print(Padding(self._short("\n".join(advice)), (0, 0, 0, 9)), style="dim")
        return run

    def _deliver(self, products, due):
        key = f"incoming/prices_{due:%F}.csv"
        self._cloud.put(key, as_csv(products, self._cloud.now))
        self._say(f"The vendor uploads {key}, with {len(products):,} rows", "cyan")

    def _load(self, result):
        changes = sum(result["counts"][output] for output in _OUTPUTS if output != "same")
        self._say(f"load-prices is called, with {changes:,} rows to apply", "green")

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


def _save(cloud, result, folder):
    folder.mkdir(parents=True, exist_ok=True)
    console.print("\nNight 2's files:", style="bold")
    for location in [*result["outputs"].values(), result["summary"], result["report"]]:
        path = folder / location.rpartition("/")[2]
        path.write_bytes(cloud.get(location))
        console.print(f"  {path}", soft_wrap=True)
    console.print(f"\nOpen the report in a browser: {path.resolve().as_uri()}", soft_wrap=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo-output"), help="where to put the second night's files")
    folder = parser.parse_args().out
    isolate()
    logging.getLogger("werkzeug").disabled = True
    console.print(f"The pipeline, {os.path.relpath(PIPELINE_FILE)}:", style="bold", soft_wrap=True)
    console.print(Padding(PIPELINE_FILE.read_text().replace("\n\n", "\n"), (0, 0, 0, 2), expand=False), style="dim")
    console.print("Synthesizing it, to run on moto, an AWS emulator. No account is used.")
    before, after = price_lists()
    template = demo_template()
    with moto_server() as url, Cloud(url) as cloud:
        os.environ["AWS_ENDPOINT_URL"] = url
        cloud.deploy(template)
        nights = Nights(cloud)
        early, late = timedelta(minutes=-20), timedelta(minutes=24)
        nights.play(1, "the first delivery becomes the baseline", before, early, step_by_step=False)
        second = nights.play(2, "the file is late", after, late, step_by_step=True)
        nights.play(3, "the file is cut short", after[:600], early, step_by_step=False)
        if second.error:
            sys.exit(f"The second night should have been released: {second.message}")
        _save(cloud, second.output, folder)


if __name__ == "__main__":
    main()
