"""Carries out a Task state's call to another service, with the results and error names that AWS documents."""

import json
import uuid

from botocore.exceptions import ClientError

from emulator.calls import Call, TaskFailed
from emulator.functions import function_error

_ERROR_PREFIXES = {
    "events": "EventBridge",
    "glue": "Glue",
    "lambda": "Lambda",
    "sns": "SNS",
    "sqs": "SQS",
    "states": "StepFunctions",
}


def run_task(cloud, run, service, operation, parameters, waits):
    integration = _INTEGRATIONS.get((service, operation))
    assert integration, f"This harness has no integration for {service}:{operation}."
    call = Call(run.machine, service, operation, parameters, waits)
    try:
        return cloud.functions.observe(call, lambda: integration(cloud, parameters))
    except ClientError as error:
        raise TaskFailed(f"{_ERROR_PREFIXES[service]}.{error.response['Error']['Code']}", str(error)) from None


def _invoke(cloud, parameters):
    target, payload = parameters["FunctionName"], parameters.get("Payload", {})
    event = json.loads(payload) if isinstance(payload, bytes) else payload
    if any(target in (function.name, function.arn) for function in cloud.deployment.of_type("AWS::Lambda::Function")):
        result = cloud.invoke(target, event)
    else:
        try:
            result = cloud.outside[target](event)
        except Exception as error:
            raise function_error(error) from None
    return {"ExecutedVersion": "$LATEST", "Payload": result, "StatusCode": 200}


def _start_execution(cloud, parameters):
    target = parameters["StateMachineArn"]
    arn = f"{target.replace(':stateMachine:', ':execution:')}:{parameters.get('Name', uuid.uuid4())}"
    result = {"ExecutionArn": arn, "StateMachineArn": target, "Status": "SUCCEEDED"}
    try:
        return result | {"Output": cloud.outside[target](_parsed(parameters.get("Input", {})))}
    except Exception as error:
        result |= {"Status": "FAILED", "Error": type(error).__name__, "Cause": str(error)}
        raise TaskFailed("States.TaskFailed", json.dumps(result)) from None


def _start_job_run(cloud, parameters):
    name, arguments = parameters["JobName"], parameters.get("Arguments", {})
    if not all(isinstance(value, str) for value in arguments.values()):
        raise TaskFailed("States.Runtime", "Each of a Glue job's Arguments must be a string.")
    result = {"Id": f"jr_{uuid.uuid4().hex}", "JobName": name, "Arguments": arguments, "JobRunState": "SUCCEEDED"}
    try:
        cloud.outside[name](arguments)
    except Exception as error:
        result |= {"JobRunState": "FAILED", "ErrorMessage": f"{type(error).__name__}: {error}"}
        raise TaskFailed("States.TaskFailed", json.dumps(result)) from None
    return result


def _publish(cloud, parameters):
    return _send(cloud.outside[parameters["TopicArn"]], parameters["Message"])


def _send_message(cloud, parameters):
    return _send(cloud.outside[queue_arn(parameters["QueueUrl"])], parameters["MessageBody"])


def queue_arn(url):
    *_, host, account, name = url.split("/")
    return f"arn:aws:sqs:{host.split('.')[1]}:{account}:{name}"


def _send(receiver, message):
    try:
        receiver(_parsed(message))
    except ClientError:
        raise
    except Exception as error:
        raise ClientError({"Error": {"Code": type(error).__name__, "Message": str(error)}}, "Send") from None
    return {"MessageId": str(uuid.uuid4())}


def _put_events(_, parameters):
    return {"Entries": [{"EventId": str(uuid.uuid4())} for _ in parameters["Entries"]], "FailedEntryCount": 0}


def _parsed(value):
    return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


_INTEGRATIONS = {
    ("events", "PutEvents"): _put_events,
    ("glue", "StartJobRun"): _start_job_run,
    ("lambda", "Invoke"): _invoke,
    ("sns", "Publish"): _publish,
    ("sqs", "SendMessage"): _send_message,
    ("states", "StartExecution"): _start_execution,
}
