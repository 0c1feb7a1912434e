"""A consumer group's progress: the time of the oldest record after its committed offsets."""

import logging
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from confluent_kafka import TIMESTAMP_NOT_AVAILABLE, Consumer, KafkaError, KafkaException, TopicPartition

from tieout.connectors.abilities import SyncProgress
from tieout.errors import SourceMisconfigured, SourceUnreachable
from tieout.settings import format_duration

Offsets = dict[tuple[str, int], int]

_NO_TOPIC = "Check `topics`."
_ADVICE = {
    "UNKNOWN_TOPIC_OR_PART": _NO_TOPIC,
    "_UNKNOWN_TOPIC": _NO_TOPIC,
    "TOPIC_EXCEPTION": _NO_TOPIC,
    "TOPIC_AUTHORIZATION_FAILED": "The check needs Describe and Read on each topic.",
    "GROUP_AUTHORIZATION_FAILED": "The check needs Describe on the group.",
    "CLUSTER_AUTHORIZATION_FAILED": "The check is not allowed on this cluster.",
    "INVALID_GROUP_ID": "Check the group's name.",
    "_AUTHENTICATION": "Check `auth` and the credentials.",
    "SASL_AUTHENTICATION_FAILED": "Check `auth` and the credentials.",
    "_SSL": "Check `tls`, the brokers' names, and the certificates in the secret.",
    "_INVALID_ARG": "Check the certificates and key in the secret.",
}
# librdkafka reports a connection lost in the middle of a handshake as a failure of that handshake.
_OUTAGES = ("transport failure", "timed out", "disconnected", "connection reset", "broken pipe")

_MOST_QUEUED = 100
_GLANCE_SECONDS = 0.3
_MOST_CLOCK_ERROR = timedelta(minutes=5)

# Silences the client, whose log lines can quote a user's name or token. Its errors are reported anyway.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class _Unknown(Exception):
    """Raised when there is no telling how far the group has read. The message says why."""


def group_progress(
    connection: Mapping[str, Any], group: str, topics: Sequence[str], now: datetime, seconds: float
) -> SyncProgress:
    try:
        # Aborted records and transaction markers leave a lag that no consumer of committed records ever closes.
        with _consumer(connection, group, topics, "read_committed") as consumer:
            positions, stable_ends = _positions(consumer, group, topics, seconds)
            # A group that reads uncommitted records can be past the start of an open transaction. A reader of
            # committed records is sent nothing from there, not even word that the partition has ended.
            held = {place: offset for place, offset in positions.items() if offset > stable_ends[place]}
            stable = {place: offset for place, offset in positions.items() if place not in held}
            times, ends = _next_records(consumer, stable, now, seconds)
            # The last fetch tells whether the log goes on, behind a transaction that is still open.
            held |= {
                place: end
                for place, end in ends.items()
                if consumer.get_watermark_offsets(TopicPartition(*place), cached=True)[1] > end
            }
        if held:
            with _consumer(connection, group, topics, "read_uncommitted") as consumer:
                times += _next_records(consumer, held, now, seconds)[0]
    except _Unknown as reason:
        return SyncProgress(None, str(reason))
    if not times:
        return SyncProgress(now, "caught up")
    oldest = min(now, *times)
    behind = format_duration(timedelta(seconds=int((now - oldest).total_seconds())))
    return SyncProgress(oldest, f"{behind} behind, with unread records in {len(times)} of the partitions")


@contextmanager
def _consumer(connection: Mapping[str, Any], group: str, topics: Sequence[str], isolation: str) -> Iterator[Consumer]:
    reported: list[KafkaError] = []
    config = {
        **connection,
        "client.id": "tieout",
        "group.id": group,
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "enable.metrics.push": False,
        "enable.partition.eof": True,
        "allow.auto.create.topics": False,
        "auto.offset.reset": "error",
        "isolation.level": isolation,
        "fetch.wait.max.ms": 50,
        "max.partition.fetch.bytes": 65_536,
        "error_cb": reported.append,
        "logger": _SILENT,
    }
    try:
        consumer = Consumer(config)
    except KafkaException as failure:
        raise _explain(group, failure.args) from None

    def errors(failure: KafkaException) -> list[KafkaError]:
        """The failure and the client's queued errors. Without those, a refused login looks like a time-out."""
        queued = consumer.consume(_MOST_QUEUED, 0)
        reported.extend(filter(None, (message.error() for message in queued)))
        return [failure.args[0], *reported]

    try:
        try:
            consumer.list_topics(topics[0], timeout=_GLANCE_SECONDS)
        except KafkaException as failure:
            # Otherwise the client would offer a wrong password again and again until the time-out.
            if any(map(_refusal, errors(failure))):
                raise
        yield consumer
    except KafkaException as failure:
        raise _explain(group, errors(failure)) from None
    finally:
        consumer.close()


