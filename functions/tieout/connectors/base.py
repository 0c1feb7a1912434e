"""The base class of every connector: the settings that all share, and what each declares about itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, ClassVar

from pydantic import field_validator, model_validator

from tieout.connectors.abilities import Secret
from tieout.settings import Duration, Settings, parse_duration

_CREDENTIAL_KEY = re.compile(r"passw|passphrase|pwd|token$|access_?key|private_?key|secret_?key|^key$", re.IGNORECASE)
# "cdktoken0x" stands for a CDK token, masked at synth.
_SECRET_ARN = r"arn:[\w-]+:secretsmanager:[\w-]+:(?:\d{12}|cdktoken\d+x):secret:[\w/+=.@-]+"
_SECRET_NAME = re.compile(rf"env:[A-Za-z_]\w*|{_SECRET_ARN}|[\w/+=.@-]+")
_LOGIN_IN_URL = re.compile(r"\w+://[^/@]*:[^/@]*@|[^/@\s]*:[^/@\s]*@")
_USE_A_SECRET = 'Put it in a Secrets Manager secret that holds a JSON object, and name that: secret = "vendor/login".'


@dataclass(frozen=True)
class Permission:
    """An IAM grant that a check needs. ARNs may hold {partition}, {region} and {account}."""

    actions: tuple[str, ...]
    resources: tuple[str, ...]
    s3_prefixes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Address:
    """What a URL that is given as a side says, with the login from wherever that system's own tools keep it."""

    source: "Connector"
    secret: Secret = field(repr=False)
    label: str
    """The server or database as messages name it, like "sftp://me@host". It never holds a password."""
    path: str | None = None
    """The file, folder or pattern on that server. None for a database."""


class Connector(Settings):
    """Knows one system. Its fields are the keys of a [source.NAME] table, and an instance is called a source.

    What it can do there is up to the methods that it adds: see `abilities`.
    """

    extra: ClassVar[str | None] = None
    """The package extra that installs its client, which is then bundled too. Import the client only when it is used."""
    platform: ClassVar[tuple[str, str] | None] = None
    """The Lambda architecture and runtime that its client needs, as the CDK names them. None if any will do."""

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
    def _is_within_limits(cls, timeout: timedelta) -> timedelta:
        if not timedelta(0) < timeout <= timedelta(seconds=60):
            raise ValueError('one request may take from "1s" to "60s".')
        return timeout

    @classmethod
    def address_in(cls, url: str) -> Address | None:
        """What a URL of this system says, or None if it takes none. BadInput, without the password, if it is wrong."""
        return None

    @property
    def is_own_storage(self) -> bool:
        """True if a path here names the same file as it does in [compare]: on S3, or in the pipeline's home."""
        return False

    def idle_settings(self) -> Iterator[str]:
        """A warning for each setting that has no effect. Not an error, so that existing pipeline files still load."""
        yield from ()

    def check_target(self, target: str) -> None:
        """Raise ValueError if a path, table or task cannot be right. It may still hold date templates."""

    def check_unchanged_for(self) -> None:
        """Raise ValueError if this source's settings do not let it see changes, which `unchanged_for` needs."""

    def permissions(self, target: str) -> Sequence[Permission]:
        """The IAM grants needed to look at a path, table or task, besides the secret. `*` stands for its dates."""
        return ()

    def read_permissions(self, target: str) -> Sequence[Permission]:
        """The IAM grants needed to read a path or table as a side, besides the secret."""
        return ()

    def in_place_permissions(self, target: str) -> Sequence[Permission]:
        """The IAM grants needed to read the files of a table that has been pinned, if they are not fetched."""
        return ()
