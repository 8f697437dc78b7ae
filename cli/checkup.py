"""What `doctor` checks. Nothing here writes to Redis or Kafka, or creates a store or a topic."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Literal

from msgspec import Struct

from ..concepts.errors import Outage, PlacegraphError
from ..inference.classifier import Answer
from ..inference.s3 import s3_client
from ..state.connection import Connection
from ..state.floor import read_floor, require_whole
from ..state.store import NoStore, Store
from ..streams.images import check_model
from .output import plural
from .sample import CAT, photo_folder
from .settings import Settings
from .wiring import fetch_policy, make_classifier, opened_cluster, redis_url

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
        connection.read([("EXISTS", settings.prefix)])  # it must be able to run scripts
        infos, used = connection.node_infos(), connection.memory_ratio()
        kind = f"a Cluster of {len(infos)}" if connection.is_cluster else "one node"
        yield Finding(
            "Redis", "ok", f"Version {infos[0]['redis_version']}, {kind}, {used:.0%} full."
        )
        if any(info.get("role") == "slave" for info in infos):
            yield Finding("Redis", "failed", "It is a replica. Give the primary's address.")
        if not all(info.get("aof_enabled") for info in infos):
            text = "The append-only file is off, so a restart loses data. Set appendonly yes."
            yield Finding("Redis", "warning", text)
        if used > _NEARLY_FULL:
            text = "It is nearly full, and workers wait when it is. Raise maxmemory."
            yield Finding("Redis", "failed" if used >= 1 else "warning", text)
        yield from self._open_store(connection)

    def _open_store(self, connection: Connection) -> Iterator[Finding]:
        try:
            store = self._store = Store.open(connection, self._settings.prefix)
        except NoStore:
            yield Finding("Store", "ok", "None yet. The first worker or `ingest` makes it.")
            return
        store.require_settings(self._settings.for_store)
        require_whole(store)
        photos = sum(status.photos for status in store.statuses())
        yield Finding("Store", "ok", f"Format {store.settings.format}, with {photos:,} photos.")

    def _kafka(self) -> Iterator[Finding]:
        if not self._settings.kafka:
            yield Finding(
                "Kafka", "ok", "None is given: `ingest` works, `send` and `worker` need one."
            )
            return
        with opened_cluster(self._settings) as cluster:
            from ..streams.resume import EventsMissing, find_gaps

            for topic in (cluster.settings.topic, cluster.settings.dead_letter_topic):
                if not (extents := cluster.extents(topic)):
                    yield Finding(
                        "Kafka", "ok", f"No topic {topic} yet. A worker or `send` makes it."
                    )
                    continue
                cluster.refuse_compaction(topic)
                days = int(cluster.config(topic, "retention.ms")) / _DAY_MS
                if days < 0:
                    text = f"{topic} keeps erased users' events for ever. Give it a retention.ms."
                    yield Finding("Kafka", "warning", text)
                else:
                    text = (
                        f"{topic} has {plural(len(extents), 'partition')}, kept for {days:g} days."
                    )
                    yield Finding("Kafka", "ok", text)
            if self._store:
                floor = cluster.committed() | read_floor(self._store)
                if gaps := find_gaps(self._store, cluster, floor)[1]:
                    raise EventsMissing(gaps)

    def _classifier(self) -> Iterator[Finding]:
        stored = self._store.model() if self._store else None
        folder = photo_folder()
        if folder is None:
            text = "Not checked, as the known photo comes with the worker and model extras."
            yield Finding("Classifier", "warning", text)
            return
        answer = asyncio.run(self._classify((folder / str(CAT.photo)).read_bytes(), stored))
        check_model(answer.model, stored)
        (look,) = answer.looks
        where = f"{answer.model}, {'on Triton' if self._settings.triton_url else 'in process'},"
        if isinstance(look, tuple) and any(category in _CATS for category in look):
            yield Finding("Classifier", "ok", f"{where} sees a cat in a photo of a cat.")
        else:
            text = f"{where} gives {look} for a photo of a cat (281 to 285). Check its weights."
            yield Finding("Classifier", "failed", text)

    async def _classify(self, photo: bytes, stored_model: str | None) -> Answer:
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
            yield _check_bucket(bucket, policy.s3_endpoint)


def _check_bucket(bucket: str, endpoint: str | None) -> Finding:
    client, subject = s3_client(endpoint), f"Bucket {bucket}"
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        client.head_bucket(Bucket=bucket)
    except (BotoCoreError, ClientError) as error:
        remedy = "Check --s3-endpoint, AWS_DEFAULT_REGION and the credentials, with s3:ListBucket."
        return Finding(subject, "failed", f"{error}. {remedy}")
    return Finding(subject, "ok", "It can be read.")
