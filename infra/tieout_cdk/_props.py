"""The constructs' keyword arguments. Apart from `HostingProps`, they are the keys of a pipeline file."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal, TypedDict

from aws_cdk import Duration
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

from tieout.comparison.keywords import CompareKeywords, KeyField
from tieout.engine.read.wanted import PathWithOptions

Table = Mapping[str, Any]
Names = str | Sequence[str]
Time = str | Duration
StepTarget = lambda_.IFunction | sfn.IStateMachine | sns.ITopic | sqs.IQueue


class HostingProps(TypedDict, total=False):
    bucket: s3.IBucket
    """Where relative paths point. Default: one that tieout makes for the whole stack."""
    encryption_key: kms.IKey
    """The bucket's key, also used for alerts. Default: S3's own key, and a key that tieout makes for alerts."""
    vpc: ec2.IVpc
    """Default: none."""
    vpc_subnets: ec2.SubnetSelection
    """Default: the VPC's private subnets."""
    security_groups: Sequence[ec2.ISecurityGroup]
    """Default: a new group for each function."""
    architecture: lambda_.Architecture
    """Default: arm64."""
    runtime: lambda_.Runtime
    """Default: Python 3.13."""
    log_retention: logs.RetentionDays
    """Default: three months."""


class _CommonProps(HostingProps, total=False):
    name: str
    """Default: the construct's id."""
    timezone: str
    calendar: str
    holidays: Sequence[date | str]
    decrypt_with: Names


class CheckProps(_CommonProps, total=False):
    source: Table
    path: str
    table: str
    partition: str | Mapping[str, str]
    task: str
    query: str
    every: Time
    max_checks: int
    until: str
    on_late: Literal["fail", "skip"]
    min_size: int | str
    min_count: int
    max_age: Time
    unchanged_for: Time
    max_delay: Time


class _ComparingProps(_CommonProps, total=False):
    function: Table
    spark: Table
    expire_runs_after: Time


class CompareProps(_ComparingProps, CompareKeywords, total=False):
    a: str | PathWithOptions | Table
    """A path, or the keys of a side. Its `source` is inline, like `{"source": {"type": "mysql", …}, "table": "t"}`."""
    b: str | PathWithOptions | Table
    key: KeyField | Sequence[KeyField]
    parameters: str | PathLike[str] | Table
    allow_empty: bool


class PipelineProps(_ComparingProps, total=False):
    schedule: str
    notify: str | Table | Sequence[str | Table]
    timeout: Time
    source: Mapping[str, Table]
    check: Table | Sequence[Table]
    compare: Table | Sequence[Table]
    compare_defaults: Table
    then: Sequence[Table | StepTarget]
