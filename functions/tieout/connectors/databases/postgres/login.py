"""How to reach a database, and what a refusal to let us in means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tieout.errors import SourceMisconfigured, SourceUnreachable, TieoutError

# libpq gives no SQLSTATE for a failed login, so these go by its text. The last three are PgBouncer's.
_PASSING = re.compile(
    r"the database system is|too many|connection slots|out of (shared )?memory|could not fork|terminating connection"
    r"|not currently accepting|timeout|no more connections|login has been failing|server conn crashed"
)
_UNTRUSTED = re.compile(r"certificate verify failed|does not match host name|root certificate file")
_WRONG_SETTINGS = re.compile(
    r"no password supplied|invalid \w+ value|bad value for|invalid port|could not match \d+|service \S+ not found"
    r"|service file|private key file|certificate file|authentication method|channel binding|weak sslmode"
)
_PREAMBLE = re.compile(r"^connection (failed|is bad): ")


@dataclass(frozen=True)
class PostgresLogin:
    parameters: Mapping[str, str] = field(repr=False)
    """libpq's keywords."""
    login_fix: str
    trust_fix: str
    tls_fix: str

    def refusal(self, message: str) -> TieoutError:
        """The error for a connection that failed with this message. With several hosts, it covers them all."""
        attempts = message.partition("All failures were:")[2] or _PREAMBLE.sub("", message)
        lines = dict.fromkeys(attempts.splitlines())  # It may have tried both with TLS and without.
        text = " ".join(" ".join(lines).split()).strip("- .")
        if _UNTRUSTED.search(text):
            return SourceMisconfigured(f"The server's certificate is not trusted ({text}). {self.trust_fix}")
        if "server does not support SSL" in text:
            return SourceMisconfigured(f"The server does not offer TLS ({text}). {self.tls_fix}")
        if _WRONG_SETTINGS.search(text) or ("FATAL:" in text and not _PASSING.search(text)):
            return SourceMisconfigured(f"The login was refused ({text}). {self.login_fix}")
        return SourceUnreachable(f"PostgreSQL cannot be reached ({text}).")
