"""From settings to the parts that handle images. Triton's client is imported only if needed."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..concepts.errors import Outage, PlacegraphError
from ..inference.images.fetch import Fetcher
from ..inference.images.policy import FetchPolicy
from ..inference.networks.classifier import DEFAULT_MODEL, Classifier, check_model, model_name
from ..inference.networks.embedded import EmbeddedClassifier
from ..machine.tools import cache_folder
from ..monitor.outages import OutageWaiter
from ..state.store import Store
from ..streams.images.pipeline import ImagePipeline
from ..streams.images.stage import ImageStage
from .extras import extra
from .output import Progress
from .settings import Settings

if TYPE_CHECKING:
    from ..suggest.learner import Learner
    from ..suggest.service import Service


def chosen_model(settings: Settings, stored: str | None) -> str:
    name = model_name(settings.model) if settings.model else stored or DEFAULT_MODEL
    check_model(name, stored)
    return name


def make_classifier(settings: Settings, stored_model: str | None) -> Classifier:
    name = chosen_model(settings, stored_model)
    if not settings.triton_url:
        return EmbeddedClassifier(name)
    with extra("worker"):
        from ..inference.networks.triton import TritonClassifier
    return TritonClassifier(
        settings.triton_url, settings.triton_ca_file, name if settings.model else None
    )


def fetch_policy(settings: Settings, image_root: Path | None) -> FetchPolicy:
    if not re.fullmatch(r"[ -~]+", settings.user_agent):
        raise PlacegraphError("--user-agent may hold only printable ASCII, as any HTTP header.")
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
        user_agent=settings.user_agent,
    )


def _pipeline(
    settings: Settings,
    top: int,
    model: str | None,
    image_root: Path | None,
    require_model: Callable[[str], Awaitable[None]],
    waiter: OutageWaiter,
) -> ImagePipeline:
    policy, classifier = fetch_policy(settings, image_root), make_classifier(settings, model)
    return ImagePipeline(Fetcher(policy), classifier, top, require_model, waiter)


@asynccontextmanager
async def opened_image_stage(
    settings: Settings, store: Store, waiter: OutageWaiter, for_ingest: bool = False
) -> AsyncIterator[ImageStage]:
    """The operator chose the file of `ingest`, so its paths may lead anywhere."""

    async def require_model(model: str) -> None:
        stored = await waiter.in_thread(store.claim_model, model)
        try:
            check_model(model, stored)
        except PlacegraphError as error:
            if not settings.triton_url:
                raise  # a restart loads the store's model
            raise Outage("Triton", error, is_refusal=True) from None  # it is about to be restarted

    top, model = store.method.top_categories, await waiter.in_thread(store.model)
    root = Path("/") if for_ingest else settings.image_root
    pipeline = _pipeline(settings, top, model, root, require_model, waiter)
    stage = ImageStage(store, pipeline, waiter, settings.fetches_per_host, not for_ingest)
    try:
        yield stage
    finally:
        stage.close()
        await pipeline.close()


@asynccontextmanager
async def opened_pipeline(
    settings: Settings, top: int, model: str | None
) -> AsyncIterator[ImagePipeline]:
    """For photos that somebody asks about. Another model's categories would not fit the graph."""

    async def require_model(used: str) -> None:
        check_model(used, model)

    pipeline = _pipeline(settings, top, model, Path("/"), require_model, OutageWaiter(0))
    try:
        yield pipeline
    finally:
        await pipeline.close()


def attach_learner(
    settings: Settings, images: ImageStage, waiter: OutageWaiter
) -> "Learner | None":
    """Without the setting, nothing of it is even imported."""
    if not settings.suggest:
        return None
    with extra("suggest"):
        from ..suggest.learner import Learner
    return Learner(images, waiter)


async def suggestion_service(
    settings: Settings, store: Store | None, pipeline: ImagePipeline
) -> "Service":
    with extra("suggest"):
        from ..suggest.folder import learn_folder
        from ..suggest.service import Service
    if settings.landmarks is None:
        return Service(store, settings.features, None)
    with Progress("Reading the landmarks") as progress:
        folder = await learn_folder(
            settings.landmarks,
            pipeline,
            cache_folder() / "landmarks",
            lambda done, total: progress.update(f"{done:,} of {total:,} photos of landmarks"),
        )
    return Service(store, settings.features, folder)
