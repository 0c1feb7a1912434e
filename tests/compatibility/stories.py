"""What record.py has a release do, in order to save the state that it leaves. The tests take up each story from there.

Tests expect these rows of every release, so add new stories and leave these as they are.
"""

import copy
import json
import tempfile
from datetime import timedelta
from pathlib import Path

from emulator.calls import TaskFailed
from tests.compatibility.command import tieout
from tests.compatibility.home import URL, as_csv
from tests.compatibility.stacks import template
from tests.support.pipelines import LOADER, march

# From each day to the next, the four counts all differ, so that no mix-up of days or outputs can pass.
MARCH_2 = dict.fromkeys("abcdef", 1)
MARCH_3 = dict.fromkeys("bcd", 1) | dict.fromkeys("ef", 2) | dict.fromkeys("ghij", 1)
MARCH_4 = MARCH_3 | {"b": 3, "k": 1, "l": 1}
PRICES = {2: MARCH_2, 3: MARCH_3, 4: MARCH_4}
COUNTS = {3: (1, 3, 2, 4), 4: (0, 8, 1, 2)}

ONE_FILE = """
[compare]
a = "previous"
b = { path = "incoming/{date}.csv", encoding = "cp1252" }
key = "sku"
"""
PARTITIONED = """
[compare]
a = "previous"
b = "incoming/day={date}/"
key = "sku"
fail_over = { in_a_only = "50%" }
"""
FRESH = """
[[check]]
path = "incoming/latest.csv"
fresh = true
max_checks = 1
"""
FRESH_ON_SOURCE = f"""
[source.vendor]
type = "s3"

[[check]]
source = "vendor"
path = "{URL}/incoming/latest.csv"
fresh = true
max_checks = 1
"""


def split(prices, first, second):
    """The prices in two parts. A row is in the same part every day."""
    in_first = {sku: price for sku, price in prices.items() if sku in "acegik"}
    return {first: in_first, second: {sku: price for sku, price in prices.items() if sku not in in_first}}


def in_two_shops(prices):
    return split(prices, "shop=1/p.csv", "shop=2/p.csv")


def accented(prices):
    return as_csv(prices).replace("\nc,", "\ncafé,").encode("cp1252")


def deliver_parts(home, day):
    home.put_folder(f"incoming/2026-03-0{day}", split(PRICES[day], "part-0.csv", "part-1.csv"))


