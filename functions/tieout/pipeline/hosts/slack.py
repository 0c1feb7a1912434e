"""Posts an alert to Slack's incoming webhooks. A webhook's address is a credential, so no message here holds it."""

import html
import json
import re
import time
from collections.abc import Iterable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tieout.connectors.http_errors import may_pass, plain_code
from tieout.connectors.secrets import load_secret
from tieout.errors import SourceMisconfigured, SourceUnreachable, TieoutError
from tieout.pipeline.hosts.alerts import Alert

_TRIES = 3
_TIMEOUT_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 10
_LONGEST_TEXT = 3000
"""Slack refuses a whole message if one section has more."""
_ADDRESS = re.compile(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d+)?/[!-~]+", re.ASCII)


def post_to_slack(alert: Alert, secrets: Iterable[str]) -> list[str]:
    """Post to the webhook in each secret, and return a sentence for each that did not take the alert."""
    body, faults = json.dumps(_message(alert)).encode(), []
    for secret in dict.fromkeys(secrets):
        try:
            _post(load_secret(secret)["url"].strip(), body)
        except TieoutError as error:
            faults.append(f"The alert did not reach the Slack webhook in {secret}. {error}")
    return faults


def _message(alert: Alert) -> dict[str, Any]:
    """Names and causes go only in plain_text, where Slack reads no mention, link or formatting."""
    facts = {"Counts": alert.counts_in_words, "Report": None if alert.report_link else alert.report}
    links = {"Report": alert.report_link, "Execution": alert.execution_link}
    linked = "   ".join(f"<{_escaped(address)}|{label}>" for label, address in links.items() if address)
    texts = [
        _plain(alert.cause),
        _plain("\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact)),
        {"type": "mrkdwn", "text": linked, "verbatim": True},
        _plain(alert.advice),
        _plain(alert.next_command),
    ]
    title = re.sub(r"[^\w .:-]", "?", alert.subject)  # A step chooses its own error's name.
    sections = [{"type": "section", "text": text} for text in texts if text["text"]]
    return {"text": title, "blocks": [{"type": "header", "text": _plain(title)}, *sections]}


def _plain(text: str) -> dict[str, Any]:
    escaped = _escaped(text)
    if len(escaped) > _LONGEST_TEXT:
        escaped = re.sub(r"&\w*$", "", escaped[: _LONGEST_TEXT - 1]) + "…"
    return {"type": "plain_text", "text": escaped, "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _post(url: str, body: bytes) -> None:
    if not _ADDRESS.fullmatch(url):
        raise SourceMisconfigured('Its "url" must be the https:// address that Slack gave for the webhook.')
    for tries_left in reversed(range(_TRIES)):
        status, reply, pause = _try_once(Request(url, body, {"Content-Type": "application/json"}))
        if (status, reply) == (200, "ok"):
            return
        answer = f"Slack answered {status} {plain_code(reply)}".rstrip() if status else "Slack could not be reached"
        if status and not may_pass(status, ""):
            raise SourceMisconfigured(f"{answer}. Check the webhook and its channel in Slack.")
        if not tries_left or pause > _LONGEST_PAUSE_SECONDS:
            raise SourceUnreachable(f"{answer}.")
        time.sleep(pause)


def _try_once(request: Request) -> tuple[int | None, str, int]:
    """The reply's status and text, and the seconds to wait before another try. No status if there was no reply."""
    try:
        try:
            reply = urlopen(request, timeout=_TIMEOUT_SECONDS)
        except HTTPError as refusal:
            reply = refusal
        with reply:
            pause = reply.headers.get("Retry-After", "")
            return (
                reply.status,
                reply.read(100).decode(errors="replace").strip(),
                int(pause) if pause.isdecimal() else 1,
            )
    except (OSError, HTTPException):
        return None, "", 1
