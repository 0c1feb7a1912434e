"""The Glue job that runs comparisons on Spark."""

from collections.abc import Collection
from datetime import timedelta
from math import ceil
from pathlib import Path

from aws_cdk import Aws, Names, RemovalPolicy, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_glue as glue
from aws_cdk import aws_iam as iam
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3_assets as assets
from constructs import Construct

from tieout.errors import BadInput
from tieout.pipeline.spec.deploy_tables import SparkSize
from tieout_cdk._code.glue_wheel import publish_wheel
from tieout_cdk._hosting import Hosting
from tieout_cdk._nag import acknowledge, allow

GLUE_VERSION = "5.1"
_OVERLAPPING_RUNS = 10
_LONGEST_RUN_MINUTES = 7 * 24 * 60


class SparkJob(Construct):
    """A Glue job with its role and logs. Start it with `--tieout_request LOCATION`, and grant `role` its paths."""

    def __init__(
        self, scope: Construct, id: str, size: SparkSize, hosting: Hosting, extras: Collection[str] = ()
    ) -> None:
        super().__init__(scope, id)
        minutes = ceil(size.timeout / timedelta(minutes=1))
        if not 1 <= minutes <= _LONGEST_RUN_MINUTES:
            raise BadInput(f"{self.node.path}: a Glue job's timeout must be between one minute and seven days.")

        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("glue.amazonaws.com"))
        script = assets.Asset(self, "Script", path=str(Path(__file__).parent / "_code/glue_script.py"))
        wheel = publish_wheel(self, extras)
        code = [f"{script.s3_bucket_name}/{script.s3_object_key}", f"{wheel.bucket_name}/{wheel.object_key}"]
        allow(self.role, ["s3:GetObject"], [f"arn:{Aws.PARTITION}:s3:::{path}" for path in code])
        log_prefix = self._log_groups(hosting.log_retention)
        connection = self._connection(hosting.vpc, hosting) if hosting.vpc else None

        job = glue.CfnJob(
            self,
            "Job",
            description="Compares two datasets on Spark, for tieout.",
            role=self.role.role_arn,
            glue_version=GLUE_VERSION,
            command=glue.CfnJob.JobCommandProperty(
                name="glueetl", python_version="3", script_location=script.s3_object_url
            ),
            worker_type=size.worker_type,
            number_of_workers=size.workers,
            timeout=minutes,
            max_retries=0,  # The state machine waits for one run, and would not see a second.
            execution_property=glue.CfnJob.ExecutionPropertyProperty(max_concurrent_runs=_OVERLAPPING_RUNS),
            job_run_queuing_enabled=True,
            connections=glue.CfnJob.ConnectionsListProperty(connections=[connection]) if connection else None,
            # Whoever may start a run must not be able to swap the code that runs under this role.
            non_overridable_arguments={
                "--additional-python-modules": wheel.s3_object_url,
                "--python-modules-installer-option": "--no-index",
                "--custom-logGroup-prefix": log_prefix,
                "--job-bookmark-option": "job-bookmark-disable",
                "--job-language": "python",
            },
        )
        job.node.add_dependency(self.role)
        self.job_name = job.ref
        acknowledge(job, "GL1", "Logs hold no row values, and CloudWatch encrypts them with its own key.")
        acknowledge(job, "GL3", "Bookmarks are turned off, so there are none to encrypt.")

    def _log_groups(self, retention: logs.RetentionDays) -> str:
        """Create the job's two log groups, and return the prefix of their names."""
        prefix = f"/aws-glue/jobs/{Names.unique_resource_name(self, max_length=128)}"
        for stream in ("error", "output"):
            group = logs.LogGroup(
                self,
                f"{stream.title()}Logs",
                log_group_name=f"{prefix}/{stream}",
                retention=retention,
                removal_policy=RemovalPolicy.DESTROY,  # A retained name would block the next deployment.
            )
            allow(
                self.role, ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"], [group.log_group_arn]
            )
        return prefix

    def _connection(self, vpc: ec2.IVpc, hosting: Hosting) -> str:
        """Create the Glue connection that puts the workers in the VPC, and return its name."""
        workers = ec2.SecurityGroup(
            self, "Workers", vpc=vpc, description="Lets the workers of a Glue job reach each other"
        )
        workers.connections.allow_internally(ec2.Port.all_tcp())
        connection = glue.Connection(
            self,
            "Connection",
            type=glue.ConnectionType.NETWORK,
            network=glue.ConnectionNetwork.vpc(vpc, **(hosting.vpc_subnets._values if hosting.vpc_subnets else {})),
            security_groups=[workers, *hosting.security_groups],
        )
        catalog = Stack.of(self).format_arn(service="glue", resource="catalog")
        allow(self.role, ["glue:GetConnection"], [catalog, connection.connection_arn])
        described = ("NetworkInterfaces", "RouteTables", "SecurityGroups", "Subnets", "VpcAttribute", "VpcEndpoints")
        interfaces = ["ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface"]
        reason = "Glue makes and tags network interfaces whose ids are not known."
        allow(self.role, [*interfaces, *(f"ec2:Describe{thing}" for thing in described)], ["*"], reason)
        glues_own_tag = {"ForAllValues:StringEquals": {"aws:TagKeys": ["aws-glue-service-resource"]}}
        allow(self.role, ["ec2:CreateTags", "ec2:DeleteTags"], ["*"], reason, glues_own_tag)
        return connection.connection_name
