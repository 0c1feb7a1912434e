"""Synthesizes a stack, and fills in its template's references as CloudFormation would on deployment."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

ACCOUNT = "123456789012"
REGION = "us-east-1"

# For each resource type: the property that names it, the rest of its ARN, and what Ref gives.
_KINDS = {
    "AWS::CloudWatch::Alarm": ("AlarmName", "cloudwatch:{here}:alarm:{name}", "name"),
    "AWS::Events::EventBus": ("Name", "events:{here}:event-bus/{name}", "name"),
    "AWS::Events::Rule": ("Name", "events:{here}:rule/{name}", "name"),
    "AWS::Glue::Job": ("Name", "glue:{here}:job/{name}", "name"),
    "AWS::IAM::Role": ("RoleName", "iam::{account}:role/{name}", "name"),
    "AWS::KMS::Key": (None, "kms:{here}:key/{name}", "name"),
    "AWS::Lambda::Function": ("FunctionName", "lambda:{here}:function:{name}", "name"),
    "AWS::Logs::LogGroup": ("LogGroupName", "logs:{here}:log-group:{name}:*", "name"),
    "AWS::S3::Bucket": ("BucketName", "s3:::{name}", "name"),
    "AWS::SNS::Topic": ("TopicName", "sns:{here}:{name}", "arn"),
    "AWS::SQS::Queue": ("QueueName", "sqs:{here}:{name}", "url"),
    "AWS::Scheduler::Schedule": ("Name", "scheduler:{here}:schedule/default/{name}", "name"),
    "AWS::SecretsManager::Secret": ("Name", "secretsmanager:{here}:secret:{name}-AbCdEf", "arn"),
    "AWS::StepFunctions::StateMachine": ("StateMachineName", "states:{here}:stateMachine:{name}", "arn"),
}
_OTHER_KIND = (None, "other:{here}:{name}", "name")


def new_stack(name="Test", **options):
    """A stack in an app of its own, with bundling turned off."""
    from aws_cdk import App, Stack

    return Stack(App(context={"aws:cdk:bundling-stacks": []}), name, **options)


def synthesize(stack):
    from aws_cdk import Stage

    artifact = Stage.of(stack).synth().get_stack_artifact(stack.artifact_id)
    with open(artifact.template_full_path, encoding="utf-8") as file:
        return json.load(file)


@dataclass
class Resource:
    deployment: "Deployment"
    logical_id: str
    type: str
    unresolved: dict

    @cached_property
    def name(self):
        given = self.unresolved.get(_KINDS.get(self.type, _OTHER_KIND)[0])
        if given:
            return self.deployment.resolve(given)
        made_up = f"{self.logical_id[:38]}{self.logical_id[38:][-8:]}-{self.deployment.suffix}"
        return made_up.lower() if self.type == "AWS::S3::Bucket" else made_up

    @property
    def arn(self):
        pattern = _KINDS.get(self.type, _OTHER_KIND)[1]
        return "arn:aws:" + pattern.format(here=f"{REGION}:{ACCOUNT}", account=ACCOUNT, name=self.name)

    @property
    def url(self):
        return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{self.name}"

    @cached_property
    def properties(self):
        return self.deployment.resolve(self.unresolved)

    @property
    def definition(self):
        """A state machine's definition."""
        return json.loads(self.properties["DefinitionString"])

    def __repr__(self):
        return f"<{self.type} {self.logical_id}>"


class Deployment:
    """A template's resources, with names and ARNs. `suffix` ends each name that CloudFormation would make up."""

    def __init__(self, template, suffix="test"):
        self.template = template
        self.suffix = suffix
        self.resources = {
            logical_id: Resource(self, logical_id, resource["Type"], resource.get("Properties", {}))
            for logical_id, resource in template["Resources"].items()
        }

    def of_type(self, kind):
        return [resource for resource in self.resources.values() if resource.type == kind]

    def one(self, kind, hint=None):
        """The only resource of a type, or the only one with `hint` in its ARN or logical id."""
        found = self.of_type(kind)
        if hint:
            exact = [item for item in found if hint in (item.name, item.arn)]
            found = exact or [item for item in found if hint.lower() in f"{item.logical_id} {item.arn}".lower()]
        assert len(found) == 1, f"Expected one {kind} like {hint!r}, and found {found} among {self.of_type(kind)}"
        return found[0]

    def owner_of(self, arn):
        """The resource with this ARN, or the bucket of this object. None if it is outside the stack."""
        wanted = arn.partition("/")[0] if arn.startswith("arn:aws:s3:::") else arn
        return next((item for item in self.resources.values() if item.type in _KINDS and item.arn == wanted), None)

    @property
    def bucket(self):
        """The name of the stack's bucket, leaving aside any that only receives access logs."""
        buckets = self.of_type("AWS::S3::Bucket")
        logs = {item.properties.get("LoggingConfiguration", {}).get("DestinationBucketName") for item in buckets}
        (name,) = (item.name for item in buckets if item.name not in logs)
        return name

    @property
    def outputs(self):
        return {name: self.resolve(output["Value"]) for name, output in self.template.get("Outputs", {}).items()}

    def resolve(self, value):
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if not isinstance(value, dict):
            return value
        value = {key: self.resolve(item) for key, item in value.items()}
        match value:
            case {"Ref": name}:
                return self._reference(name)
            case {"Fn::GetAtt": [name, attribute]}:
                return self._attribute(name, attribute)
            case {"Fn::Join": [separator, pieces]}:
                return separator.join(pieces)
            case {"Fn::Split": [separator, text]}:
                return text.split(separator)
            case {"Fn::Select": [index, items]}:
                return items[int(index)]
            case {"Fn::GetAZs": _}:
                return [REGION + zone for zone in "abc"]
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{([\w:]+)\}", lambda found: self._reference(found[1]), text)
        assert not any(key.startswith("Fn::") for key in value), f"This harness cannot resolve {value}"
        return value

    def _reference(self, name):
        if name in self.resources:
            resource = self.resources[name]
            return getattr(resource, _KINDS.get(resource.type, _OTHER_KIND)[2])
        if name in self.template.get("Parameters", {}):
            return self.template["Parameters"][name]["Default"]
        return {
            "AWS::AccountId": ACCOUNT,
            "AWS::Partition": "aws",
            "AWS::Region": REGION,
            "AWS::StackName": "Test",
            "AWS::StackId": f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/Test/{self.suffix}-0-0-0-{self.suffix}",
            "AWS::URLSuffix": "amazonaws.com",
        }[name]

    def _attribute(self, name, attribute):
        resource = self.resources[name]
        return resource.arn if attribute.endswith("Arn") else resource.url if "Url" in attribute else resource.name
