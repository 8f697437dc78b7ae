"""The topics: how each is made, what is refused in one that exists, and the rights needed."""

from contextlib import suppress
from typing import NamedTuple

from kafka import errors

from ...concepts.errors import PlacegraphError
from ...events.parsing import MAX_EVENT_BYTES
from .brokers import RECORD_OVERHEAD, Brokers, Denied
from .settings import KafkaSettings

RETENTION_DAYS = 14

_EXPIRING = {"cleanup.policy": "delete", "retention.ms": str(RETENTION_DAYS * 86_400_000)}
_LATEST = _EXPIRING | {"cleanup.policy": "compact,delete", "max.compaction.lag.ms": "86400000"}
"""So a removed photo's answer goes within about a day."""
_SIZES = (MAX_EVENT_BYTES + RECORD_OVERHEAD, 8 << 20, 1 << 20)
"""Limits on a record to ask for, in turn: managed services refuse the larger ones."""


class Wanted(NamedTuple):
    name: str
    partitions: int
    configs: dict[str, str]
    rights: tuple[str, ...]
    """Those of a worker."""


def uploads_topic(settings: KafkaSettings) -> Wanted:
    return Wanted(settings.topic, settings.partitions, _EXPIRING, ("Read", "DescribeConfigs"))


def ledger_topic(settings: KafkaSettings) -> Wanted:
    rights = ("Read", "Write", "DescribeConfigs")
    return Wanted(settings.ledger_topic, 1, {"cleanup.policy": "compact"}, rights)


def worker_topics(settings: KafkaSettings) -> list[Wanted]:
    dead_letters = Wanted(settings.dead_letter_topic, 1, _EXPIRING, ("Write", "DescribeConfigs"))
    topics = [uploads_topic(settings), dead_letters, ledger_topic(settings)]
    if settings.answers_topic in [topic.name for topic in topics]:
        raise PlacegraphError(
            f"--answers-topic {settings.answers_topic} is used for something else."
        )
    if settings.answers_topic:
        topics.append(Wanted(settings.answers_topic, settings.partitions, _LATEST, ("Write",)))
    return topics


def set_up_for_a_worker(kafka: Brokers) -> None:
    for topic in worker_topics(kafka.settings):
        set_up(kafka, topic)
        require_rights(kafka, topic)


def set_up(kafka: Brokers, topic: Wanted) -> None:
    """Create it if it is absent, and refuse one that would lose records."""
    if not kafka.describe(topic.name):
        create(kafka, topic)
    check_policy(kafka, topic)


def create(kafka: Brokers, topic: Wanted, only_ask: bool = False) -> None:
    acl = f"Create on the topic {topic.name}, or create it yourself"
    with kafka.admin(acl) as admin, suppress(errors.TopicAlreadyExistsError):
        for size in _SIZES:
            configs = topic.configs | {"max.message.bytes": str(size)}
            options = {topic.name: {"num_partitions": topic.partitions, "configs": configs}}
            try:
                admin.create_topics(options, validate_only=only_ask, wait_for_metadata=not only_ask)
                return
            except (errors.PolicyViolationError, errors.InvalidConfigurationError):
                if size == _SIZES[-1]:
                    raise


def check_policy(kafka: Brokers, topic: Wanted) -> None:
    if topic.configs is _LATEST:  # its readers may want any policy
        return
    policy = kafka.config(topic.name, "cleanup.policy")
    if topic.configs["cleanup.policy"] == "compact":
        if "delete" in policy and int(kafka.config(topic.name, "retention.ms")) >= 0:
            raise PlacegraphError(
                f"The topic {topic.name!r} would drop blocks and erasures as they age. "
                "Set its cleanup.policy to compact."
            )
    elif "compact" in policy:
        raise PlacegraphError(
            f"The topic {topic.name!r} is compacted, so Kafka would keep only each user's last "
            "record. Set its cleanup.policy to delete."
        )


def require_rights(kafka: Brokers, topic: Wanted) -> None:
    """A missing one would otherwise show only when it is first used, perhaps days later."""
    described = kafka.describe(topic.name)
    if described and described.rights:
        given = {right.replace("_", "") for right in described.rights}
        if missing := [right for right in topic.rights if right.upper() not in given]:
            raise Denied(f"{' and '.join(missing)} on the topic {topic.name}")
