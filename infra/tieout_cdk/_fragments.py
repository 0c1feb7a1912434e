"""`Check` and `Compare`: steps for the user's own state machine."""

import json
from collections.abc import Mapping
from typing import Any, Self, Unpack

import jsii
from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct, IValidation

from tieout.errors import BadInput
from tieout.pipeline.hosts.event_limit import history_overflow
from tieout.pipeline.state.run import OPTIONAL_IN_RESULT, Result
from tieout_cdk._comparing import ComparingStates
from tieout_cdk._hosting import Hosting
from tieout_cdk._props import CheckProps, CompareProps
from tieout_cdk._settings import SynthSettings, default_name
from tieout_cdk._states import States, status_is

_EXECUTION_INPUT = "$$.Execution.Input"
_PIPELINE_KEYS = ("name", "timezone", "calendar", "holidays", "decrypt_with", "function", "spark", "expire_runs_after")


class _Fragment(sfn.StateMachineFragment):
    """The base of Check and Compare. A Parallel state wraps it, so that the caller's state passes through intact."""

    _wrapper: sfn.Parallel
    _end: sfn.INextable
    _skipped: sfn.Pass | None = None

    @property
    def start_state(self) -> sfn.State:
        return self._wrapper

    @property
    def end_states(self) -> list[sfn.INextable]:
        return [self._end]

    def add_catch(
        self, handler: sfn.IChainable, *, errors: list[str] | None = None, result_path: str = "$.error"
    ) -> Self:
        """Go to `handler` on a failure, such as "DataLate" or "OverLimit". Default: on any."""
        self._wrapper.add_catch(handler, errors=errors, result_path=result_path)
        return self

    def on_skip(self, step: sfn.IChainable) -> Self:
        """Where to go on a day off, or when the data never comes. Without this, the execution or branch ends there."""
        if self._skipped is None:
            raise BadInput(
                f'{self.node.path}: this never skips. Set a calendar or a check\'s on_late="skip", or use add_catch.'
            )
        self._skipped.next(step)
        return self

    def _prepare(self, props: Mapping[str, Any], table: str, **more: Any) -> None:
        """Validate the keyword arguments as a pipeline file with one `table`, and create its control function."""
        rest = dict(props)
        self._hosting = hosting = Hosting.taken_from(rest, self)
        top = {key: rest.pop(key) for key in _PIPELINE_KEYS if key in rest}
        self._settings = SynthSettings({"name": default_name(self.node.id), **top, table: rest, **more}, self.node.path)
        if self._settings.spec.uses_previous or any(check.fresh for check in self._settings.spec.check):
            raise BadInput(
                f'{self.node.path}: "previous" and fresh need a record of released runs, which only Pipeline keeps.'
            )
        self._states = States(self, self._settings, hosting, standalone=True)

    def _wrap(self, name: str, inside: sfn.Chain, input_path: str, result_path: str) -> None:
        start = self._states.start(input_path, started="$$.Execution.StartTime", entry="$$.State.EnteredTime")
        begun = self._states.unless_day_off(start, lambda: self._states.finish("Day off"))
        self._wrapper = sfn.Parallel(
            **self._states.named(name),
            result_selector={
                f"{field}.$": f"$[0].{field}" for field in Result.model_fields if field not in OPTIONAL_IN_RESULT
            },
            result_path=result_path,
        ).branch(begun.next(inside))
        self._end, spec = self._wrapper, self._settings.spec
        if spec.skips_days_off or any(check.on_late == "skip" for check in spec.check):
            self._skipped = sfn.Pass(**self._states.named("Skipped"))
            if_skipped = status_is("skipped", result_path), self._skipped
            (self._end,) = self._states.ask(self._wrapper, "Skipped?", if_skipped).end_states


class Check(_Fragment):
    """Waits for a file, a partition or a sync task. It takes the keys of a [[check]] table, with `source` inline.

    The run's `date` or `scheduled_time` is read from `input_path`; with neither, it is the execution's start.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        input_path: str = _EXECUTION_INPUT,
        result_path: str = "$.check",
        **props: Unpack[CheckProps],
    ) -> None:
        super().__init__(scope, id)
        if "source" in props:
            self._prepare({**props, "source": "source"}, "check", source={"source": props["source"]})
        else:
            self._prepare(props, "check")
        if advice := history_overflow([self._settings.spec], takes_turns=False):
            raise BadInput(f"{self.node.path}: {advice}")
        self.node.add_validation(_SharedHistory(self))

        states, may_skip = self._states, props.get("on_late") == "skip"
        done = states.finish("Done")
        waiting = states.wait_for_data(done if may_skip else None)
        self._wrap("Check", waiting.next(states.set_status("Ready", "released")).next(done), input_path, result_path)


class Compare(_Fragment):
    """Compares two sides and publishes the outputs. It takes the keys of a [compare] table, with sources inline.

    `date`, `scheduled_time` and `accept` are read from `input_path`. The run's result is put at `result_path`.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        input_path: str = _EXECUTION_INPUT,
        result_path: str = "$.compare",
        **props: Unpack[CompareProps],
    ) -> None:
        super().__init__(scope, id)
        values: dict[str, Any] = dict(props)
        sources = {}
        for name in ("a", "b"):
            if isinstance(side := values.get(name), Mapping) and "source" in side:
                sources[name], values[name] = side["source"], {**side, "source": name}
        self._prepare(values, "compare", **({"source": sources} if sources else {}))
        comparing = ComparingStates(self, self._states, self._settings.spec, self._hosting).chain()
        self._wrap("Comparison", comparing.next(self._states.finish("Done")), input_path, result_path)

    @property
    def bucket(self) -> s3.IBucket:
        assert self._states.bucket
        return self._states.bucket

    def grant_read_outputs(self, grantee: iam.IGrantable) -> None:
        self._states.grants.to_read_outputs(grantee)


@jsii.implements(IValidation)
class _SharedHistory:
    """Refuses Checks that together could pass one state machine's event limit, once its definition is final."""

    def __init__(self, check: Check) -> None:
        self._check = check

    def validate(self) -> list[str]:
        stack = Stack.of(self._check)
        constructs = stack.node.find_all()
        checks = [it for it in constructs if isinstance(it, Check)]
        for machine in (it for it in constructs if isinstance(it, sfn.CfnStateMachine) and len(checks) > 1):
            definition = json.dumps(stack.resolve(machine.definition_string))
            inside = [
                it for it in checks if json.dumps(stack.resolve(it._states.control_function.function_arn)) in definition
            ]
            advice = history_overflow([check._settings.spec for check in inside], takes_turns=False)
            if advice and inside[0] is self._check:
                return [f"{', '.join(check.node.id for check in inside)} are in one state machine, so {advice}"]
        return []
