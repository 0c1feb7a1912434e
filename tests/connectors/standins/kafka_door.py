"""TLS and SASL in front of a mock broker, which has neither. The messages follow Kafka's protocol guide."""

import hashlib
import hmac
import socket
import struct
import threading
from base64 import b64decode, b64encode
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

USER, PASSWORD = "reader", "hush-hush"
FETCH, LIST_OFFSETS, METADATA, OFFSET_FETCH, FIND_COORDINATOR = 1, 2, 3, 9, 10
_SASL_HANDSHAKE, _API_VERSIONS, _SASL_AUTHENTICATE = 17, 18, 36
_UNSUPPORTED_MECHANISM, _AUTHENTICATION_FAILED = 33, 58


class Door(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, cluster, tls=None, mechanism=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.broker = ("127.0.0.1", int(cluster.endpoint.rpartition(":")[2]))
        self.tls, self.mechanism = tls, mechanism
        self.endpoint = f"127.0.0.1:{self.server_address[1]}"
        self.api_keys, self.tokens = set(), []
        self.rewrites = {}
        """By API key, a function of the request's body and the broker's reply that gives the reply to send."""
        cluster.steer("broker_set_host_port", 1, *self.server_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        door = self.server
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, struct.error), socket.create_connection(door.broker) as broker:
            client = door.tls.wrap_socket(self.request, server_side=True) if door.tls else self.request
            with client, client.makefile("rb") as requests, broker.makefile("rb") as replies:
                self._relay(requests, client, broker, replies)

    def _relay(self, requests, client, broker, replies):
        door, login = self.server, None
        self.admitted = door.mechanism is None
        while True:
            request = _read(requests)
            key, version, correlation, name_length = struct.unpack_from(">hh4sh", request)
            body = request[10 + name_length :]
            if key == _SASL_HANDSHAKE:
                error = 0 if body[2:].decode() == door.mechanism else _UNSUPPORTED_MECHANISM
                reply = correlation + struct.pack(">hi", error, 0)
            elif key == _SASL_AUTHENTICATE:
                if login is None:
                    next(login := self._login())
                answer = login.send(body[4:])
                error = _AUTHENTICATION_FAILED if answer is None else 0
                reply = correlation + struct.pack(">hhi", error, -1, len(answer or b"")) + (answer or b"")
            elif key == _API_VERSIONS:
                broker.sendall(_framed(request))
                reply = _offering_sasl(_read(replies), version)
            elif self.admitted:
                door.api_keys.add(key)
                broker.sendall(_framed(request))
                reply = door.rewrites[key](body, _read(replies)) if key in door.rewrites else _read(replies)
            else:
                return
            client.sendall(_framed(reply))

    def _login(self):
        """Is sent each message of the client's, and yields the answer, or None to refuse."""
        mechanism, message = self.server.mechanism, (yield).decode()
        if mechanism == "OAUTHBEARER":
            self.server.tokens.append(message.split("\x01")[1].removeprefix("auth=Bearer "))
            self.admitted, answer = True, b""
        elif mechanism == "PLAIN":
            self.admitted, answer = message == f"\0{USER}\0{PASSWORD}", b""
        else:
            first = message.removeprefix("n,,")
            challenge = f"r={first.partition(',r=')[2]}server,s={b64encode(b'salt').decode()},i=4096"
            final, _, proof = (yield challenge.encode()).decode().rpartition(",p=")
            expected, signature = _scram(f"sha{mechanism[-3:]}", f"{first},{challenge},{final}".encode())
            self.admitted = first.startswith(f"n={USER},") and b64decode(proof) == expected
            answer = b"v=" + b64encode(signature)
        yield answer if self.admitted else None


def last_transaction(state):
    """The rewrites with which a broker would answer, were all the records of its one partition "open" or "aborted".

    The mock itself gives every reader every record. They fit version 4 of Fetch and version 2 of ListOffsets.
    """

    def list_offsets(request, reply):
        reads_committed = request[4]
        return reply[:-8] + bytes(8) if reads_committed and state == "open" else reply

    def fetch(request, reply):
        reads_committed, offset = request[16], int.from_bytes(request[-12:-4])
        if not reads_committed:
            return reply
        after_high_watermark = 32 + int.from_bytes(reply[12:14])
        head, records = reply[:after_high_watermark], reply[after_high_watermark + 16 :]
        if state == "open":
            return head + struct.pack(">qii", 0, 0, 0)
        producer_id = records[43:51]
        aborted = struct.pack(">i8sq", 1, producer_id, offset) if records else struct.pack(">i", 0)
        return head + head[-8:] + aborted + struct.pack(">i", len(records)) + records

    return {FETCH: fetch, LIST_OFFSETS: list_offsets}


def _scram(digest, exchange):
    """The proof that a client who knows the password gives, and the server's own (RFC 5802)."""
    salted = hashlib.pbkdf2_hmac(digest, PASSWORD.encode(), b"salt", 4096)
    key = hmac.digest(salted, b"Client Key", digest)
    mask = hmac.digest(hashlib.new(digest, key).digest(), exchange, digest)
    proof = bytes(a ^ b for a, b in zip(key, mask, strict=True))
    return proof, hmac.digest(hmac.digest(salted, b"Server Key", digest), exchange, digest)


def _offering_sasl(reply, version):
    if reply[4:6] != b"\0\0":
        return reply
    offers = [struct.pack(">hhh", _SASL_HANDSHAKE, 0, 1), struct.pack(">hhh", _SASL_AUTHENTICATE, 0, 0)]
    if version >= 3:
        return reply[:6] + bytes([reply[6] + 2]) + b"".join(offer + b"\0" for offer in offers) + reply[7:]
    return reply[:6] + struct.pack(">i", int.from_bytes(reply[6:10]) + 2) + b"".join(offers) + reply[10:]


def _read(stream):
    (length,) = struct.unpack(">i", stream.read(4))
    return stream.read(length)


def _framed(message):
    return struct.pack(">i", len(message)) + message
