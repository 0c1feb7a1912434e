"""What file servers and databases share: naming a server, and TLS."""

import ssl
from collections.abc import Iterator
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from tieout.connectors.base import Connector
from tieout.connectors.paths.tree import require_absolute
from tieout.errors import SourceMisconfigured


def refuse_lasting_tls_fault(server: str, error: object, settings: str) -> None:
    """Raise SourceMisconfigured for a TLS failure that waiting cannot cure. `settings` names the keys to check."""
    if isinstance(error, ssl.SSLCertVerificationError):
        raise SourceMisconfigured(
            f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}. "
            'If a private authority signed it, give that authority\'s PEM text as "ca_certificate".'
        ) from None
    if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
        raise SourceMisconfigured(f"{server} answered without TLS. Check {settings}.") from None


def _must_be_pem(text: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        raise ValueError('this is the text of a certificate, from "-----BEGIN CERTIFICATE-----" on.') from None
    return text


Certificate = Annotated[str, AfterValidator(_must_be_pem)]


class HostConnector(Connector):
    """A server named by `host` and `port`, or by `endpoint = "host:port"`."""

    default_port: ClassVar[int]

    host: str | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None

    @model_validator(mode="after")
    def _names_one_server(self) -> Self:
        if (self.host is None) == (self.endpoint is None):
            raise ValueError('name the server once, like host = "files.example.com".')
        try:
            host, _ = self.address
            usable = host.encode("idna") and not {"/", "@", " "} & set(host) and host.count(":") != 1
        except ValueError:
            usable = False
        if not usable:
            raise ValueError('write the server like host = "files.example.com", with its port, if any, as port = 2121.')
        return self

    def idle_settings(self) -> Iterator[str]:
        if self.port not in (None, self.address[1]):
            yield f'"endpoint" and "port" name different ports, and {self.address[1]} is used. Give the port once.'

    @property
    def address(self) -> tuple[str, int]:
        if self.endpoint is None:
            return self.host or "", self.port or self.default_port
        parts = urlsplit("//" + self.endpoint.removeprefix(f"{self.type}://").removesuffix("/"))
        return "" if parts.path else parts.hostname or "", parts.port or self.port or self.default_port

    @property
    def server(self) -> str:
        return "{}:{}".format(*self.address)

    def check_target(self, target: str) -> None:
        require_absolute(target)
