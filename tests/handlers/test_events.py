"""The samples in events/ still work."""

import json
from pathlib import Path

import pytest

from tests.support.pipelines import NIGHTLY, deliver, deploy

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("sample", sorted((ROOT / "events/executions").iterdir()), ids=lambda path: path.name)
def test_execution_input(cloud, sample):
    deploy(cloud, **NIGHTLY)
    deliver(cloud, 2, {"a": 1})
    result = cloud.run(json.loads(sample.read_text())).output
    assert (result["status"], result["scheduled_time"]) == ("released", "2026-03-02T02:00:00Z")


def test_each_functions_reply_leads_to_the_next_event(cloud):
    deploy(cloud, **NIGHTLY)
    cloud.client("s3").create_bucket(Bucket="my-bucket")
    delivery = "incoming/prices_20260302.csv"
    cloud.put(f"s3://my-bucket/{delivery}", (ROOT / "examples/nightly-snapshot" / delivery).read_bytes())
    run = None
    for sample in sorted((ROOT / "events/functions").iterdir()):
        function, event = sample.stem.split("-")[1], json.loads(sample.read_text())
        assert event.get("run", run) == run, sample.name
        reply = cloud.invoke(f"{function}Function", event)
        run = run | {"checks": [reply]} if function == "check" else run if function == "alert" else reply
    assert (run["result"]["status"], run["result"]["counts"]["in_b_only"]) == ("released", 10)
    assert [message["Subject"] for message in cloud.messages] == ["tieout prices: BadInput"]
