"""A slow network on loopback: python -m benchmarks.link PORT prints the port that leads to PORT through it.

All connections share one limit in each direction, as those of a Lambda function do. It adds no latency.
"""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

BYTES_PER_SECOND = 78_000_000
_PIECE_BYTES = 256 << 10
_CATCH_UP_SECONDS = 0.01  # A thread that wakes this late loses none of the rate. An idle link saves up no more.


class Direction:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free_at = 0.0

    def carry(self, source: socket.socket, target: socket.socket) -> None:
        piece = memoryview(bytearray(_PIECE_BYTES))
        with suppress(OSError):
            while size := source.recv_into(piece):
                self._wait_for_turn(size)
                target.sendall(piece[:size])
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def _wait_for_turn(self, size: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._free_at = max(self._free_at, now - _CATCH_UP_SECONDS) + size / BYTES_PER_SECOND
            delay = self._free_at - now
        if delay > 0:
            time.sleep(delay)


@contextmanager
def leading_to(url: str) -> Iterator[str]:
    """Gives the URL of a link to a server on loopback. The link is a process of its own."""
    host, _, port = url.rpartition(":")
    with subprocess.Popen([sys.executable, "-m", "benchmarks.link", port], stdout=subprocess.PIPE, text=True) as link:
        try:
            yield f"{host}:{int(link.stdout.readline())}"
        finally:
            link.terminate()


def _serve(port: int) -> None:
    up, down = Direction(), Direction()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        while True:
            client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for direction, source, target in ((up, client, server), (down, server, client)):
                target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=direction.carry, args=(source, target), daemon=True).start()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
