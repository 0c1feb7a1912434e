"""Records of the AWS calls that a stack makes, stand-ins for its steps' targets, and failures for hooks to raise."""

from dataclasses import dataclass, field

from botocore.exceptions import ClientError

from emulator.template import Resource


@dataclass
class Call:
    caller: Resource
    """The function or state machine that made it."""
    service: str
    operation: str
    params: dict
    waits: bool = False
    """Whether a state machine waits for the job or execution that this starts."""

    @property
    def writes(self):
        return not self.operation.startswith(("Get", "Head", "List", "Describe"))


@dataclass
class Downstream:
    """Stands in for a function, state machine, Glue job, topic or queue outside the stack.

    It keeps each input and passes it to `action`. If that raises, the step fails.
    """

    action: object = None
    inputs: list = field(default_factory=list)

    def __call__(self, given):
        self.inputs.append(given)
        return self.action(given) if self.action else None


class Killed(BaseException):
    """Raise this in a hook to end the function as a time-out would. No later call of that invocation reaches moto."""


class TaskFailed(Exception):
    """A Task state failed. `error` and `cause` are what the Step Functions console would show."""

    def __init__(self, error, cause):
        super().__init__(error, cause)
        self.error, self.cause = error, cause


def aws_error(code, status=500):
    """Return the exception that boto3 raises for this error code once its own retries are used up."""
    response = {
        "Error": {"Code": code, "Message": "Injected by a test"},
        "ResponseMetadata": {"HTTPStatusCode": status},
    }
    return ClientError(response, "Injected")
