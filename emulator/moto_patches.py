"""Every change that the emulator makes to moto's internals. They depend on moto's pinned version.

moto still interprets each definition. These patches put it on a virtual clock and hand its tasks to a Cloud. They
also add what moto lacks: redrive, the rules for execution names, paged history, a few fields of the context object,
and the rule that no Catch handles States.Runtime.
"""

import copy
import functools
import re
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import jsonpath_ng.ext
from moto.core.config import default_user_config
from moto.core.responses import ActionResult
from moto.events.models import EventPattern
from moto.s3 import models as s3_models
from moto.stepfunctions.exceptions import InvalidName
from moto.stepfunctions.parser.api import ExecutionStatus, HistoryEventType
from moto.stepfunctions.parser.asl.component.common.error_name.custom_error_name import CustomErrorName
from moto.stepfunctions.parser.asl.component.common.error_name.failure_event import FailureEvent, FailureEventException
from moto.stepfunctions.parser.asl.component.common.error_name.states_error_name import StatesErrorName
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.eval_component import LOG, EvalComponent
from moto.stepfunctions.parser.asl.component.intrinsic.function.statesfunction.array.array_get_item import ArrayGetItem
from moto.stepfunctions.parser.asl.component.program.program import Program
from moto.stepfunctions.parser.asl.component.state.exec.execute_state import ExecutionState
from moto.stepfunctions.parser.asl.component.state.exec.state_map.iteration.inline_iteration_component import (
    InlineIterationComponent,
)
from moto.stepfunctions.parser.asl.component.state.exec.state_map.iteration.job import JobPool
from moto.stepfunctions.parser.asl.component.state.exec.state_parallel.branch_worker import BranchWorker
from moto.stepfunctions.parser.asl.component.state.exec.state_parallel.branches_decl import BranchWorkerPool
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.component.state.exec.state_task.service.state_task_service_callback import (
    StateTaskServiceCallback,
)
from moto.stepfunctions.parser.asl.component.state.state import CommonStateField
from moto.stepfunctions.parser.asl.component.state.wait.wait_function.wait_function import WaitFunction
from moto.stepfunctions.parser.asl.eval.event.event_manager import EventManager
from moto.stepfunctions.parser.asl.eval.program_state import ProgramEnded
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.asl.utils import json_path
from moto.stepfunctions.parser.backend.execution import Execution
from moto.stepfunctions.parser.models import StepFunctionsParserBackend
from moto.stepfunctions.responses import StepFunctionResponse

from emulator.calls import TaskFailed

_parse_definition = functools.cache(AmazonStateLanguageParser.parse)
_parse_path = functools.cache(jsonpath_ng.ext.parse)


def event_matches(pattern, event):
    return EventPattern(None, pattern).matches_event(event)


