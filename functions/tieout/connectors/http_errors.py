"""Turns an HTTP service's failure into SourceUnreachable if it is worth waiting out, and else SourceMisconfigured.

Only the status and the error's code are passed on: a service's own message can quote the request, credentials included.
"""

import re

from tieout.errors import SourceMisconfigured, SourceUnreachable

_PASSING = re.compile(r"Throttl|Timeout|TooManyRequests|Exceeded|SlowDown|Unavailable|Internal|Busy|Retryable")
# DataWorks documents denials with status 500.
_DENIED = re.compile(r"Forbidden|NoPermission|Denied|NotAuthorized")


def refusal(what: str, status: int, code: object, advice: str) -> SourceMisconfigured | SourceUnreachable:
    """The error for a reply that is not a success. `advice` is what to check when waiting cannot help."""
    name = plain_code(code)
    answer = f"{what}: the service answered {status} {name}".rstrip()
    return SourceUnreachable(f"{answer}.") if may_pass(status, name) else SourceMisconfigured(f"{answer}. {advice}")


def may_pass(status: int, code: str) -> bool:
    """True if the same request might succeed later, as after throttling or an outage."""
    return (status >= 500 and not _DENIED.search(code)) or status in (408, 429) or bool(_PASSING.search(code))


def plain_code(code: object) -> str:
    """A reply's error code if it is a short word, and so safe to show. Otherwise nothing."""
    return code if isinstance(code, str) and code != "None" and re.fullmatch(r"[\w.-]{1,80}", code) else ""


def is_untrusted(error: BaseException) -> bool:
    """True if a connection failed because of the server's TLS certificate."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error) or "doesn't match" in str(error)


def wrong_reply(what: str, expected: str) -> SourceMisconfigured:
    """The error for a success from some other service, which a lenient client would read as "nothing there"."""
    return SourceMisconfigured(f"{what}: the reply is not {expected}. Check `endpoint`.")


def no_answer(what: str, error: BaseException) -> SourceMisconfigured | SourceUnreachable:
    """The error for a connection that failed, or a reply that made no sense."""
    if is_untrusted(error):
        return SourceMisconfigured(f"{what}: the server's TLS certificate is not trusted. Check `endpoint`.")
    if re.search(r"timed out|time-?out", str(error), re.IGNORECASE):
        return SourceUnreachable(f"{what}: the service did not answer in time.")
    return SourceUnreachable(f"{what}: the connection failed, or the reply could not be read.")
