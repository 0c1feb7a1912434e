"""Copies of the examples that need a server, pointed at one that a test has started."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import boto3

from tests.support.tools import ROOT


@dataclass(frozen=True)
class Example:
    file: Path
    """The pipeline file, as it runs locally."""
    variable: str
    """The environment variable that it takes its login from."""
    user: str
    password: str

    @property
    def login(self):
        return json.dumps({"user": self.user, "password": self.password})

    @property
    def secret(self):
        return f"examples/{self.file.stem}"

    def deployable(self, folder):
        """Writes the pipeline file into a folder, with the one change that its comment asks for."""
        return _edited(self.file, folder / self.file.name, f'"env:{self.variable}"', f'"{self.secret}"')


def copy_example(name, folder):
    outputs = shutil.ignore_patterns("runs", "results", "state")
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True, ignore=outputs)


def upload(folder, location):
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    s3 = boto3.client("s3")
    for path in filter(Path.is_file, folder.rglob("*")):
        s3.put_object(Bucket=bucket, Key=f"{prefix}/{path.relative_to(folder)}", Body=path.read_bytes())


@contextmanager
def vendor_sftp(folder):
    """The example, with its own server running. That serves `folder`/out as /out."""
    copy_example("vendor-sftp", folder)
    with subprocess.Popen([sys.executable, folder / "server.py", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().split()[-1]
            file = _edited(folder / "stock.toml", folder / "stock.toml", "port = 2222", f"port = {port}")
            yield Example(file, "VENDOR_LOGIN", "shop", "open-sesame")
        finally:
            server.kill()


def postgres_to_delta(folder, postgres):
    """The example, with its tables freshly made on this server."""
    copy_example("postgres-to-delta", folder)
    postgres.run((folder / "seed.sql").read_text("utf-8"), "postgres")
    file = _edited(folder / "orders.toml", folder / "orders.toml", "port = 5432", f"port = {postgres.port}")
    return Example(file, "ERP_LOGIN", **postgres.secret)


def _edited(original, copy, old, new):
    text = original.read_text("utf-8")
    assert old in text
    copy.write_text(text.replace(old, new), "utf-8")
    return copy
