"""What `doctor` checks. Nothing here writes to Redis or Kafka, or creates a store or a topic."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from ....concepts.errors import Outage, PlacegraphError
from ....inference.images.policy import FetchPolicy
from ....inference.images.s3 import check_bucket
from ....inference.networks.classifier import Output, Reply, check_model
from ....state import kvrocks
from ....state.connection import Connection
from ....state.graph.high_water import read_high_water, require_whole
from ....state.photos.ingested import require_all_rows
from ....state.store import NeedsMigration, NoStore, Store
from ...brokers import opened_brokers
from ...images import fetch_policy, make_classifier
from ...output import plural
from ...redis_address import is_embedded, redis_url
from ...sample import CAT, photo_folder
from ...settings import Settings

if TYPE_CHECKING:
    from ....streams.kafka.brokers import Brokers
    from ....streams.kafka.topics import Wanted

_CATS = range(281, 286)
_NEARLY_FULL = 0.85
_DAY_MS = 86_400_000

_WHEN_UNREACHABLE = {
    "Redis": "Check --redis-url, and that Redis is running and can be reached from here.",
    "Kafka": "Check --kafka, the brokers' advertised.listeners, and the TLS and SASL settings.",
    "Triton": "Check --triton-url (the gRPC port, 8001 by default), and Triton's own log.",
}


class Finding(Struct, frozen=True):
    subject: str
    verdict: Literal["ok", "warning", "failed"]
    text: str


class Checkup(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._store: Store | None = None

    def findings(self) -> Iterator[Finding]:
        """One subject's failure does not keep the next from being checked."""
        checks: dict[str, Callable[[], Iterator[Finding]]] = {
            "Redis": self._redis,
            "Kafka": self._kafka,
            "Classifier": self._classifier,
            "Images": self._images,
        }
        for subject, check in checks.items():
            try:
                yield from check()
            except Outage as outage:
                yield Finding(
                    subject,
                    "failed",
                    f"{str(outage).rstrip('.')}. {_WHEN_UNREACHABLE[outage.service]}",
                )
            except PlacegraphError as error:
                yield Finding(subject, "failed", str(error))

    def _redis(self) -> Iterator[Finding]:
        settings = self._settings
        if not settings.redis_url and not (settings.data_dir / "redis").is_dir():
            yield Finding("Redis", "ok", f"An embedded one will be made in {settings.data_dir}.")
            return
        connection = self.enter_context(
            closing(Connection(self.enter_context(redis_url(settings))))
        )
        if any(info.get("role") == "slave" for info in connection.node_infos()):
            raise PlacegraphError("It is a replica. Give the primary's address.")
        connection.read([("EXISTS", settings.prefix)])  # it must be able to run scripts
        yield from (_check_kvrocks if connection.is_kvrocks else _check_redis)(connection)
        yield from self._open_store(connection)

    def _open_store(self, connection: Connection) -> Iterator[Finding]:
        try:
            store = self._store = Store.open(connection, self._settings.prefix)
        except NoStore:
            yield Finding("Store", "ok", "None yet. The first worker or `ingest` makes it.")
            return
        except NeedsMigration:
            if not is_embedded(self._settings):
                raise
            yield Finding("Store", "ok", "Format 1. The next command migrates it.")
            return
        store.require_settings(self._settings.for_store)
        require_whole(store)
        require_all_rows(store)
        photos = sum(status.photos for status in store.statuses())
        yield Finding("Store", "ok", f"Format {store.settings.format}, with {photos:,} photos.")

    def _kafka(self) -> Iterator[Finding]:
        if not self._settings.kafka:
            yield Finding(
                "Kafka", "ok", "None is given: `ingest` works, `send` and `worker` need one."
            )
            return
        with opened_brokers(self._settings) as kafka:
            from ....streams.kafka import resume, topics

            for wanted in topics.worker_topics(kafka.settings):
                try:
                    yield _check_topic(kafka, wanted)
                except PlacegraphError as error:
                    yield Finding("Kafka", "failed", str(error))
            committed = kafka.committed()
            if self._store:
                resume.topic_digest(self._store, kafka)
                high_water = committed | read_high_water(self._store)
                if gaps := resume.find_gaps(self._store, kafka, high_water)[1]:
                    raise resume.EventsMissing(gaps)

    def _classifier(self) -> Iterator[Finding]:
        stored = self._store.model() if self._store else None
        folder = photo_folder()
        if folder is None:
            text = "Not checked, as the known photo comes with the worker and cpu extras."
            yield Finding("Classifier", "warning", text)
            return
        model, (output,) = asyncio.run(
            self._classify((folder / str(CAT.photo)).read_bytes(), stored)
        )
        check_model(model, stored)
        found = output.categories if isinstance(output, Output) else output
        where = f"{model}, {'on Triton' if self._settings.triton_url else 'in process'},"
        if isinstance(found, tuple) and any(category in _CATS for category in found):
            yield Finding("Classifier", "ok", f"{where} sees a cat in a photo of a cat.")
        else:
            text = f"{where} gives {found} for a photo of a cat (281 to 285). Check its weights."
            yield Finding("Classifier", "failed", text)

    async def _classify(self, photo: bytes, stored_model: str | None) -> Reply:
        classifier = make_classifier(self._settings, stored_model)
        try:
            await classifier.check()
            return await classifier.classify([photo], 3)
        finally:
            await classifier.close()

    def _images(self) -> Iterator[Finding]:
        policy = fetch_policy(self._settings, self._settings.image_root)
        if policy.root and not os.access(policy.root, os.R_OK | os.X_OK):
            yield Finding(
                "Images", "failed", f"This user cannot read {policy.root}. Grant it that."
            )
        elif policy.root:
            yield Finding("Images", "ok", f"Paths start at {policy.root}.")
        for bucket in policy.buckets:
            yield _check_bucket(policy, bucket)