def _refusal(error: KafkaError) -> str | None:
    """A message that says what was refused and what to check, or None if waiting may help."""
    text = error.str().lower()
    # Under TLS 1.3 a client's certificate is refused after the handshake, which is reported as a lost connection.
    name = "_SSL" if re.search(r"alert (bad certificate|certificate|unknown ca)", text) else error.name()
    if name not in _ADVICE or any(sign in text for sign in _OUTAGES):
        return None
    return f"{name.lstrip('_')}. {_ADVICE[name]}"


def _explain(group: str, errors: Sequence[KafkaError]) -> SourceMisconfigured | SourceUnreachable:
    if refusal := next(filter(None, map(_refusal, errors)), None):
        return SourceMisconfigured(f"Kafka group {group}: {refusal}")
    return SourceUnreachable(
        f"Kafka group {group}: the brokers gave no usable answer ({errors[0].name().lstrip('_')}). "
        "If this lasts, check `endpoint`, `tls` and `auth`."
    )


def _partitions(consumer: Consumer, topics: Sequence[str], seconds: float) -> Iterator[TopicPartition]:
    for topic in topics:
        metadata = consumer.list_topics(topic, timeout=seconds).topics[topic]
        if metadata.error and metadata.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise SourceMisconfigured(f'Kafka has no topic "{topic}". {_NO_TOPIC}')
        if metadata.error or not metadata.partitions:
            raise KafkaException(metadata.error or KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
        yield from (TopicPartition(topic, number) for number in metadata.partitions)


def _positions(consumer: Consumer, group: str, topics: Sequence[str], seconds: float) -> tuple[Offsets, Offsets]:
    """Where the group will read next in each partition, and each partition's last stable offset."""
    commits = consumer.committed(list(_partitions(consumer, topics, seconds)), timeout=seconds)
    for commit in commits:
        if commit.error:
            raise KafkaException(commit.error)
    if all(commit.offset < 0 for commit in commits):
        raise _Unknown(f"the group {group} has committed no offset for {', '.join(topics)}")
    positions, stable_ends = {}, {}
    for commit in commits:
        watermarks = consumer.get_watermark_offsets(commit, timeout=seconds)
        if watermarks is None:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        first, stable_ends[commit.topic, commit.partition] = watermarks
        # A gap of one is the marker that ended the last transaction.
        if 0 <= commit.offset < first - 1:
            raise _Unknown(f"records in {commit.topic} [{commit.partition}] were deleted before the group read them")
        positions[commit.topic, commit.partition] = max(commit.offset, first)
    return positions, stable_ends


def _next_records(
    consumer: Consumer, positions: Offsets, now: datetime, seconds: float
) -> tuple[list[datetime], Offsets]:
    """The time of the next record in each partition that has one, and where each of the others ends."""
    consumer.assign([TopicPartition(*place, offset) for place, offset in positions.items()])
    waiting, deadline = set(positions), time.monotonic() + seconds
    times: list[datetime] = []
    ends: Offsets = {}
    while waiting:
        message = consumer.poll(max(deadline - time.monotonic(), 0))
        if message is None:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        place, error = (message.topic() or "", message.partition() or 0), message.error()
        if error and error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise _Unknown(f"the group's offset in {place[0]} [{place[1]}] is outside the records that it holds")
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        if place not in waiting:
            continue
        waiting.remove(place)
        consumer.pause([TopicPartition(*place)])
        deadline = time.monotonic() + seconds
        kind, milliseconds = message.timestamp()
        if error:
            ends[place] = message.offset() or 0
        elif kind == TIMESTAMP_NOT_AVAILABLE or milliseconds < 0:
            raise _Unknown(f"the next unread record in {place[0]} [{place[1]}] has no timestamp")
        elif milliseconds > (now + _MOST_CLOCK_ERROR).timestamp() * 1000:
            # Such a time would make a group look caught up, however far behind it was.
            raise _Unknown(f"the next unread record in {place[0]} [{place[1]}] is dated in the future")
        else:
            times.append(datetime.fromtimestamp(milliseconds / 1000, UTC))
    return times, ends
