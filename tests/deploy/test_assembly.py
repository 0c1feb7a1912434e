"""What synth writes, in the eyes of cdk-nag, asl-validator and the CDK's check of CloudFormation's schemas."""

import json

import pytest

from emulator.template import Deployment
from tests.support.tools import NODE_TOOLS, output_of

MACHINE = "AWS::StepFunctions::StateMachine"


def findings(assembly, plugin):
    reports = json.loads((assembly / "validation-report.json").read_text())["pluginReports"]
    return {
        (construct["constructPath"], violation["ruleName"]): violation["description"]
        for report in reports
        if report["pluginName"] == plugin
        for violation in report["violations"]
        for construct in violation["violatingConstructs"]
    }


def test_cdk_nag_finds_fault_only_with_what_the_user_made(assembly):
    assert set(findings(assembly, "AwsSolutions")) == {
        ("own/UsersBucket/Resource", "AwsSolutions-S1"),
        ("own/UsersVpc/Resource", "AwsSolutions-VPC7"),
        ("fragments/UsersMachine/Resource", "AwsSolutions-SF1"),
        ("fragments/UsersMachine/Resource", "AwsSolutions-SF2"),
    }


def test_every_property_fits_cloudformations_schemas(assembly):
    found = findings(assembly, "CloudFormation Validate")
    # This one is the user's own setting: a literal availability zone.
    assert found.pop(("imported/large/SparkJob/Connection/Resource", "W3010"))
    assert found == {}


def validate(definitions, folder):
    for number, definition in enumerate(definitions):
        (folder / f"{number}.json").write_text(json.dumps(definition))
    output_of(NODE_TOOLS / "asl-validator", *(f"--json-path={path}" for path in sorted(folder.iterdir())))


def test_every_definition_passes_asl_validator(templates, tmp_path):
    machines = [machine for template in templates.values() for machine in Deployment(template).of_type(MACHINE)]
    assert len(machines) == 7
    validate([machine.definition for machine in machines], tmp_path)


def test_asl_validator_sees_a_broken_definition_among_good_ones(templates, tmp_path):
    machine = Deployment(templates["tieout"]).one(MACHINE)
    broken = machine.definition
    del broken["States"]["Compare"]
    with pytest.raises(AssertionError, match="MISSING_TRANSITION_TARGET"):
        validate([machine.definition, broken, machine.definition], tmp_path)


def test_functions_default_to_arm64_and_each_has_its_own_role(templates):
    for stack in templates.keys() - {"sources"}:
        functions = Deployment(templates[stack]).of_type("AWS::Lambda::Function")
        assert {tuple(function.properties["Architectures"]) for function in functions} == {("arm64",)}
        assert len({function.properties["Role"] for function in functions}) == len(functions)


def test_only_the_function_that_loads_jindosdk_moves_to_its_platform(templates):
    def platform(function):
        properties = Deployment(templates["sources"]).one("AWS::Lambda::Function", function).properties
        return properties["Runtime"], *properties["Architectures"]

    assert (platform("Check"), platform("Control")) == (("python3.12", "x86_64"), ("python3.13", "arm64"))


def test_only_a_pipeline_with_a_side_elsewhere_has_a_fetch_function(templates):
    fetching = {name for name, template in templates.items() if "Fetch" in json.dumps(template)}
    assert fetching == {"fetching"}

    deployment = Deployment(templates["fetching"])
    function = deployment.one("AWS::Lambda::Function", "Fetch").properties
    states = deployment.one(MACHINE).definition["States"]
    assert (function["Timeout"], function["VpcConfig"]["SubnetIds"]) == (900, ["subnet-0123abcd"])
    assert (states["Is it this run's turn?"]["Default"], states["Fetch"]["Next"]) == ("Fetch", "List the inputs")


def test_the_stacks_bucket_is_encrypted_private_and_retained(templates):
    bucket = Deployment(templates["tieout"]).one("AWS::S3::Bucket")
    assert bucket.properties["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert list(bucket.properties["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert templates["tieout"]["Resources"][bucket.logical_id]["DeletionPolicy"] == "Retain"
