"""Where Kafka is, and what we ask of it outside the stream: topics, offsets and a producer."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import IsolationLevel, KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec

from ..concepts.errors import Outage, PlacegraphError
from .events import MAX_EVENT_BYTES
from .kafka_settings import KafkaSettings

RETENTION_DAYS = 14
RECORD_OVERHEAD = 64 << 10
"""Room for a record's key and headers, on top of its value."""

_FAULTS = (
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.InvalidTopicError,
    errors.InvalidReplicationFactorError,
    errors.PolicyViolationError,
    errors.MessageSizeTooLargeError,
)


class Extent(NamedTuple):
    """The offsets [first, end) that a partition holds. `end` stops at an open transaction."""

    first: int
    end: int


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
def kafka_errors() -> Iterator[None]:
    _failure.cause = None
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        cause = _failure.cause if isinstance(error, errors.KafkaTimeoutError) else None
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


class Cluster:
    """Blocking calls, safe from any thread. It connects when first used, and after a failure."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._client: Any = None
        self._lock = threading.RLock()

    def set_up_topics(self) -> None:
        """Create the two topics if they are absent, and refuse one that would lose events."""
        settings = self.settings
        wanted = {settings.topic: settings.partitions, settings.dead_letter_topic: 1}
        configs = {
            "cleanup.policy": "delete",
            "retention.ms": str(RETENTION_DAYS * 86_400_000),
            "max.message.bytes": str(MAX_EVENT_BYTES + RECORD_OVERHEAD),
        }
        with self._admin() as admin:
            for topic in wanted.keys() - set(admin.list_topics()):
                with suppress(errors.TopicAlreadyExistsError):
                    options = {"num_partitions": wanted[topic], "configs": configs}
                    admin.create_topics({topic: options}, wait_for_metadata=True)
        for topic in wanted:
            self.refuse_compaction(topic)

    def refuse_compaction(self, topic: str) -> None:
        if "compact" in self.config(topic, "cleanup.policy"):
            raise PlacegraphError(
                f"The topic {topic!r} is compacted, so Kafka would keep only each user's last "
                "record. Set its cleanup.policy to delete."
            )

    def largest_value(self, topic: str) -> int:
        limit = int(self.config(topic, "max.message.bytes"))
        return min(max(limit - RECORD_OVERHEAD, limit // 2), MAX_EVENT_BYTES)

    def extents(self, topic: str) -> dict[int, Extent]:
        """Empty if there is no such topic."""
        with self._admin() as admin:
            (described,) = admin.describe_topics([topic])
            if described["error_code"] != errors.UnknownTopicOrPartitionError.errno:
                _raise_for(described["error_code"])
            partitions = [
                TopicPartition(topic, p["partition_index"]) for p in described["partitions"]
            ]
            if not partitions:
                return {}
            first, end = (
                admin.list_partition_offsets(
                    dict.fromkeys(partitions, spec), IsolationLevel.READ_COMMITTED
                )
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {p.partition: Extent(first[p].offset, end[p].offset) for p in sorted(partitions)}

    def committed(self) -> dict[str, int]:
        """The consumer group's offsets, by partition name."""
        group, topic = self.settings.group, self.settings.topic
        with self._admin() as admin:
            offsets = admin.list_group_offsets({group: None})[group]
        return {
            partition_name(*partition): at.offset
            for partition, at in offsets.items()
            if partition.topic == topic and at.offset > 0
        }

    def forget_commits(self, names: Iterable[str]) -> None:
        """Drop the group's offsets for these partitions. It must have no members."""
        topic = self.settings.topic
        partitions = [TopicPartition(topic, int(name.rpartition(":")[2])) for name in names]
        with self._admin() as admin:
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

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def config(self, topic: str, name: str) -> str:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, [name])
        with self._admin() as admin:
            found = admin.describe_configs([resource], config_filter="all")["topic"][topic]
        if name not in found:
            raise Outage("Kafka", f"it does not describe the topic {topic!r} yet")
        return str(found[name]["value"])

    @contextmanager
    def _admin(self) -> Iterator[Any]:
        with self._lock, kafka_errors():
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


def _raise_for(code: int) -> None:
    if code:
        raise errors.for_code(code)()
