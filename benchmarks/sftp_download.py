"""An SFTP download beside OpenSSH's `sftp`, from the same sshd: python -m benchmarks.sftp_download [SIZE]

It needs tests/servers/install-openssh.sh to have run once, and twice SIZE of temporary disk.
"""

import argparse
import filecmp
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.connectors.files.folders import public_folder
from tests.connectors.files.ssh_keys import KeyPair
from tests.servers.unix import openssh
from tieout.settings import parse_size

# All that `tieout compare` does for a side, up to the comparison itself.
_FETCH = """
import sys
from tieout.connectors.locations import FileAccess
from tieout.connectors.registry import address_in
from tieout.connectors.storage.fetch import fetch_files

address = address_in(sys.argv[1])
access = FileAccess(address.source, address.secret)
fetch_files(access, [(access.stat(address.path), sys.argv[2])])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=parse_size, nargs="?", default="5GB")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    host_key, user_key = KeyPair(), KeyPair()
    with public_folder() as home, openssh({"ed25519": host_key}, user_key) as port:
        original, copy, config = home / "original", home / "copy", _configure(home, port, host_key, user_key)
        _fill(original, arguments.size)
        commands = {
            "sftp": ["sftp", "-q", "-F", config, f"vendor:{original}", copy],
            "tieout": [sys.executable, "-c", _FETCH, f"sftp://vendor{original}", copy],
        }
        runs: dict[str, list[tuple[float, float, int]]] = {tool: [] for tool in commands}
        for _ in range(arguments.runs):
            for tool, command in commands.items():
                runs[tool].append(_measure(command, home))
                if not filecmp.cmp(original, copy, shallow=False):
                    sys.exit(f"The copy that {tool} made differs.")
                copy.unlink()

    seconds = {tool: statistics.median(run[0] for run in results) for tool, results in runs.items()}
    for tool, results in runs.items():
        speed, cpu = arguments.size / seconds[tool] / 1e6, statistics.median(run[1] for run in results)
        peak = max(run[2] for run in results) / 1e6
        print(f"{tool} | {seconds[tool]:.2f} s | {speed:.0f} MB/s | {cpu:.2f} s of CPU | {peak:.0f} MB at the peak")
    print(f"tieout runs at {seconds['sftp'] / seconds['tieout']:.2f} times the speed of sftp")
    sys.exit(seconds["tieout"] > 2 * seconds["sftp"])


def _configure(home: Path, port: int, host_key: KeyPair, user_key: KeyPair) -> Path:
    """One ~/.ssh for both tools."""
    (ssh := home / ".ssh").mkdir()
    (ssh / "key").touch(0o600)
    (ssh / "key").write_text(user_key.private())
    (ssh / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key.public}\n")
    (ssh / "config").write_text(
        f"Host vendor\nHostName 127.0.0.1\nPort {port}\nUser vendor\nIdentityFile {ssh}/key\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {ssh}/known_hosts\n"
    )
    return ssh / "config"


def _fill(path: Path, size: int) -> None:
    block = os.urandom(1_000_003)  # Of an odd length, so that a piece in the wrong place shows.
    with path.open("wb") as file:
        for start in range(0, size, len(block)):
            file.write(block[: size - start])


def _measure(command: list[str | Path], home: Path) -> tuple[float, float, int]:
    """The seconds, the CPU seconds and the peak bytes of a whole process."""
    os.sync()
    started = time.perf_counter()
    environment = os.environ | {"HOME": str(home), "SSH_AUTH_SOCK": ""}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


if __name__ == "__main__":
    main()
