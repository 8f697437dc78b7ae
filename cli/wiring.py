"""From settings to connected parts. Kafka's and Triton's clients are imported only if needed."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..concepts.errors import PlacegraphError
from ..inference.classifier import DEFAULT_MODEL, Classifier, model_name
from ..inference.embedded import EmbeddedClassifier
from ..inference.fetch import Fetcher
from ..inference.policy import FetchPolicy
from ..state.connection import Connection
from ..state.public import Snapshot
from ..state.reader import GraphReader
from ..state.store import Store
from ..streams.images import Looker, check_model
from ..streams.kafka_settings import KafkaSettings
from ..streams.patience import Patience
from ..streams.pipeline import Pipeline
from ..streams.queries import Eyes
from .local.redis import RedisServer
from .local.tools import cache_folder
from .output import Progress
from .settings import Settings

if TYPE_CHECKING:
    from ..streams.cluster import Cluster
    from ..suggest.learner import Learner
    from ..suggest.service import Service

COMMAND_PATIENCE_SECONDS = 30.0
"""How long a command waits out an outage. Only a worker waits for ever."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Put this around the import of something that an install extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PlacegraphError(
            f"This needs {error.name}, which comes with the {name} extra. "
            f"In a checkout, run: pip install '.[{name}]'"
        ) from None


@contextmanager
def redis_url(settings: Settings, create: bool = False) -> Iterator[str]:
    """The given URL, or the embedded Redis's, which runs until the block ends."""
    if settings.redis_url:
        yield settings.redis_url
        return
    folder = settings.data_dir / "redis"
    if not create and not settings.has_store:
        raise PlacegraphError(
            f"There is no graph in {settings.data_dir}. Make one with `placegraph ingest FILE` or "
            "`placegraph up`, or give --data-dir or --redis-url."
        )
    settings.folder.create()
    with RedisServer(folder) as server:
        yield server.wait_until_ready().url


@contextmanager
def opened_store(settings: Settings, create: bool = False) -> Iterator[Store]:
    with redis_url(settings, create) as url, closing(Connection(url)) as connection:
        yield (
            store_for_writing(settings, connection)
            if create
            else Store.open(connection, settings.prefix)
        )


def store_for_writing(settings: Settings, connection: Connection) -> Store:
    return Store.open_or_create(connection, settings.prefix, **settings.for_store)


def chosen_model(settings: Settings, stored: str | None) -> str:
    name = model_name(settings.model) if settings.model else stored or DEFAULT_MODEL
    check_model(name, stored)
    return name


def make_classifier(settings: Settings, stored_model: str | None) -> Classifier:
    name = chosen_model(settings, stored_model)
    if not settings.triton_url:
        return EmbeddedClassifier(name)
    with extra("worker"):
        from ..inference.triton import TritonClassifier
    return TritonClassifier(
        settings.triton_url, settings.triton_ca_file, name if settings.model else None
    )


def fetch_policy(settings: Settings, image_root: Path | None) -> FetchPolicy:
    authorizations = {}
    for item in settings.image_auth:
        parts = re.fullmatch(r"([\w.:-]+)=([ -~]+)", item.strip())
        if parts is None:
            raise PlacegraphError(
                '--image-auth should look like "photos.example.org=Bearer TOKEN".'
            )
        authorizations[parts[1].lower()] = parts[2]
    return FetchPolicy(
        root=image_root,
        allowed_hosts=settings.allow_image_host,
        authorizations=authorizations,
        buckets=settings.s3_bucket,
        s3_endpoint=settings.s3_endpoint,
        seconds=settings.fetch_timeout,
        per_host=settings.fetches_per_host,
    )


@asynccontextmanager
async def _opened_clients(
    settings: Settings, model: str | None, image_root: Path | None
) -> AsyncIterator[tuple[Fetcher, Classifier]]:
    async with AsyncExitStack() as stack:
        classifier = make_classifier(settings, model)
        stack.push_async_callback(classifier.close)
        fetcher = Fetcher(fetch_policy(settings, image_root))
        stack.push_async_callback(fetcher.close)
        yield fetcher, classifier


@asynccontextmanager
async def opened_pipeline(
    settings: Settings, store: Store, patience: Patience, image_root: Path | None
) -> AsyncIterator[Pipeline]:
    model = await patience.in_thread(store.model)
    async with _opened_clients(settings, model, image_root) as (fetcher, classifier):
        yield Pipeline(store, Looker(store, fetcher, classifier, patience), patience)


@asynccontextmanager
async def opened_eyes(settings: Settings, top: int, model: str | None) -> AsyncIterator[Eyes]:
    """For images that the operator has named, so paths may lead anywhere."""
    async with _opened_clients(settings, model, Path("/")) as (fetcher, classifier):
        yield Eyes(fetcher, classifier, top, model)


def attach_learner(settings: Settings, pipeline: Pipeline, patience: Patience) -> "Learner | None":
    """Without the setting, nothing of it is even imported."""
    if not settings.suggest:
        return None
    with extra("suggest"):
        from ..suggest.learner import Learner
    learner = Learner(pipeline.store, pipeline.looker, patience)
    pipeline.on_written = learner.offer
    return learner


async def suggestion_service(settings: Settings, store: Store | None, eyes: Eyes) -> "Service":
    with extra("suggest"):
        from ..suggest.folder import learn_folder
        from ..suggest.service import Service
    if settings.landmarks is None:
        return Service(store, settings.features, None)
    with Progress("Reading the landmarks") as progress:
        folder = await learn_folder(
            settings.landmarks,
            eyes,
            cache_folder() / "landmarks",
            lambda done, total: progress.update(f"{done:,} of {total:,} photos of landmarks"),
        )
    return Service(store, settings.features, folder)


def published_snapshot(settings: Settings) -> Snapshot:
    """Reads the public keys only."""
    with redis_url(settings) as url:
        snapshot = GraphReader.connect(url, settings.prefix).snapshot()
    if snapshot is None:
        raise PlacegraphError(
            f"Nothing is published under the prefix {settings.prefix!r}. See `placegraph status`."
        )
    return snapshot


@contextmanager
def opened_cluster(settings: Settings) -> Iterator["Cluster"]:
    with extra("worker"):
        from ..streams.cluster import Cluster
    if not settings.kafka:
        raise PlacegraphError(
            f"No Kafka is given, and `placegraph up` is not running in {settings.data_dir}. "
            "Start it, or give --kafka HOST:PORT."
        )
    kafka = KafkaSettings(
        brokers=tuple(broker.strip() for broker in settings.kafka.split(",")),
        group=settings.group or settings.prefix,
        topic=settings.topic,
        dead_letter_topic=settings.dead_letter_topic or f"{settings.topic}.dead-letters",
        partitions=settings.partitions,
        tls=settings.kafka_tls,
        ca_file=settings.kafka_ca_file,
        cert_file=settings.kafka_cert_file,
        key_file=settings.kafka_key_file,
        sasl_mechanism=settings.kafka_sasl_mechanism,
        username=settings.kafka_username,
        password=settings.kafka_password,
    )
    with closing(Cluster(kafka)) as cluster:
        yield cluster
