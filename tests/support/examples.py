"""Copies of the examples that need a server, pointed at one that a test has started."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    other_secrets: dict = field(default_factory=dict)
    """By environment variable."""

    @property
    def login(self):
        return json.dumps({"user": self.user, "password": self.password})

    @property
    def secrets(self):
        return {self.variable: self.login} | self.other_secrets

    @property
    def secret(self):
        """The name of the login's secret, once deployed."""
        return f"examples/{self.variable}"

    def deployable(self, folder):
        """Writes the pipeline file into a folder, with the one change that its comments ask for."""
        return _edited(self.file, folder / self.file.name, '"env:', '"examples/')

    @contextmanager
    def in_secrets_manager(self, client):
        for variable, value in self.secrets.items():
            client.create_secret(Name=f"examples/{variable}", SecretString=value)
        yield
        for variable in self.secrets:
            client.delete_secret(SecretId=f"examples/{variable}", ForceDeleteWithoutRecovery=True)


def copy_example(name, folder):
    outputs = shutil.ignore_patterns("runs", "results", "state", "books.db")
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True, ignore=outputs)


def upload(folder, location):
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    s3 = boto3.client("s3")
    for path in filter(Path.is_file, folder.rglob("*")):
        s3.put_object(Bucket=bucket, Key=f"{prefix}/{path.relative_to(folder)}", Body=path.read_bytes())


@contextmanager
def vendor_sftp(folder):
    copy_example("vendor-sftp", folder)
    with _serving(folder / "stock.toml"):
        yield Example(folder / "stock.toml", "VENDOR_LOGIN", "shop", "open-sesame")


@contextmanager
def bank_feed(folder):
    copy_example("bank-feed", folder)
    subprocess.run([sys.executable, folder / "bank.py"], check=True)
    keys = {"BANK_KEYS": (folder / "keys.json").read_text()}
    with _serving(folder / "feed.toml"):
        yield Example(folder / "feed.toml", "BANK_LOGIN", "shop", "open-sesame", keys)


@contextmanager
def _serving(file):
    """Runs the examples' SFTP server on the out/ beside a pipeline file, and points that file at it."""
    command = [sys.executable, ROOT / "examples/vendor-sftp/server.py", "0"]
    with subprocess.Popen(command, cwd=file.parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            _edited(file, file, "port = 2222", f"port = {server.stdout.readline().split()[-1]}")
            yield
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