def _check_redis(connection: Connection) -> Iterator[Finding]:
    infos, used = connection.node_infos(), connection.memory_ratio()
    kind = f"a Cluster of {len(infos)}" if connection.is_cluster else "one node"
    yield Finding("Redis", "ok", f"Version {infos[0]['redis_version']}, {kind}, {used:.0%} full.")
    if not all(info.get("aof_enabled") for info in infos):
        text = "The append-only file is off, so a restart loses data. Set appendonly yes."
        yield Finding("Redis", "warning", text)
    yield from _check_room(used, "Raise maxmemory.")


def _check_kvrocks(connection: Connection) -> Iterator[Finding]:
    version, used = connection.node_infos()[0]["kvrocks_version"], connection.memory_ratio()
    yield Finding("Redis", "ok", f"Kvrocks {version}, on a disk that is {used:.0%} full.")
    yield from (Finding("Redis", "warning", text) for text in kvrocks.advice(connection.call))
    yield from _check_room(used, "Give it more disk, or raise max-db-size.")


def _check_room(used: float, remedy: str) -> Iterator[Finding]:
    if used > _NEARLY_FULL:
        text = f"It is nearly full, and workers wait when it is. {remedy}"
        yield Finding("Redis", "failed" if used >= 1 else "warning", text)


def _check_topic(kafka: "Brokers", wanted: "Wanted") -> Finding:
    from ....streams.kafka import topics

    topic = wanted.name
    if not (described := kafka.describe(topic)):
        topics.create(kafka, wanted, only_ask=True)
        return Finding("Kafka", "ok", f"No topic {topic} yet. A worker may make it.")
    topics.require_rights(kafka, wanted)
    topics.check_policy(kafka, wanted)
    if topic == kafka.settings.ledger_topic:
        return Finding("Kafka", "ok", f"{topic} keeps blocks, settings and erasures.")
    days = int(kafka.config(topic, "retention.ms")) / _DAY_MS
    if days < 0:
        text = f"{topic} keeps erased users' events for ever. Give it a retention.ms."
        return Finding("Kafka", "warning", text)
    partitions = plural(len(described.partitions), "partition")
    return Finding("Kafka", "ok", f"{topic} has {partitions}, kept for {days:g} days.")


def _check_bucket(policy: FetchPolicy, bucket: str) -> Finding:
    try:
        asyncio.run(check_bucket(policy, bucket))
    except PlacegraphError as error:
        return Finding(f"Bucket {bucket}", "failed", str(error))
    return Finding(f"Bucket {bucket}", "ok", "Images can be fetched from it.")
