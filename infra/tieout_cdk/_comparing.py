"""The states that fetch, compare and publish. Several comparisons share them, as the iterations of one Map state."""

from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.pipeline.spec.deploy_tables import MEBIBYTE
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.state.run import Compared, Run
from tieout.pipeline.steps.sum_up import FAULTS_OF_ONE
from tieout_cdk._glue import SparkJob
from tieout_cdk._hosting import Hosting, expire_runs
from tieout_cdk._sides import libraries_to_compare, libraries_to_fetch
from tieout_cdk._states import GLUE_FAULTS, READING_MEMORY_MIB, REDRIVE_COUNT, TIMED_OUT, States, retry, status_is

_COMPARISONS_AT_ONCE = 8


class ComparingStates:
    def __init__(self, scope: Construct, states: States, spec: PipelineSpec, hosting: Hosting) -> None:
        self._scope, self._states, self._spec, self._hosting = scope, states, spec, hosting
        self._note_failure: sfn.TaskStateBase | None = None

    def chain(self) -> sfn.Chain:
        """The states that fetch and pin the sides, compare them on the chosen engine, and publish the outputs."""
        states = self._states
        assert states.bucket
        expire_runs(self._scope, states.bucket, self._spec)
        for_steps = {"redrives.$": REDRIVE_COUNT} if self._spec.uses_previous else {}
        publish = states.control("Check the limits and publish", "publish", until_done=True, **for_steps)
        first = self._one(publish) if self._spec.compare else self._each(publish)
        published = states.ask(publish, "More to copy?", (status_is("running"), publish))
        return sfn.Chain.custom(first, published.end_states, published)

    def _each(self, then: sfn.State) -> sfn.State:
        """The first of the states that run every comparison, sum them up and go on to `then`."""
        states, spec = self._states, self._spec
        done = sfn.Pass(**states.named("Done with this one"), parameters=_copied(Compared))
        failure = {"error.$": "$.error.Error", "cause.$": "$.error.Cause"}
        self._note_failure = states.control("Failed: let the others run", "note_failure", **failure)
        self._note_failure.next(done)
        # An account on a file server is often allowed one login at a time.
        logs_in = any(isinstance(spec.source_of(side), RemoteFiles) for side in spec.fetched_sides.values())
        each = sfn.Map(
            **states.named("Run each comparison"),
            items_path="$.names",
            item_selector=_copied(Run) | {"comparison.$": "$$.Map.Item.Value"},
            max_concurrency=1 if logs_in else _COMPARISONS_AT_ONCE,
            result_path="$.compared",
        ).item_processor(self._one(done))
        names = sfn.Result.from_array([compare.label for compare in spec.comparisons])
        first = sfn.Pass(**states.named("Name the comparisons"), result=names, result_path="$.names")
        first.next(each).next(states.control("Sum up", "sum_up")).next(then)
        return first

    def _one(self, then: sfn.State) -> sfn.State:
        """The first of the states that run one comparison and go on to `then`."""
        listing = self._noted(self._states.control("List the inputs", "list_inputs"))
        engines = {compare.engine for compare in self._spec.comparisons}
        if engines == {"arrow"}:
            listing.next(self._in_function().next(then))
        elif engines == {"spark"}:
            listing.next(self._on_spark().next(then))
        else:
            if_large = sfn.Condition.boolean_equals("$.plan.spark", True), self._on_spark().next(then)
            self._states.ask(listing, "Too large for one function?", if_large).next(self._in_function()).next(then)
        return self._fetch().next(listing).start_state if self._spec.fetched_sides else listing

    def _fetch(self) -> sfn.TaskStateBase:
        states, size = self._states, self._spec.function
        function = states.function(
            "fetch",
            "copies inputs from other systems",
            seconds=900,
            memory_mib=max(size.memory // MEBIBYTE, READING_MEMORY_MIB),
            disk_mib=size.disk // MEBIBYTE,
            libraries=libraries_to_fetch(self._spec),
        )
        states.grants.to_fetch(function)
        task = states.invoke("Fetch", function, states.payload | {"run.$": "$"}, ["SourceUnreachable"])
        return self._fail_if_stopped(
            task,
            "Too large to fetch",
            "Lambda stopped the fetch, for lack of memory or time. Raise memory under [function], which also adds "
            "processors; fetch less, with a narrower path, query or partition; or have the data delivered to S3.",
        )

    def _in_function(self) -> sfn.TaskStateBase:
        states, size = self._states, self._spec.function
        function = states.function(
            "compare",
            "compares two datasets",
            seconds=900,
            memory_mib=size.memory // MEBIBYTE,
            disk_mib=size.disk // MEBIBYTE,
            libraries=libraries_to_compare(self._spec),
        )
        states.grants.to_compare(function)
        task = states.invoke(
            "Compare", function, {"run.$": "$", "standalone": states.payload["standalone"]}, ["SourceUnreachable"]
        )
        return self._fail_if_stopped(
            task,
            "Too large",
            "Lambda stopped the comparison, for lack of memory or time. Raise memory under [function], "
            'which also adds processors, or set engine = "spark" under [compare].',
        )

    def _on_spark(self) -> sfn.Chain:
        extras = libraries_to_compare(self._spec, "spark").extras
        job = SparkJob(self._scope, "SparkJob", self._spec.spark, self._hosting, extras)
        self._states.grants.to_compare(job.role, "spark")
        task = tasks.GlueStartJobRun(
            **self._states.named("Compare on Spark"),
            glue_job_name=job.job_name,
            arguments=sfn.TaskInput.from_object({"--tieout_request.$": "$.plan.request"}),
            integration_pattern=sfn.IntegrationPattern.RUN_JOB,
            result_path=sfn.JsonPath.DISCARD,
        )
        retry(task, GLUE_FAULTS)
        return task.next(self._noted(self._states.control("Read Spark's outcome", "collect")))

    def _fail_if_stopped(self, task: sfn.TaskStateBase, name: str, cause: str) -> sfn.TaskStateBase:
        """Have the comparison fail as TooLarge if Lambda ends the task's function, which then cannot say why."""
        too_large: sfn.IChainable
        if self._note_failure:
            error = sfn.Result.from_object({"Error": "TooLarge", "Cause": cause})
            too_large = sfn.Pass(**self._states.named(name), result=error, result_path="$.error").next(
                self._note_failure
            )
        else:
            too_large = sfn.Fail(**self._states.named(name), error="TooLarge", cause=cause)
        task.add_catch(too_large, errors=[TIMED_OUT, "Runtime.OutOfMemory", "Runtime.ExitError"], result_path="$.error")
        return self._noted(task)

    def _noted(self, task: sfn.TaskStateBase) -> sfn.TaskStateBase:
        """Among several comparisons, have a fault in this one's data noted, so that the others still run."""
        if self._note_failure:
            task.add_catch(self._note_failure, errors=[it.__name__ for it in FAULTS_OF_ONE], result_path="$.error")
        return task


def _copied(model: type[Run | Compared]) -> dict[str, str]:
    """The parameters that copy a model's fields from a state's input."""
    return {f"{field}.$": f"$.{field}" for field in model.model_fields}
