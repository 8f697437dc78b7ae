"""A topic, a store, and the commands that work on them."""

import json
from contextlib import ExitStack, closing

from confluent_kafka import Producer

from placegraph.state.connection import Connection
from placegraph.state.store import Store
from placegraph.streams.cluster import Cluster
from placegraph.streams.dead_letters import DeadLetters
from placegraph.streams.kafka_settings import KafkaSettings

from .commands import Commands


class Stream(ExitStack):
    def __init__(self, brokers, redis_url, name, folder, partitions=3):
        super().__init__()
        self.topic, self.brokers = name, brokers
        self.cli = self.enter_context(
            Commands(folder, kafka=brokers, redis_url=redis_url, prefix=name, topic=name)
        )
        settings = KafkaSettings((brokers,), name, name, f"{name}.dead-letters", partitions)
        self.cluster = self.enter_context(closing(Cluster(settings)))
        self.cluster.set_up_topics()
        self.connection = self.enter_context(closing(Connection(redis_url)))

    @property
    def store(self):
        return Store.open(self.connection, self.topic)

    def producer(self, **config):
        """librdkafka's, which shares no code with ours, and partitions differently."""
        defaults = {"enable.idempotence": True, "message.max.bytes": 20_000_000, "log_level": 0}
        return Producer({"bootstrap.servers": self.brokers, **defaults, **config})

    def send(self, values, producer=None, keyed=True, **options):
        """Each value is an event, or a record's bytes. Returns once Kafka has them."""
        producer = self.producer() if producer is None else producer
        errors = []
        for value in values:
            key = str(value["user"]) if keyed and isinstance(value, dict) else None
            data = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(
                self.topic, data, key, on_delivery=lambda error, _: errors.append(error), **options
            )
        assert producer.flush(120) == 0
        assert not any(errors)

    def settle(self, timeout=90):
        return self.cli.json("status", "--wait", "--timeout", timeout)

    def dead_letters(self):
        return list(DeadLetters(self.cluster).read())

    def committed(self):
        return sum(self.cluster.committed().values())
