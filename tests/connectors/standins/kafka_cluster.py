"""librdkafka's mock cluster. The Python package ships it, but binds none of the calls that steer it."""

import ctypes
import time

from confluent_kafka import Consumer, Producer, TopicPartition, cimpl

_library = ctypes.CDLL(cimpl.__file__)
_library.rd_kafka_conf_new.restype = ctypes.c_void_p
_library.rd_kafka_new.restype = _library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
_library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
_PRODUCER = 0


class Cluster:
    def __init__(self, brokers=1):
        settings = ctypes.c_void_p(_library.rd_kafka_conf_new())
        _library.rd_kafka_conf_set(settings, b"log_level", b"0", None, ctypes.c_size_t(0))
        self._owner = ctypes.c_void_p(_library.rd_kafka_new(_PRODUCER, settings, None, ctypes.c_size_t(0)))
        self._cluster = ctypes.c_void_p(_library.rd_kafka_mock_cluster_new(self._owner, brokers))
        self.endpoint = _library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self._client = {"bootstrap.servers": self.endpoint, "log_level": 0}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        _library.rd_kafka_mock_cluster_destroy(self._cluster)
        _library.rd_kafka_destroy(self._owner)

    def steer(self, call, *arguments):
        """Call rd_kafka_mock_CALL of rdkafka_mock.h."""
        values = (argument.encode() if isinstance(argument, str) else argument for argument in arguments)
        getattr(_library, f"rd_kafka_mock_{call}")(self._cluster, *values)

    def refuse(self, api_key, error, times=1000):
        self.steer(
            "push_request_errors_array", api_key, ctypes.c_size_t(times), (ctypes.c_int * times)(*[error] * times)
        )

    def producer(self, **settings):
        return Producer(self._client | {"linger.ms": 0} | settings)

    def write(self, topic, partition, *ages, producer=None):
        """One record for each age."""
        producer = self.producer() if producer is None else producer
        for age in ages:
            milliseconds = round((time.time() - age.total_seconds()) * 1000)
            producer.produce(topic, b"row value", partition=partition, timestamp=milliseconds)
        assert producer.flush(30) == 0

    def commit(self, group, topic, offsets):
        consumer = Consumer(self._client | {"group.id": group})
        consumer.commit(offsets=[TopicPartition(topic, *place) for place in offsets.items()], asynchronous=False)
        consumer.close()
