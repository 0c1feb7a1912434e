"""Pipelines on the emulated cloud, for the tests of what runs do."""

import csv
import io
import json
import random
from datetime import UTC, datetime
from functools import cache
from itertools import count

from emulator.template import ACCOUNT, REGION, new_stack, synthesize

LOADER = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:load"
DATED = "incoming/prices_{date:%Y%m%d}.csv"
NIGHTLY = {
    "schedule": "cron(0 2 * * ? *)",
    "check": [{"path": DATED, "every": "30m", "until": "06:00"}],
    "compare": {"a": "previous", "b": DATED, "key": "sku", "keep": 3, "fail_over": {"in_a_only": "30%"}},
    "then": [{"lambda": LOADER}],
}


def deploy(cloud, **props):
    """Deploys a pipeline named prices, and returns the stand-in for its function step."""
    cloud.deploy(json.loads(_template(json.dumps(props))))
    return cloud.downstream(LOADER)


def edit_definition(cloud, edit):
    """Updates the deployed state machine with what `edit` makes of its definition's text."""
    machine = cloud.deployment.one("AWS::StepFunctions::StateMachine")
    text = machine.properties["DefinitionString"]
    assert edit(text) != text
    cloud.client("stepfunctions").update_state_machine(stateMachineArn=machine.arn, definition=edit(text))


def as_first_released(text):
    """A definition without all that the first release's lacked: its functions got none of these fields."""
    definition = json.loads(text)
    states = definition["States"]
    states["Check the limits and publish"]["Next"] = states.pop("More to copy?")["Default"]
    for name, state in states.items():
        for field in ("redrives.$", "until_done"):
            state.get("Parameters", {}).pop(field, None)
        if name.startswith("Release to "):
            state.pop("ResultSelector", None)
            state["Parameters"]["Payload.$"], state["ResultPath"] = "$.result", None
    return json.dumps(definition)


@cache
def _template(props):
    from tieout_cdk import Pipeline

    stack = new_stack()
    Pipeline(stack, "prices", **json.loads(props))
    return json.dumps(synthesize(stack))


def march(day, hour=2, minute=0):
    return datetime(2026, 3, day, hour, minute, tzinfo=UTC)


def as_csv(prices):
    return "sku,price\n" + "".join(f"{sku},{price}\n" for sku, price in prices.items())


def deliver(cloud, day, prices):
    cloud.put(f"incoming/prices_202603{day:02}.csv", as_csv(prices))


def night(cloud, day, prices=None):
    """The scheduled run of a day in March, after the vendor has delivered `prices`."""
    cloud.advance(max(cloud.now, march(day)))
    if prices is not None:
        deliver(cloud, day, prices)
    return cloud.fire(march(day)).wait()


def prices_in(cloud, location):
    return {row["sku"]: int(row["price"]) for row in csv.DictReader(io.StringIO(cloud.get(location).decode()))}


def four_counts(result):
    return tuple(result["counts"][name] for name in ("in_a_only", "same", "different", "in_b_only"))


def events_of(cloud, kind):
    return [event["detail"] for event in cloud.events if event["detail-type"] == kind]


def snapshots():
    """Each differs from the last in additions, removals and prices."""
    chance, prices = random.Random(2026), {f"sku{number}": 100 for number in range(40)}
    for day in count():
        for sku in chance.sample(sorted(prices), 2):
            del prices[sku]
        prices |= {sku: chance.randrange(1000) for sku in chance.sample(sorted(prices), 3)}
        prices |= {f"new{day}-{number}": 1 for number in range(2)}
        yield dict(prices)


class Consumer:
    """Keeps a copy of the vendor's data by applying each released run's changes, and nothing else.

    That of a single comparison is in `prices`, and that of several in `tables`, by name.
    """

    def __init__(self, cloud):
        self.prices, self.tables, self.applied, self.broken = {}, {}, [], False
        self._cloud = cloud
        cloud.downstream(LOADER, self._apply)

    def _apply(self, result):
        if self.broken:
            raise RuntimeError("cannot load row secret-value")
        if several := result.get("comparisons"):
            self.tables = {name: self._changed(self.tables.get(name, {}), it) for name, it in several.items()}
        else:
            self.prices = self._changed(self.prices, result)
        self.applied.append(result["date"])

    def _changed(self, prices, result):
        outputs = {name: prices_in(self._cloud, location) for name, location in result["outputs"].items()}
        kept = {sku: price for sku, price in prices.items() if sku not in outputs["in_a_only"]}
        return kept | outputs["different"] | outputs["in_b_only"]


class Fault:
    """Strikes at the nth write of a run's functions. If `lasting`, every later write of that run fails too."""

    def __init__(self, error, lasting):
        self._error, self._lasting = error, lasting
        self.arm(None)

    def arm(self, nth):
        self._nth, self._writes, self.struck = nth, 0, False

    def __call__(self, call):
        if self._nth and call.writes and call.service != "lambda" and "Alert" not in call.caller.logical_id:
            self._writes += 1
            if self._writes == self._nth or (self._lasting and self._writes > self._nth):
                self.struck = True
                raise self._error
