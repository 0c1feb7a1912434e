"""A stack is updated under executions that a release began. They keep their definition, and call today's functions."""

import pytest

from tests.compatibility.home import as_csv
from tests.compatibility.releases import recorded
from tests.compatibility.stacks import machine_properties, template
from tests.compatibility.stories import COUNTS, deliver_parts
from tests.support.pipelines import LOADER, events_of, four_counts, march

pytestmark = pytest.mark.long


@pytest.fixture
def resume(release, cloud, home):
    """Gives the executions of a recorded moment, each about to enter the state that it was in, with its input."""

    def at(name, stack="pipeline"):
        updated, moment = template(stack), recorded(release, "executions")[name]
        machine_properties(updated)["DefinitionString"] = recorded(release, "definitions")[stack]
        cloud.deploy(updated)
        home.restore(moment["home"])
        runs = []
        for execution, saved in moment["executions"].items():
            run = cloud.start(saved["input"], execution)
            run.progress, run.resume_from = dict(saved["progress"]), dict(saved["progress"])
            runs.append(run)
        return runs

    return at


def released_counts(run):
    assert run.wait().status == "SUCCEEDED", run
    assert run.output["status"] == "released"
    return four_counts(run.output)


def loaded(cloud):
    """The counts of each result that the step was given."""
    return [four_counts(result) for result in cloud.outside[LOADER].inputs]


def test_a_run_that_waits_for_its_data_is_released_when_that_comes(resume, cloud, home):
    (run,) = resume("nothing has arrived")
    cloud.at(march(3, hour=2, minute=15), lambda: deliver_parts(home, 3))
    assert (released_counts(run), loaded(cloud)) == (COUNTS[3], [COUNTS[3]])


@pytest.mark.parametrize("moment", ["the parts are settling", "the inputs are listed", "the comparison is done"])
def test_a_run_carries_on(resume, cloud, moment):
    (run,) = resume(moment)
    assert (released_counts(run), loaded(cloud)) == (COUNTS[3], [COUNTS[3]])
    assert "Fix the run's date" not in run.states
    assert [four_counts(event) for event in events_of(cloud, "Released")] == [COUNTS[3]]


def test_a_run_is_recorded_and_the_new_definition_starts_from_its_delivery(resume, cloud, home):
    (run,) = resume("the step is done")
    assert released_counts(run) == COUNTS[3]
    cloud.deploy(template("pipeline"))
    deliver_parts(home, 4)
    cloud.advance(march(4))
    assert (released_counts(cloud.fire()), loaded(cloud)) == (COUNTS[4], [COUNTS[4]])


def test_a_run_that_waits_for_its_turn_still_trusts_its_checks(resume, cloud):
    """The release's check took _SUCCESS and the .crc files into its fingerprint of the folder."""
    first, second = resume("one waits for its turn")
    assert [released_counts(first), released_counts(second)] == loaded(cloud) == [COUNTS[3], COUNTS[4]]


def test_a_run_that_waits_for_its_turn_still_notices_a_changed_part(resume, cloud, home):
    first, second = resume("one waits for its turn")
    home.put("incoming/2026-03-04/part-1.csv", as_csv({"b": 9}))
    assert (released_counts(first), second.wait().error, loaded(cloud)) == (COUNTS[3], "BadInput", [COUNTS[3]])
    assert "changed" in second.message


def test_a_step_that_fails_after_the_update_runs_once_for_each_redrive(resume, cloud):
    (run,) = resume("the step is due")
    loader = cloud.downstream(LOADER, lambda _: 1 / 0)
    assert (run.wait().error, len(loader.inputs)) == ("DownstreamFailed", 1)
    assert (run.redrive().error, len(loader.inputs), events_of(cloud, "Released")) == ("DownstreamFailed", 2, [])
    loader.action = None
    assert (released_counts(run.redrive()), loaded(cloud)) == (COUNTS[3], [COUNTS[3]] * 3)


def test_a_run_whose_step_failed_before_the_update_can_be_redriven(resume, cloud):
    (run,) = resume("the step has failed")
    run.abort()  # Before it enters any state, so that it has ended where the recorded one did.
    assert (released_counts(run.redrive()), loaded(cloud)) == (COUNTS[3], [COUNTS[3]])


@pytest.mark.parametrize("moment", ["Check is waiting", "Compare is due"])
def test_the_constructs_carry_on_in_a_state_machine_of_the_users_own(resume, moment):
    (run,) = resume(moment, "own machine")
    assert run.wait().status == "SUCCEEDED", run
    assert (run.output["check"]["status"], four_counts(run.output["compare"])) == ("released", COUNTS[3])
