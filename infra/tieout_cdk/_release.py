"""The states that start the [[then]] steps. Each step gets the run's result, and what it returns is dropped."""

import os
import re
from typing import Any

from aws_cdk import Aws, CfnRule, CfnRuleAssertion, Fn, Stack, Token
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from tieout.errors import BadInput
from tieout.pipeline.spec.deploy_tables import Step, StepKind
from tieout_cdk._nag import allow
from tieout_cdk._props import StepTarget
from tieout_cdk._settings import SynthSettings, is_token
from tieout_cdk._states import GLUE_FAULTS, LAMBDA_FAULTS, REDRIVE_COUNT, States, retry, retry_while_waking

_ARN_ATTRIBUTES: dict[StepKind, str] = {
    "lambda": "function_arn",
    "state_machine": "state_machine_arn",
    "sns": "topic_arn",
    "sqs": "queue_arn",
}
_ARN_FORMS = {
    "lambda": "lambda:{}:{}:function",
    "state_machine": "states:{}:{}:stateMachine",
    "sns": "sns:{}:{}",
    "sqs": "sqs:{}:{}",
}
_TRANSIENT_FAULTS = {
    "lambda": LAMBDA_FAULTS,
    "glue_job": GLUE_FAULTS,
    "state_machine": ["StepFunctions.SdkClientException"],
    "sns": ["SNS.InternalErrorException", "SNS.SdkClientException", "SNS.ThrottledException"],
    "sqs": ["SQS.SdkClientException"],
}
# More errors of a function that is not ready yet. They come from features that tieout's own functions do not use.
_NOT_READY_FAULTS = [
    "Lambda.EFSMountConnectivityException",
    "Lambda.EFSMountTimeoutException",
    "Lambda.S3FilesMountConnectivityException",
    "Lambda.S3FilesMountTimeoutException",
    "Lambda.SnapStartNotReadyException",
    "Lambda.SnapStartRegenerationFailureException",
    "Lambda.SnapStartTimeoutException",
]
# The run's result, as an expression that fails if the run was redriven since it confirmed its turn. A run that was
# stopped in a step is redriven straight into it, so only the step's parameters can test this. If the two counts differ,
# the index is 2, which is out of range: the execution fails with States.Runtime before the step is called.
_RESULT_IN_TURN = (
    "States.ArrayGetItem(States.Array($.result, $.result), "
    f"States.ArrayLength(States.ArrayUnique(States.Array({REDRIVE_COUNT}, $.turn.redrives))))"
)


def as_table(step: Any) -> Any:
    """The [[then]] table that stands for a construct given as a step. A table is returned as it is."""
    for kind, attribute in _ARN_ATTRIBUTES.items():
        if hasattr(step, attribute):
            return {kind: getattr(step, attribute), "name": step.node.id}
    return step


def release_task(
    scope: Construct, states: States, settings: SynthSettings, number: int, given: Any
) -> sfn.TaskStateBase:
    """The state that starts step `number`, from 1. `given` is the step as the user wrote it: a table or construct."""
    step = settings.spec.then[number - 1]
    _refuse_out_of_reach(scope, settings, number, given)
    common = {**states.named(f"Release to {step.label}"), "result_path": sfn.JsonPath.DISCARD}
    if number == len(settings.spec.then):
        # If the run dies before it is recorded, this tells the next one to record it.
        common |= {"result_selector": {"done": True}, "result_path": "$.steps"}
    result = _RESULT_IN_TURN if settings.spec.uses_previous else "$.result"
    if step.kind == "glue_job":
        task: sfn.TaskStateBase = tasks.GlueStartJobRun(
            **common,
            glue_job_name=settings.unmask(step.target),
            arguments=sfn.TaskInput.from_object({"--tieout_result.$": f"States.JsonToString({result})"}),
            integration_pattern=sfn.IntegrationPattern.RUN_JOB,
        )
    else:
        is_construct = hasattr(given, _ARN_ATTRIBUTES[step.kind])
        target = given if is_construct else _imported(scope, settings, number, step)
        task = _task(step.kind, target, sfn.TaskInput.from_json_path_at(result), common)
    retry(task, _TRANSIENT_FAULTS[step.kind])
    if step.kind == "lambda":
        retry_while_waking(task, _NOT_READY_FAULTS)
    return task


