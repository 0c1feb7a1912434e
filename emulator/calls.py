"""What a test sees of the calls that deployed parts make, and the failures that it can put in their way."""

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
    """A function, state machine, Glue job, topic or queue outside the stack. It fails when `action` raises."""

    action: object = None
    inputs: list = field(default_factory=list)

    def __call__(self, given):
        self.inputs.append(given)
        return self.action(given) if self.action else None


class Killed(BaseException):
    """Raised by a hook, it ends the function as a time-out would: no later call of that invocation reaches AWS."""


class TaskFailed(Exception):
    """A state machine's task failed, under this name in the console."""

    def __init__(self, error, cause):
        super().__init__(error, cause)
        self.error, self.cause = error, cause


def aws_error(code, status=500):
    """What boto3 raises once its own retries are used up."""
    response = {
        "Error": {"Code": code, "Message": "Injected by a test"},
        "ResponseMetadata": {"HTTPStatusCode": status},
    }
    return ClientError(response, "Injected")
