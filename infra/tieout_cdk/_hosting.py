"""Creates a construct's Lambda functions and its bucket, with the user's key, VPC and platform."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

from aws_cdk import Annotations, Duration, FeatureFlags, RemovalPolicy, Size, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from tieout.connectors.files.s3.buckets import unsupported_bucket
from tieout.errors import BadInput
from tieout.pipeline.spec.deploy_tables import VpcIds
from tieout.pipeline.spec.model import PipelineSpec
from tieout.pipeline.spec.paths import OWN_FOLDERS
from tieout_cdk._code.functions import function_code, platform_for
from tieout_cdk._nag import acknowledge, allow
from tieout_cdk._sides import Libraries

T = TypeVar("T")

_BASE_ONLY = Libraries()
_GRANTS_BY_ALIAS = "@aws-cdk/aws-kms:applyImportedAliasPermissionsToPrincipal"
_NETWORK_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


@dataclass
class Hosting:
    """The `HostingProps` that a construct was given, with their defaults."""

    bucket: s3.IBucket | None = None
    encryption_key: kms.IKey | None = None
    vpc: ec2.IVpc | None = None
    vpc_subnets: ec2.SubnetSelection | None = None
    security_groups: Sequence[ec2.ISecurityGroup] = ()
    architecture: lambda_.Architecture = field(default_factory=lambda: lambda_.Architecture.ARM_64)
    runtime: lambda_.Runtime = field(default_factory=lambda: lambda_.Runtime.PYTHON_3_13)
    log_retention: logs.RetentionDays = logs.RetentionDays.THREE_MONTHS

    def __post_init__(self) -> None:
        if self.bucket and (reason := unsupported_bucket(self.bucket.bucket_name)):
            raise BadInput(f"{self.bucket.node.path}: {reason}")
        for key in (self.encryption_key, self.bucket and self.bucket.encryption_key):
            if key and _is_only_an_alias(key):
                raise BadInput(
                    f"{key.node.path}: IAM cannot grant the use of a key by its alias. "
                    "Give the key itself, from kms.Key.from_key_arn or kms.Key.from_lookup(alias_name=…)."
                )

    @classmethod
    def taken_from(cls, props: dict[str, Any], scope: Construct) -> Self:
        """Remove the hosting arguments from `props`, and return them. A [vpc] table stays, as a pipeline setting."""
        names = [it.name for it in fields(cls) if it.name in props and not isinstance(props[it.name], Mapping)]
        hosting = cls(**{name: value for name in names if (value := props.pop(name)) is not None})
        if not hosting.vpc and (hosting.vpc_subnets or hosting.security_groups):
            warn_of_idle_setting(
                scope,
                "vpc_subnets and security_groups apply only beside a VPC construct in `vpc`. "
                "Give one, or leave them out. A [vpc] table names its own subnets and groups.",
            )
        return hosting

    def use_vpc(self, scope: Construct, ids: VpcIds) -> None:
        """Import the VPC, subnets and security groups that a [vpc] table names, and put the functions there."""
        # Only Glue asks for a zone, and only of the first subnet.
        zones = [ids.availability_zone or Stack.of(scope).availability_zones[0]]
        self.vpc = ec2.Vpc.from_vpc_attributes(scope, "Vpc", vpc_id=ids.id, availability_zones=zones)
        subnets = [
            ec2.Subnet.from_subnet_attributes(scope, f"Subnet{number}", subnet_id=subnet, availability_zone=zones[0])
            for number, subnet in enumerate(ids.subnets, 1)
        ]
        Annotations.of(scope).acknowledge_warning("@aws-cdk/aws-ec2:noSubnetRouteTableId", "No routes are added.")
        self.vpc_subnets = ec2.SubnetSelection(subnets=subnets)
        self.security_groups = [
            ec2.SecurityGroup.from_security_group_id(scope, f"SecurityGroup{number}", group, mutable=False)
            for number, group in enumerate(ids.security_groups, 1)
        ]

    def home_bucket(self, scope: Construct) -> s3.IBucket:
        if self.bucket:
            return self.bucket
        bucket = one_per_stack(scope, "TieoutBucket", self._new_bucket)
        if _arn_of(bucket.encryption_key, scope) != _arn_of(self.encryption_key, scope):
            raise BadInput(
                f"{scope.node.path}: the stack's tieout constructs share one bucket, and differ in encryption_key. "
                "Give them all the same key, or give this one a bucket of its own."
            )
        return bucket

    def function(
        self,
        scope: Construct,
        handler: str,
        description: str,
        *,
        seconds: int,
        memory_mib: int = 512,
        disk_mib: int = 512,
        libraries: Libraries = _BASE_ONLY,
        in_vpc: bool = True,
        dead_letters: sqs.IQueue | None = None,
    ) -> lambda_.Function:
        """Create the function for a module of `tieout.handlers`, with its own role and log group."""
        holder = Construct(scope, f"{handler.title()}Function")
        log_group = logs.LogGroup(holder, "Logs", retention=self.log_retention)
        role = iam.Role(holder, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log_group.grant_write(role)
        vpc = self.vpc if in_vpc else None
        if vpc:
            allow(role, _NETWORK_ACTIONS, ["*"], "Lambda makes network interfaces whose ids are not known beforehand.")
        architecture, runtime = platform_for(libraries.extras, self.architecture, self.runtime)
        function = lambda_.Function(
            holder,
            "Function",
            description=description,
            code=function_code(
                holder, compare=libraries.arrow, extras=libraries.extras, architecture=architecture, runtime=runtime
            ),
            handler=f"tieout.handlers.{handler}.handler",
            runtime=runtime,
            architecture=architecture,
            role=role,
            environment={"TIEOUT_STACK": Stack.of(scope).stack_name},
            log_group=log_group,
            timeout=Duration.seconds(seconds),
            memory_size=memory_mib,
            ephemeral_storage_size=Size.mebibytes(disk_mib),
            vpc=vpc,
            vpc_subnets=self.vpc_subnets if vpc else None,
            security_groups=list(self.security_groups) if vpc and self.security_groups else None,
            dead_letter_queue=dead_letters,
        )
        acknowledge(function, "L1", "The bundle's compiled wheels are pinned for this runtime, which is a setting.")
        return function

    def _new_bucket(self, stack: Stack, id: str) -> s3.Bucket:
        bucket = s3.Bucket(
            stack,
            id,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.KMS if self.encryption_key else s3.BucketEncryption.S3_MANAGED,
            encryption_key=self.encryption_key,
            bucket_key_enabled=True if self.encryption_key else None,
            enforce_ssl=True,
            removal_policy=RemovalPolicy.RETAIN,
            # A ledger or a stored delivery that someone deletes by mistake can be restored for a week.
            versioned=True,
            lifecycle_rules=[s3.LifecycleRule(noncurrent_version_expiration=Duration.days(7))],
        )
        acknowledge(bucket, "S1", "Access logs need a second bucket. An account that requires them passes its own.")
        return bucket


def warn_of_idle_setting(scope: Construct, warning: str) -> None:
    Annotations.of(scope).add_warning_v2("tieout:idleSetting", warning)


def _arn_of(key: kms.IKey | None, scope: Construct) -> object:
    """The key's resolved ARN, to compare keys by. One key can be imported twice, or have two Python objects."""
    return Stack.of(scope).resolve(key.key_arn) if key else None


