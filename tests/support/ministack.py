"""ministack, the AWS emulator that takes a real `cdk deploy`, as a server on loopback."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support.tools import ROOT


def eventually(look, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"Nothing after {seconds} seconds"
        time.sleep(0.2)
    return found


@contextmanager
def ministack(folder):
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
