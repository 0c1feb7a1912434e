"""The permissions that AWS asks for: for a call that was recorded, and for what its services do on a stack's behalf."""

from emulator.tasks import queue_arn
from emulator.template import ACCOUNT, REGION
from tests.support.policies import Access

_HERE = f"{REGION}:{ACCOUNT}"
_DECRYPT, _ENCRYPT = "kms:Decrypt", "kms:GenerateDataKey"
# Operation: the action on the object, and those on its bucket's key.
_OBJECT_OPERATIONS = {
    "AbortMultipartUpload": ("AbortMultipartUpload", []),
    "CompleteMultipartUpload": ("PutObject", [_DECRYPT]),
    "CopyObject": ("PutObject", [_ENCRYPT]),
    "CreateMultipartUpload": ("PutObject", [_ENCRYPT]),
    "DeleteObject": ("DeleteObject", []),
    "GetObject": ("GetObject", [_DECRYPT]),
    "HeadObject": ("GetObject", []),
    "PutObject": ("PutObject", [_ENCRYPT]),
    "UploadPart": ("PutObject", [_DECRYPT]),
    "UploadPartCopy": ("PutObject", [_DECRYPT]),
}
_NETWORK_INTERFACES = [
    "CreateNetworkInterface",
    "DescribeNetworkInterfaces",
    "DescribeSubnets",
    "DeleteNetworkInterface",
    "AssignPrivateIpAddresses",
    "UnassignPrivateIpAddresses",
]


def role_of(resource):
    return resource.properties.get("Role") or resource.properties["RoleArn"]


def needed_for(call):
    role, deployment = role_of(call.caller), call.caller.deployment
    if call.service == "s3":
        return list(_for_s3(deployment, role, call.operation, call.params))
    return list(_for_other(deployment, role, call))


def needed_by_services(deployment):
    """What no handler's call shows: roles being assumed, logs, schedules, rules and alarms."""
    for kind, service in (
        ("Lambda::Function", "lambda"),
        ("StepFunctions::StateMachine", "states"),
        ("Glue::Job", "glue"),
    ):
        for resource in deployment.of_type(f"AWS::{kind}"):
            yield Access(f"{service}.amazonaws.com", "sts:AssumeRole", role_of(resource), _from(resource.arn))
    for function in deployment.of_type("AWS::Lambda::Function"):
        yield from _for_function(deployment, function)
    for schedule in deployment.of_type("AWS::Scheduler::Schedule"):
        target = schedule.properties["Target"]
        group = f"arn:aws:scheduler:{_HERE}:schedule-group/{schedule.properties.get('GroupName', 'default')}"
        yield Access("scheduler.amazonaws.com", "sts:AssumeRole", target["RoleArn"], _from(group))
        for arn in _destinations(target):
            yield from _to_deliver(deployment, target["RoleArn"], arn)
    for rule in deployment.of_type("AWS::Events::Rule"):
        for arn in (arn for target in rule.properties["Targets"] for arn in _destinations(target)):
            yield from _to_deliver(deployment, "events.amazonaws.com", arn, rule.arn)
    for alarm in deployment.of_type("AWS::CloudWatch::Alarm"):
        for arn in alarm.properties.get("AlarmActions", []) + alarm.properties.get("OKActions", []):
            yield from _to_deliver(deployment, "cloudwatch.amazonaws.com", arn, alarm.arn)
    for group in deployment.of_type("AWS::Logs::LogGroup"):
        if key := group.properties.get("KmsKeyId"):
            context = {"kms:EncryptionContext:aws:logs:arn": group.arn.removesuffix(":*")}
            for action in ("kms:Encrypt", _DECRYPT, _ENCRYPT, "kms:DescribeKey"):
                yield Access(f"logs.{REGION}.amazonaws.com", action, key, context)


def _for_function(deployment, function):
    role = role_of(function)
    group = function.properties.get("LoggingConfig", {}).get("LogGroup", f"/aws/lambda/{function.name}")
    for action in ("logs:CreateLogStream", "logs:PutLogEvents"):
        yield Access(role, action, f"arn:aws:logs:{_HERE}:log-group:{group}:log-stream:2026/03/02/[$LATEST]0")
    if "VpcConfig" in function.properties:
        yield from (Access(role, f"ec2:{action}", "*") for action in _NETWORK_INTERFACES)
    if dead_letters := function.properties.get("DeadLetterConfig"):
        yield from _to_deliver(deployment, role, dead_letters["TargetArn"])


