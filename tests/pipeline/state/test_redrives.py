"""Retries and redrives of runs that had begun to release."""

import json

import pytest

from emulator.calls import TaskFailed, aws_error
from tests.support.pipelines import (
    LOADER,
    NIGHTLY,
    Consumer,
    as_csv,
    as_first_released,
    deploy,
    edit_definition,
    events_of,
    four_counts,
    night,
)
from tieout.errors import BadInput

pytestmark = pytest.mark.long

FIRST = dict.fromkeys("abcdefghij", 1)
EVERY_KIND = [{"lambda": "load"}, {"state_machine": "next"}, {"glue_job": "job"}, {"sns": "news"}, {"sqs": "work"}]
TWO_PATHS = {"compare": {"a": "a.csv", "b": "b.csv", "key": "sku"}, "then": [{"lambda": LOADER}]}


def is_step(call, step):
    return "Control" in call.params.get("FunctionName", "") and payload_of(call)["step"] == step


def payload_of(call):
    payload = call.params["Payload"]
    return json.loads(payload) if isinstance(payload, bytes) else payload


def stop_on_entering(cloud, state):
    def stop(run, name, _):
        if name == state:
            cloud.state_hooks.remove(stop)
            run.abort()

    cloud.state_hooks.append(stop)


@pytest.mark.parametrize("older_definition", [False, True])
def test_a_retry_after_a_lost_reply_is_not_taken_for_a_redrive(cloud, older_definition):
    deploy(cloud, **NIGHTLY)
    if older_definition:
        edit_definition(cloud, as_first_released)
    consumer, tries = Consumer(cloud), []

    def lose_every_other_reply(call):
        if is_step(call, "fail_or_resume"):
            tries.append(call)
            if len(tries) % 2:
                try:
                    cloud.invoke("ControlFunction", payload_of(call))
                finally:
                    raise TaskFailed("Lambda.Unknown", "The reply was lost.")

    cloud.hooks.append(lose_every_other_reply)
    consumer.broken = True
    run = night(cloud, 2, FIRST)
    assert (run.error, len(tries), len(cloud.outside[LOADER].inputs)) == ("DownstreamFailed", 2, 1)
    assert (run.redrive().error, len(cloud.outside[LOADER].inputs)) == ("DownstreamFailed", 2)
    consumer.broken = False
    assert (run.redrive().output["status"], consumer.applied) == ("released", ["2026-03-02"])


def test_a_run_that_was_stopped_in_a_step_cannot_send_old_changes(cloud):
    deploy(cloud, **NIGHTLY)
    consumer = Consumer(cloud)
    night(cloud, 2, FIRST)

    def stop(call):
        if call.params.get("FunctionName") == LOADER:
            cloud.hooks.remove(stop)
            list(cloud.runs.values())[-1].abort()

    cloud.hooks.append(stop)
    stopped = night(cloud, 3, FIRST | {"a": 3})
    night(cloud, 4, FIRST | {"a": 4})
    assert stopped.redrive().error == "States.Runtime"
    assert consumer.prices == FIRST | {"a": 4}
    alert = events_of(cloud, "RunFailed")[-1]
    assert (alert["error"], alert["date"]) == ("OutOfTurn", "2026-03-03")
    assert 'redriven in "Release to load"' in alert["cause"]


def test_nor_can_one_that_was_stopped_before_a_step_of_any_kind(cloud):
    deploy(cloud, **NIGHTLY | {"then": EVERY_KIND})
    stopped = []
    for day, step in enumerate(EVERY_KIND, 2):
        stop_on_entering(cloud, f"Release to {next(iter(step.values()))}")
        stopped.append(night(cloud, day, FIRST | {"a": day}))
    released = night(cloud, 7, FIRST).output
    assert [run.redrive().error for run in stopped] == ["States.Runtime"] * 5
    last_inputs = [step.inputs[-1] for step in cloud.outside.values()]
    assert [json.loads(it["--tieout_result"]) if "--tieout_result" in it else it for it in last_inputs] == [
        released
    ] * 5


def test_a_run_that_was_redriven_before_its_steps_still_starts_them(cloud):
    deploy(cloud, **NIGHTLY)
    consumer = Consumer(cloud)
    stop_on_entering(cloud, "Check the limits and publish")
    assert (night(cloud, 2, FIRST).redrive().output["status"], consumer.prices) == ("released", FIRST)


def test_a_run_that_died_after_its_steps_is_recorded_whatever_its_states_are_called(cloud):
    deploy(cloud, **NIGHTLY)
    edit_definition(cloud, lambda text: text.replace("Record the release", "Last").replace("Release to ", ""))
    consumer = Consumer(cloud)
    stop_on_entering(cloud, "Last")
    night(cloud, 2, FIRST | {"brief": 1})
    assert (four_counts(night(cloud, 3, FIRST).output), consumer.prices) == ((1, 10, 0, 0), FIRST)


def test_so_is_one_from_an_older_definition(cloud):
    deploy(cloud, **NIGHTLY)
    edit_definition(cloud, lambda text: as_first_released(text).replace("Record the release", "Last"))

    def refuse(call):
        if is_step(call, "record"):
            raise aws_error("AccessDeniedException", 403)

    cloud.hooks.append(refuse)
    assert night(cloud, 2, FIRST | {"brief": 1}).status == "FAILED"
    cloud.hooks.clear()
    assert four_counts(night(cloud, 3, FIRST).output) == (1, 10, 0, 0)


def test_a_step_cannot_pass_for_one_of_tieouts_states_by_its_name(cloud):
    def fail(_):
        raise BadInput("secret-value")

    deploy(cloud, **TWO_PATHS).action = fail

    edit_definition(
        cloud, lambda text: text.replace("Record the release", "Last").replace("Release to load", "Record the release")
    )
    for name in ("a.csv", "b.csv"):
        cloud.put(name, as_csv(FIRST))
    assert [cloud.run().error, cloud.run().error] == ["BadInput", "BadInput"]
    assert events_of(cloud, "Released") == []
    assert "secret-value" not in str(cloud.messages)


def test_a_redrive_does_not_release_over_a_later_run_for_its_time(cloud):
    loader = deploy(cloud, **TWO_PATHS)
    for name in ("a.csv", "b.csv"):
        cloud.put(name, as_csv(FIRST))
    stop_on_entering(cloud, "Check the limits and publish")
    stale = cloud.run()
    cloud.put("b.csv", as_csv(FIRST | {"a": 2}))
    corrected = cloud.run().output
    assert (stale.redrive().error, loader.inputs) == ("OutOfTurn", [corrected])
    assert cloud.get("results/prices/different/run_date=2026-03-02/different.csv") == b"sku,price\na,2\n"
