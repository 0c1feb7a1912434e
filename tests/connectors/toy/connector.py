"""A whole connector in one module, for a made-up file server. Copy it to start a real one.

The server has two requests: `/list?prefix=…` gives JSON, and `/read?name=…&etag=…` gives that version of a file.
"""

import os
import tempfile
from datetime import datetime

import urllib3

from tieout.connectors.abilities import StoredFile, changed_while_read
from tieout.connectors.base import Connector
from tieout.connectors.http_errors import no_answer, refusal
from tieout.connectors.paths import globs


class ToyConnector(Connector):
    """Files at `toy://…`, on the server that `endpoint` or the variable TOY_URL names."""

    def list_files(self, pattern, secret):
        return (file.as_entry() for file in self._starting_with(globs.literal_prefix(pattern)))

    def stat_file(self, location, secret):
        return next((file for file in self._starting_with(location) if file.location == location), None)

    def open_file(self, file, secret, concurrency):
        reply = self._get(file.location, "read", name=file.location, etag=file.etag)
        if reply.status == 412:
            raise changed_while_read(file)
        copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  The caller closes it.
        copy.write(reply.data)
        copy.seek(0)
        return copy

    def _starting_with(self, prefix):
        listed = self._get(prefix, "list", prefix=prefix).json()
        return [StoredFile(name, size, datetime.fromisoformat(time), etag) for name, size, time, etag in listed]

    def _get(self, what, request, **fields):
        url, seconds = f"{self.endpoint or os.environ['TOY_URL']}/{request}", self.timeout.total_seconds()
        try:
            reply = urllib3.request("GET", url, fields=fields, timeout=seconds, retries=False)
        except urllib3.exceptions.HTTPError as error:
            raise no_answer(what, error) from None
        if reply.status not in (200, 412):
            raise refusal(what, reply.status, None, "Check that you may read it.")
        return reply
