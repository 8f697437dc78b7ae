"""Where Kafka is, and what we ask of it outside the stream: topics, offsets and a producer."""

import logging
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import (
    IsolationLevel,
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    TopicPartition,
    errors,
)
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec

from ...concepts.errors import Outage, PlacegraphError
from ...events.parsing import MAX_EVENT_BYTES
from .settings import KafkaSettings

RECORD_OVERHEAD = 64 << 10
"""Room for a record's key and headers, on top of its value."""

_DENIALS = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)
_FAULTS = (
    *_DENIALS,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.InvalidConfigurationError,
    errors.InvalidTopicError,
    errors.InvalidReplicationFactorError,
    errors.PolicyViolationError,
    errors.MessageSizeTooLargeError,
)
_NO_COORDINATOR_YET = (
    errors.CoordinatorNotAvailableError,
    errors.CoordinatorLoadInProgressError,
    errors.NotCoordinatorError,
)


class Extent(NamedTuple):
    """The offsets [first, end) that a partition holds. `end` stops at an open transaction."""

    first: int
    end: int


class Topic(NamedTuple):
    digest: int
    """Of its id, which changes when it is made anew. Never 0."""
    partitions: list[int]
    rights: list[str] | None
    """What we may do with it, such as READ. None if the broker does not say."""


class Denied(PlacegraphError):
    def __init__(self, *acls: str) -> None:
        super().__init__(f"Kafka's ACLs lack a right that is needed. Allow {'; and '.join(acls)}.")


class _ConnectionFailure(logging.Handler):
    """kafka-python reports every failure to connect as a timeout, and only logs the cause."""

    cause: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for value in record.args or ():
            if isinstance(value, _FAULTS) or (isinstance(value, Exception) and not self.cause):
                self.cause = value


_failure = _ConnectionFailure()
_connection_log = logging.getLogger("kafka.net.manager")
_connection_log.addHandler(_failure)
_connection_log.setLevel(logging.WARNING)
_connection_log.propagate = False


@contextmanager
def kafka_errors(acl: str | None = None) -> Iterator[None]:
    """`acl` is the right that the calls need."""
    _failure.cause = None
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        cause = _failure.cause if isinstance(error, errors.KafkaTimeoutError) else None
        # A producer that may write nowhere is denied its id, and only the text says so.
        if acl and any(denial.__name__ in repr(error) for denial in _DENIALS):
            raise Denied(acl) from None
        if isinstance(cause or error, _FAULTS):
            raise PlacegraphError(f"Kafka refused: {cause or error}") from None
        text = f"{error} ({cause})" if cause else str(error)
        if "bootstrap" in text and "ECONNREFUSED" not in text:
            # A broker hangs up on a failed login, and its reason does not always get through.
            text += ". A wrong password, or wrong TLS or SASL settings, can also cause this"
        raise Outage("Kafka", text) from error


def partition_name(topic: str, partition: int) -> str:
    """How offsets are labelled in Redis."""
    return f"{topic}:{partition}"