def _for_s3(deployment, role, operation, params):
    bucket = f"arn:aws:s3:::{params['Bucket']}"
    if operation == "ListObjectsV2":
        yield Access(role, "s3:ListBucket", bucket, {"s3:prefix": params.get("Prefix", "")})
        return
    if operation == "DeleteObjects":
        for item in params["Delete"]["Objects"]:
            yield from _for_s3(deployment, role, "DeleteObject", item | {"Bucket": params["Bucket"]})
        return
    action, on_key = _OBJECT_OPERATIONS[operation]
    target = f"{bucket}/{params['Key']}"
    yield Access(role, f"s3:{action}{'Version' if 'VersionId' in params else ''}", target)
    if action == "PutObject" and "IfMatch" in params:
        yield Access(role, "s3:GetObject", target)
    if "Tagging" in params:
        yield Access(role, "s3:PutObjectTagging", target)
    if source := params.get("CopySource"):
        yield from _for_s3(deployment, role, "GetObject", source)
        if operation == "CopyObject" and params.get("TaggingDirective") != "REPLACE":
            yield Access(role, "s3:GetObjectTagging", f"arn:aws:s3:::{source['Bucket']}/{source['Key']}")
            yield Access(role, "s3:PutObjectTagging", target)
    yield from _on_key(deployment, role, bucket, on_key)


def _for_other(deployment, role, call):
    params = call.params
    match call.service, call.operation:
        case "stepfunctions", "DescribeExecution" | "GetExecutionHistory":
            yield Access(role, f"states:{call.operation}", params["executionArn"])
        case "secretsmanager", "GetSecretValue":
            name = params["SecretId"]
            arn = name if name.startswith("arn:") else f"arn:aws:secretsmanager:{_HERE}:secret:{name}-AbCdEf"
            yield Access(role, "secretsmanager:GetSecretValue", arn)
        case "events", "PutEvents":
            for entry in params["Entries"]:
                context = {"events:source": entry["Source"], "events:detail-type": entry["DetailType"]}
                bus = f"arn:aws:events:{_HERE}:event-bus/{entry.get('EventBusName', 'default')}"
                yield Access(role, "events:PutEvents", bus, context)
        case "lambda", "Invoke":
            name = params["FunctionName"]
            arn = name if name.startswith("arn:") else f"arn:aws:lambda:{_HERE}:function:{name}"
            yield from _to_deliver(deployment, role, arn)
        case "sns", "Publish":
            yield from _to_deliver(deployment, role, params["TopicArn"])
        case "sqs", "SendMessage":
            yield from _to_deliver(deployment, role, queue_arn(params["QueueUrl"]))
        case "states", "StartExecution":
            yield from _to_deliver(deployment, role, params["StateMachineArn"])
            if call.waits:
                execution = f"{params['StateMachineArn'].replace(':stateMachine:', ':execution:')}:any"
                yield from (Access(role, f"states:{verb}Execution", execution) for verb in ("Describe", "Stop"))
                rule = f"arn:aws:events:{_HERE}:rule/StepFunctionsGetEventsForStepFunctionsExecutionRule"
                yield from (Access(role, f"events:{verb}", rule) for verb in ("PutTargets", "PutRule", "DescribeRule"))
        case "glue", "StartJobRun":
            for verb in ["StartJobRun", *(["GetJobRun", "GetJobRuns", "BatchStopJobRun"] if call.waits else [])]:
                yield Access(role, f"glue:{verb}", f"arn:aws:glue:{_HERE}:job/{params['JobName']}")
        case "glue", "GetTable" | "GetPartition" | "GetPartitions":
            database, table = params["DatabaseName"], params.get("TableName") or params["Name"]
            for name in ("catalog", f"database/{database}", f"table/{database}/{table}"):
                yield Access(role, f"glue:{call.operation}", f"arn:aws:glue:{_HERE}:{name}")
        case _:
            raise AssertionError(f"Add what AWS asks for {call.service} {call.operation}.")


def _to_deliver(deployment, principal, arn, source=None):
    service = arn.split(":")[2]
    verb = {"lambda": "InvokeFunction", "sns": "Publish", "sqs": "SendMessage", "states": "StartExecution"}[service]
    context = _from(source) if source else {}
    yield Access(principal, f"{service}:{verb}", arn, context)
    # EventBridge does not tell KMS on whose behalf it publishes to a topic.
    told = {} if (principal, service) == ("events.amazonaws.com", "sns") else context
    yield from _on_key(deployment, principal, arn, [_ENCRYPT, _DECRYPT], told)


def _on_key(deployment, principal, arn, actions, context=None):
    owner = deployment.owner_of(arn)
    properties = owner.properties if owner else {}
    rules = properties.get("BucketEncryption", {}).get("ServerSideEncryptionConfiguration", [{}])
    key = properties.get("KmsMasterKeyId") or rules[0].get("ServerSideEncryptionByDefault", {}).get("KMSMasterKeyID")
    via = {"kms:ViaService": f"{arn.split(':')[2]}.{REGION}.amazonaws.com"} if principal.startswith("arn:") else {}
    for action in actions if key else []:
        yield Access(principal, action, key, via | (context or {}))


def _destinations(target):
    return [target["Arn"], *([target["DeadLetterConfig"]["Arn"]] if "DeadLetterConfig" in target else [])]


def _from(source):
    return {"aws:SourceArn": source, "aws:SourceAccount": ACCOUNT}
