import socket
import uuid

import boto3
import pytest

from tests.connectors.canned import canned
from tieout.connectors.secrets import load_secret
from tieout.errors import SourceMisconfigured, SourceUnreachable


@pytest.fixture
def name(aws):
    return f"vendor/{uuid.uuid4().hex}"


def test_a_rotated_secret_is_read_afresh(name):
    manager = boto3.client("secretsmanager")
    manager.create_secret(Name=name, SecretString='{"password": "old"}')
    assert load_secret(name) == {"password": "old"}
    manager.put_secret_value(SecretId=name, SecretString='{"password": "new"}')
    assert load_secret(name) == {"password": "new"}


def test_a_binary_secret_in_another_region(name):
    created = boto3.client("secretsmanager", "eu-west-2").create_secret(Name=name, SecretBinary=b'{"user": "me"}')
    assert load_secret(created["ARN"]) == {"user": "me"}
    with pytest.raises(SourceMisconfigured, match=f"no secret {name} in this account and region"):
        load_secret(name)


@pytest.mark.parametrize(
    ("status", "code", "error"),
    [
        (400, "AccessDeniedException", SourceMisconfigured),
        (400, "DecryptionFailure", SourceMisconfigured),
        (400, "ThrottlingException", SourceUnreachable),
        (500, "InternalServiceError", SourceUnreachable),
    ],
)
def test_only_a_passing_fault_is_waited_out(monkeypatch, status, code, error):
    with canned(status, {"__type": code, "message": "No."}) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        with pytest.raises(error, match=code):
            load_secret("vendor/ftp")


@pytest.mark.parametrize("body", [b"<html>hunter2</html>", {}])
def test_a_success_from_some_other_service(monkeypatch, body):
    with canned(200, body) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        with pytest.raises(SourceMisconfigured, match=r"^Secret vendor/ftp cannot be read: the reply is not [\w ']+.$"):
            load_secret("vendor/ftp")


def test_no_route_to_secrets_manager(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(SourceUnreachable, match="vendor/ftp"):
            load_secret("vendor/ftp")


def test_values_are_text_and_may_hold_pasted_line_breaks(monkeypatch):
    monkeypatch.setenv("LOGIN", '{"password": 1234, "private_key": "a\nb", "passphrase": null}')
    assert load_secret("env:LOGIN") == {"password": "1234", "private_key": "a\nb"}


@pytest.mark.parametrize("text", ["hunter2", '"hunter2"', '["hunter2"]', '{"password": "hunter2"', ""])
def test_anything_but_a_json_object_is_refused_without_being_shown(monkeypatch, text):
    monkeypatch.setenv("LOGIN", text)
    with pytest.raises(SourceMisconfigured, match="must hold a JSON object") as failure:
        load_secret("env:LOGIN")
    assert "hunter2" not in str(failure.value)
    assert failure.value.__context__ is None


def test_what_is_missing_is_named(monkeypatch):
    with pytest.raises(SourceMisconfigured, match="NO_SUCH_LOGIN is not set"):
        load_secret("env:NO_SUCH_LOGIN")
    with pytest.raises(SourceMisconfigured, match='needs a "secret" that holds "user"'):
        load_secret(None)["user"]
    monkeypatch.setenv("LOGIN", '{"password": "hunter2"}')
    with pytest.raises(SourceMisconfigured, match='Secret env:LOGIN has no "user"'):
        load_secret("env:LOGIN")["user"]


def test_a_secret_prints_as_its_name(monkeypatch):
    monkeypatch.setenv("LOGIN", '{"password": "hunter2"}')
    secret = load_secret("env:LOGIN")
    assert f"{secret} {secret!r}" == "<secret env:LOGIN> <secret env:LOGIN>"
