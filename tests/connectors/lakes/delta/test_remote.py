"""Pinning a Delta table on S3 and on a file server: what is asked for, and what is not."""

import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

import tieout
from tests.support.delta import changed, column, metadata, protocol, remove
from tests.support.faults import FaultyProxy
from tieout.engine.read.pinning import pin
from tieout.formats.options import ReadOptions

pytestmark = pytest.mark.long

START = protocol("deletionVectors"), metadata(column("k", "long"))


@pytest.fixture
def requests(moto_url, s3, monkeypatch):
    """What tieout asks of S3, as ("list", prefix) and ("get", key)."""
    seen = []

    def note(request):
        url = urlsplit(request.path)
        prefix = parse_qs(url.query).get("prefix")
        seen.append(("list", prefix[0]) if prefix else ("get", url.path.split("/", 2)[2]))

    with FaultyProxy(moto_url) as proxy:
        proxy.fault = note
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield seen
        proxy.shutdown()


def test_only_the_end_of_the_log_is_listed_and_read_and_files_are_listed_together(table, s3, bucket, requests, keys):
    files = [table.add({"k": [k, -1 - k]}, name=f"day={k}/x.parquet") for k in range(20)]
    files = [table.with_vector(file, [1]) for file in files]
    table.write("json", *START, version=5)
    table.version = 2998
    table.write("checkpoint.parquet", *START, *files[:18])
    table.write_as("_last_checkpoint", {"version": 2998})
    table.commit(files[18])
    table.commit(files[19], remove(files[0]))
    path = table.upload(s3, bucket)

    side = pin(path, ReadOptions())
    assert (side.snapshot.version, len(side.files), len(side.snapshot.delete_files)) == (3000, 19, 19)
    assert all(key.startswith("t/_delta_log/") for kind, key in requests if kind == "get")
    assert requests.count(("list", "t/_delta_log/")) == 1  # To see that it is a table, which takes the first page.
    assert len(requests) < 15
    assert keys(path=path, alone=True) == list(range(1, 20))
    assert keys(2999, path=path, alone=True) == list(range(19))


def test_a_listing_of_mostly_old_files_is_given_up(table, s3, bucket, requests, keys, monkeypatch):
    monkeypatch.setattr("tieout.connectors.lakes.versions._PAGE", 5)
    monkeypatch.setattr("tieout.connectors.lakes.versions._LISTED_FOR_EACH_WANTED", 0)
    files = [table.add({"k": [k]}) for k in range(10)]
    table.commit(*START, files[0], files[9])
    assert keys(path=table.upload(s3, bucket), alone=True) == [0, 9]
    assert ("list", "t/part-00009.parquet") in requests


def test_a_shallow_clone_in_a_bucket_but_no_local_file(table, s3, bucket, keys):
    file = table.add({"k": [1]})
    table.upload(s3, bucket, "source")
    local = table.folder / file["add"]["path"]
    table.commit(*START, changed(file, path=f"s3a://{bucket}/source/{local.name}"))
    table.commit(changed(file, path=local.as_uri()))
    path = table.upload(s3, bucket)
    assert keys(0, path=path, alone=True) == [1]
    with pytest.raises(tieout.BadInput, match="on another system than the table"):
        keys(path=path)


def test_a_table_on_an_ftp_server(table, keys):
    files = [table.add({"k": [2 * n, 2 * n + 1]}, name=f"day={n}/x.parquet") for n in range(3)]
    table.commit(*START, *files[:2])
    table.write("checkpoint.parquet", *START, *files[:2])
    table.commit(files[2], remove(files[0]), remove(files[1]), table.with_vector(files[1], [0]))
    table.folder.rename(table.folder.with_name("t"))
    users, done = DummyAuthorizer(), threading.Event()
    users.add_anonymous(str(table.folder.parent))
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}), IOLoop())

    def serve():
        while not done.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    (thread := threading.Thread(target=serve)).start()
    try:
        assert keys(path=f"ftp://127.0.0.1:{server.address[1]}/t", alone=True) == [3, 4, 5]
    finally:
        done.set()
        thread.join()
