"""What the person on call is told."""

from datetime import timedelta

from tests.support.pipelines import LOADER, NIGHTLY, Consumer, deploy, events_of, night
from tieout.errors import BadInput

PRICES = dict.fromkeys("abcdefghij", 1)
GATE = {"timeout": "1h", "check": [{"path": "a.csv", "every": "30m", "max_checks": 2}], "then": [{"lambda": LOADER}]}


def test_a_rejection_comes_with_its_cause_counts_links_and_next_step(cloud):
    deploy(cloud, **NIGHTLY)
    night(cloud, 2, PRICES)
    assert cloud.messages == []
    run = night(cloud, 3, {"a": 2})
    (message,), (alert,) = cloud.messages, events_of(cloud, "RunFailed")
    assert message["TopicArn"] == cloud.deployment.one("AWS::SNS::Topic").arn
    assert message["Subject"] == "tieout prices 2026-03-03: OverLimit"
    for part in (
        run.message.partition("\n")[0],
        "tieout start prices --at 2026-03-03T02:00:00Z --accept",
        "in_a_only 9, same 0, different 1, in_b_only 0",
        f"#/v2/executions/details/{run.arn}",
        f"&prefix=runs/prices/{alert['run_id']}/report.html",
    ):
        assert part in message["Message"]
    assert (alert["counts"]["in_a_only"], alert["execution"]) == (9, run.arn)


def test_a_steps_own_cause_stays_out_since_it_may_quote_rows(cloud):
    deploy(cloud, **NIGHTLY)
    Consumer(cloud).broken = True
    night(cloud, 2, PRICES)
    assert '"Release to load" failed with RuntimeError' in cloud.messages[0]["Message"]
    assert "secret-value" not in str([cloud.messages, events_of(cloud, "RunFailed"), cloud.logs])


def test_even_if_its_error_has_one_of_tieouts_names(cloud):
    def fail(_):
        raise BadInput("secret-value")

    deploy(cloud, **GATE).action = fail
    cloud.put("a.csv", "x")
    cloud.run()
    assert 'The run failed in "Release to load"' in cloud.messages[0]["Message"]
    assert "secret-value" not in str(cloud.messages)


def test_runs_that_time_out_are_stopped_or_never_get_a_date_are_reported(cloud):
    deploy(cloud, **GATE)
    stopped = cloud.start()
    cloud.advance(timedelta(minutes=5))
    stopped.abort()
    cloud.advance(timedelta(minutes=1))
    # The emulator has no time limit on executions, so this is the event that AWS would send.
    cloud.emit(
        "aws.states", "Step Functions Execution Status Change", stopped.status_change() | {"status": "TIMED_OUT"}
    )
    cloud.advance(timedelta(minutes=1))
    cloud.run({"date": "soon"})
    assert [message["Subject"] for message in cloud.messages] == [
        "tieout prices 2026-03-02: Aborted",
        "tieout prices 2026-03-02: TimedOut",
        "tieout prices: BadInput",
    ]
    assert 'The run was stopped in "Wait for a.csv"' in cloud.messages[0]["Message"]
    assert cloud.deployment.one("AWS::StepFunctions::StateMachine").definition["TimeoutSeconds"] == 3600
