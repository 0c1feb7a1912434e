import pickle
import threading
from operator import attrgetter

import pytest

import tieout
from tests.engine.spark.real_spark import Driver, environment
from tests.support.faults import FaultyProxy


class OneProcessCluster:
    """In place of Spark, so that `make test` covers all that tieout adds to it."""

    cores = 3
    slice_bytes = 200
    bucket_bytes = 128_000_000

    def __init__(self, stored_bytes, progress):
        pass

    def map(self, function, items):
        return [_sent(_sent(function)(item)) for item in _sent(items)]

    def shuffle(self, scatter, items, gather, buckets, add_up):
        parcels = [parcel for item in _sent(items)[::-1] for parcel in _sent(scatter)(item)]
        parcels.sort(key=attrgetter("origin", "serial"))
        results = [_sent(_sent(gather)(n, (it for it in parcels if it.bucket == n))) for n in range(buckets)]
        return _sent(_sent(add_up)(iter(results)))


def _sent(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def spark_s3(moto_url):
    """What the executors take for S3."""
    with FaultyProxy(moto_url) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture(scope="module")
def driver(tmp_path_factory, spark_s3):
    s3 = {"AWS_ENDPOINT_URL": spark_s3.url, "AWS_MAX_ATTEMPTS": "1"}
    running = Driver(environment(tmp_path_factory.mktemp("spark")) | s3)
    yield running
    running.close()


@pytest.fixture
def without_spark(monkeypatch):
    monkeypatch.setattr("tieout.engine.spark.driver.Cluster", OneProcessCluster)
    return lambda a, b, **options: tieout.compare(a, b, engine="spark", **options).summary


@pytest.fixture(params=["without_spark", pytest.param("driver", marks=pytest.mark.servers)])
def on_spark(request):
    """Like `tieout.compare`, giving the summary."""
    engine = request.getfixturevalue(request.param)
    return getattr(engine, "compare", engine)
