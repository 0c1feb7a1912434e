"""ministack, the AWS emulator that takes a real `cdk deploy`, as a server on loopback."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import boto3
import pytest

from tests.support.bundles import HERE
from tests.support.tools import NODE_TOOLS, ROOT, folder_for_bundles, lambda_python, output_of


def eventually(look, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"Nothing after {seconds} seconds"
        time.sleep(0.2)
    return found


@contextmanager
def ministack():
    with folder_for_bundles() as folder:
        yield from _serve(folder)


def _serve(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "LAMBDA_EXECUTOR": "local",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # If it finds Docker, it removes the containers that it takes for its own.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "TMPDIR": str(folder),
    }

    def is_listening():
        assert server.poll() is None, (folder / "log").read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    program = ROOT / ".tools" / "ministack" / "bin" / "ministack"
    with open(folder / "log", "w") as log:
        server = subprocess.Popen([program], env=environment, cwd=folder, stdout=log, stderr=log)
    try:
        eventually(is_listening)
        yield environment["AWS_ENDPOINT_URL"]
    finally:
        server.terminate()
        server.wait()


def cdk(project, *arguments):
    return output_of(NODE_TOOLS / "cdk", "--no-notices", "--context", f"architecture={HERE}", *arguments, cwd=project)


@contextmanager
def deployed(project):
    """Deploys a folder's infra/pipelines/ on a new ministack, points every AWS client there, and gives the outputs."""
    settings = json.loads((ROOT / "cdk.json").read_text()) | {"app": f"{shlex.quote(sys.executable)} -m tieout_cdk"}
    (project / "cdk.json").write_text(json.dumps(settings))
    with ministack() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        patch.setenv("CDK_S3_FORCE_PATH_STYLE", "true")
        patch.setenv("CDK_HOME", str(project / "home"))
        patch.setenv("PATH", str(lambda_python().parent), prepend=os.pathsep)
        cdk(project, "bootstrap")
        cdk(project, "deploy", "--require-approval=never", "--outputs-file=outputs.json")
        yield json.loads((project / "outputs.json").read_text())["tieout"]
    shutil.rmtree(project)


def start(console_link, day):
    machine = console_link.rpartition("/")[2]
    started = boto3.client("stepfunctions").start_execution(stateMachineArn=machine, input=json.dumps({"date": day}))
    return started["executionArn"]


def ending_of(execution):
    states = boto3.client("stepfunctions")
    eventually(lambda: states.describe_execution(executionArn=execution)["status"] != "RUNNING")
    return states.describe_execution(executionArn=execution)


def result_of(execution):
    ended = ending_of(execution)
    assert ended["status"] == "SUCCEEDED", ended
    return json.loads(ended["output"])