def _is_only_an_alias(key: kms.IKey) -> bool:
    """Whether this is an imported alias, on which grants have no effect."""
    # An alias that the app defines passes grants on to its key, and under a feature flag so does an imported one.
    if isinstance(key, kms.Alias) or ":alias/" not in key.key_arn:
        return False
    return not (hasattr(key, "alias_name") and FeatureFlags.of(key).is_enabled(_GRANTS_BY_ALIAS))


def expire_runs(scope: Construct, bucket: s3.IBucket, spec: PipelineSpec) -> None:
    """Add the lifecycle rules that expire a pipeline's run folders and clear its unfinished uploads."""
    if not isinstance(bucket, s3.Bucket):
        Annotations.of(scope).add_info(
            f"The bucket is imported, so give it lifecycle rules yourself: expire runs/{spec.name}/, "
            "and abort incomplete multipart uploads."
        )
        return
    for folder in OWN_FOLDERS:
        bucket.add_lifecycle_rule(
            prefix=f"{folder}/{spec.name}/",
            expiration=Duration.days(spec.expire_runs_after.days) if folder == "runs" else None,
            expired_object_delete_marker=None if folder == "runs" else True,
            # A function that is killed cannot abort its uploads.
            abort_incomplete_multipart_upload_after=Duration.days(7),
        )


def one_per_stack(scope: Construct, id: str, make: Callable[..., T], **props: Any) -> T:
    """The stack's construct with this id. On first use, `make(stack, id, **props)` creates it."""
    stack = Stack.of(scope)
    return stack.node.try_find_child(id) or make(stack, id, **props)  # type: ignore[return-value]
