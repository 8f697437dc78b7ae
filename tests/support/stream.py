"""A topic, a store, and the commands that work on them."""

import json
from contextlib import ExitStack, closing

from confluent_kafka import Producer

from placegraph.state.connection import Connection
from placegraph.state.store import Store
from placegraph.streams.kafka.brokers import Brokers
from placegraph.streams.kafka.dead_letters import DeadLetters
from placegraph.streams.kafka.settings import KafkaSettings
from placegraph.streams.kafka.topics import set_up_for_a_worker

from .commands import Commands


class Stream(ExitStack):
    def __init__(self, brokers, redis_url, name, folder, partitions=3):
        super().__init__()
        self.topic, self.brokers = name, brokers
        self.cli = self.enter_context(
            Commands(folder, kafka=brokers, redis_url=redis_url, prefix=name, topic=name)
        )
        settings = KafkaSettings((brokers,), name, name, f"{name}.dead-letters", partitions)
        self.kafka = self.enter_context(closing(Brokers(settings)))
        set_up_for_a_worker(self.kafka)
        self.connection = self.enter_context(closing(Connection(redis_url)))

    @property
    def store(self):
        return Store.open(self.connection, self.topic)

    def without_kafka(self):
        """Commands that know only the Redis."""
        settings = {name: self.cli.settings[name] for name in ("redis_url", "prefix")}
        return Commands(self.cli.folder, **settings)

    def producer(self, **config):
        """librdkafka's, which shares no code with ours, and partitions differently."""
        defaults = {"enable.idempotence": True, "message.max.bytes": 20_000_000, "log_level": 0}
        return Producer({"bootstrap.servers": self.brokers, **defaults, **config})

    def send(self, values, producer=None, keyed=True, **options):
        """Each value is an event, or a record's bytes. Returns once Kafka has them.

        An event's `clock` is its record's timestamp, and such an event is always keyed.
        """
        producer = self.producer() if producer is None else producer
        errors = []
        for value in values:
            event = value if isinstance(value, dict) else {}
            clock = {"timestamp": event["clock"]} if "clock" in event else {}
            producer.produce(
                self.topic,
                json.dumps(event) if event else value,
                str(event["user"]) if event and (keyed or clock) else None,
                on_delivery=lambda error, _: errors.append(error),
                **options | clock,
            )
        assert producer.flush(120) == 0
        assert not any(errors)

    def settle(self, timeout=90):
        return self.cli.json("status", "--wait", "--timeout", timeout)

    def dead_letters(self):
        return list(DeadLetters(self.kafka).read())

    def committed(self):
        return sum(self.kafka.committed().values())
