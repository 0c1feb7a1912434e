"""A source's credentials, from Secrets Manager or the environment. No message here holds any of their content."""

import json
import os
import re

from tieout.connectors.abilities import Secret
from tieout.connectors.aws import code_of, explained
from tieout.errors import SourceMisconfigured

_CONFIDENTIAL_KEY = re.compile(r"pass|token|secret|private", re.IGNORECASE)


class _Secret(dict[str, str]):
    def __init__(self, name: str | None, values: dict[str, str]) -> None:
        super().__init__(values)
        self._name = name

    def __missing__(self, key: str) -> str:
        if self._name is None:
            raise SourceMisconfigured(f'The source needs a "secret" that holds "{key}".')
        raise SourceMisconfigured(f'Secret {self._name} has no "{key}". Add that key to its JSON object.')

    def __repr__(self) -> str:
        return f"<secret {self._name}>"


def load_secret(name: str | None) -> Secret:
    """The secret of that name, or an empty one. It is never cached, so that a rotated password is seen at once."""
    if name is None:
        return _Secret(None, {})
    text = secret_text(name)
    try:
        values = json.loads(text, strict=False)  # A pasted private key has real line breaks.
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise SourceMisconfigured(f'Secret {name} must hold a JSON object, like {{"user": "…", "password": "…"}}.')
    return _Secret(name, {key: str(value) for key, value in values.items() if value is not None})


def secret_text(name: str) -> str | bytes:
    """What a secret holds, as it was stored. `name` is its name or ARN in Secrets Manager, or "env:VARIABLE"."""
    return _from_environment(name.removeprefix("env:")) if name.startswith("env:") else _from_secrets_manager(name)


def blank_out(secret: Secret, text: str) -> str:
    """The text without the secret's passwords and keys, since a server's error may quote what it was sent."""
    confidential = (value for key, value in secret.items() if value and _CONFIDENTIAL_KEY.search(key))
    for value in sorted(confidential, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", "…", text)
    return text


def _from_environment(variable: str) -> str:
    if variable not in os.environ:
        raise SourceMisconfigured(f"The environment variable {variable} is not set. It should hold a JSON object.")
    return os.environ[variable]


def _from_secrets_manager(name: str) -> str | bytes:
    # Imported here because a check of a local path should not wait for boto3 to load.
    from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    config = Config(
        region_name=name.split(":")[3] if name.startswith("arn:") else None,
        connect_timeout=5,
        read_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 2},
    )
    with explained(f"Secret {name}", service="Secrets Manager"):
        try:
            text = SecretsProvider(boto_config=config).get(name)
        except GetParameterError as error:
            cause = error.__context__
            if isinstance(cause, ClientError) and code_of(cause) == "ResourceNotFoundException":
                raise SourceMisconfigured(f"Secrets Manager has no secret {name} in this account and region.") from None
            if isinstance(cause, ClientError | BotoCoreError):
                raise cause from None
            raise SourceMisconfigured(f"Secret {name} cannot be read: the reply is not Secrets Manager's.") from None
    return text if isinstance(text, str | bytes) else ""
