"""IAM's decision within one account, from the policies in a template. No emulator enforces them.

Whatever is not modelled here fails the test or grants nothing, so an allow can be trusted. That includes the
policies that AWS manages.
"""

import operator
import re
from dataclasses import dataclass, field

from emulator.template import ACCOUNT

_STATEMENT_KEYS = {"Sid", "Effect", "Principal", "Action", "Resource", "Condition"}
# Type: the property that names the resources that it guards.
_RESOURCE_POLICIES = {
    "AWS::S3::BucketPolicy": "Bucket",
    "AWS::SNS::TopicPolicy": "Topics",
    "AWS::SQS::QueuePolicy": "Queues",
}


@dataclass(frozen=True)
class Access:
    principal: str
    """A role's ARN, or a service such as events.amazonaws.com."""
    action: str
    resource: str
    context: dict = field(default_factory=dict, hash=False)


class Policies:
    def __init__(self, deployment):
        self._deployment = deployment

    def allow(self, access):
        own = self._effects(self.of_role(access.principal), access)
        guarding = self._of_resource(access.resource)
        named = self._effects((item for item in guarding if _names(item, access.principal)), access)
        is_role = access.principal.startswith("arn:")
        account = f"arn:aws:iam::{ACCOUNT}:root"
        delegated = self._effects((item for item in guarding if is_role and _names(item, account)), access)
        if "Deny" in own | named | delegated:
            return False
        # A key, unlike other resources, heeds a role's policy only if its own policy says so.
        heeds_roles = "Allow" in delegated or not (guarding and access.action.startswith("kms:"))
        return "Allow" in named or ("Allow" in own and heeds_roles)

    def of_role(self, arn):
        documents = []
        for role in self._deployment.of_type("AWS::IAM::Role"):
            if role.arn == arn:
                documents += [policy["PolicyDocument"] for policy in role.properties.get("Policies", [])]
                for policy in self._deployment.of_type("AWS::IAM::Policy"):
                    if role.name in policy.properties["Roles"]:
                        documents.append(policy.properties["PolicyDocument"])
        return [statement for document in documents for statement in document["Statement"]]

    def _of_resource(self, arn):
        owner = self._deployment.owner_of(arn)
        if owner is None:
            return []
        if document := owner.properties.get("KeyPolicy") or owner.properties.get("AssumeRolePolicyDocument"):
            return document["Statement"]
        names, statements = {owner.name, owner.arn, owner.url}, []
        for kind, guarded in _RESOURCE_POLICIES.items():
            for policy in self._deployment.of_type(kind):
                if names & set(_listed(policy.properties[guarded])):
                    statements += policy.properties["PolicyDocument"]["Statement"]
        for permission in self._deployment.of_type("AWS::Lambda::Permission"):
            if permission.properties["FunctionName"] in names:
                statements.append(_as_statement(permission.properties))
        return statements

    @staticmethod
    def _effects(statements, access):
        return {statement["Effect"] for statement in statements if applies(statement, access)}


def _as_statement(permission):
    conditions = {f"aws:{key}": permission[key] for key in ("SourceArn", "SourceAccount") if key in permission}
    return {
        "Effect": "Allow",
        "Principal": {"Service": permission["Principal"]},
        "Action": permission["Action"],
        "Condition": {"StringLike": conditions},
    }


def _names(statement, principal):
    named = statement["Principal"]
    return named == "*" or any(name in ("*", principal) for names in named.values() for name in _listed(names))


def applies(statement, access):
    assert statement.keys() <= _STATEMENT_KEYS, f"This evaluator does not model {statement}"
    context = {"aws:SecureTransport": "true", "s3:TlsVersion": "1.3"} | access.context
    context = {key.lower(): value for key, value in context.items()}
    return (
        any(_like(access.action.lower(), action.lower()) for action in _listed(statement["Action"]))
        and any(_like(access.resource, resource) for resource in _listed(statement.get("Resource", "*")))
        and all(
            _holds(test, context.get(key.lower()), wanted)
            for test, pairs in statement.get("Condition", {}).items()
            for key, wanted in pairs.items()
        )
    )


def _holds(test, value, wanted):
    compare = _TESTS[test.removeprefix("ForAllValues:").removesuffix("IfExists")]
    if value is None:
        return test.startswith("ForAllValues:") or test.endswith("IfExists")
    return all(any(compare(one, choice) for choice in _listed(wanted)) for one in _listed(value))


def _like(text, pattern):
    pieces = re.findall(r"\$\{[*?$]\}|.", pattern, re.DOTALL)
    wild = {"*": ".*", "?": "."}
    regex = "".join(wild.get(piece) or re.escape(piece[2] if len(piece) > 1 else piece) for piece in pieces)
    return re.fullmatch(regex, text, re.DOTALL) is not None


def _listed(value):
    return value if isinstance(value, list) else [value]


_TESTS = {
    "ArnEquals": _like,
    "ArnLike": _like,
    "Bool": lambda value, wanted: value == str(wanted).lower(),
    "NumericLessThan": lambda value, wanted: float(value) < float(wanted),
    "StringEquals": operator.eq,
    "StringLike": _like,
}
