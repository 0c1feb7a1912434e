"""The outside of a PGP message: its armour, and the packets that say how and to whom it is encrypted.

Sequoia would pass a message that is not encrypted at all, and would stop in silence after the first of two that
have been joined. For what it cannot read, it says only "malformed".
"""

import binascii
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from tieout.errors import BadInput
from tieout.formats.streams import read_up_to

ANYONE = "0" * 16
"""The key id of a recipient that the sender has hidden."""

_HEAD_BYTES = 200_000
_PIECE_BYTES = 1 << 16  # Small, since the share of a file that has been read is judged by it.
_LONGEST_LENGTH = 5
_BEGIN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=-----BEGIN PGP )")
_ARMOUR = re.compile(rb"-----BEGIN PGP MESSAGE-----\s+(?:[^\r\n:]+:[^\r\n]*\s+)*([A-Za-z0-9+/\s]*)")
_END = b"-----END PGP MESSAGE-----"

_RECIPIENT, _SIGNATURE, _PASSWORD, _ONE_PASS, _COMPRESSED, _UNCHECKED, _MARKER, _LITERAL = 1, 2, 3, 4, 8, 9, 10, 11
_ENCRYPTED, _GNUPG_OCB = 18, 20
_NOT_ENCRYPTED = "it is not encrypted, but at most signed. Have it encrypted to your public key, with `gpg --sign -e`."
_REFUSALS = {
    **dict.fromkeys((_SIGNATURE, _ONE_PASS, _COMPRESSED, _LITERAL), _NOT_ENCRYPTED),
    _UNCHECKED: "it is encrypted with no integrity check, so a change would not show. Have it sent with one (MDC).",
    _GNUPG_OCB: "it is encrypted in GnuPG's own OCB mode, which is not OpenPGP's and is not read. GnuPG chooses that "
    "when your public key offers it. Run `gpg --edit-key KEY`, then `setpref AES256 AES SHA512 SHA256 ZLIB ZIP` and "
    "`save`, and have the file encrypted again, to a new export of your public key.",
}


class Envelope:
    def __init__(self, stored: io.RawIOBase, name: str) -> None:
        """Raises BadInput unless the stream starts a message that is encrypted to keys, in a way that can be read."""
        self._stored, self._name = stored, name
        head = read_up_to(stored, _HEAD_BYTES)
        begin = _BEGIN.match(head)
        self._is_armoured, self._start = bool(begin), begin.end() if begin else 0
        packets = self._without_armour(head[self._start :]) if begin else head
        self.recipients, self._encrypted_at = self._read_head(packets)

    def pieces(self) -> Iterator[bytes]:
        """The message from its start. Raises BadInput if it has no end, or if anything follows that."""
        self._stored.seek(self._start)
        pieces = iter(partial(read_up_to, self._stored, _PIECE_BYTES), b"")
        return self._to_the_last_line(pieces) if self._is_armoured else self._to_the_last_length(pieces)

    def _to_the_last_line(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        seam, has_ended = b"", False
        for piece in pieces:
            after = piece
            if not has_ended:
                _, end, after = (seam + piece).partition(_END)
                seam, has_ended = piece[-len(_END) :], bool(end)
            if after.strip(b" \t\r\n\x00\x1a"):
                raise self._more_follows()
            yield piece
        if not has_ended:
            raise damaged(self._name)

    def _to_the_last_length(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Follows the lengths of the encrypted packet, which comes in stretches that each start with their own."""
        window, offset, at, has_more = b"", 0, self._encrypted_at + 1, True
        for piece in chain(pieces, [b""]):
            window, offset = window[-_LONGEST_LENGTH:] + piece, offset + len(piece)
            while has_more and at + (_LONGEST_LENGTH if piece else 1) <= offset:
                width, length, has_more = _length_in(memoryview(window)[at - offset :])
                at += width + length
            if not has_more and at < offset:
                raise self._more_follows()
            if piece:
                yield piece
        if has_more or at > offset:
            raise damaged(self._name)

    def _more_follows(self) -> BadInput:
        return BadInput(
            f"{self._name}: more follows the PGP message's end, so it has been changed or joined to another. "
            "Have each message sent as a file of its own, in binary mode."
        )

    def _without_armour(self, head: bytes) -> bytes:
        if head.startswith(b"-----BEGIN PGP SIGNED MESSAGE"):
            raise BadInput(f"{self._name}: {_NOT_ENCRYPTED}")
        if not (armour := _ARMOUR.match(head)):
            raise BadInput(f"{self._name}: it is a PGP key or signature, not a message. Leave it out of the side.")
        letters = b"".join(armour[1].split())
        return binascii.a2b_base64(letters[: len(letters) // 4 * 4])

    def _read_head(self, packets: bytes) -> tuple[list[str], int]:
        """The ids of the keys that the message is encrypted to, and where its encrypted packet starts."""
        recipients, at, has_password = [], 0, False
        with suppress(IndexError):
            while packets[at] & 0x80:
                tag, start, length = _packet_at(packets, at)
                if tag == _RECIPIENT:
                    recipients.append(_key_id(packets[start : start + length]))
                elif tag == _PASSWORD:
                    has_password = True
                elif has_password and not recipients:
                    raise BadInput(
                        f"{self._name}: it is encrypted with a password (`gpg --symmetric`), which is not read. "
                        "Have it encrypted to your public key."
                    )
                elif tag == _ENCRYPTED and recipients:
                    return recipients, at
                elif tag in _REFUSALS and bool(recipients) == (tag in (_UNCHECKED, _GNUPG_OCB)):
                    raise BadInput(f"{self._name}: {_REFUSALS[tag]}")
                elif tag != _MARKER:
                    break
                at = start + length
        if at or self._is_armoured or packets[:1] in (b"\x84", b"\x85", b"\xc1"):
            raise damaged(self._name)
        raise BadInput(f"{self._name}: the name says PGP, but the content is not. Rename it, or get a whole copy.")


def damaged(name: str, other_cause: str = "") -> BadInput:
    return BadInput(
        f"{name}: the PGP data is cut short or has been changed. Get a whole copy, sent in binary mode.{other_cause}"
    )


def _packet_at(data: bytes, at: int) -> tuple[int, int, int]:
    """A packet's tag, and its body's start and length, by section 4.2 of RFC 9580."""
    if data[at] & 0x40:
        width, length, _ = _length_in(memoryview(data)[at + 1 :])
        return data[at] & 0x3F, at + 1 + width, length
    width = (1, 2, 4, 0)[data[at] & 3]
    return data[at] >> 2 & 0xF, at + 1 + width, int.from_bytes(data[at + 1 : at + 1 + width])


def _length_in(data: memoryview) -> tuple[int, int, bool]:
    """The bytes that a length takes, that length, and whether another stretch follows this one."""
    if data[0] == 255:
        return 5, int.from_bytes(data[1:5]), False
    if data[0] >= 224:
        return 1, 1 << (data[0] & 31), True
    if data[0] >= 192:
        return 2, ((data[0] - 192) << 8) + int.from_bytes(data[1:2]) + 192, False
    return 1, data[0], False


def _key_id(recipient: bytes) -> str:
    if recipient[0] != 6:
        return recipient[1:9].hex().upper()
    fingerprint = recipient[3 : 2 + recipient[1]]
    return (fingerprint[:8] if recipient[2] == 6 else fingerprint[-8:]).hex().upper() or ANYONE
