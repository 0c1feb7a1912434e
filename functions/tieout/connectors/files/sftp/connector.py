"""SFTP, to a server whose host key is known."""

import io
import logging
import re
import socket
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, field_validator

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Address
from tieout.connectors.files.remote.connector import RemoteFiles
from tieout.connectors.files.remote.session import FileSession
from tieout.connectors.files.remote.urls import parse_url
from tieout.connectors.guards import guarded
from tieout.connectors.network import HostConnector
from tieout.errors import SourceMisconfigured, SourceUnreachable

if TYPE_CHECKING:
    from paramiko import PKey, SFTPClient, Transport

HOST_KEY = re.compile(r"(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+) AAAA[\w+/=]+|SHA256:[\w+/]{43}")
_WINDOW = 32 << 20  # Well over what a download has in flight, so that it is never the limit.
_LARGEST_PACKET = 128 << 10

# Otherwise paramiko prints a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def is_lost_connection(error: Exception) -> bool:
    """paramiko reports one as a failed login."""
    return re.search("timeout|shut down", str(error)) is not None


class SftpConnector(HostConnector, RemoteFiles):
    extra = "sftp"
    default_port = 22
    host_key_is: ClassVar[str] = 'its "host_key"'

    secret: str
    host_key: tuple[str, ...] = Field(default=(), validate_default=True)
    """Public keys or their fingerprints. Several let the server change its key without a failed night."""

    @field_validator("host_key", mode="before")
    @classmethod
    def _find_keys(cls, value: object) -> tuple[str, ...]:
        found = [HOST_KEY.findall(str(text)) for text in (value if isinstance(value, list | tuple) else [value])]
        if not found or not all(found):
            raise ValueError(
                'give the server\'s public key, like "ssh-ed25519 AAAA…", or its "SHA256:…" fingerprint. '
                "`ssh-keyscan HOST` prints the keys; confirm one with the server's owner."
            )
        return tuple(key for keys in found for key in keys)

    @classmethod
    def address_in(cls, url: str) -> Address:
        parts = parse_url(url)
        with guarded(cls.model_construct(type="sftp", secret=""), {}):
            from tieout.connectors.files.sftp.openssh import address_of
        return address_of(parts)

    def log_in(self, secret: Secret) -> FileSession:
        import paramiko

        from tieout.connectors.files.sftp.session import SftpSession, explained

        seconds = self.timeout.total_seconds()
        with explained(self.server), ExitStack() as on_failure:
            line = on_failure.enter_context(socket.create_connection(self.address, seconds))
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            ssh = on_failure.enter_context(closing(paramiko.Transport(line)))
            ssh.banner_timeout = ssh.handshake_timeout = ssh.auth_timeout = seconds
            # GCM needs no separate checksum, which makes it several times as fast as paramiko's first choice.
            options = ssh.get_security_options()
            options.ciphers = sorted(options.ciphers, key=lambda cipher: "gcm" not in cipher)
            self._verify_host(ssh)
            self._authenticate(ssh, secret)
            session = SftpSession(self.server, ssh, self._open_sftp(ssh))
            on_failure.pop_all()
        return session

    def _verify_host(self, ssh: "Transport") -> None:
        # A server has a key of each kind, and shows the first kind that the client asks for.
        options = ssh.get_security_options()
        kinds = {key.split()[0] for key in self.host_key}
        options.key_types = sorted(
            options.key_types, key=lambda kind: ("ssh-rsa" if kind.startswith("rsa-") else kind) not in kinds
        )
        ssh.start_client(timeout=self.timeout.total_seconds())
        if not ssh.initial_kex_done:
            raise TimeoutError("timed out")
        key = ssh.get_remote_server_key()
        if not {f"{key.get_name()} {key.get_base64()}", key.fingerprint} & set(self.host_key):
            raise SourceMisconfigured(
                f"{self.server} showed the {key.get_name()} key {key.fingerprint}, which is not {self.host_key_is}. "
                "No login was sent. Ask the server's owner whether the key has changed."
            )

    def _authenticate(self, ssh: "Transport", secret: Secret) -> None:
        from paramiko import AuthenticationException

        try:
            if "private_key" in secret:
                ssh.auth_publickey(secret["user"], self._private_key(secret))
            # A server may ask for a password as well as a key.
            if not ssh.is_authenticated():
                ssh.auth_password(secret["user"], secret["password"])
        except AuthenticationException as error:
            if is_lost_connection(error):
                raise SourceUnreachable(f"{self.server} stopped answering during the login.") from None
            raise SourceMisconfigured(f"{self.server} refused the login. Check secret {self.secret}.") from None
        if not ssh.is_authenticated():
            raise SourceMisconfigured(f"{self.server} wants more than the password in secret {self.secret}.")

    def _private_key(self, secret: Secret) -> "PKey":
        # paramiko's own loaders need the key's kind in advance, and do not read PKCS #8.
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives import serialization as pem
        from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
        from paramiko import ECDSAKey, Ed25519Key, RSAKey

        text = secret["private_key"]
        load = pem.load_ssh_private_key if "BEGIN OPENSSH" in text else pem.load_pem_private_key
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            match load(text.encode(), secret.get("passphrase", "").encode() or None):
                case rsa.RSAPrivateKey() as key:
                    return RSAKey(key=key)
                case ec.EllipticCurvePrivateKey() as key:
                    return ECDSAKey(vals=(key, key.public_key()))
                case ed25519.Ed25519PrivateKey() as key:
                    plain = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.OpenSSH, pem.NoEncryption())
                    return Ed25519Key(file_obj=io.StringIO(plain.decode()))
        raise SourceMisconfigured(
            f'The "private_key" in secret {self.secret} cannot be read. It should be an Ed25519, ECDSA or RSA key '
            'in OpenSSH or PEM form, with its line breaks, and with a "passphrase" only if it has one.'
        )

    def _open_sftp(self, ssh: "Transport") -> "SFTPClient":
        from paramiko import SFTPClient, SSHException

        channel = ssh.open_session(_WINDOW, _LARGEST_PACKET, timeout=self.timeout.total_seconds())
        channel.settimeout(self.timeout.total_seconds())
        try:
            channel.invoke_subsystem("sftp")
        except SSHException:
            if ssh.is_active():
                raise SourceMisconfigured(f"{self.server} accepted the login, but does not offer SFTP.") from None
            raise
        return SFTPClient(channel)
