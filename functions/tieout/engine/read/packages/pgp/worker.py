"""The program that holds the keys and calls Sequoia. `process.py` runs it, and it imports nothing of tieout's.

It reads the keys as a line of JSON from its socket, and answers with their ids. Each later line names a private key,
and comes with two pipes: one with a message, and one for its content. The answer says how that ended.
"""

import json
import os
import socket
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

_DESCRIPTORS = "/proc/self/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"  # Lambda has only the first.


class _Refusal(Exception):
    """Has a word for the cause, which `keyring.py` turns into a message."""


class _Sequoia:
    def __init__(self, secret: dict[str, list[str]]) -> None:
        import pysequoia

        self._library, self._passphrases = pysequoia, secret["passphrases"]
        self._policy = pysequoia.Policy.from_sequoia_config_file(Path(__file__).with_name("policy.toml"))
        self._decryptor = cache(self._unlock)
        self._private: dict[str, Any] = {}
        try:
            for block in secret["private_keys"]:
                self._private |= (it for key in pysequoia.Tsk.split_bytes(block.encode()) for it in self._alone(key))
        except RuntimeError:
            raise _Refusal("private_key") from None
        try:
            self._signers = [it for block in secret["signer_keys"] for it in pysequoia.Cert.split_bytes(block.encode())]
        except RuntimeError:
            raise _Refusal("signer_key") from None
        if not self._private or len(self._signers) < len(secret["signer_keys"]):
            raise _Refusal("signer_key" if self._private else "private_key")

    def key_ids(self) -> dict[str, list[str]]:
        packets = (packet for signer in self._signers for packet in self._packets(signer))
        return {"private": list(self._private), "signers": [it.key_id.upper() for it in packets if it.key_id]}

    def decrypt(self, key: str, verify: bool, source: int, target: int) -> dict[str, Any]:
        signed_by: list[str] = []

        def signers(handles: list[str]) -> list[Any]:
            signed_by.extend((it[:16] if len(it) == 64 else it[-16:]).upper() for it in handles)
            return self._signers

        paths, decryptor = (f"{_DESCRIPTORS}/{source}", f"{_DESCRIPTORS}/{target}"), self._decryptor(key)
        try:
            result = self._library.decrypt_file(*paths, decryptor, signers if verify else None, policy=self._policy)
        except BaseException as error:  # Damage comes as several kinds, and as a panic. Their texts may quote rows.
            causes = {"No key to decrypt": "key", "Signature verification": "signature", "Malformed Message": "unknown"}
            cause = next((cause for start, cause in causes.items() if str(error).startswith(start)), "damage")
            return {"fault": cause, "signed_by": signed_by}
        return {"fault": "signature" if verify and not result.valid_sigs else None, "signed_by": signed_by}

    def _packets(self, key: Any) -> list[Any]:
        return list(self._library.packet.PacketPile.from_bytes(bytes(key)))

    def _alone(self, key: Any) -> Iterator[tuple[str, Any]]:
        """By id, a key for each of this one's secret parts, since the library tries only the first that a key has."""
        groups: list[list[Any]] = []
        for packet in self._packets(key):
            if packet.key_id:
                groups.append([])
            groups[-1].append(packet)
        public_primary = [self._packets(key.extract_certificate())[0], *groups[0][1:]]
        for group in groups:
            packets = group if group is groups[0] else [*public_primary, *group]
            yield group[0].key_id.upper(), self._library.Tsk.from_packets(packets, self._policy)

    def _unlock(self, key: str) -> Any:
        for passphrase in (None, *self._passphrases):
            try:
                return self._private[key].decryptor(passphrase)
            except RuntimeError as error:
                if str(error).startswith("No suitable"):
                    raise _Refusal("unusable") from None
        raise _Refusal("passphrase")


def _serve(channel: socket.socket) -> None:
    def answer(**values: Any) -> None:
        channel.sendall(json.dumps(values).encode() + b"\n")

    with channel.makefile("rb") as lines:
        start = json.loads(lines.readline())
    sys.path[:] = start["path"]
    try:
        sequoia = _Sequoia(start["secret"])
    except _Refusal as refusal:
        answer(fault=str(refusal))
        return
    answer(fault=None, **sequoia.key_ids())
    while (request := socket.recv_fds(channel, 1000, 2))[0]:
        line, (source, target), *_ = request
        try:
            outcome = sequoia.decrypt(**json.loads(line), source=source, target=target)
        except _Refusal as refusal:
            outcome = {"fault": str(refusal)}
        os.close(source)
        os.close(target)
        answer(**outcome)


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
