"""Whether an HTTP service's failure is worth waiting out.

Only the status and the error's code are passed on: a service's own message can quote the request, credentials included.
"""

import re

from tieout.errors import SourceMisconfigured, SourceUnreachable

_PASSING = re.compile(r"Throttl|Timeout|TooManyRequests|Exceeded|SlowDown|Unavailable|Internal|Busy|Retryable")
# DataWorks documents denials with status 500.
_DENIED = re.compile(r"Forbidden|NoPermission|Denied|NotAuthorized")


def refusal(what: str, status: int, code: object, advice: str) -> SourceMisconfigured | SourceUnreachable:
    """The error for a reply that is not a success. `advice` is what to check when waiting cannot help."""
    name = code if isinstance(code, str) and code != "None" and re.fullmatch(r"[\w.-]{1,80}", code) else ""
    answer = f"{what}: the service answered {status} {name}".rstrip()
    if (status >= 500 and not _DENIED.search(name)) or status in (408, 429) or _PASSING.search(name):
        return SourceUnreachable(f"{answer}.")
    return SourceMisconfigured(f"{answer}. {advice}")


def wrong_reply(what: str, expected: str) -> SourceMisconfigured:
    """The error for a success from some other service, which a lenient client would read as "nothing there"."""
    return SourceMisconfigured(f"{what}: the reply is not {expected}. Check `endpoint`.")


def no_answer(what: str, error: BaseException) -> SourceMisconfigured | SourceUnreachable:
    """The error for a connection that failed, or a reply that made no sense."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error) or "doesn't match" in str(error):
        return SourceMisconfigured(f"{what}: the server's TLS certificate is not trusted. Check `endpoint`.")
    if re.search(r"timed out|time-?out", str(error), re.IGNORECASE):
        return SourceUnreachable(f"{what}: the service did not answer in time.")
    return SourceUnreachable(f"{what}: the connection failed, or the reply could not be read.")
