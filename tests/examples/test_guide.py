"""Follows docs/guide.md in a real shell, and holds each command to what the page shows.

How the page is read:
- A `console` block has commands after `$ `, each followed by all that it prints. `…` stands for any text within a
  line, or alone on a line, for any lines.
- An `sh` block has commands whose output is not shown.
- A command must succeed, unless `echo $?` follows it and shows another status.
- Any other block is a file, named by the "Save this as `NAME`:" before it.
"""

import json
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import boto3
import pytest
from uv import find_uv_bin

from tests.support.bundles import HERE
from tests.support.ministack import ministack
from tests.support.pipelines import four_counts
from tests.support.tools import ROOT, lambda_python, output_of

LOCAL, DEPLOYMENT = (ROOT / "docs/guide.md").read_text("utf-8").split("\n## 4. Deploy it\n")
AWS_CLI = "awscli==1.46.3"
COUNTS = {"2026-03-02": (0, 0, 0, 20), "2026-03-03": (2, 16, 2, 1), "2026-03-04": (0, 18, 1, 0)}

_BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_COMMAND = r"(?:.*\\\n)*.+"
_END = "-- exit status "


@dataclass
class Command:
    text: str
    shown: str | None = None
    status: int = 0


def commands_in(page):
    commands = []
    for file, language, body in _BLOCK.findall(page):
        if language == "sh":
            commands += map(Command, re.findall(_COMMAND, body))
        elif language == "console":
            for text, shown in re.findall(rf"^\$ ({_COMMAND})\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
                if text == "echo $?":
                    commands[-1].status = int(shown)
                else:
                    commands.append(Command(text, shown))
        else:
            assert file, f"The page does not say where to save this:\n{body}"
            commands.append(Command(f"printf %s {shlex.quote(body)} > {file}"))
    return commands


def is_as_shown(printed, shown):
    lines = ("(?:.*\n)*" if line == "…\n" else re.escape(line).replace("…", ".*") for line in shown.splitlines(True))
    return re.fullmatch("".join(lines), printed.replace("\ufeff", "")) is not None


def follow(commands, clone):
    """Runs the commands in one shell, in a stand-in for a fresh clone. Returns the folder that the guide makes."""
    links = {".venv": sys.prefix, "examples": ROOT / "examples", "node_modules": ROOT / "node_modules"}
    for name, target in links.items():
        (clone / name).symlink_to(target)
    script = ["exec 2>&1"]
    for command in commands:
        script += [command.text, f'status=$?; echo "{_END}$status"; [ $status = {command.status} ] || exit 0']
    pieces = re.split(rf"{_END}(\d+)\n", output_of("bash", "-c", "\n".join(script), cwd=clone, input=""))
    for command, printed, status in zip(commands, pieces[:-1:2], pieces[1::2], strict=True):
        happened = f"$ {command.text}\n{printed}"
        assert int(status) == command.status, happened
        assert command.shown is None or is_as_shown(printed, command.shown), happened
    return clone / "tutorial"


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The guide's folder, after its three local nights and with the deployment's cdk.json saved."""
    return follow(commands_in(LOCAL) + commands_in(DEPLOYMENT)[:1], tmp_path_factory.mktemp("clone"))


def test_the_local_commands_print_what_the_page_shows(tutorial):
    for report in re.findall(r"`(\S+/report\.html)`", LOCAL):
        assert (tutorial / report).is_file()


@pytest.mark.parametrize(
    "wrong", [Command("echo 12", "1\n"), Command("echo 1; echo 2", "…1\n"), Command("false"), Command("true", status=1)]
)
def test_a_command_that_departs_from_the_page_is_noticed(wrong, tmp_path):
    with pytest.raises(AssertionError, match=re.escape(f"$ {wrong.text}")):
        follow([wrong], tmp_path)


def test_the_pipeline_synthesizes_and_releases_the_same_nights_on_moto(tutorial, cloud, monkeypatch):
    from aws_cdk import App

    from tieout_cdk.__main__ import build

    monkeypatch.chdir(tutorial)
    context = json.loads(Path("cdk.json").read_text())["context"]
    cloud.deploy(build(App(context=context | {"aws:cdk:bundling-stacks": []})))
    cloud.now = cloud.now.replace(day=5)
    for path in Path("incoming").iterdir():
        cloud.put(path.as_posix(), path.read_bytes())
    results = [cloud.run({"date": day}).output for day in COUNTS]
    assert {result["date"]: four_counts(result) for result in results} == COUNTS
    assert [queue.inputs for queue in cloud.outside.values()] == [results]


@pytest.mark.servers
def test_the_whole_guide_deploys_on_ministack(tmp_path_factory, monkeypatch):
    clone = tmp_path_factory.mktemp("clone")
    with ministack() as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("CDK_S3_FORCE_PATH_STYLE", "true")
        monkeypatch.setenv("CDK_HOME", str(clone / "cdk-home"))
        monkeypatch.setenv("CDK_REQUIRE_APPROVAL", "never")
        monkeypatch.setenv("PATH", str(lambda_python().parent), prepend=os.pathsep)
        # For SQS, this CLI ignores AWS_ENDPOINT_URL and needs the flag. The dead proxy stops any other call to AWS.
        aws = f"env HTTPS_PROXY=http://127.0.0.1:9 https_proxy=http://127.0.0.1:9 aws --endpoint-url={url}"
        tools = [
            Command(f'aws() {{ {shlex.quote(find_uv_bin())} tool run --quiet --from {AWS_CLI} {aws} "$@"; }}'),
            Command(f'npx() {{ command npx "$@" --no-notices --context architecture={HERE}; }}'),
        ]

        follow(tools + commands_in(LOCAL + DEPLOYMENT), clone)

        sqs = boto3.client("sqs")
        queue = sqs.get_queue_url(QueueName="price-changes")["QueueUrl"]
        messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    results = [json.loads(message["Body"]) for message in messages]
    assert sorted((result["date"], four_counts(result)) for result in results) == list(COUNTS.items())
