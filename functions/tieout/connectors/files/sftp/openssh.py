"""A source made from an sftp:// URL, which trusts the hosts and uses the keys that OpenSSH would."""

import base64
import getpass
import glob
import hmac
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from paramiko import Agent, AuthenticationException, PKey, SSHConfig, SSHException, Transport

from tieout.connectors.abilities import Secret
from tieout.connectors.base import Address
from tieout.connectors.files.remote.urls import ServerUrl, login_for
from tieout.connectors.files.sftp.connector import HOST_KEY, SftpConnector, is_lost_connection
from tieout.errors import BadInput, SourceMisconfigured

_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_DEEPEST_INCLUDE = 16


class _OwnLoginSftp(SftpConnector):
    host_key_is = "the one in known_hosts"

    secret: None = None  # type: ignore[assignment]
    identity_files: tuple[str, ...]
    identities_only: bool

    def _authenticate(self, ssh: Transport, secret: Secret) -> None:
        with closing(Agent()) as agent:
            keys = list(dict.fromkeys(self._keys(agent)))
            has_password = "password" in secret
            # None stands for the password. It goes first, since a server counts each key that it refuses as a failure.
            proofs: list[PKey | None] = [*[None] * has_password, *keys]
            while proofs:
                try:
                    if key := proofs.pop(0):
                        still_wanted = ssh.auth_publickey(secret["user"], key)
                        proofs = [None] if has_password and "password" in still_wanted else proofs
                    else:
                        ssh.auth_password(secret["user"], secret["password"])
                except AuthenticationException as error:
                    if is_lost_connection(error):
                        raise EOFError(
                            "it hung up during the login. If there are many keys, name one with IdentityFile."
                        ) from None
                if ssh.is_authenticated():
                    return
        tried = f"{len(keys)} key{'s' * (len(keys) != 1)} and {'a' if has_password else 'no'} password"
        raise SourceMisconfigured(
            f"{self.server} refused the login of {secret['user']}, with {tried}. Name the key with IdentityFile in "
            "~/.ssh/config, load it with ssh-add if it has a passphrase, or put the password in ~/.netrc."
        )

    def _keys(self, agent: Agent) -> Iterator[PKey]:
        """Those that the configuration names, then the agent's, then the default ones."""
        yield from self._keys_in(self.identity_files, agent)
        if not self.identities_only:
            yield from agent.get_keys()
        if not self.identity_files:
            yield from self._keys_in(_DEFAULT_KEYS, agent)

    def _keys_in(self, files: tuple[str, ...], agent: Agent) -> Iterator[PKey]:
        for file in files:
            try:
                yield self._private_key({"private_key": _text_of(file)})
            except SourceMisconfigured:  # It is missing or has a passphrase, so only the agent can use it.
                public = _text_of(f"{file.removesuffix('.pub')}.pub").split()
                yield from (key for key in agent.get_keys() if key.get_base64() in public)


def address_of(url: ServerUrl) -> Address:
    try:
        options = SSHConfig.from_text("\n".join(_config_lines("~/.ssh/config"))).lookup(url.host)
        host, port = options["hostname"], url.port or int(options.get("port", 22))
    except (SSHException, ValueError, KeyError, ImportError):
        raise BadInput(f"{url.label}: ~/.ssh/config cannot be read. `ssh -G {url.host}` may show the fault.") from None
    for setting in ("ProxyJump", "ProxyCommand"):
        if (options.get(setting.lower()) or "none") != "none":
            raise BadInput(
                f"{url.label}: ~/.ssh/config gives it a {setting}, which is not supported. "
                "Open a tunnel with `ssh -L`, and name its port in the URL."
            )
    name = options.get("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}")
    files = [
        *options.get("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2").split(),
        *options.get("globalknownhostsfile", "/etc/ssh/ssh_known_hosts").split(),
    ]
    if not (host_keys := _known_keys(name.lower(), files)):
        raise SourceMisconfigured(
            f"{url.label}: {files[0]} has no key for {name}, so no login was sent. Connect once with "
            f"`sftp -P {port} {url.host}`, and confirm the key that it shows with the server's owner."
        )
    settings = {
        "type": "sftp",
        "host": host,
        "port": port,
        "host_key": host_keys,
        "identity_files": options.get("identityfile", ()),
        "identities_only": options.get("identitiesonly", "").lower() == "yes",
    }
    login = login_for(host, url.user or options.get("user"), url.password, or_default=False)
    login["user"] = login.get("user") or getpass.getuser()
    return Address(_OwnLoginSftp.parse(settings, url.label), login, url.label, url.path)


def _config_lines(file: str, depth: int = 0) -> Iterator[str]:
    """A configuration's lines, with those of the files that it includes, which paramiko would pass over."""
    section = "Host *"
    for line in _text_of(file).splitlines():
        keyword, *arguments = re.split(r"[\s=]+", line.strip())
        section = line if keyword.lower() in ("host", "match") else section
        if keyword.lower() != "include" or depth == _DEEPEST_INCLUDE:
            yield line
            continue
        for pattern in arguments:
            for included in sorted(glob.glob(str(Path.home() / ".ssh" / os.path.expanduser(pattern.strip('"'))))):
                yield from _config_lines(included, depth + 1)
                yield section


def _known_keys(name: str, files: list[str]) -> list[str]:
    """The keys that these known_hosts files give for a host, less those that they revoke.

    paramiko's reader fails at a line with a marker, and knows no wildcards.
    """
    keys: dict[str, list[str]] = {"": [], "@revoked": []}
    for line in (line for file in files for line in _text_of(file).splitlines()):
        fields = line.split()
        marker = fields.pop(0) if line.lstrip().startswith("@") else ""
        key = " ".join(fields[1:3])
        if marker in keys and HOST_KEY.fullmatch(key) and _is_among(name, fields[0]):
            keys[marker].append(key)
    return [key for key in keys[""] if key not in keys["@revoked"]]


def _is_among(name: str, hosts: str) -> bool:
    if hosts.startswith("|1|"):
        with suppress(ValueError):
            salt, digest = map(base64.b64decode, hosts.split("|")[2:])
            return hmac.digest(salt, name.encode(), "sha1") == digest
    patterns = [] if hosts.startswith("#") else hosts.lower().replace("[", "[[]").split(",")
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _text_of(file: str) -> str:
    """Nothing if the file is missing or closed, as OpenSSH has it."""
    try:
        return Path(os.path.expanduser(file)).read_text("utf-8", "replace")
    except OSError:
        return ""
