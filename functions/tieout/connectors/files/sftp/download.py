"""Downloads a file with many requests in flight, so that a distant server is as fast as its line.

paramiko's own prefetch asks for the whole file at once and holds whatever has come, and parses each reply slowly.
"""

import struct
from collections import deque

from paramiko import Channel, SFTPClient, SFTPError
from paramiko.sftp import CMD_DATA, CMD_READ, CMD_STATUS, SFTP_EOF, SFTP_PERMISSION_DENIED

from tieout.connectors.files.remote.session import Chunks

BYTES_IN_FLIGHT = 8 << 20
_MOST_IN_FLIGHT = 128
# Every server must take the first size, and some hang up on more. OpenSSH sends at most the second.
_USUAL_REQUEST, _OPENSSH_REQUEST = 32 << 10, 255 << 10
_SMALLEST_REQUEST = 4 << 10
_HEAD = struct.Struct(">IBII")
"""How a reply starts: its length, its kind, the request's number, and the data's length or else a status."""


class Download:
    """Has the channel to itself until `chunks` has ended."""

    def __init__(self, sftp: SFTPClient, handle: bytes, size: int) -> None:
        channel = sftp.get_channel()
        assert channel
        self._channel: Channel = channel
        self._handle, self._size = handle, size
        is_openssh = "OpenSSH" in channel.get_transport().remote_version
        self._request_size = _OPENSSH_REQUEST if is_openssh else _USUAL_REQUEST
        self._number = 0
        self._asked: deque[tuple[int, int, int]] = deque()
        """The number, offset and length of each request whose bytes have not been passed on, in the file's order."""
        self._replies: dict[int, memoryview | int] = {}
        self._unparsed = b""

    def chunks(self, offset: int) -> Chunks:
        """The bytes from `offset` on. One more than the file's size is asked for, to see that it ends there."""
        has_ended = False
        while True:
            if not has_ended:
                offset = self._ask_ahead(offset)
            if not self._asked:
                return
            number, start, length = self._asked.popleft()
            data = self._reply_to(number)
            if len(data) > length:
                raise SFTPError("the server sent more than was asked for")
            has_ended = has_ended or not data
            if not has_ended:
                if len(data) < length:  # A server may send less, and its own limit is the likely reason.
                    self._request_size = min(self._request_size, max(len(data), _SMALLEST_REQUEST))
                    self._channel.sendall(self._request(start + len(data), length - len(data)))
                    self._asked.rotate()
                yield data

    def _ask_ahead(self, offset: int) -> int:
        """Top up the requests in flight, several in one packet. Returns the first offset that is not yet asked for."""
        most = min(BYTES_IN_FLIGHT // self._request_size, _MOST_IN_FLIGHT)
        if len(self._asked) <= most * 3 // 4:
            requests = []
            while len(self._asked) < most and offset <= self._size:
                length = min(self._request_size, self._size - offset) or 1
                requests.append(self._request(offset, length))
                offset += length
            self._channel.sendall(b"".join(requests))
        return offset

    def _request(self, offset: int, length: int) -> bytes:
        self._number = (self._number + 1) & 0xFFFFFFFF
        self._asked.append((self._number, offset, length))
        head = _HEAD.pack(21 + len(self._handle), CMD_READ, self._number, len(self._handle))
        return head + self._handle + struct.pack(">QI", offset, length)

    def _reply_to(self, number: int) -> memoryview:
        """The data, which is empty at the end of the file. Replies may come in any order."""
        while number not in self._replies:
            self._receive()
        reply = self._replies.pop(number)
        if not isinstance(reply, int):
            return reply
        if reply == SFTP_EOF:
            return memoryview(b"")
        raise PermissionError if reply == SFTP_PERMISSION_DENIED else SFTPError(f"a read failed with status {reply}")

    def _receive(self) -> None:
        """Wait for at least one more whole reply, and take all that have come."""
        pieces, have = [self._unparsed], len(self._unparsed)
        needed = 4 + _HEAD.unpack_from(self._unparsed)[0] if have >= _HEAD.size else _HEAD.size
        while have < needed:
            if not (piece := self._channel.recv(BYTES_IN_FLIGHT)):
                raise EOFError
            pieces.append(piece)
            have += len(piece)
        rest = memoryview(b"".join(pieces))
        while len(rest) >= _HEAD.size:
            length, kind, number, detail = _HEAD.unpack_from(rest)
            is_data = kind == CMD_DATA and detail <= length - 9
            if not (is_data or kind == CMD_STATUS) or not 9 <= length <= BYTES_IN_FLIGHT:
                raise SFTPError("the server's reply does not answer the request")
            if len(rest) < 4 + length:
                break
            self._replies[number] = rest[_HEAD.size : _HEAD.size + detail] if is_data else detail
            rest = rest[4 + length :]
        self._unparsed = bytes(rest)
