"""The tables of a pipeline file that depend on where it runs: [[then]], [function], [spark] and [vpc]."""

import re
import shlex
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from tieout.settings import Duration, Settings, Size, parse_duration

StepKind = Literal["lambda", "state_machine", "glue_job", "sns", "sqs", "command"]
Text = Annotated[str, Field(min_length=1)]

MEBIBYTE = 1 << 20
_SERVICES = {"lambda": "lambda", "state_machine": "states", "sns": "sns", "sqs": "sqs"}


def _check_key_arn(key: str) -> str:
    # An IAM policy cannot name a key by its id or alias. "cdktoken0x" stands for a CDK token, masked at synth.
    if not re.fullmatch(r"arn:[\w-]+:kms:[\w-]+:\w+:key/[\w-]+|cdktoken\d+x", key):
        raise ValueError("give the key's ARN, like arn:aws:kms:REGION:ACCOUNT:key/ID, not its id or an alias.")
    return key


KeyArn = Annotated[str, AfterValidator(_check_key_arn)]


class Step(Settings):
    """A downstream step: one [[then]] table. Its target is a command, an ARN, or a name in the stack's region."""

    name: Text | None = None
    function: Text | None = Field(None, alias="lambda")
    state_machine: Text | None = None
    glue_job: Text | None = None
    sns: Text | None = None
    sqs: Text | None = None
    kms_key: KeyArn | None = None
    command: tuple[str, ...] | None = None
    """A program and its arguments, for a local run."""

    @field_validator("command", mode="before")
    @classmethod
    def _is_a_list_of_words(cls, words: object) -> object:
        if not (isinstance(words, list | tuple) and words and words[0] and "\0" not in "".join(map(str, words))):
            raise ValueError(
                'write the program and each argument apart, like ["python3", "load.py"]. No shell is used.'
            )
        return words

    @property
    def kind(self) -> StepKind:
        return next(iter(self._targets))

    @property
    def target(self) -> str:
        return self._targets[self.kind]

    @property
    def label(self) -> str:
        """What the console calls the step: its `name`, or else the name of its target."""
        if self.command:  # Its arguments may hold a password, and the label reaches alerts.
            return self.name or self.command[0]
        parts = self.target.split(":")
        return self.name or (parts[5:7][-1] if parts[0] == "arn" else parts[0])

    @property
    def _targets(self) -> dict[StepKind, str]:
        table = self.model_dump(by_alias=True) | {"command": shlex.join(self.command or ())}
        return {kind: table[kind] for kind in get_args(StepKind) if table[kind]}

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if len(self._targets) != 1:
            raise ValueError("a step takes exactly one of lambda, state_machine, glue_job, sns, sqs and command.")
        if self.kms_key and self.kind not in ("sns", "sqs"):
            raise ValueError("kms_key is the key of an encrypted topic or queue. Leave it out here.")
        if self.command:
            return self
        service, parts = _SERVICES.get(self.kind), self.target.split(":")
        if parts[0] == "arn" and service is None:
            raise ValueError("glue_job takes the job's name, not its ARN.")
        if (
            (service and not re.fullmatch(r"[\w.:$-]+", self.target))
            or "*" in self.target
            or (parts[0] == "arn" and (len(parts) < 6 or parts[2] != service))
        ):
            raise ValueError(f"{self.kind} takes a name, or an ARN like arn:aws:{service}:REGION:ACCOUNT:….")
        return self


class FunctionSize(Settings):
    """The size of the compare function. The default memory is the most that many new accounts may use."""

    memory: Size = 3008 * MEBIBYTE
    disk: Size = 10_240 * MEBIBYTE

    @field_validator("memory", "disk")
    @classmethod
    def _within_lambda_limits(cls, size: int) -> int:
        if not 512 * MEBIBYTE <= size <= 10_240 * MEBIBYTE:
            raise ValueError('this must be from "512MiB" to "10GiB". For more, set engine = "spark" under [compare].')
        return size


class SparkSize(Settings):
    worker_type: Literal["G.1X", "G.2X", "G.4X", "G.8X"] = "G.1X"
    workers: Annotated[int, Field(ge=2, strict=True)] = 10
    timeout: Duration = parse_duration("8h")
    over: Size = 8_000_000_000
    """engine = "auto" chooses Spark once the two sides together would be this large as plain text."""


class VpcIds(Settings):
    id: Text
    subnets: Annotated[tuple[Text, ...], Field(min_length=1)]
    security_groups: Annotated[tuple[Text, ...], Field(min_length=1)]
    availability_zone: Text | None = None
    """The zone of the first subnet. Only a Glue job needs it."""
