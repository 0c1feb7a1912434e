"""The settings that PostgreSQL and MySQL share."""

from collections.abc import Iterator
from typing import Literal

from tieout.connectors.network import Certificate, HostConnector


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
