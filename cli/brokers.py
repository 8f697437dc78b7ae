"""From settings to Kafka, whose client is imported only if it is needed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from ..concepts.errors import PlacegraphError
from ..streams.kafka.settings import KafkaSettings
from .extras import extra
from .settings import Settings

if TYPE_CHECKING:
    from ..streams.kafka.brokers import Brokers


@contextmanager
def opened_brokers(settings: Settings) -> Iterator["Brokers"]:
    with extra("worker"):
        from ..streams.kafka.brokers import Brokers
    if not settings.kafka:
        raise PlacegraphError(
            f"No Kafka is given, and `placegraph up` is not running in {settings.data_dir}. "
            "Start it, or give --kafka HOST:PORT."
        )
    with closing(Brokers(kafka_settings(settings))) as kafka:
        yield kafka


def kafka_settings(settings: Settings) -> KafkaSettings:
    return KafkaSettings(
        brokers=tuple(broker.strip() for broker in str(settings.kafka).split(",")),
        group=settings.group or settings.prefix,
        topic=settings.topic,
        dead_letter_topic=settings.dead_letter_topic or f"{settings.topic}.dead-letters",
        answers_topic=settings.answers_topic,
        columns=settings.columns,
        tag_separator=settings.tag_separator,
        partitions=settings.partitions,
        tls=settings.kafka_tls,
        ca_file=settings.kafka_ca_file,
        cert_file=settings.kafka_cert_file,
        key_file=settings.kafka_key_file,
        sasl_mechanism=settings.kafka_sasl_mechanism,
        username=settings.kafka_username,
        password=settings.kafka_password,
    )
