"""Grants permissions, and records each exception to cdk-nag's AwsSolutions rules with its reason."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import jsii
from aws_cdk import Acknowledgment, Stack, Validations
from aws_cdk import aws_iam as iam
from constructs import Construct, IConstruct, IValidation


def acknowledge(construct: IConstruct, rule: str, reason: str) -> None:
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def allow(
    grantee: iam.IGrantable,
    actions: Sequence[str],
    resources: Sequence[str],
    wildcard_reason: str | None = None,
    conditions: Mapping[str, Any] | None = None,
) -> None:
    """Add a statement to the grantee's policy. `wildcard_reason` tells cdk-nag why a resource has a `*`."""
    principal = grantee.grant_principal
    principal.add_to_principal_policy(
        iam.PolicyStatement(actions=list(actions), resources=list(resources), conditions=conditions)
    )
    if wildcard_reason and isinstance(principal, Construct) and any("*" in resource for resource in resources):
        principal.node.add_validation(_Wildcards(principal, resources, wildcard_reason))


def acknowledge_wildcards(role: iam.IRole, reason: str) -> None:
    """Give cdk-nag a reason for the wildcards that the CDK's own grants have so far put in the role's policy."""
    policy = role.node.find_child("DefaultPolicy")
    assert isinstance(policy, iam.Policy)
    granted = [statement["Resource"] for statement in policy.document.to_json()["Statement"]]
    resources = [arn for arns in granted for arn in (arns if isinstance(arns, list) else [arns])]
    role.node.add_validation(_Wildcards(role, resources, reason))
    for action in ("kms:GenerateDataKey*", "kms:ReEncrypt*"):
        acknowledge(role, f"IAM5[Action::{action}]", "The CDK grants this on an encrypted queue's own key.")


@jsii.implements(IValidation)
class _Wildcards:
    """Acknowledges wildcard resources. It runs as a validation, since cdk-nag names a finding by the final ARN."""

    def __init__(self, role: IConstruct, resources: Sequence[str], reason: str) -> None:
        self._role, self._resources, self._reason = role, list(resources), reason

    def validate(self) -> list[str]:
        for resource in map(_as_nag_writes_it, Stack.of(self._role).resolve(self._resources)):
            if "*" in resource:
                acknowledge(self._role, f"IAM5[Resource::{resource}]", self._reason)
        return []


def _as_nag_writes_it(value: Any) -> str:
    match value:
        case {"Fn::Join": [separator, parts]}:
            return str(separator.join(map(_as_nag_writes_it, parts)))
        case {"Fn::GetAtt": [resource, attribute]}:
            return f"<{resource}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
        case {"Fn::ImportValue": inner} | {"Fn::Sub": inner}:
            return _as_nag_writes_it(inner)
        case str():
            return value.replace("${", "<").replace("}", ">")
    return json.dumps(value, separators=(",", ":"))
