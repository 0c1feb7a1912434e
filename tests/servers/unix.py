"""Running an unpacked Debian server without privileges, so that file permissions bind it."""

import os
import shutil
from contextlib import contextmanager

from tests.connectors.files.folders import NOBODY, public_folder
from tests.servers.programs import free_ports, installed, running

UID = os.getuid() or NOBODY
GID = NOBODY if UID == NOBODY else os.getgid()
PASSWORD = "correct horse"
PASSWORD_HASH = "$5$tieout$.a6ae4PCu.MZl9PKawoKPTXFIBSec1UfQ8ltvnmPrU7"
VENDOR = {"user": "vendor", "password": PASSWORD}

# nss_wrapper gives a server an account of its own, so that the machine needs none.
ACCOUNT_FILES = {
    "passwd": f"vendor:x:{UID}:{GID}::/:/bin/sh\n",
    "shadow": f"vendor:{PASSWORD_HASH}:20000:0:99999:7:::\n",
    "group": f"vendor:x:{GID}:\n",
}
WITH_ACCOUNT = {f"NSS_WRAPPER_{name.upper()}": f"HERE/{name}" for name in ACCOUNT_FILES}
WITH_ACCOUNT["LD_PRELOAD"] = "libnss_wrapper.so"


@contextmanager
def unprivileged(package, arguments, port, files, **environment):
    """Runs a copy of an unpacked package, since the account may not be able to reach the checkout.

    `files` are written beside it. They and the other texts may name that folder as HERE.
    """
    with public_folder() as here:
        shutil.copytree(installed(package), here, symlinks=True, dirs_exist_ok=True)
        for name, text in files.items():
            (here / name).write_text(text.replace("HERE", str(here)))
            (here / name).chmod(0o600)
            os.chown(here / name, UID, -1)
        os.chown(here, UID, -1)
        environment = {name: text.replace("HERE", str(here)) for name, text in environment.items()}
        environment["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in here.glob("**/lib/*-linux-gnu"))
        account = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        command = [argument.replace("HERE", str(here)) for argument in arguments]
        with running(command, port, here / "log", env=environment, cwd=here, **account):
            yield


@contextmanager
def openssh(host_keys, user_key):
    """Yields the port of an sshd that takes the VENDOR login, or this key. `host_keys` holds a KeyPair by kind."""
    (port,) = free_ports(1)
    options = [
        f"ListenAddress 127.0.0.1:{port}",
        "AuthorizedKeysFile HERE/authorized",
        "StrictModes no",
        "PidFile none",
        "Subsystem sftp internal-sftp",
        *(f"HostKey HERE/{kind}" for kind in host_keys),
    ]
    files = {kind: key.private() for kind, key in host_keys.items()}
    files |= {"authorized": user_key.public, "conf": "\n".join(options)} | ACCOUNT_FILES
    with unprivileged("openssh", ["HERE/usr/sbin/sshd", "-D", "-e", "-f", "HERE/conf"], port, files, **WITH_ACCOUNT):
        yield port