def run_file(pipeline, day, *flags, home=URL):
    """`tieout run` for a day in March, on a pipeline file with this text."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.toml")
        path.write_text(pipeline)
        return tieout("run", path, "--home", home, "--date", f"2026-03-0{day}", "--json", *flags)


# Local runs. Each story returns its pipeline file and its home.


def one_file(cloud, home):
    """Also keeps the result and summary.json of the following night."""
    home.put("incoming/2026-03-02.csv", accented(MARCH_2))
    saved = _after_run(home, ONE_FILE, 2)
    cloud.now = march(3)
    home.put("incoming/2026-03-03.csv", accented(MARCH_3))
    result = json.loads(run_file(ONE_FILE, 3).out)
    return saved | {"next_night": {"result": result, "summary": json.loads(cloud.get(result["summary"]))}}


def two_partitions(cloud, home):
    home.put_folder("incoming/day=2026-03-02", in_two_shops(MARCH_2))
    return _after_run(home, PARTITIONED, 2)


def one_partition(cloud, home):
    home.put_folder("incoming/day=2026-03-02", {"shop=1/p.csv": MARCH_2})
    return _after_run(home, PARTITIONED, 2)


def rejection(cloud, home):
    two_partitions(cloud, home)
    cloud.now = march(3)
    home.put_folder("incoming/day=2026-03-03", in_two_shops({"a": 1, "b": 1}))
    return _after_run(home, PARTITIONED, 3, status=1)


def fresh(cloud, home, pipeline=FRESH):
    home.put("incoming/latest.csv", as_csv(MARCH_2))
    return _after_run(home, pipeline, 2)


def fresh_on_source(cloud, home):
    return fresh(cloud, home, FRESH_ON_SOURCE)


def _after_run(home, pipeline, day, status=0):
    done = run_file(pipeline, day)
    assert done.status == status, done.err
    return {"pipeline": pipeline, "home": home.save(["incoming/", "state/"])}


# Deployed runs. Each story returns, for each moment of interest, its home and where its executions stood.


def one_execution(cloud, home):
    """The delivery of 3 March comes late, and its step fails once."""
    _release_march_2(cloud, home)
    cloud.advance(march(3))
    cloud.at(timedelta(minutes=5), lambda: deliver_parts(home, 3))
    cloud.hooks.append(_fail_the_step)
    stops = {
        "nothing has arrived": ("Wait for parts", 1),
        "the parts are settling": ("Wait for parts", 2),
        "the inputs are listed": ("Compare", 1),
        "the comparison is done": ("Check the limits and publish", 1),
        "the step is due": ("Release to load", 1),
        "the step is done": ("Record the release", 1),
    }
    moments = _save_on_entering(cloud, home, stops)
    run = _start(cloud, 3).wait()
    assert run.error == "DownstreamFailed", run
    moments["the step has failed"] = _moment(home, [run])
    cloud.hooks.remove(_fail_the_step)
    assert run.redrive().output["status"] == "released", run
    return moments


def two_executions(cloud, home):
    """The run of 4 March has passed its checks, while that of 3 March is still in its step."""
    _release_march_2(cloud, home)
    cloud.advance(march(4, hour=1))
    deliver_parts(home, 3)
    deliver_parts(home, 4)
    cloud.advance(march(4))
    cloud.downstream(LOADER, lambda _: cloud.sleep(60))
    moments = _save_on_entering(cloud, home, {"one waits for its turn": ("Wait for the other run", 1)})
    _start(cloud, 3)
    cloud.advance(timedelta(seconds=30))
    assert _start(cloud, 4).wait().output["status"] == "released"
    return moments


def own_machine(cloud, home):
    cloud.deploy(template("own machine"))
    deliver_parts(home, 2)
    cloud.advance(march(3))
    deliver_parts(home, 3)
    stops = {"Check is waiting": ("Arrival: Wait for {date}", 1), "Compare is due": ("Changes: Compare", 1)}
    moments = _save_on_entering(cloud, home, stops)
    assert _start(cloud, 3).wait().status == "SUCCEEDED"
    return moments


def _release_march_2(cloud, home):
    cloud.deploy(template("pipeline"))
    deliver_parts(home, 2)
    assert _start(cloud, 2).wait().output["status"] == "released"


def _fail_the_step(call):
    # An exception in the step's stand-in would put a stack trace, with this machine's paths, into the run's state.
    if call.params.get("FunctionName") == LOADER:
        raise TaskFailed("LoadError", "The database is down.")


def _start(cloud, day):
    return cloud.start({"scheduled_time": f"{march(day):%FT%TZ}"}, name=f"march-{day}")


def _save_on_entering(cloud, home, stops):
    """Fills in the returned dict as runs go on. `stops` gives each moment's state, and which visit to it."""
    moments, entered = {}, []

    def save(_run, state, _input):
        entered.append(state)
        for name, stop in stops.items():
            if stop == (state, entered.count(state)):
                moments[name] = _moment(home, [run for run in cloud.runs.values() if run.status == "RUNNING"])

    cloud.state_hooks.append(save)
    return moments


def _moment(home, runs):
    executions = {run.name: {"input": run.input, "progress": copy.deepcopy(run.progress)} for run in runs}
    # The folder of the ended run of 2 March is left out, as if it had expired.
    folders = ["incoming/", "state/", "runs/prices/20260303", "runs/Changes/"]
    return {"executions": executions, "home": home.save(folders)}


LOCAL = (one_file, two_partitions, one_partition, rejection, fresh, fresh_on_source)
DEPLOYED = (one_execution, two_executions, own_machine)
