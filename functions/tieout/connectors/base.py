"""What a source is: settings that can look at a system once and say what is there.

A source reports facts. Conditions and the stop policy are applied to them elsewhere, once for all sources.
It raises SourceUnreachable where another try may work, and SourceMisconfigured where it cannot.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

from pydantic import field_validator, model_validator

from tieout.settings import Duration, Settings, parse_duration

Secret = Mapping[str, str]
"""Indexing it with a key that it lacks raises SourceMisconfigured, naming the key and the secret."""

_CREDENTIAL_KEY = re.compile(r"passw|passphrase|pwd|token$|access_?key|private_?key|secret_?key|^key$", re.IGNORECASE)
_SECRET_NAME = re.compile(r"env:[A-Za-z_]\w*|arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+|[\w/+=.@-]+")
_LOGIN_IN_URL = re.compile(r"\w+://[^/@]*:[^/@]*@|[^/@\s]*:[^/@\s]*@")
_USE_A_SECRET = 'Put it in a Secrets Manager secret that holds a JSON object, and name that: secret = "vendor/login".'


@dataclass(frozen=True)
class Entry:
    """A file, a folder (its name ends in "/") or a partition."""

    name: str
    size: int | None = None
    modified: datetime | None = None
    """An instant: it always has a time zone."""
    etag: str | None = None
    time_can_drift: bool = False
    """`modified` is worked out from a history that gets pruned, so only the other facts show a change."""


@dataclass(frozen=True)
class SyncProgress:
    written_until: datetime | None
    """Every record from before this instant has been written. None when that is not known."""
    note: str
    """What was seen, for the person who reads the failure: "stopped", "12m behind"."""
    delay: timedelta | None = None
    """The delay, where the source measures it itself. Otherwise it is the time since `written_until`."""


@dataclass(frozen=True)
class Permission:
    """An IAM grant that a check needs. ARNs may hold {partition}, {region} and {account}."""

    actions: tuple[str, ...]
    resources: tuple[str, ...]
    s3_prefixes: tuple[str, ...] = ()


class Connector(Settings):
    extra: ClassVar[str | None] = None
    """The package extra that installs this source's client."""

    type: str
    secret: str | None = None
    endpoint: str | None = None
    timeout: Duration = parse_duration("10s")

    @model_validator(mode="before")
    @classmethod
    def _refuse_credentials(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, dict) else ():
            if name not in cls.model_fields and _CREDENTIAL_KEY.search(str(name)):
                raise ValueError(f'"{name}" does not belong in a pipeline file. {_USE_A_SECRET}')
            texts = value if isinstance(value, list | tuple) else [value]
            if name != "secret" and any(isinstance(text, str) and _LOGIN_IN_URL.match(text) for text in texts):
                raise ValueError(f'"{name}" holds a password. {_USE_A_SECRET}')
        return values

    @field_validator("secret", mode="before")
    @classmethod
    def _names_a_secret(cls, value: object) -> object:
        if value is not None and not (isinstance(value, str) and _SECRET_NAME.fullmatch(value)):
            raise ValueError('this is the name or ARN of a Secrets Manager secret, or "env:VARIABLE", not its content.')
        return value

    @field_validator("timeout")
    @classmethod
    def _ends_inside_a_probe(cls, timeout: timedelta) -> timedelta:
        if not timedelta(0) < timeout <= timedelta(seconds=60):
            raise ValueError('one request may take from "1s" to "60s".')
        return timeout

    @property
    def is_own_storage(self) -> bool:
        """Whether a path here names the same file as it does for the comparison."""
        return False

    def idle_settings(self) -> Iterator[str]:
        """A warning for each setting that has no effect. Refusing it would stop a file that has been working."""
        yield from ()

    def check_target(self, target: str) -> None:
        """Raise ValueError if a path, table or task cannot be right. It may still hold date templates."""

    def check_unchanged_for(self) -> None:
        """Raise ValueError if, as it is set up, this source cannot see changes."""

    def permissions(self, target: str) -> Sequence[Permission]:
        """What looking at a path, table or task needs besides the secret. `*` stands where the target varies."""
        return ()


class FileSource(Connector):
    def find(self, pattern: str, secret: Secret) -> Iterable[Entry]:
        """All that `pattern` could match, and if it ends in "/", every file at any depth in the folders it matches.

        Matching is done by the caller, which offers the rest as near misses. It may stop reading early.
        """
        raise NotImplementedError


class TableSource(Connector):
    def partitions(self, table: str, spec: Mapping[str, str], secret: Secret) -> Sequence[Entry]:
        """The partitions that agree with `spec`, which may name only some of the table's partition columns."""
        raise NotImplementedError


class SyncSource(Connector):
    def progress(self, task: str, now: datetime, secret: Secret) -> SyncProgress:
        raise NotImplementedError
