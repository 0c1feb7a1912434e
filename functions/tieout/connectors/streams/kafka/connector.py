"""How far a Kafka consumer group has read. The check never joins the group, and never commits."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tieout.connectors.abilities import Secret, SyncProgress
from tieout.connectors.aws import source_explained
from tieout.connectors.base import Connector, Permission
from tieout.errors import SourceMisconfigured

_CLUSTER_ARN = r"^arn:[\w-]+:kafka:[a-z0-9-]+:\d{12}:cluster/[\w-]+/[\w-]+$"
_TLS_KEYS = {"ca_cert": "ssl.ca.pem", "client_cert": "ssl.certificate.pem", "client_key": "ssl.key.pem"}


class KafkaConnector(Connector):
    extra = "kafka"

    type: Literal["kafka"]
    endpoint: str
    topics: tuple[str, ...] = Field(min_length=1)
    tls: bool = True
    auth: Literal["none", "plain", "scram-sha-256", "scram-sha-512", "msk-iam"] = "none"
    cluster_arn: str | None = Field(None, pattern=_CLUSTER_ARN)

    @field_validator("endpoint")
    @classmethod
    def _lists_brokers(cls, endpoint: str) -> str:
        if not all(re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d+", broker.strip()) for broker in endpoint.split(",")):
            raise ValueError('list the brokers with their ports, like "b-1.example.com:9094,b-2.example.com:9094".')
        return endpoint

    @field_validator("topics")
    @classmethod
    def _names_topics(cls, topics: tuple[str, ...]) -> tuple[str, ...]:
        for topic in topics:
            if not re.fullmatch(r"[\w.-]{1,249}", topic, re.ASCII):
                raise ValueError(f'"{topic}" cannot be a topic\'s name. List each topic in full.')
        return tuple(dict.fromkeys(topics))

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if (self.auth == "msk-iam") != bool(self.cluster_arn):
            raise ValueError('auth = "msk-iam" and `cluster_arn` go together.')
        if self.auth == "msk-iam" and not self.tls:
            raise ValueError('auth = "msk-iam" needs TLS.')
        if self.auth not in ("none", "msk-iam") and not self.secret:
            raise ValueError(f'auth = "{self.auth}" needs a `secret` that holds "user" and "password".')
        return self

    def idle_settings(self) -> Iterator[str]:
        if self.auth == "none" and self.secret and not self.tls:
            yield "with no `auth` and no TLS, nothing in the `secret` is used. Set `auth`, or leave it out."

    def permissions(self, target: str) -> Sequence[Permission]:
        if not self.cluster_arn:
            return ()
        topics, groups = (self.cluster_arn.replace(":cluster/", f":{kind}/") for kind in ("topic", "group"))
        return (
            Permission(("kafka-cluster:Connect",), (self.cluster_arn,)),
            Permission(("kafka-cluster:DescribeGroup",), (f"{groups}/{target}",)),
            Permission(
                ("kafka-cluster:DescribeTopic", "kafka-cluster:ReadData"),
                tuple(f"{topics}/{topic}" for topic in self.topics),
            ),
        )

    def report_progress(self, task: str, now: datetime, secret: Secret) -> SyncProgress:
        from tieout.connectors.streams.kafka.lag import group_progress

        return group_progress(self._connection(secret), task, self.topics, now, self.timeout.total_seconds())

    def _connection(self, secret: Secret) -> dict[str, Any]:
        transport = "SSL" if self.tls else "PLAINTEXT"
        config: dict[str, Any] = {
            "bootstrap.servers": self.endpoint,
            "security.protocol": transport if self.auth == "none" else f"SASL_{transport}",
        }
        if self.tls and self.secret:
            config |= {option: pem for key, option in _TLS_KEYS.items() if (pem := secret.get(key))}
        if self.cluster_arn:
            token = _msk_token(region=self.cluster_arn.split(":")[3])
            config |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: token}
        elif self.auth != "none":
            config |= {
                "sasl.mechanism": self.auth.upper(),
                # Secrets that MSK itself uses for SCRAM say "username".
                "sasl.username": secret.get("username") or secret["user"],
                "sasl.password": secret["password"],
            }
        return config


def _msk_token(region: str) -> tuple[str, float]:
    """A token for MSK and its expiry. It is signed locally, and is good for 15 minutes, far longer than a check."""
    import boto3
    from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

    with source_explained("MSK", "Check the AWS credentials."):
        if boto3.Session().get_credentials() is None:
            raise SourceMisconfigured("MSK: no AWS credentials found. Set AWS_PROFILE or sign in.")
        token, expiry_ms = MSKAuthTokenProvider.generate_auth_token(region)
    return token, expiry_ms / 1000
