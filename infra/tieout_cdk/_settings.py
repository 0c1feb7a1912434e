"""A pipeline's settings at synth, where any text may hold a CDK token."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aws_cdk import Duration

from tieout.errors import BadInput
from tieout.pipeline.spec.file import with_node_parameters
from tieout.pipeline.spec.model import PipelineSpec

_TOKEN = re.compile(r"\$\{Token\[[^\]]+\]\}")
_MASK = re.compile(r"cdktoken(\d+)x")


class SynthSettings:
    """Validated settings. In `spec` each token is masked by a plain word, or its braces would read as a placeholder."""

    def __init__(self, settings: Mapping[str, Any], origin: str) -> None:
        self.origin = origin
        self._tokens: list[str] = []
        self.spec = PipelineSpec.parse(self._masked(with_node_parameters(settings, Path())), origin)
        secrets = [(f"source.{name}.secret", source.secret) for name, source in self.spec.source.items()]
        secrets += ((f"{place}.pgp_secret", side.pgp_secret) for place, side in self.spec.sides.items())
        secrets += (("notify", secret) for secret in self.spec.slack_secrets)
        for number, step in enumerate(self.spec.then, 1):
            if step.command:
                raise BadInput(
                    f"{origin}: then #{number}: a command works only in local runs. "
                    "To deploy, make the step a lambda, state_machine, glue_job, sns or sqs."
                )
        for place, secret in secrets:
            if secret and secret.startswith("env:"):
                raise BadInput(
                    f'{origin}: {place}: "{secret}" works only in local runs. '
                    "To deploy, give the name or ARN of a Secrets Manager secret."
                )

    def unmask(self, text: str) -> str:
        """Text from `spec` with its CDK tokens put back."""
        return _MASK.sub(lambda mask: self._tokens[int(mask[1])], text) if self._tokens else text

    def _masked(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        if isinstance(value, Duration):
            return f"{value.to_seconds():.0f}s"
        return _TOKEN.sub(self._mask, value) if isinstance(value, str) else value

    def _mask(self, token: re.Match[str]) -> str:
        self._tokens.append(token[0])
        return f"cdktoken{len(self._tokens) - 1}x"


def default_name(construct_id: str) -> str:
    return re.sub(r"[^\w-]+", "-", construct_id, flags=re.ASCII).strip("-_")[:40]


def is_token(masked: str) -> bool:
    return _MASK.fullmatch(masked) is not None


def without_tokens(masked: str) -> str:
    return _MASK.sub("…", masked)
