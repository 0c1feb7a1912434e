"""The app that cdk.json runs: one stack with a pipeline for each file in a folder. Its settings are context keys."""

import re
import sys
from pathlib import Path

from aws_cdk import App, Aws, CfnOutput, Stack
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from pydantic import TypeAdapter, ValidationError

from tieout.errors import BadInput, TieoutError
from tieout.pipeline.spec.deploy_tables import KeyArn
from tieout.pipeline.spec.paths import absolute
from tieout_cdk import Pipeline
from tieout_cdk._props import HostingProps
from tieout_cdk._sides import stored_sides

_MOST_PATHS = 4  # A stack's output holds 1,024 characters.


def build(app: App) -> Stack:
    folder = Path(app.node.try_get_context("pipelines") or "infra/pipelines")
    files = sorted(folder.glob("*.toml"))
    if not files:
        raise BadInput(f"{folder}: there are no .toml files here. Add one, or name a folder with -c pipelines=FOLDER.")
    stack = Stack(app, app.node.try_get_context("stack") or "tieout", description="tieout pipelines")
    hosting = _hosting(stack)
    for path in files:
        pipeline = Pipeline.from_file(stack, f"Pipeline-{path.stem}", path, **hosting)
        _add_outputs(pipeline)
    CfnOutput(stack, "Bucket", value=pipeline.bucket.bucket_name, description="Where relative paths point")
    return stack


def _hosting(stack: Stack) -> HostingProps:
    context, hosting = stack.node.try_get_context, HostingProps()
    if name := context("architecture"):
        architectures = {"arm64": lambda_.Architecture.ARM_64, "x86_64": lambda_.Architecture.X86_64}
        if name not in architectures:
            raise BadInput(f'The architecture is "arm64" or "x86_64", not "{name}". Change it in cdk.json or after -c.')
        hosting["architecture"] = architectures[name]
    if name := context("runtime"):
        if not re.fullmatch(r"python3\.\d+", name):
            raise BadInput(f'The runtime is named like "python3.13", not "{name}". Change it in cdk.json or after -c.')
        hosting["runtime"] = lambda_.Runtime(name, lambda_.RuntimeFamily.PYTHON, supports_inline_code=True)
    if name := context("bucket"):
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]", name):
            raise BadInput(f'bucket is a bucket\'s bare name, not "{name}". Change it in cdk.json or after -c.')
        hosting["bucket"] = s3.Bucket.from_bucket_name(stack, "OwnBucket", name)
    if arn := context("kms_key"):
        try:
            TypeAdapter(KeyArn).validate_python(arn)
        except ValidationError:
            raise BadInput(
                f'kms_key is a key\'s ARN, like arn:aws:kms:REGION:ACCOUNT:key/ID, not "{arn}": '
                "IAM cannot name a key by its id or an alias. `aws kms describe-key --key-id` shows the ARN."
            ) from None
        hosting["encryption_key"] = kms.Key.from_key_arn(stack, "OwnKey", arn)
    return hosting


def _add_outputs(pipeline: Pipeline) -> None:
    spec, home = pipeline._settings.spec, f"s3://{pipeline.bucket.bucket_name}"
    paths = [check.path for check in spec.check if check.path and not check.source]
    paths += [side.target for side in stored_sides(spec)]
    paths = list(dict.fromkeys(paths))
    more = f" and {len(paths) - _MOST_PATHS} more" if paths[_MOST_PATHS:] else ""
    machine = pipeline.state_machine.state_machine_arn
    outputs = {
        "DropFilesAt": " and ".join(absolute(path, home) for path in paths[:_MOST_PATHS]) + more,
        "ResultsAt": f"{home}/results/{spec.name}/" if spec.comparisons else "",
        "RunsAt": f"https://console.aws.amazon.com/states/home?region={Aws.REGION}#/statemachines/view/{machine}",
    }
    stack, prefix = Stack.of(pipeline), re.sub(r"[\W_]", "", spec.name.title())
    while stack.node.try_find_child(f"{prefix}RunsAt"):  # Without "-" and "_", two pipelines' names may clash.
        prefix += "X"
    for name, value in outputs.items():
        if value:
            CfnOutput(stack, prefix + name, value=value)


def main() -> None:
    app = App()
    try:
        build(app)
    except TieoutError as error:
        sys.exit(f"{type(error).__name__}: {error}")
    app.synth()


if __name__ == "__main__":
    main()