def grant_what_tasks_omit(machine: sfn.StateMachine, settings: SynthSettings, given_steps: list[Any]) -> None:
    """Grant what the CDK's tasks leave out: a topic's key, and a state machine that is named by alias or version."""
    for step, given in zip(settings.spec.then, given_steps, strict=True):
        if step.kind == "sns":
            key = getattr(given, "master_key", None)
            if arn := key.key_arn if key else settings.unmask(step.kms_key or ""):
                allow(machine, ["kms:Decrypt", "kms:GenerateDataKey"], [arn])
        if step.kind == "state_machine" and (unqualified := _without_qualifier(step, given)):
            # IAM needs the ARNs of the machine and its executions without the alias or version.
            prefix, name = (settings.unmask(part) for part in unqualified)
            allow(machine, ["states:StartExecution"], [f"{prefix}:stateMachine:{name}"])
            allow(machine, ["states:DescribeExecution", "states:StopExecution"], [f"{prefix}:execution:{name}:*"])


def _without_qualifier(step: Step, given: Any) -> tuple[str, str] | None:
    """The start of a state machine's ARN and its name, if the step may name an alias or a version."""
    if is_token(step.target) and not isinstance(given, sfn.StateMachine):
        name = Fn.select(6, Fn.split(":", given.state_machine_arn))
        return f"arn:{Aws.PARTITION}:states:{Aws.REGION}:{Aws.ACCOUNT_ID}", name
    qualified = re.fullmatch(r"(arn:.+):stateMachine:([^:]+):[^:]+", _arn_of(step))
    return (qualified[1], qualified[2]) if qualified else None


def _refuse_out_of_reach(scope: Construct, settings: SynthSettings, number: int, given: Any) -> None:
    """Refuse a step in another region, or a state machine in another account: Step Functions cannot start those."""
    step, stack = settings.spec.then[number - 1], Stack.of(scope)
    if step.target.startswith("arn:"):
        region, account = map(settings.unmask, step.target.split(":")[3:5])
    elif hasattr(given, "env"):
        region, account = given.env.region, given.env.account
    else:
        return
    for what, needed, own in (("region", region, stack.region), ("account", account, stack.account)):
        if Token.is_unresolved(needed) or (what == "account" and step.kind != "state_machine"):
            continue
        fault = f"{settings.origin}: then #{number}: the step is in the {what} {needed}"
        fix = f"Step Functions cannot start it from another. Deploy to that {what}, or use a function that relays it."
        known = _where_the_cdk_deploys(what) if Token.is_unresolved(own) else own
        if known is None:
            equal = Fn.condition_equals(own, needed)
            assertion = CfnRuleAssertion(assert_=equal, assert_description=f"{fault}. {fix}")
            CfnRule(scope, f"Step{number}{what.title()}", assertions=[assertion])
        elif known != needed:
            raise BadInput(f"{fault}, and the stack in {known}. {fix}")


def _where_the_cdk_deploys(what: str) -> str | None:
    """The region or account of a stack with no `env`. None without credentials, when the CDK only guesses."""
    return os.environ.get(f"CDK_DEFAULT_{what.upper()}") if os.environ.get("CDK_DEFAULT_ACCOUNT") else None


def _task(kind: StepKind, target: Any, result: sfn.TaskInput, common: dict[str, Any]) -> sfn.TaskStateBase:
    if kind == "lambda":
        return tasks.LambdaInvoke(**common, lambda_function=target, payload=result, retry_on_service_exceptions=False)
    if kind == "state_machine":
        return tasks.StepFunctionsStartExecution(
            **common, state_machine=target, input=result, integration_pattern=sfn.IntegrationPattern.RUN_JOB
        )
    if target.fifo:
        common["message_group_id"] = sfn.JsonPath.string_at("$.result.pipeline")
        common["message_deduplication_id"] = sfn.JsonPath.string_at("$.result.run_id")
    if kind == "sns":
        return tasks.SnsPublish(**common, topic=target, message=result)
    return tasks.SqsSendMessage(**common, queue=target, message_body=result)


def _arn_of(step: Step) -> str:
    if step.target.startswith("arn:"):
        return step.target
    return f"arn:{Aws.PARTITION}:{_ARN_FORMS[step.kind].format(Aws.REGION, Aws.ACCOUNT_ID)}:{step.target}"


def _imported(scope: Construct, settings: SynthSettings, number: int, step: Step) -> StepTarget:
    if is_token(step.target):
        raise BadInput(
            f"{settings.origin}: then #{number}: this could be a name or an ARN. Put the construct itself in `then`."
        )
    id, arn = f"Step{number}", settings.unmask(_arn_of(step))
    if step.kind == "lambda":
        return lambda_.Function.from_function_attributes(scope, id, function_arn=arn, skip_permissions=True)
    if step.kind == "state_machine":
        return sfn.StateMachine.from_state_machine_arn(scope, id, arn)
    key = settings.unmask(step.kms_key) if step.kms_key else None
    if step.kind == "sns":
        return sns.Topic.from_topic_attributes(scope, id, topic_arn=arn, key_arn=key)
    return sqs.Queue.from_queue_attributes(scope, id, queue_arn=arn, key_arn=key, fifo=arn.endswith(".fifo"))