class Brokers:
    """Blocking calls, safe from any thread. It connects when first used, and after a failure."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._client: Any = None
        self._lock = threading.RLock()

    def describe(self, topic: str) -> Topic | None:
        with self.admin(f"Describe on the topic {topic}") as admin:
            (found,) = admin.describe_topics([topic])
            if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                return None
            _raise_for(found["error_code"])
        return Topic(
            zlib.crc32(f"{topic} {found.get('topic_id')}".encode()) or 1,
            sorted(partition["partition_index"] for partition in found["partitions"]),
            found.get("authorized_operations"),
        )

    def largest_value(self, topic: str) -> int:
        limit = int(self.config(topic, "max.message.bytes"))
        return min(max(limit - RECORD_OVERHEAD, limit // 2), MAX_EVENT_BYTES)

    def extents(self, topic: str) -> dict[int, Extent]:
        """Empty if there is no such topic."""
        if not (described := self.describe(topic)):
            return {}
        partitions = [TopicPartition(topic, number) for number in described.partitions]
        with self.admin() as admin:
            first, end = (
                admin.list_partition_offsets(
                    dict.fromkeys(partitions, spec), IsolationLevel.READ_COMMITTED
                )
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {p.partition: Extent(first[p].offset, end[p].offset) for p in partitions}

    def committed(self) -> dict[str, int]:
        """The consumer group's offsets, by partition name."""
        group, topic = self.settings.group, self.settings.topic
        with self.admin(f"Read on the group {group}") as admin:
            offsets = _group_offsets(admin, group)
        return {
            partition_name(*partition): at.offset
            for partition, at in offsets.items()
            if partition.topic == topic and at.offset > 0
        }

    def forget_commits(self, names: Iterable[str]) -> None:
        """Drop the group's offsets for these partitions. It must have no members."""
        topic = self.settings.topic
        partitions = [TopicPartition(topic, int(name.rpartition(":")[2])) for name in names]
        with self.admin(f"Delete on the group {self.settings.group}") as admin:
            try:
                results = admin.delete_group_offsets(self.settings.group, partitions)
            except errors.GroupIdNotFoundError:
                return
        if any(error is not errors.NoError for error in results.values()):
            raise PlacegraphError(
                "Kafka keeps the group's offsets. Stop all workers, and try again."
            )

    def producer(self) -> Any:
        with kafka_errors():
            return KafkaProducer(
                **self.settings.client_options(),
                max_request_size=MAX_EVENT_BYTES + RECORD_OVERHEAD,
                batch_size=128 << 10,
                linger_ms=5,
                allow_auto_create_topics=False,
                reconnect_backoff_max_ms=2000,
            )

    def records(self, topic: str, start: int = 0) -> Iterator[Any]:
        """All that the topic holds now, from this offset of each partition."""
        extents = self.extents(topic)
        with kafka_errors(f"Read on the topic {topic}"):
            consumer = KafkaConsumer(**self.settings.client_options(), auto_offset_reset="earliest")
            try:
                for number, extent in extents.items():
                    partition = TopicPartition(topic, number)
                    consumer.assign([partition])
                    consumer.seek(partition, max(start, extent.first))
                    while (position := consumer.position(partition)) < extent.end:
                        records = consumer.poll(timeout_ms=30_000).get(partition, [])
                        if consumer.position(partition) == position:
                            raise Outage("Kafka", "it has stopped answering")
                        yield from (record for record in records if record.offset < extent.end)
            finally:
                consumer.close()

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def config(self, topic: str, name: str) -> str:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, [name])
        with self.admin() as admin:
            found = admin.describe_configs([resource], config_filter="all")["topic"][topic]
        if name not in found:  # kafka-python drops the broker's reason
            described = self.describe(topic)
            if described and described.rights and "DESCRIBE_CONFIGS" not in described.rights:
                raise Denied(f"DescribeConfigs on the topic {topic}")
            raise Outage("Kafka", f"it does not describe the topic {topic!r} yet")
        return str(found[name]["value"])

    @contextmanager
    def admin(self, acl: str | None = None) -> Iterator[Any]:
        with self._lock, kafka_errors(acl):
            try:
                self._client = self._client or KafkaAdminClient(
                    **self.settings.client_options(),
                    bootstrap_timeout_ms=5000,
                    request_timeout_ms=10_000,
                )
                yield self._client
            except errors.KafkaError:
                self.close()
                raise


def _group_offsets(admin: Any, group: str) -> Any:
    """A new cluster has no coordinator until it has been asked for one."""
    for _ in range(20):
        with suppress(*_NO_COORDINATOR_YET):
            return admin.list_group_offsets({group: None})[group]
        time.sleep(0.25)
    return admin.list_group_offsets({group: None})[group]


def _raise_for(code: int) -> None:
    if code:
        raise errors.for_code(code)()
