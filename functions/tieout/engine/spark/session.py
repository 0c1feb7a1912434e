"""All that tieout asks of Spark: run a function on many items, and shuffle bytes between two functions."""

import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from functools import partial
from itertools import islice
from threading import Event
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from tieout.engine.spark.failures import TaskFailure, failure_in, named_failures
from tieout.errors import BadInput, SourceUnreachable, TieoutError
from tieout.settings import parse_size

Item = TypeVar("Item")
Result = TypeVar("Result")
Total = TypeVar("Total")
Batches = Iterator[pa.RecordBatch]

_PARCEL = pa.schema([("label", pa.int64()), ("origin", pa.int64()), ("serial", pa.int64()), ("content", pa.binary())])
_PARCELS_AT_ONCE = 32
# Spark tracks one block for each pair of a reading task and a bucket.
_MOST_TASKS = 4000
_BYTES_WORTH_A_TASK = 128_000_000
_SMALLEST_USEFUL_SLICE = 16_000_000


class Parcel(NamedTuple):
    """Rows on their way to a bucket. The number of their slice, `origin`, and then `serial` keep them in order."""

    bucket: int
    origin: int
    serial: int
    content: bytes


class Cluster:
    def __init__(self, stored_bytes: int = 0, progress: Callable[[float], None] | None = None) -> None:
        # A session of its own keeps these settings away from the caller's queries.
        self._spark = _running_session().newSession()
        self._spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", _PARCELS_AT_ONCE)
        self._spark.conf.set("spark.sql.adaptive.enabled", "false")
        self._context = self._spark.sparkContext
        self._progress = progress
        is_one_process = self._context.master.partition("[")[0] == "local"
        self._attempts = 1 if is_one_process else int(self._spark.conf.get("spark.task.maxFailures", "4"))
        self.cores: int = self._context.defaultParallelism
        self._most_tasks = min(_MOST_TASKS, max(2 * self.cores, stored_bytes // _BYTES_WORTH_A_TASK))
        even_share = max(stored_bytes // self.cores, _SMALLEST_USEFUL_SLICE)
        self.slice_bytes = min(even_share, self._size("spark.tieout.pieceSize", "128MB"))
        self.bucket_bytes = self._size("spark.tieout.bucketSize", "512MB")

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        work = partial(_apply, function, items, os.getcwd())
        return self._collect(self._numbers(len(items)).mapInArrow(work, "result binary"))

    def shuffle(
        self,
        scatter: Callable[[Item], Iterable[Parcel]],
        items: Sequence[Item],
        gather: Callable[[int, Iterator[Parcel]], Result],
        buckets: int,
        add_up: Callable[[Iterator[Result]], Total],
    ) -> Total:
        """Runs `scatter` on each item, and then `gather` once for each bucket, on its parcels in order.

        One more task runs `add_up` on the buckets' results, in order, so that only their total reaches the driver.
        """
        send = partial(_send, scatter, items, self._labels(buckets), os.getcwd())
        parcels = self._numbers(len(items)).mapInArrow(send, "label long, origin long, serial long, content binary")
        ordered = parcels.repartition(buckets, "label").sortWithinPartitions("origin", "serial")
        receive = partial(_receive, gather, self._attempts, os.getcwd())
        results = (
            ordered.mapInArrow(receive, "result binary, bucket long").repartition(1).sortWithinPartitions("bucket")
        )
        with self._reporting_progress(min(len(items), self._most_tasks) + buckets + 1):
            added = results.mapInArrow(partial(_add_up, add_up), "result binary")
            total: Total | TieoutError = self._collect(added)[0]
        if isinstance(total, TieoutError):
            raise total
        return total

    def _numbers(self, count: int) -> Any:
        return self._spark.range(0, count, 1, max(min(count, self._most_tasks), 1))

    def _labels(self, buckets: int) -> list[int]:
        """For each partition, a number that Spark hashes to it. Plain bucket numbers would collide."""
        query = f"select transform(sequence(0L, {50 * buckets}L), label -> pmod(hash(label), {buckets}))"
        with _named_on_driver():
            partitions: list[int] = self._spark.sql(query).collect()[0][0]
        labels = {partition: label for label, partition in enumerate(partitions)}
        return [labels[bucket] for bucket in range(buckets)]

    def _collect(self, results: Any) -> list[Any]:
        try:
            with _named_on_driver():
                return [pickle.loads(row.result) for row in results.collect()]
        except SystemExit:
            # The process was told to end, and tasks must stop writing before their parts are removed.
            with ThreadPoolExecutor(1) as other:  # This thread's connection to Spark is still awaiting its answer.
                other.submit(self._context.stop)
            raise

    @contextmanager
    def _reporting_progress(self, tasks: int) -> Iterator[None]:
        tracker, stop = self._context.statusTracker(), Event()

        def watch(report: Callable[[float], None]) -> None:
            done: dict[int, int] = {}
            while not stop.wait(1):
                for stage in {*done, *tracker.getActiveStageIds()}:
                    if info := tracker.getStageInfo(stage):
                        done[stage] = info.numCompletedTasks
                report(min(sum(done.values()) / tasks, 1))

        with ThreadPoolExecutor(1) as watcher:
            if self._progress:
                watcher.submit(watch, self._progress)
            try:
                yield
            finally:
                stop.set()

    def _size(self, name: str, default: str) -> int:
        try:
            return max(parse_size(self._spark.conf.get(name, default)), 1)
        except ValueError as error:
            raise BadInput(f"{name}: {error}") from None


def _running_session() -> Any:
    try:
        import pandas  # noqa: F401  mapInArrow asks for it.
        from pyspark import SparkContext
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise BadInput(
            f'engine = "spark" needs {error.name}. In tieout\'s folder, run: pip install ".[spark]"'
        ) from None
    if "SPARK_REMOTE" in os.environ:
        raise BadInput("SPARK_REMOTE is set, and tieout cannot run over Spark Connect. Name the cluster in MASTER.")
    if SparkContext._active_spark_context:
        return SparkSession.builder.getOrCreate()
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        raise BadInput('engine = "spark" needs Java. Install Java 17, or set JAVA_HOME.')
    with _named_on_driver():
        session = SparkSession.builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    context = session.sparkContext
    context.setLogLevel("OFF")  # It would print a stack trace for each mistake in a user's file.
    if context.master.startswith("local") and "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable
    return session


@contextmanager
def _named_on_driver() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        raise failure_in(str(error)) from None


@contextmanager
def _as_task(folder: str) -> Iterator[None]:
    """Runs a task in the driver's folder, if it is there, so that relative paths work. Failures keep their names."""
    try:
        with named_failures(), chdir(folder if os.access(folder, os.X_OK) else "."):
            yield
    except TieoutError as error:
        raise TaskFailure(error) from None


def _picked(items: Sequence[Item], numbers: Batches) -> Iterator[Item]:
    return (items[number] for batch in numbers for number in batch.column(0).to_pylist())


def _packed(result: object) -> pa.RecordBatch:
    return pa.record_batch({"result": [pickle.dumps(result)]})


def _apply(function: Callable[[Item], object], items: Sequence[Item], folder: str, numbers: Batches) -> Batches:
    with _as_task(folder):
        yield from (_packed(function(item)) for item in _picked(items, numbers))


def _send(
    scatter: Callable[[Item], Iterable[Parcel]], items: Sequence[Item], labels: list[int], folder: str, numbers: Batches
) -> Batches:
    with _as_task(folder):
        parcels = (parcel for item in _picked(items, numbers) for parcel in scatter(item))
        while some := list(islice(parcels, _PARCELS_AT_ONCE)):
            buckets, *rest = zip(*some, strict=True)
            yield pa.record_batch([[labels[bucket] for bucket in buckets], *rest], schema=_PARCEL)


def _receive(
    gather: Callable[[int, Iterator[Parcel]], object], attempts: int, folder: str, batches: Batches
) -> Batches:
    """Runs `gather` and yields its result or its failure. Raising would make Spark kill the other tasks mid-upload."""
    from pyspark import TaskContext

    task = TaskContext.get()
    bucket = task.partitionId()
    columns = ([column.to_pylist() for column in batch.columns[1:]] for batch in batches)
    parcels = (Parcel(bucket, *parcel) for some in columns for parcel in zip(*some, strict=True))
    try:
        with _as_task(folder):
            result = gather(bucket, parcels)
    except TaskFailure as failure:
        result = failure.error
        if isinstance(result, SourceUnreachable) and task.attemptNumber() + 1 < attempts:
            raise
    yield _packed(result).append_column("bucket", pa.array([bucket], pa.int64()))


def _add_up(add_up: Callable[[Iterator[Any]], object], batches: Batches) -> Batches:
    """Yields the total of the buckets' results, or the first failure among them."""
    failures: list[TieoutError] = []

    def results() -> Iterator[object]:
        for result in (pickle.loads(it.as_py()) for batch in batches for it in batch.column(0)):
            if isinstance(result, TieoutError):
                failures.append(result)
            elif not failures:
                yield result

    total = add_up(results())
    yield _packed(failures[0] if failures else total)
