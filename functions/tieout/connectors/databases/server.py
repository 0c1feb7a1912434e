"""The settings that PostgreSQL and MySQL share."""

from collections.abc import Iterator
from typing import Literal

from tieout.connectors.abilities import Secret
from tieout.connectors.network import Certificate, HostConnector

# A query may rightly be silent for long, so it takes these to notice a server that has gone, in about a minute.
KEEPALIVES = {"idle": 30, "interval": 10, "count": 3}


def user_in(secret: Secret) -> str:
    """The secrets that RDS makes say "username"."""
    return secret["username" if "username" in secret and "user" not in secret else "user"]


class DatabaseServer(HostConnector):
    database: str | None = None
    tls: Literal["verify", "require", "off"] = "verify"
    ca_certificate: Certificate | None = None

    def idle_settings(self) -> Iterator[str]:
        yield from super().idle_settings()
        if self.ca_certificate and self.tls != "verify":
            yield '"ca_certificate" verifies nothing unless tls = "verify".'

    def check_target(self, target: str) -> None:
        """Only the server can tell whether a table or query is right."""
