"""A pipeline's monitoring: alerts, a dead-letter queue with its alarm, metrics and a dashboard."""

import json

from aws_cdk import Aws, Duration, RemovalPolicy, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from tieout.pipeline.hosts.metrics import COUNT_METRICS, NAMESPACE, WAIT_METRIC
from tieout.pipeline.hosts.step_functions import EVENT_SOURCE
from tieout.pipeline.spec.model import PipelineSpec
from tieout_cdk._hosting import Hosting, one_per_stack
from tieout_cdk._nag import acknowledge, allow
from tieout_cdk._settings import SynthSettings


class Alerts(Construct):
    """The alert topic, and the function that publishes to it when an execution fails, times out or is aborted."""

    def __init__(
        self, scope: Construct, settings: SynthSettings, hosting: Hosting, machine: sfn.StateMachine, executions: str
    ) -> None:
        super().__init__(scope, "Alerts")
        name = settings.spec.name
        # CloudWatch cannot publish to a topic under the AWS-managed key.
        key = hosting.encryption_key or one_per_stack(self, "TieoutAlertKey", _new_key)
        self.topic = sns.Topic(self, "Topic", display_name=f"tieout {name}", master_key=key, enforce_ssl=True)
        for address in settings.spec.emails:
            self.topic.add_subscription(subscriptions.EmailSubscription(settings.unmask(address)))
        self.dead_letters = self._dead_letters(name, key)

        # Outside any VPC: it reads no data, and must get through when the VPC's routes are the fault.
        function = hosting.function(
            self,
            "alert",
            f"tieout {name}: reports failed runs",
            seconds=120,
            in_vpc=False,
            dead_letters=self.dead_letters,
        )
        function.add_environment("TIEOUT_PIPELINE", name)
        function.add_environment("TIEOUT_TOPIC", self.topic.topic_arn)
        if settings.spec.slack_secrets:
            function.add_environment("TIEOUT_SLACK", settings.unmask(json.dumps(settings.spec.slack_secrets)))
        self.function = function
        allow(function, ["sns:Publish"], [self.topic.topic_arn])
        key.grant(function, "kms:Decrypt", "kms:GenerateDataKey")
        allow_reporting(function, ["states:GetExecutionHistory"], executions)
        events.Rule(
            self,
            "OnFailure",
            description=f"tieout {name}: a run failed, timed out or was aborted",
            event_pattern=events.EventPattern(
                source=["aws.states"],
                detail_type=["Step Functions Execution Status Change"],
                detail={"stateMachineArn": [machine.state_machine_arn], "status": ["FAILED", "TIMED_OUT", "ABORTED"]},
            ),
            targets=[targets.LambdaFunction(function, dead_letter_queue=self.dead_letters)],
        )

    def _dead_letters(self, name: str, key: kms.IKey) -> sqs.Queue:
        queue = sqs.Queue(
            self,
            "DeadLetters",
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
        )
        acknowledge(queue, "SQS3", "This is the dead-letter queue.")
        alarm = queue.metric_approximate_number_of_messages_visible().create_alarm(
            self,
            "DeadLetterAlarm",
            alarm_description=f"tieout {name}: a scheduled run could not start, or a failed run could not be reported. "
            f"Read the message in {queue.queue_name}, then delete it so that this alarm can go off again.",
            threshold=1,
            evaluation_periods=1,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        self.topic.add_to_resource_policy(_for_alarms(["sns:Publish"], self.topic.topic_arn))
        key.add_to_resource_policy(_for_alarms(["kms:Decrypt", "kms:GenerateDataKey*"], "*"))
        return queue


def allow_reporting(function: iam.IGrantable, actions: list[str], executions: str) -> None:
    """Lets a function read the pipeline's executions, and put tieout's events on the default bus."""
    allow(function, actions, [executions], "Executions are named as they start. These are all one state machine's.")
    bus = f"arn:{Aws.PARTITION}:events:{Aws.REGION}:{Aws.ACCOUNT_ID}:event-bus/default"
    allow(function, ["events:PutEvents"], [bus], conditions={"StringEquals": {"events:source": EVENT_SOURCE}})


def metric(scope: Construct, pipeline: str, name: str) -> cloudwatch.Metric:
    return cloudwatch.Metric(
        namespace=NAMESPACE,
        metric_name=name,
        dimensions_map={"pipeline": pipeline, "stack": Stack.of(scope).stack_name},
        statistic="Maximum",
        period=Duration.hours(1),
    )


def add_to_dashboard(scope: Construct, spec: PipelineSpec, machine: sfn.StateMachine) -> None:
    """Add a row for the pipeline to the stack's dashboard. They share one, since CloudWatch charges for each."""
    endings = ("Succeeded", "Failed", "TimedOut", "Aborted")
    runs = [machine.metric(f"Executions{end}", statistic="Sum", period=Duration.hours(1), label=end) for end in endings]
    graphs = [cloudwatch.GraphWidget(title=f"{spec.name}: runs", left=runs, width=8)]
    if spec.check:
        waits = [metric(scope, spec.name, WAIT_METRIC)]
        graphs.append(cloudwatch.GraphWidget(title=f"{spec.name}: seconds waited", left=waits, width=8))
    if spec.comparisons:
        changes = [metric(scope, spec.name, name) for output, name in COUNT_METRICS.items() if output != "same"]
        same = [metric(scope, spec.name, COUNT_METRICS["same"])]
        graphs.append(cloudwatch.GraphWidget(title=f"{spec.name}: rows", left=changes, right=same, width=8))
    dashboard = one_per_stack(scope, "TieoutDashboard", cloudwatch.Dashboard, default_interval=Duration.days(14))
    dashboard.add_widgets(*graphs)


def _new_key(stack: Stack, id: str) -> kms.IKey:
    # It encrypts only alerts in transit, so deleting it with the stack loses nothing.
    return kms.Key(
        stack, id, description="tieout's alerts", enable_key_rotation=True, removal_policy=RemovalPolicy.DESTROY
    )


def _for_alarms(allowed: list[str], resource: str) -> iam.PolicyStatement:
    return iam.PolicyStatement(
        principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
        actions=allowed,
        resources=[resource],
        conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
    )
