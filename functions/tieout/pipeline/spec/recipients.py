"""The entries of `notify`: email addresses, and Slack webhooks."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from tieout.settings import Settings

_WEBHOOK_IN_THE_OPEN = (
    'a webhook\'s address is a credential. Keep it as "url" in a secret, and write { slack = "THE SECRET\'S NAME" }.'
)


class SlackWebhook(Settings):
    slack: Annotated[str, Field(min_length=1)]
    """The secret whose JSON has an incoming webhook's "url"."""

    @field_validator("slack")
    @classmethod
    def _names_a_secret(cls, name: str) -> str:
        if "://" in name or name.startswith("hooks.slack"):
            raise ValueError(_WEBHOOK_IN_THE_OPEN)
        if name.startswith("#"):
            raise ValueError("give the name of the secret that holds the channel's webhook, not the channel's name.")
        return name


def _recipient(given: object) -> object:
    if isinstance(given, dict | SlackWebhook):
        return SlackWebhook.model_validate(given)
    if "://" in str(given):
        raise ValueError(_WEBHOOK_IN_THE_OPEN)
    if not isinstance(given, str) or not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", given):
        raise ValueError(f'"{given}" is not an email address.')
    return given


Recipient = Annotated[str | SlackWebhook, BeforeValidator(_recipient)]
