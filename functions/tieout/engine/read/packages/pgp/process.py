"""Runs `worker.py`, and streams messages through it.

The library streams only between pipes, and holds Python's lock until it is done. In this process nothing could then
feed it, count what it unpacks to, or heed Ctrl-C.
"""

import json
import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from io import FileIO
from pathlib import Path
from typing import Any

from tieout.engine.read.packages.pgp.secret import PgpSecret
from tieout.errors import InternalError
from tieout.formats.streams import CHUNK_BYTES

Answer = dict[str, Any]


class PgpProcess:
    def __init__(self) -> None:
        self._channel, theirs = socket.socketpair()
        self._answers = self._channel.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", "-B", str(Path(__file__).with_name("worker.py"))],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"RUST_BACKTRACE": "0"},
            )

    def load(self, secret: PgpSecret) -> Answer:
        with suppress(ConnectionError):
            self._channel.sendall(
                json.dumps({"path": sys.path, "secret": asdict(secret)}, default=str).encode() + b"\n"
            )
        return self._answer()

    def decrypt(self, message: Iterator[bytes], key: str, verify: bool) -> Generator[bytes, None, Answer]:
        """Yields a message's content. None of it can be trusted until the answer, which is returned, has no fault."""
        with ExitStack() as cleanup:
            (source, feed), (content, target) = _pipe(cleanup), _pipe(cleanup)
            request = json.dumps({"key": key, "verify": verify}).encode()
            with source, target, suppress(ConnectionError):
                socket.send_fds(self._channel, [request], [source.fileno(), target.fileno()])
            yield from _exchange(message, feed, content)
        return self._answer()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        self._channel.close()

    def _answer(self) -> Answer:
        with suppress(ConnectionError):
            if line := self._answers.readline():
                return dict(json.loads(line))
        raise InternalError(
            f"The process that decrypts PGP ended with status {self._process.wait()}. "
            "If the machine was not short of memory, please report this."
        )


def _pipe(cleanup: ExitStack) -> tuple[FileIO, FileIO]:
    reading, writing = os.pipe()
    return cleanup.enter_context(FileIO(reading, "r")), cleanup.enter_context(FileIO(writing, "w"))


def _exchange(pieces: Iterator[bytes], feed: FileIO, content: FileIO) -> Iterator[bytes]:
    """Write the pieces to one pipe while yielding what comes from the other, until that is closed."""
    os.set_blocking(feed.fileno(), False)
    unsent = memoryview(b"")
    with selectors.DefaultSelector() as selector:
        selector.register(feed, selectors.EVENT_WRITE)
        selector.register(content, selectors.EVENT_READ)
        while True:
            ready = [key.fileobj for key, _ in selector.select()]
            if feed in ready:
                unsent = unsent or memoryview(next(pieces, b""))
                try:
                    is_over = not unsent
                    unsent = unsent[feed.write(unsent) or 0 :]
                except BrokenPipeError:
                    is_over = True
                if is_over:
                    selector.unregister(feed)
                    feed.close()
            if content in ready:
                if not (chunk := content.read(CHUNK_BYTES)):
                    return
                yield chunk
