"""Which steps a state machine can reach, and what it needs for them."""

import pytest
from aws_cdk import Environment, Fn, Stack
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

from emulator.template import ACCOUNT, REGION, Deployment, new_stack, synthesize
from tests.support.policies import Access, Policies
from tieout.errors import BadInput
from tieout_cdk import Pipeline

HERE, OTHER_ACCOUNT = f"{REGION}:{ACCOUNT}", "999999999999"
ABROAD = {"lambda": f"arn:aws:lambda:eu-west-1:{ACCOUNT}:function:f"}
THEIRS = {"state_machine": f"arn:aws:states:{REGION}:{OTHER_ACCOUNT}:stateMachine:m"}


def gate(stack, *steps):
    Pipeline(stack, "p", check={"path": "a.csv", "max_checks": 1}, then=list(steps))
    return stack


def placed_stack():
    return new_stack(env=Environment(account=ACCOUNT, region=REGION))


def test_an_alias_or_version_is_authorized_by_its_machines_own_arn():
    stack = new_stack()
    unknown = Fn.sub(f"arn:aws:states:{HERE}:stateMachine:later:LIVE")
    gate(
        stack,
        {"state_machine": f"arn:aws:states:{HERE}:stateMachine:whole:PROD"},
        {"state_machine": "named:7"},
        sfn.StateMachine.from_state_machine_arn(stack, "Imported", unknown),
    )
    deployment = Deployment(synthesize(stack))
    role = deployment.one("AWS::StepFunctions::StateMachine").properties["RoleArn"]
    for name, wanted in {"whole": True, "named": True, "later": True, "other": False}.items():
        start = Access(role, "states:StartExecution", f"arn:aws:states:{HERE}:stateMachine:{name}")
        follow = Access(role, "states:DescribeExecution", f"arn:aws:states:{HERE}:execution:{name}:1")
        assert [Policies(deployment).allow(access) for access in (start, follow)] == [wanted] * 2


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ABROAD, "then #1: the step is in the region eu-west-1, and the stack in us-east-1"),
        ({"sns": f"arn:aws:sns:eu-west-1:{ACCOUNT}:t"}, "region eu-west-1"),
        (THEIRS, f"account {OTHER_ACCOUNT}"),
    ],
)
def test_a_step_out_of_reach_is_refused(step, message):
    with pytest.raises(BadInput, match=message):
        gate(placed_stack(), step)


def test_so_is_a_construct_of_a_stack_in_another_region():
    stack = placed_stack()
    abroad = Stack(stack.node.scope, "Abroad", env=Environment(account=ACCOUNT, region="eu-west-1"))
    with pytest.raises(BadInput, match="region eu-west-1"):
        gate(stack, sqs.Queue(abroad, "Work"))


def test_a_stack_with_no_env_is_judged_by_where_the_cdk_would_deploy_it(monkeypatch):
    monkeypatch.setenv("CDK_DEFAULT_ACCOUNT", ACCOUNT)
    monkeypatch.setenv("CDK_DEFAULT_REGION", REGION)
    with pytest.raises(BadInput, match="region eu-west-1"):
        gate(new_stack(), ABROAD)


def test_where_that_is_unknown_too_cloudformation_is_told_to_refuse(monkeypatch):
    monkeypatch.delenv("CDK_DEFAULT_ACCOUNT", raising=False)
    rules = synthesize(gate(new_stack(), ABROAD, THEIRS))["Rules"]
    assert [rule["Assertions"][0]["Assert"]["Fn::Equals"] for name, rule in rules.items() if "Step" in name] == [
        [{"Ref": "AWS::Region"}, "eu-west-1"],
        [{"Ref": "AWS::Region"}, REGION],
        [{"Ref": "AWS::AccountId"}, OTHER_ACCOUNT],
    ]


def test_a_queue_in_another_account_can_let_the_machine_in():
    queue = f"arn:aws:sqs:{REGION}:{OTHER_ACCOUNT}:q"
    deployment = Deployment(synthesize(gate(placed_stack(), {"sqs": queue})))
    step = deployment.one("AWS::StepFunctions::StateMachine").definition["States"]["Release to q"]
    assert step["Parameters"]["QueueUrl"].endswith(f"/{OTHER_ACCOUNT}/q")
