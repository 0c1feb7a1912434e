"""What the permission tests share, as they play runs and judge their calls."""

from emulator.calls import aws_error
from tests.support.policies import Policies
from tieout.pipeline.state.request import load_request
from tieout.pipeline.steps.compare import compare_request


def hide_missing_keys(cloud, call):
    """S3 says that a key is missing only to those who may list the whole bucket."""
    if call.operation == "GetObject" and call.params["Key"] not in cloud.keys(
        call.params["Key"], call.params["Bucket"]
    ):
        raise aws_error("AccessDenied", 403)


def compare_as(cloud, job, location):
    """The job's reads and writes, without Spark."""
    with cloud.functions.running(job):
        request = load_request(location)
        compare_request(request.model_copy(update={"options": request.options.model_copy(update={"engine": "arrow"})}))


def refused(deployment, accesses):
    policies = Policies(deployment)
    return [access for access in accesses if not policies.allow(access)]