def timestamp(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Interpreter:
    """While entered, moto's executions run on `timeline` and report to `cloud`."""

    def __init__(self, timeline, cloud):
        self._timeline = timeline
        self._cloud = cloud
        self._patches = ExitStack()

    def __enter__(self):
        timeline, patch = self._timeline, self._patch
        self._patches.enter_context(mock.patch.dict(default_user_config, stepfunctions={"execute_state_machine": True}))
        patch(LOG, "disabled", True)  # It logs a failure once for each level of the definition.
        patch(AmazonStateLanguageParser, "parse", staticmethod(_parse_definition))
        patch(json_path, "parse", _parse_path)
        # moto wraps the value of a path such as $[0].name in a list; AWS does so only if it could match several.
        patch(json_path, "_is_singleton_array_access", lambda path: not re.search(r"[*:?,]|\.\.", path))

        patch(s3_models, "utcnow", lambda: timeline.now.replace(tzinfo=None))
        patch(EventManager, "_get_current_timestamp", lambda _: timeline.now)
        patch(WaitFunction, "_wait_interval", lambda _, env, wait_seconds: self._wait(env, wait_seconds))
        patch(retrier_decl, "time", SimpleNamespace(sleep=timeline.sleep))
        patch(BranchWorker, "start", lambda worker: timeline.spawn(lambda: _run_branch(worker)))
        patch(BranchWorkerPool, "wait", lambda pool: timeline.wait_for(pool._termination_event.is_set))
        patch(
            InlineIterationComponent,
            "_launch_worker",
            lambda it, **work: timeline.spawn(it._create_worker(**work).eval),
        )
        patch(JobPool, "await_jobs", lambda pool: timeline.wait_for(pool._is_terminated))

        self._wrap(StepFunctionsParserBackend, "start_execution", _check_name)
        patch(StepFunctionResponse, "get_execution_history", _history_page)
        self._wrap(Execution, "start", lambda _, execution: self._start(execution))
        self._wrap(Execution, "stop", self._stop)
        self._wrap(Program, "eval", lambda _, program, env: self._run_program(program, env))
        self._wrap(CommonStateField, "_eval_state_input", self._enter_state)

        self._wrap(ArrayGetItem, "_eval_body", _fail_out_of_range)
        self._wrap(ExecutionState, "_handle_catch", _catch_as_aws_does)

        patch(lambda_eval_utils, "execute_lambda_function_integration", self._invoke_by_arn)
        patch(StateTaskServiceCallback, "_eval_integration_pattern", lambda *_, **__: None)
        for service in StateTaskServiceCallback.__subclasses__():
            patch(service, "_normalise_parameters", lambda *_: None)
            patch(service, "_normalise_response", lambda *_: None)
            self._wrap(service, "_eval_service_task", self._run_task)
        return self

    def __exit__(self, *_):
        self._patches.close()

    def redrive(self, run):
        execution = run.execution
        history = execution.exec_worker.env.event_manager
        run.resume_from = dict(run.progress)
        execution.error = execution.cause = execution.stop_date = None
        self._launch(run, history, HistoryEventType.ExecutionRedriven)

    def _patch(self, owner, name, replacement):
        self._patches.enter_context(mock.patch.object(owner, name, replacement))

    def _wrap(self, owner, name, wrapper):
        original = getattr(owner, name)
        self._patch(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    def _run_of(self, env):
        return self._cloud.runs[env.states.context_object.context_object_data["Execution"]["Id"]]

    def _start(self, execution):
        execution.start_date = self._timeline.now
        self._launch(self._cloud.on_start(execution), None, HistoryEventType.ExecutionStarted)

    def _launch(self, run, history, first_event):
        execution = run.execution
        execution.exec_status = ExecutionStatus.RUNNING
        worker = execution.exec_worker = execution._get_start_execution_worker()
        program = worker._get_evaluation_entrypoint()
        env = worker.env = worker._get_evaluation_environment()
        env.next_state_name = program.start_at.start_at_name
        env.states.reset(input_value=copy.deepcopy(execution.input_data))
        context = env.states.context_object.context_object_data["Execution"]
        context.update(StartTime=timestamp(execution.start_date), RedriveCount=run.redrives)
        if history:
            env.event_manager = history
            context["RedriveTime"] = timestamp(self._timeline.now)
        env.event_manager.add_event(env.event_history_context, first_event, update_source_event_id=False)

        def work():
            program.eval(env)
            if execution.exec_worker is worker and execution.exec_status == ExecutionStatus.RUNNING:
                worker._execution_communication.terminated()
                self._finish(run)

        self._timeline.spawn(work)

    def _stop(self, stop, execution, **details):
        """As on AWS, the status changes at once, and a function that is running carries on."""
        if execution.exec_status == ExecutionStatus.RUNNING:
            stop(execution, **details)
            execution.exec_status = ExecutionStatus.ABORTED
            self._finish(self._cloud.runs[execution.exec_arn])

    def _finish(self, run):
        run.execution.stop_date = self._timeline.now
        self._cloud.on_finish(run)

    def _run_program(self, program, env):
        """Run the definition, a branch or an iteration. A redrive resumes at its last state, or reuses its output."""
        run, first = self._run_of(env), program.start_at.start_at_name
        if not env.is_running():
            return
        env.next_state_name = first
        run.first_state_of.update(dict.fromkeys(program.states.states, first))
        key = _progress_key(first, env)
        if key in run.resume_from:
            state, value = run.resume_from.pop(key)
            env.states.reset(input_value=copy.deepcopy(value))
            if state is None:
                env.set_ended()
                return
            env.next_state_name = state
        EvalComponent.eval(program, env)
        if isinstance(env.program_state(), ProgramEnded):
            run.progress[key] = (None, copy.deepcopy(env.states.get_input()))

    def _enter_state(self, original, state, env):
        run = self._run_of(env)
        key = _progress_key(run.first_state_of[state.name], env)
        run.progress[key] = (state.name, copy.deepcopy(env.states.get_input()))
        env.states.context_object.context_object_data["State"]["EnteredTime"] = timestamp(self._timeline.now)
        self._cloud.on_state(run, state.name, env.states.get_input())
        original(state, env)

    def _wait(self, env, seconds):
        self._timeline.sleep(seconds, unless=lambda: not env.is_running())

    def _run_task(self, _, task, env, normalised_parameters, **__):
        resource = task.resource
        operation = resource.api_action[0].upper() + resource.api_action[1:]
        env.stack.append(self._task(env, resource.api_name, operation, normalised_parameters, bool(resource.condition)))

    def _invoke_by_arn(self, env, parameters, **_):
        env.stack.append(self._task(env, "lambda", "Invoke", parameters, False))

    def _task(self, env, service, operation, parameters, waits):
        self._timeline.sleep(0)  # Lets other branches and executions run between any two tasks.
        if not env.is_running():
            return {"Payload": None}
        try:
            return self._cloud.on_task(self._run_of(env), service, operation, parameters, waits)
        except TaskFailed as failed:
            kind = StatesErrorName.from_name if failed.error.startswith("States.") else CustomErrorName
            details = {"taskFailedEventDetails": {"error": failed.error, "cause": failed.cause}}
            raise FailureEventException(
                FailureEvent(env, kind(failed.error), HistoryEventType.TaskFailed, details)
            ) from None


def _progress_key(first_state, env):
    item = env.states.context_object.context_object_data.get("Map", {}).get("Item")
    return f"{first_state} #{item['Index']}" if item else first_state


def _fail_out_of_range(evaluate, function, env):
    try:
        evaluate(function, env)
    except IndexError:
        details = {"taskFailedEventDetails": {"error": "States.Runtime", "cause": "Invalid arguments in ArrayGetItem"}}
        raise FailureEventException(
            FailureEvent(env, StatesErrorName.from_name("States.Runtime"), HistoryEventType.TaskFailed, details)
        ) from None


def _catch_as_aws_does(catch, state, env, failure_event):
    if failure_event.error_name.error_name == "States.Runtime":
        raise FailureEventException(failure_event)
    catch(state, env=env, failure_event=failure_event)


def _run_branch(worker):
    worker._program.eval(worker.env)
    worker._branch_worker_comm.on_terminated(env=worker.env)


def _history_page(request):
    events = request.stepfunction_backend.get_execution_history(request._get_param("executionArn"))["events"]
    events = events[::-1] if request._get_param("reverseOrder") else events
    start = int(request._get_param("nextToken") or 0)
    end = start + (request._get_param("maxResults") or 100)
    return ActionResult({"events": events[start:end], "nextToken": str(end) if events[end:] else None})


def _check_name(start, backend, machine_arn, name, *rest):
    if not re.fullmatch(r"""[^\s<>{}\[\]?*"#%\\^|~`$&,;:/\x00-\x1f\x7f-\x9f]{1,80}""", name or ""):
        raise InvalidName(f"Invalid Name: '{name}'")
    return start(backend, machine_arn, name, *rest)
